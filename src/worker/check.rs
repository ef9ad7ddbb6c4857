//! `runner check` in a worker, where a compiler that crashes harms nobody.

use super::events::announce;
use super::prepare::{Prepared, Preparer};
use crate::audit::needed_tests;
use crate::device::ceilings::Ceiling;
use crate::measure::WorkingSet;
use crate::protocol::{Checked, Step};
use crate::shader::Mix;
use crate::support::error::{Kind, Result};
use rayon::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};

const MOST_ERRORS: usize = 5;

pub fn check(preparer: &Preparer) -> Result<Checked> {
    if preparer.options.audit {
        announce(Step::Compiling);
    }
    let space = &preparer.spaces[0];
    let mut indices = Vec::new();
    for selected in space.selected(None) {
        indices.push(selected?.index);
    }
    let has_met_costly_error = AtomicBool::new(false);
    let check_point = |mut checked: Checked, index: u64| {
        if has_met_costly_error.load(Ordering::Relaxed) {
            checked.was_cut_short = true;
            return checked;
        }
        let prepared = preparer.plan(space.point(index));
        if prepared.work.as_ref().is_err_and(|error| error.is_costly()) {
            has_met_costly_error.store(true, Ordering::Relaxed);
        }
        count(&mut checked, &prepared);
        checked
    };
    // Entering rayon's pool gives even a lone point one of its large stacks.
    Ok(rayon::scope(|_| indices.into_par_iter().fold(Checked::default, check_point).reduce(Checked::default, joined)))
}

fn count(checked: &mut Checked, prepared: &Prepared) {
    match &prepared.work {
        Ok(work) => {
            checked.runnable += 1;
            if work.counting.is_some() {
                let mut written = Mix::default();
                for launch in work.job.timed_launches() {
                    written.add(&launch.program.module.reflection.facts.written, 1.0);
                }
                checked.needed_tests.extend(needed_tests(&written));
                if WorkingSet::of(&work.job).loads_the_bus() {
                    checked.needed_tests.extend([Ceiling::Upload, Ceiling::Download]);
                }
            }
        }
        Err(error) if error.kind() == Kind::Unsupported => {
            checked.skipped += 1;
            checked.first_skip.get_or_insert_with(|| format!("{}: {error}", prepared.point.describe()));
        }
        Err(error) => {
            checked.failed += 1;
            checked.is_invalid |= error.kind() == Kind::Invalid;
            if checked.errors.len() < MOST_ERRORS {
                checked.errors.push(error.render());
            }
        }
    }
}

fn joined(earlier: Checked, later: Checked) -> Checked {
    let mut errors = Vec::new();
    for error in earlier.errors.into_iter().chain(later.errors) {
        if errors.len() < MOST_ERRORS && !errors.contains(&error) {
            errors.push(error);
        }
    }
    Checked {
        runnable: earlier.runnable + later.runnable,
        skipped: earlier.skipped + later.skipped,
        failed: earlier.failed + later.failed,
        first_skip: earlier.first_skip.or(later.first_skip),
        errors,
        is_invalid: earlier.is_invalid || later.is_invalid,
        was_cut_short: earlier.was_cut_short || later.was_cut_short,
        needed_tests: &earlier.needed_tests | &later.needed_tests,
    }
}

//! `runner check` in a worker, where a compiler that crashes harms nobody.

use super::prepare::Preparer;
use crate::audit::needed_tests;
use crate::protocol::{Checked, Task};
use crate::shader::Mix;
use crate::support::error::{Kind, Result};
use rayon::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};

const MOST_ERRORS: usize = 5;

pub fn check(preparer: &Preparer) -> Result<Checked> {
    let space = &preparer.spaces[0];
    let has_met_costly_error = AtomicBool::new(false);
    let check_point = |mut checked: Checked, index: u64| {
        if has_met_costly_error.load(Ordering::Relaxed) {
            return checked;
        }
        let prepared = preparer.plan(&Task { index, ..Task::default() });
        match prepared.work {
            Ok(work) if preparer.options.audit => {
                let mut written = Mix::default();
                work.job
                    .timed_launches()
                    .for_each(|launch| written.add(&launch.program.module.reflection.facts.written, 1.0));
                checked.needed_tests.extend(needed_tests(&written));
                checked.runnable += 1;
            }
            Ok(_) => checked.runnable += 1,
            Err(error) if error.kind() == Kind::Unsupported => {
                checked.skipped += 1;
                checked.first_skip.get_or_insert_with(|| format!("{}: {error}", prepared.point.describe()));
            }
            Err(error) => {
                checked.failed += 1;
                has_met_costly_error.fetch_or(error.is_costly(), Ordering::Relaxed);
                checked.is_invalid |= error.kind() == Kind::Invalid;
                checked.errors.extend((checked.errors.len() < MOST_ERRORS).then(|| error.render()));
            }
        }
        checked
    };
    let indices: Vec<u64> = space.selected(None).map(|point| point.map(|point| point.index)).collect::<Result<_>>()?;
    Ok(indices.into_par_iter().fold(Checked::default, check_point).reduce(Checked::default, |mut all, part| {
        (all.runnable, all.skipped, all.failed) =
            (all.runnable + part.runnable, all.skipped + part.skipped, all.failed + part.failed);
        all.first_skip = all.first_skip.or(part.first_skip);
        all.is_invalid |= part.is_invalid;
        all.needed_tests.extend(part.needed_tests);
        for error in part.errors {
            all.errors.extend((all.errors.len() < MOST_ERRORS && !all.errors.contains(&error)).then_some(error));
        }
        all.errors.dedup();
        all
    }))
}

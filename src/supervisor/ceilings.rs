//! The ceilings that a run is held against. Those that are missing, or cannot be right, are measured.

use super::peak;
use super::saved::{adopt, warn_of_refused};
use super::workers::{Session, Workers};
use crate::device::ceilings::{Ceiling, Ceilings, Contradiction, Figures};
use crate::protocol::{Options, Setup};
use crate::support::error::Result;
use crate::support::text::joined;
use std::collections::BTreeSet;
use strum::IntoEnumIterator;

/// Two measurements of one ceiling differ by this much anyway, so a smaller gain does not show the first to be low.
const LEAST_RISE: f64 = 1.02;

/// Gives the setup the ceilings that an audit of its points needs.
pub fn complete(workers: &mut Workers, setup: &mut Setup) -> Result<()> {
    let missing = missing(workers, setup)?;
    if !missing.is_empty() {
        let figures = measure(workers, setup, &missing, "that are not saved yet")?;
        adopt(workers, setup, &figures);
    }
    mend_contradictions(workers, setup)
}

fn missing(workers: &mut Workers, setup: &Setup) -> Result<BTreeSet<Ceiling>> {
    if Ceiling::iter().all(|ceiling| setup.ceilings.was_tried(ceiling)) {
        return Ok(BTreeSet::new());
    }
    let options = Options { audit: true, ..plain_options(setup) };
    let mut session = Session::new(workers, Setup { options, ..setup.clone() });
    // A compiler that crashes here will do so again in the run, which names the point.
    let mut needed = session.check().map(|checked| checked.needed_tests).unwrap_or_default();
    session.close()?;
    workers.observer.check_interrupt()?;
    // Without the sizes, the caches' rates were measured where they were only assumed to be.
    let has_sizes = setup.ceilings.was_tried(Ceiling::LastCacheSize);
    let is_assumed = |ceiling| !has_sizes && matches!(ceiling, Ceiling::FirstCacheRead | Ceiling::LastCacheRead);
    needed.retain(|ceiling| !setup.ceilings.was_tried(*ceiling) || is_assumed(*ceiling));
    Ok(needed)
}

fn plain_options(setup: &Setup) -> Options {
    Options { no_cache: setup.options.no_cache, ..Options::default() }
}

fn measure(workers: &mut Workers, setup: &Setup, ceilings: &BTreeSet<Ceiling>, which: &str) -> Result<Figures> {
    let tests: Vec<String> = ceilings.iter().map(|ceiling| ceiling.name().into()).collect();
    workers.observer.inform(&format!("measuring the ceilings {which}: {}", joined(&tests, ", ")));
    Ok(peak::measure_tests(workers, &setup.device, &tests, plain_options(setup))?.figures)
}

/// Leaves out those that this run has measured again already.
fn measure_again(
    workers: &mut Workers,
    setup: &Setup,
    mut ceilings: BTreeSet<Ceiling>,
    which: &str,
) -> Result<Figures> {
    let log = workers.ceiling_log.of(&setup.device);
    ceilings.retain(|ceiling| log.measured_again.insert(*ceiling));
    if ceilings.is_empty() { Ok(Figures::new()) } else { measure(workers, setup, &ceilings, which) }
}

/// Those of the figures that show a known one to be low.
fn risen(figures: &Figures, known: &Ceilings) -> Figures {
    let mut risen = figures.clone();
    risen.retain(|test, value| value.is_some_and(|value| value > LEAST_RISE * known.figure(test).unwrap_or(0.0)));
    risen
}

fn mend_contradictions(workers: &mut Workers, setup: &mut Setup) -> Result<()> {
    let mut doubted = BTreeSet::new();
    for Contradiction { nearer, further } in setup.ceilings.contradictions(&setup.device) {
        doubted.extend([nearer, further]);
    }
    let mut figures = measure_again(workers, setup, doubted, "that contradict each other")?;
    figures.retain(|_, value| value.is_some());
    // A disturbance only lowers a figure, so the higher of two is the truer, unless that leaves the contradiction.
    let higher = risen(&figures, &setup.ceilings);
    let is_sane_with = |figures: &Figures| {
        let mut trial = setup.ceilings.clone();
        trial.update(figures, &setup.device);
        trial.contradictions(&setup.device).is_empty()
    };
    let chosen = if !is_sane_with(&higher) && is_sane_with(&figures) { figures } else { higher };
    adopt(workers, setup, &chosen);
    Ok(())
}

/// Measures ceilings again that points have exceeded, and returns those that turn out higher. It saves nothing.
pub fn find_higher(workers: &mut Workers, setup: &Setup, exceeded: BTreeSet<Ceiling>) -> Result<Figures> {
    Ok(risen(&measure_again(workers, setup, exceeded, "that a point exceeds")?, &setup.ceilings))
}

/// Saves what [`find_higher`] found. It may leave a cache below memory, which is then measured again too.
pub fn raise(workers: &mut Workers, setup: &mut Setup, higher: &Figures) -> Result<()> {
    adopt(workers, setup, higher);
    mend_contradictions(workers, setup)?;
    warn_of_refused(workers, &setup.device, &setup.ceilings);
    Ok(())
}

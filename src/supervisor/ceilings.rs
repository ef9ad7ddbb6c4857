//! The ceilings that a run is held against. Those that are missing, or cannot be right, are measured.

use super::peak;
use super::workers::{Session, Workers};
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings, Contradiction, Figures};
use crate::protocol::{Options, Setup};
use crate::support::error::Result;
use crate::support::text::{joined, printable, readable};
use std::collections::{BTreeSet, HashMap};
use strum::IntoEnumIterator;

/// Two measurements of one ceiling differ by this much anyway, so a smaller gain does not show the first to be low.
const LEAST_RISE: f64 = 1.02;

/// What a run has done about each device's ceilings, so that it does nothing twice.
#[derive(Default)]
pub struct CeilingLog {
    by_device: HashMap<String, DeviceLog>,
}

#[derive(Default)]
struct DeviceLog {
    measured_again: BTreeSet<Ceiling>,
    warned_of: BTreeSet<Ceiling>,
}

impl CeilingLog {
    fn of(&mut self, device: &Device) -> &mut DeviceLog {
        self.by_device.entry(device.name.clone()).or_default()
    }
}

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
    needed.retain(|ceiling| !setup.ceilings.was_tried(*ceiling));
    Ok(needed)
}

fn plain_options(setup: &Setup) -> Options {
    Options { no_cache: setup.options.no_cache, ..Options::default() }
}

fn measure(workers: &mut Workers, setup: &Setup, ceilings: &BTreeSet<Ceiling>, which: &str) -> Result<Figures> {
    let tests: Vec<String> = ceilings.iter().map(|ceiling| ceiling.name().into()).collect();
    workers.observer.inform(&format!("measuring the ceilings {which}: {}", joined(&tests, ", ")));
    Ok(peak::figures(&peak::measure_tests(workers, &setup.device, &tests, plain_options(setup))?))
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

/// Gives the setup these figures, and saves them.
pub fn adopt(workers: &Workers, setup: &mut Setup, figures: &Figures) {
    if !figures.is_empty() {
        setup.ceilings.update(figures, &setup.device);
        save(workers, &setup.device, figures);
    }
}

/// Adds the figures to the device's file. A run goes on without that.
pub fn save(workers: &Workers, device: &Device, figures: &Figures) {
    let mut saved = Ceilings::load(device);
    saved.update(figures, device);
    if let Err(error) = saved.save(device) {
        workers.observer.warn(&format!("the ceilings are not saved: {error}"));
    }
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

/// Says which ceilings are not used, once for each.
pub fn warn_of_refused(workers: &mut Workers, device: &Device, ceilings: &Ceilings) {
    let rate = |ceiling: Ceiling| {
        format!("{} {}", readable(ceilings.figure(ceiling.name()).unwrap_or_default()), ceiling.unit())
    };
    for Contradiction { nearer, further } in ceilings.contradictions(device) {
        if workers.ceiling_log.of(device).warned_of.insert(nearer) {
            let (low, high) = (nearer.name(), further.name());
            workers.observer.warn(&format!(
                "{}: the ceiling {low} is not used, as its {} is below the {} of {high}; \
                 when the machine is idle, run `runner peak --only {low} --only {high}`",
                printable(&device.name),
                rate(nearer),
                rate(further),
            ));
        }
    }
}

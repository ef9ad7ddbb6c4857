//! Measures a device's unit costs for an audit.

use super::built_in::{self, text_at};
use super::observer::Progress;
use super::saved;
use super::workers::{Session, Workers};
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings, Figures};
use crate::device::costs::Cost;
use crate::experiment::Point;
use crate::protocol::{Options, Setup, Task};
use crate::results::{Cell, Status};
use crate::support::error::Result;
use crate::support::text::readable;

const EXPERIMENT: &str = "experiments/audit/unit_costs.toml";

/// Adds to `setup.ceilings` the costs that are not saved yet, and saves them.
pub fn complete(workers: &mut Workers, setup: &mut Setup) -> Result<()> {
    let mut settings = Vec::new();
    for (name, test) in [("first_cache_kib", Ceiling::FirstCacheSize), ("last_cache_kib", Ceiling::LastCacheSize)] {
        settings.extend(setup.ceilings.get(test).map(|kib| format!("{name}={}", kib as u64)));
    }
    let space = built_in::space(EXPERIMENT, settings, &setup.device)?;
    let source = space.experiment.source.clone();
    let mut missing = Vec::new();
    let mut tasks = Vec::new();
    for selected in space.selected(None).flatten() {
        if let Some(cost) = cost_of(&space.point(selected.index))
            && !setup.ceilings.has_cost(cost)
        {
            missing.push(cost);
            tasks.push(Task { index: selected.index, ..Task::default() });
        }
    }
    if tasks.is_empty() {
        return Ok(());
    }

    let device = setup.device.clone();
    let options = Options { no_cache: setup.options.no_cache, ..Options::default() };
    let mut session =
        Session::new(workers, Setup { device, sources: vec![source], options, ceilings: Ceilings::default() });
    let title = "measuring the unit costs that are not saved yet";
    let progress = Progress::start(session.observer(), title, tasks.len() as u64);
    let mut figures = Figures::new();
    session.measure(&tasks, &mut |position, outcome| {
        let cost = missing[position];
        let value = match outcome.metrics.first() {
            Some((_, Cell::Number(value))) => Some(*value),
            _ => None,
        };
        progress.step(&format!("{}: {}", cost.key(), value.map_or(outcome.status.name().into(), readable)));
        // After any other status, the next audit tries again.
        if matches!(outcome.status, Status::Ok | Status::Skipped) {
            figures.insert(cost.key(), value);
        }
        Ok(())
    })?;
    drop(progress);
    session.pass_worker_on()?;
    saved::adopt(workers, setup, &figures);
    Ok(())
}

/// Has the next audit measure them anew, as they belong with the ceilings that are being replaced.
pub fn forget(device: &Device) {
    let mut saved = Ceilings::load(device);
    saved.forget_costs();
    // Saving the new ceilings meets the same error, and reports it.
    let _ = saved.save(device);
}

fn cost_of(point: &Point) -> Option<Cost> {
    text_at(point, "cost")?.parse().ok()
}

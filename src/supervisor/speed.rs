//! Gives devices the rough speeds by which experiments size themselves.

use super::built_in::{self, text_at};
use super::saved;
use super::workers::{Session, Workers};
use crate::device::ceilings::{Ceilings, Figures};
use crate::device::{Device, Speed};
use crate::experiment::Experiment;
use crate::protocol::{Options, Setup, Task};
use crate::results::{Cell, Status};
use crate::support::error::Result;
use crate::support::text::printable;
use std::sync::Arc;

const EXPERIMENT: &str = "experiments/device/speed.toml";

/// For commands that dispatch nothing. A device that has never been measured keeps [`Speed::assumed`].
pub fn recall(devices: &mut [Device]) {
    for device in devices {
        device.speed = Ceilings::load(device).speed();
    }
}

/// Measures those that are not saved yet, if an experiment asks for them.
pub fn complete(workers: &mut Workers, experiments: &[Arc<Experiment>], options: &Options) -> Result<()> {
    if !experiments.iter().any(|experiment| experiment.uses_speed) {
        return Ok(());
    }
    recall(&mut workers.devices);
    for position in 0..workers.devices.len() {
        let device = workers.devices[position].clone();
        if device.speed.is_none() && !device.only_compiles() {
            workers.devices[position].speed = Some(measure(workers, &device, options)?);
        }
    }
    Ok(())
}

fn measure(workers: &mut Workers, device: &Device, options: &Options) -> Result<Speed> {
    workers.observer.inform(&format!("measuring the speed of {}, once", printable(&device.title())));
    let space = built_in::space(EXPERIMENT, Vec::new(), device)?;
    let tasks: Vec<Task> =
        space.selected(None).flatten().map(|point| Task { index: point.index, ..Task::default() }).collect();
    let sources = vec![space.experiment.source.clone()];
    let mut session = Session::new(
        workers,
        Setup { device: device.clone(), sources, options: options.clone(), ceilings: Ceilings::default() },
    );
    let mut figures = Figures::new();
    let mut failure = String::new();
    session.measure(&tasks, &mut |position, outcome| {
        let name = text_at(&space.point(tasks[position].index), "speed").unwrap_or_default();
        match outcome.metrics.first() {
            Some((_, Cell::Number(value))) if outcome.status == Status::Ok => {
                figures.insert(Speed::key(&name), Some(*value));
            }
            _ => failure = outcome.reason,
        }
        Ok(())
    })?;
    session.pass_worker_on()?;
    saved::save(workers, device, &figures);

    let mut measured = Ceilings::default();
    measured.update(&figures, device);
    Ok(measured.speed().unwrap_or_else(|| {
        workers
            .observer
            .warn(&format!("{} is taken to be slow, as its speed is not known: {failure}", printable(&device.name)));
        Speed::SLOW
    }))
}

//! Measures and judges on a scripted device.

mod cautions;
mod dead_work;
mod doubts;
mod duel;
mod leftovers;
mod pacing;
mod sampling;
mod scripted;
mod sizing;
mod steadiness;
mod workloads;

use super::telemetry::Reading;
use super::{Measurement, Pacer, Timing, Workload};
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space};
use crate::plan::Settings;
use scripted::{ScriptedDevice, ScriptedJob};
use std::path::PathBuf;
use std::sync::Arc;

/// Times a job on a CPU device, which no warm-up precedes.
fn timing_of(job: impl FnOnce(&ScriptedDevice) -> ScriptedJob, settings: Settings, hopeless_ms: f64) -> Timing {
    let mut device = ScriptedDevice::cpu();
    let mut job = job(&device);
    Pacer::new(&device).time(&mut device, &mut job, &settings, hopeless_ms).unwrap()
}

/// A workload whose every run took `run_ms`.
pub fn measured(workload: Workload, run_ms: f64) -> Measurement {
    let timing = timing_of(|device| device.job(run_ms), Settings::default(), f64::INFINITY);
    Measurement { workload, timing, reading: Reading::default() }
}

/// Ceilings as `runner peak` would have saved them.
pub fn saved(values: &[(Ceiling, f64)]) -> Ceilings {
    let mut ceilings = Ceilings::default();
    for (ceiling, value) in values {
        ceilings.set(ceiling.name(), Some(*value));
    }
    ceilings
}

/// The points of an experiment on the generic device.
pub fn space_of(path: PathBuf, text: &str) -> Space {
    let experiment = Experiment::parse(ExperimentFile { path, text: text.into(), ..ExperimentFile::default() });
    Space::new(Arc::new(experiment.unwrap()), Arc::new(Device::generic()), MOST_SWEPT_POINTS).unwrap()
}

//! What an audit is about.

use super::moved::Moved;
use super::roofline::{EXCEEDS_ROOF, TimedWork, requested_bytes};
use crate::device::Device;
use crate::device::caches::Fit;
use crate::device::ceilings::Ceilings;
use crate::measure::{Measurement, WorkingSet};
use crate::shader::Mix;

/// A timed point, and the device that it is held against.
pub struct Subject<'a> {
    pub measurement: &'a Measurement,
    /// The time of an empty dispatch.
    pub floor_ms: f64,
    pub device: &'a Device,
    pub ceilings: &'a Ceilings,
}

impl Subject<'_> {
    /// Near the size of the last cache, it is the rate that tells: what outruns memory comes from a cache.
    pub(super) fn placed(&self, set: WorkingSet, mix: &Mix) -> WorkingSet {
        let Measurement { workload, timing, .. } = self.measurement;
        let moving_ms = timing.time.median - self.floor_ms * workload.dispatches as f64;
        let outruns = |memory: f64| requested_bytes(mix) > EXCEEDS_ROOF * memory * 1e6 * moving_ms;
        let outgrows_caches = match self.ceilings.fit(set.bytes) {
            Fit::Within => false,
            Fit::Unsure => self.ceilings.fastest_memory().is_some_and(|memory| !outruns(memory)),
            Fit::Beyond | Fit::FarBeyond => true,
        };
        WorkingSet { outgrows_caches, ..set }
    }

    pub(super) fn timed_work(&self, mix: Mix, moved: Moved, lane_use: f64) -> TimedWork {
        let Measurement { workload, timing, .. } = self.measurement;
        TimedWork {
            mix,
            moved,
            working_set: self.placed(workload.working_set, &mix),
            dispatches: workload.dispatches as f64,
            time_ms: timing.time.median,
            floor_ms: self.floor_ms,
            lane_use,
        }
    }
}

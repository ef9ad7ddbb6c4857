//! What an audit is about.

use super::moved::Moved;
use super::roofline::{EXCEEDS_ROOF, TimedWork, requested_bytes};
use crate::device::Device;
use crate::device::caches::Fit;
use crate::device::ceilings::Ceilings;
use crate::measure::{WorkingSet, Workload};
use crate::shader::Mix;

/// A timed point or one section of it, and the device that it is held against.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub workload: &'a Workload,
    pub time_ms: f64,
    /// Whether other sections may push its data out of the caches.
    pub is_crowded: bool,
    /// The time of an empty dispatch.
    pub floor_ms: f64,
    pub device: &'a Device,
    pub ceilings: &'a Ceilings,
}

impl Subject<'_> {
    /// Near the size of the last cache, it is the rate that tells: what outruns memory comes from a cache.
    pub(super) fn placed(&self, set: WorkingSet, mix: &Mix) -> WorkingSet {
        let moving_ms = self.time_ms - self.floor_ms * self.workload.dispatches as f64;
        let outruns = |memory: f64| requested_bytes(mix) > EXCEEDS_ROOF * memory * 1e6 * moving_ms;
        let outgrows_caches = match self.ceilings.fit(set.bytes) {
            Fit::Within if !self.is_crowded => false,
            Fit::Within | Fit::Unsure => self.ceilings.fastest_memory().is_some_and(|memory| !outruns(memory)),
            Fit::Beyond | Fit::FarBeyond => true,
        };
        WorkingSet { outgrows_caches, ..set }
    }

    pub(super) fn timed_work(&self, mix: Mix, moved: Moved, lane_use: f64) -> TimedWork {
        TimedWork {
            mix,
            moved,
            working_set: self.placed(self.workload.working_set, &mix),
            dispatches: self.workload.dispatches as f64,
            time_ms: self.time_ms,
            floor_ms: self.floor_ms,
            lane_use,
        }
    }
}

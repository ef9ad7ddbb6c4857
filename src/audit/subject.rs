//! What an audit is about.

use super::moved::Moved;
use super::roofline::TimedWork;
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::measure::Measurement;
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
    pub(super) fn timed_work(&self, mix: Mix, moved: Moved, lane_use: f64) -> TimedWork {
        let Measurement { workload, timing, .. } = self.measurement;
        TimedWork {
            mix,
            moved,
            working_set: workload.working_set,
            dispatches: workload.dispatches as f64,
            time_ms: timing.time.median,
            floor_ms: self.floor_ms,
            lane_use,
        }
    }
}

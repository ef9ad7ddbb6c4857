//! What timing a point yields.

use super::samples::Samples;
use super::telemetry::Reading;
use super::workload::Workload;
use crate::support::stats::Distribution;

/// A job's samples, and how taking them went.
#[derive(Debug)]
pub struct Timing {
    pub samples: Samples,
    /// In milliseconds.
    pub time: Distribution,
    pub asked_precision_pct: f64,
    /// Whether the device's pace fell during the second try too.
    pub has_slowed: bool,
    /// Whether even the fastest run was too slow to matter to a search.
    pub is_hopeless: bool,
}

/// All that judging and auditing know of a timed point.
#[derive(Debug)]
pub struct Measurement {
    pub workload: Workload,
    pub timing: Timing,
    /// The sensors, right after the timing.
    pub reading: Reading,
}

impl Timing {
    /// The rate at which a run does `amount` of work, in units of 10^9 a second.
    pub fn rate(&self, amount: f64) -> f64 {
        amount / self.time.median / 1e6
    }
}

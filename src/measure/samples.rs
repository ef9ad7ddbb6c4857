//! The times of a job's runs, and whether the device's timestamps can be used.

use super::backend::Batch;
use crate::support::error::{Error, Result};
use crate::support::stats::{Distribution, median};

/// The device's clock and the host's may differ a little in rate,
const CLOCK_RATE_MARGIN: f64 = 1.02;
/// and in resolution.
const CLOCK_RESOLUTION_MS: f64 = 0.002;
/// No submission costs this much every time; if the host always waits longer, the timestamps miss work.
const SLOWEST_SUBMISSION_MS: f64 = 5.0;
/// Apart from submitting, a busy host can take up to this many times as long as the device.
const MOST_HOST_TO_DEVICE: f64 = 10.0;
/// With no more sound timestamps than this for each faulty one, the sound ones are not trusted either.
const FEWEST_SOUND_PER_FAULT: usize = 4;

/// What is wrong with a device's timestamps. It displays as the end of "the timestamps were …".
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum ClockFault {
    #[strum(to_string = "zero")]
    Zero,
    /// A difference that is negative wraps around, so the two cannot be told apart.
    #[strum(to_string = "backwards or longer than the host's time")]
    BackwardsOrTooLong,
    #[strum(to_string = "far shorter than the host's time")]
    TooShort,
}

/// The runs whose timestamps could not be true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dropped {
    pub count: usize,
    pub last_fault: ClockFault,
}

/// Every timed run of one job.
#[derive(Debug, Default)]
pub struct Samples {
    device_ms: Vec<f64>,
    pass_ms: Vec<Vec<f64>>,
    host_ms: Vec<f64>,
    overhead_ms: Vec<f64>,
    dropped: Option<Dropped>,
    /// Whether the timestamps of any run covered a fair part of the host's time.
    has_covered_run: bool,
    /// Whether a batch has shown that the driver puts timestamps off, as MoltenVK may until its encoder ends.
    has_late_timestamps: bool,
}

impl Samples {
    pub(super) fn add(&mut self, batch: Batch) {
        let is_alone = batch.runs.len() == 1;
        if is_alone {
            self.host_ms.push(batch.host_ms);
        } else if batch.is_lopsided(self.device_ms.iter().copied().fold(f64::INFINITY, f64::min)) {
            self.has_late_timestamps = true;
            return;
        }
        let total_ms: f64 = batch.runs.iter().filter_map(|run| run.device_ms).sum();
        let exceeds_host = total_ms > batch.host_ms * CLOCK_RATE_MARGIN + CLOCK_RESOLUTION_MS;
        let submitting_ms = SLOWEST_SUBMISSION_MS * batch.submissions as f64;
        for run in batch.runs {
            let Some(device_ms) = run.device_ms else { continue };
            if exceeds_host {
                self.drop_run(ClockFault::BackwardsOrTooLong);
            } else if device_ms > 0.0 {
                self.device_ms.push(device_ms);
                self.pass_ms.push(run.pass_ms);
                if is_alone {
                    self.overhead_ms.push(batch.host_ms - device_ms);
                }
                self.has_covered_run |= batch.host_ms < MOST_HOST_TO_DEVICE * device_ms + submitting_ms;
            } else {
                self.drop_run(ClockFault::Zero);
            }
        }
    }

    /// Whether runs that share a submission still get a time each.
    pub(super) fn may_batch(&self) -> bool {
        !self.has_late_timestamps && !self.uses_host_clock()
    }

    fn drop_run(&mut self, fault: ClockFault) {
        self.dropped = Some(Dropped { count: self.dropped_count() + 1, last_fault: fault });
    }

    fn dropped_count(&self) -> usize {
        self.dropped.map_or(0, |dropped| dropped.count)
    }

    pub fn dropped(&self) -> Option<Dropped> {
        self.dropped
    }

    /// Whether the host's clock stands in for timestamps that are missing, or too often wrong.
    pub fn uses_host_clock(&self) -> bool {
        self.device_ms.len() <= FEWEST_SOUND_PER_FAULT * self.dropped_count() || !self.has_covered_run
    }

    /// What is wrong with timestamps that the device has, but that cannot be used.
    pub fn broken_clock(&self) -> Option<ClockFault> {
        if !self.uses_host_clock() {
            return None;
        }
        match self.dropped {
            Some(dropped) => Some(dropped.last_fault),
            None if self.device_ms.is_empty() => None,
            None => Some(ClockFault::TooShort),
        }
    }

    /// The times that count: the device's, or else the host's.
    pub fn times(&self) -> &[f64] {
        if self.uses_host_clock() { &self.host_ms } else { &self.device_ms }
    }

    pub(super) fn distribution(&self) -> Result<Distribution> {
        Distribution::of(self.times()).ok_or_else(|| Error::runtime("no sample was taken"))
    }

    /// The host's times, of the runs that had a submission to themselves.
    pub fn host_times(&self) -> &[f64] {
        &self.host_ms
    }

    /// The median time that the job's passes at `positions` take together.
    pub fn pass_ms(&self, positions: &[usize]) -> Option<f64> {
        if self.uses_host_clock() {
            return None;
        }
        let times: Vec<f64> =
            self.pass_ms.iter().map(|run| positions.iter().map(|position| run[*position]).sum()).collect();
        median(&times)
    }

    /// The median of what the host waits beyond the device's time.
    pub fn overhead_ms(&self) -> Option<f64> {
        if self.uses_host_clock() {
            return None;
        }
        Some(median(&self.overhead_ms)?.max(0.0))
    }
}

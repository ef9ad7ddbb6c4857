//! Watches how steady a device is, by timing one fixed kernel between the points.
//!
//! A point's own samples cannot show a neighbour that was busy during all of them.

use super::backend::{ReferenceKernel, ReferenceKernels, Timer};
use super::sizing::time_one_run;
use crate::support::error::Result;
use crate::support::stats::Distribution;
use std::time::{Duration, Instant};

/// Stored rows are compared by this kernel's time, so its sizes must not change.
const GROUPS_ON_GPU: u32 = 4096;
const GROUPS_ON_CPU: u32 = 32;
/// A reading is their mean, which a single disturbance raises.
const RUNS_IN_READING: u32 = 3;
/// On a GPU quick points share a reading, which keeps its cost small beside theirs. A CPU changes too fast for that.
const READING_HOLDS: Duration = Duration::from_millis(50);

/// How the device ran during one timing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Steadiness {
    /// The fixed kernel's time, right afterwards.
    pub pace_ms: f64,
    /// How much slower the device was than at its best so far.
    pub unsteady_pct: f64,
}

/// Takes the readings.
#[derive(Default)]
pub struct Gauge {
    last: Option<Reading>,
    before_ms: Option<f64>,
    fastest_run_ms: Option<f64>,
}

#[derive(Clone, Copy)]
struct Reading {
    ms: f64,
    taken: Instant,
}

impl Gauge {
    /// To be called right before a timing. On a CPU, a neighbour may be gone by the time of the reading after it.
    pub fn before(&mut self, kernels: &mut impl ReferenceKernels) -> Result<()> {
        if kernels.device().is_cpu() {
            self.before_ms = Some(self.read(kernels)?);
        }
        Ok(())
    }

    /// To be called right after a timing that came to `time`.
    pub fn after(&mut self, time: &Distribution, kernels: &mut impl ReferenceKernels) -> Result<Steadiness> {
        let pace_ms = self.read(kernels)?;
        let slowest_ms = pace_ms.max(self.before_ms.take().unwrap_or(pace_ms));
        let mut slowness = slowest_ms / self.fastest_run_ms.unwrap_or(pace_ms);
        // A neighbour that left just before the reading shows in the last samples. On a GPU it is launches that differ so.
        if kernels.device().is_cpu() {
            slowness = slowness.max(time.median / time.min);
        }
        Ok(Steadiness { pace_ms, unsteady_pct: 100.0 * (slowness - 1.0) })
    }

    fn read(&mut self, kernels: &mut impl ReferenceKernels) -> Result<f64> {
        let is_cpu = kernels.device().is_cpu();
        if let Some(last) = self.last
            && !is_cpu
            && kernels.now() - last.taken < READING_HOLDS
        {
            return Ok(last.ms);
        }
        let groups = if is_cpu { GROUPS_ON_CPU } else { GROUPS_ON_GPU };
        let mut timer = kernels.load(ReferenceKernel::MultiplyAdd)?;
        timer.set_groups([groups, 1, 1]);
        // Some drivers compile at the first dispatch, and any has the kernel to fetch.
        timer.run(1)?;
        let mut total_ms = 0.0;
        for _ in 0..RUNS_IN_READING {
            let run_ms = time_one_run(&mut timer)?;
            self.fastest_run_ms = Some(self.fastest_run_ms.map_or(run_ms, |fastest| fastest.min(run_ms)));
            total_ms += run_ms;
        }
        drop(timer);
        let ms = total_ms / f64::from(RUNS_IN_READING);
        self.last = Some(Reading { ms, taken: kernels.now() });
        Ok(ms)
    }
}

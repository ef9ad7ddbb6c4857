//! Keeps a GPU at its best pace, as it lowers its clocks when it is mostly idle.

use super::backend::{Batch, Clock, ReferenceKernel, ReferenceKernels, Timer};
use super::sampler::sample;
use super::samples::Samples;
use super::sizing::{size_automatically, time_one_run};
use super::timing::Timing;
use crate::plan::Settings;
use crate::support::error::Result;
use std::time::{Duration, Instant};

/// Clocks can step up as late as 440 ms after a plateau.
const FULL_WARM_UP: Duration = Duration::from_millis(500);
/// A pace that is not back by now will not come back.
const LONGEST_WARM_UP: Duration = FULL_WARM_UP.saturating_mul(2);
/// Clocks do not fall in one gap this short, but they do over many.
const HARMLESS_GAP: Duration = Duration::from_millis(40);
/// Long enough to keep the device mostly busy, and short enough not to hold up a point that is ready.
const WARMING_RUN_MS: f64 = 2.0;
/// A warming run that takes no more than this many times its best is at that pace, but for noise.
const AT_PACE: f64 = 1.02;
/// One that takes more than this many times its best shows that the clocks have fallen.
const CLEARLY_SLOWER: f64 = 1.1;
/// Timestamps that cover less of a warming run than this share of the host's time are not trusted.
const LEAST_DEVICE_SHARE: f64 = 0.5;
/// A spot check of the pace runs this fraction of a warming run's groups,
const SPOT_CHECK_DIVISOR: u32 = 16;
/// and at most this often, which keeps its cost small beside the quickest points.
const SPOT_CHECK_HOLDS: Duration = Duration::from_millis(1);

/// Tracks how long a device has idled, and warms it for as long before it is timed.
pub struct Pacer {
    /// The warming kernel's group counts, once it is sized.
    groups: Option<[u32; 3]>,
    best_run_ms: f64,
    /// The fastest spot check since the last warm-up.
    best_spot_check_ms: f64,
    last_spot_check: Instant,
    last_work: Instant,
    /// How long the device must work before it is timed again.
    warm_up_left: Duration,
}

struct Attempt {
    samples: Samples,
    has_slowed: bool,
}

impl Pacer {
    pub fn new(clock: &impl Clock) -> Self {
        Self {
            groups: None,
            best_run_ms: f64::INFINITY,
            best_spot_check_ms: f64::INFINITY,
            last_spot_check: clock.now(),
            last_work: clock.now(),
            warm_up_left: FULL_WARM_UP,
        }
    }

    /// Notes that the device has just worked.
    pub fn note_work(&mut self, clock: &impl Clock) {
        self.last_work = clock.now();
    }

    /// Notes a run that has just ended, after whatever idling came before it.
    pub fn note_run(&mut self, milliseconds: f64) {
        self.last_work += Duration::from_secs_f64(milliseconds / 1e3);
    }

    /// Keeps a GPU busy for a few milliseconds, and returns how many times longer that took than at its best.
    pub fn keep_warm(&mut self, kernels: &mut impl ReferenceKernels) -> Result<f64> {
        let started = kernels.now();
        self.count_idling(started);
        // The short runs of sizing leave the device mostly idle.
        let counts_as_warming = self.groups.is_some();
        let run_ms = warming_run_ms(&self.run_warming_kernel(kernels)?);
        self.best_run_ms = self.best_run_ms.min(run_ms);
        if counts_as_warming {
            self.warm_up_left = self.warm_up_left.saturating_sub(kernels.now() - started);
        }
        self.note_work(kernels);
        Ok(run_ms / self.best_run_ms)
    }

    fn run_warming_kernel(&mut self, kernels: &mut impl ReferenceKernels) -> Result<Batch> {
        let mut timer = kernels.load(ReferenceKernel::MultiplyAdd)?;
        match self.groups {
            Some(groups) => timer.set_groups(groups),
            None => self.groups = Some(size_automatically(&mut timer, WARMING_RUN_MS)?.groups),
        }
        timer.run(1)
    }

    /// Runs a small part of the warming kernel, and returns how many times longer that took than at its best.
    fn spot_check(&mut self, kernels: &mut impl ReferenceKernels) -> Result<f64> {
        let Some([x, y, z]) = self.groups else { return Ok(1.0) };
        let mut timer = kernels.load(ReferenceKernel::MultiplyAdd)?;
        timer.set_groups([x.div_ceil(SPOT_CHECK_DIVISOR), y, z]);
        let run_ms = time_one_run(&mut timer)?;
        self.last_spot_check = timer.now();
        self.best_spot_check_ms = self.best_spot_check_ms.min(run_ms);
        Ok(run_ms / self.best_spot_check_ms)
    }

    /// Whether the clocks may have fallen without a long gap, as under short runs with the host's work between them.
    fn seems_slower(&mut self, kernels: &mut impl ReferenceKernels) -> Result<bool> {
        if kernels.device().is_cpu() || kernels.now() - self.last_spot_check < SPOT_CHECK_HOLDS {
            return Ok(false);
        }
        // The first has nothing to be compared with, if the device was warmed only while shaders compiled.
        let is_first = self.best_spot_check_ms.is_infinite();
        Ok(self.spot_check(kernels)? > CLEARLY_SLOWER || is_first)
    }

    fn count_idling(&mut self, now: Instant) {
        let idle = now.saturating_duration_since(self.last_work);
        if idle > HARMLESS_GAP {
            self.warm_up_left = (self.warm_up_left + idle).min(FULL_WARM_UP);
        }
    }

    /// Works a GPU for as long as it has idled, and then until it is back at its best pace.
    ///
    /// Returns whether there was any need to. A CPU device has none.
    pub fn warm_up(&mut self, kernels: &mut impl ReferenceKernels) -> Result<bool> {
        let started = kernels.now();
        self.count_idling(started);
        self.last_work = started;
        if kernels.device().is_cpu() || self.warm_up_left.is_zero() {
            return Ok(false);
        }
        let mut slowness = self.keep_warm(kernels)?;
        while !self.warm_up_left.is_zero() || (slowness > AT_PACE && kernels.now() - started < LONGEST_WARM_UP) {
            slowness = self.keep_warm(kernels)?;
        }
        // A pace that cannot be regained, as on a hot device, is the new best.
        self.best_run_ms *= slowness;
        self.best_spot_check_ms = f64::INFINITY;
        self.spot_check(kernels)?;
        Ok(true)
    }

    /// Samples a job on a warm device. It gets a second try if the pace fell during the first.
    pub fn time(
        &mut self,
        kernels: &mut impl ReferenceKernels,
        timer: &mut impl Timer,
        settings: &Settings,
        hopeless_ms: f64,
    ) -> Result<Timing> {
        let mut attempt = self.attempt(kernels, timer, settings, hopeless_ms)?;
        if attempt.has_slowed {
            attempt = self.attempt(kernels, timer, settings, hopeless_ms)?;
        }
        let time = attempt.samples.distribution()?;
        Ok(Timing {
            samples: attempt.samples,
            time,
            asked_precision_pct: settings.precision_pct,
            has_slowed: attempt.has_slowed,
            is_hopeless: time.min > hopeless_ms,
        })
    }

    fn attempt(
        &mut self,
        kernels: &mut impl ReferenceKernels,
        timer: &mut impl Timer,
        settings: &Settings,
        hopeless_ms: f64,
    ) -> Result<Attempt> {
        let had_idled = self.warm_up(kernels)?;
        let samples = sample(timer, settings, hopeless_ms)?;
        self.note_work(kernels);
        // After an idle gap the clocks may yet fall, so the pace is then always checked in full.
        let is_in_doubt = had_idled || self.seems_slower(kernels)?;
        let has_slowed = is_in_doubt && self.keep_warm(kernels)? > CLEARLY_SLOWER;
        if has_slowed {
            self.warm_up_left = FULL_WARM_UP;
        }
        Ok(Attempt { samples, has_slowed })
    }
}

fn warming_run_ms(batch: &Batch) -> f64 {
    match batch.first_device_ms() {
        Some(device_ms) if (LEAST_DEVICE_SHARE * batch.host_ms..batch.host_ms).contains(&device_ms) => device_ms,
        _ => batch.host_ms,
    }
}

//! Cheap facts about a device, each measured when it is first needed.

use super::backend::{ReferenceKernel, ReferenceKernels, Timer};
use super::sampler::sample;
use super::sizing::{size_automatically, time_one_run};
use crate::device::Device;
use crate::plan::Settings;
use crate::support::error::{Kind, Result};
use crate::support::stats::Distribution;
use enum_map::EnumMap;

/// Long enough to hide the cost of a dispatch, and short enough for every sweep to pay.
const RUN_MS: f64 = 1.0;
/// Enough for one to escape a passing disturbance.
const SAMPLES: usize = 5;

/// A type of arithmetic that has reference kernels.
#[derive(Clone, Copy, Debug, PartialEq, enum_map::Enum)]
pub enum Arithmetic {
    Fp16,
    Fp32,
    Fp64,
    Matrix,
}

impl Arithmetic {
    fn kernels(self) -> &'static [ReferenceKernel] {
        use ReferenceKernel::*;
        match self {
            Self::Fp16 => &[HalfMultiplyAdd, HalfSquareAdd],
            Self::Fp32 => &[MultiplyAdd, SquareAdd],
            Self::Fp64 => &[DoubleMultiplyAdd, DoubleSquareAdd],
            Self::Matrix => &[MatrixProduct],
        }
    }
}

/// What has been measured of a device so far.
#[derive(Debug, Default)]
pub struct Calibration {
    floor_ms: Option<f64>,
    /// The inner none is for a type that the device cannot be calibrated in.
    gflops: EnumMap<Arithmetic, Option<Option<f64>>>,
    copy_gb_per_s: Option<f64>,
    has_late_timestamps: Option<bool>,
}

impl Calibration {
    pub fn on<'a, K>(&'a mut self, kernels: &'a mut K) -> Calibrator<'a, K> {
        Calibrator { known: self, kernels }
    }
}

/// A calibration together with the device on which it measures what it lacks.
pub struct Calibrator<'a, K> {
    known: &'a mut Calibration,
    kernels: &'a mut K,
}

struct KernelTime {
    time: Distribution,
    groups: [u32; 3],
}

impl<K: ReferenceKernels> Calibrator<'_, K> {
    pub fn device(&self) -> &Device {
        self.kernels.device()
    }

    /// The device time of an empty dispatch.
    pub fn floor_ms(&mut self) -> Result<f64> {
        if let Some(floor_ms) = self.known.floor_ms {
            return Ok(floor_ms);
        }
        let floor_ms = self.time(ReferenceKernel::Empty)?.time.median;
        self.known.floor_ms = Some(floor_ms);
        Ok(floor_ms)
    }

    /// Whether the first timestamps of a submission are put off to its end, so that passes cannot be told apart.
    pub fn has_late_timestamps(&mut self) -> Result<bool> {
        if let Some(is_late) = self.known.has_late_timestamps {
            return Ok(is_late);
        }
        let mut timer = self.kernels.load(ReferenceKernel::MultiplyAdd)?;
        size_automatically(&mut timer, RUN_MS)?;
        let mut is_late = true;
        for _ in 0..SAMPLES {
            let alone_ms = time_one_run(&mut timer)?;
            is_late = timer.run(2)?.is_lopsided(alone_ms);
            if !is_late {
                break;
            }
        }
        self.known.has_late_timestamps = Some(is_late);
        Ok(is_late)
    }

    /// The best rate so far; none if the device cannot run the type's kernels.
    pub fn gflops(&mut self, arithmetic: Arithmetic) -> Result<Option<f64>> {
        match self.known.gflops[arithmetic] {
            Some(gflops) => Ok(gflops),
            None => self.measure_gflops(arithmetic),
        }
    }

    /// The best rate, after one more measurement.
    pub fn measure_gflops(&mut self, arithmetic: Arithmetic) -> Result<Option<f64>> {
        let mut best = self.known.gflops[arithmetic].flatten();
        for &kernel in arithmetic.kernels() {
            if !kernel.suits(self.device()) {
                continue;
            }
            match self.best_rate(kernel) {
                Ok(gflops) => best = Some(gflops.max(best.unwrap_or(0.0))),
                Err(error) if error.kind() == Kind::Unsupported => {}
                Err(error) => return Err(error),
            }
        }
        self.known.gflops[arithmetic] = Some(best);
        Ok(best)
    }

    /// Bytes read and written by a copy that is too large for any cache.
    pub fn copy_gb_per_s(&mut self) -> Result<f64> {
        if let Some(gb_per_s) = self.known.copy_gb_per_s {
            return Ok(gb_per_s);
        }
        let gb_per_s = self.best_rate(ReferenceKernel::Copy)?;
        self.known.copy_gb_per_s = Some(gb_per_s);
        // Gives the copy's memory back.
        self.kernels.load(ReferenceKernel::Empty)?;
        Ok(gb_per_s)
    }

    /// In units of 10^9 a second.
    fn best_rate(&mut self, kernel: ReferenceKernel) -> Result<f64> {
        let KernelTime { time, groups } = self.time(kernel)?;
        Ok(self.kernels.work(kernel, groups)? / time.min / 1e6)
    }

    fn time(&mut self, kernel: ReferenceKernel) -> Result<KernelTime> {
        let mut timer = self.kernels.load(kernel)?;
        let groups = if kernel.is_auto() {
            size_automatically(&mut timer, RUN_MS)?.groups
        } else {
            // A first run is slow.
            timer.run(1)?;
            [1; 3]
        };
        let settings = Settings { min_samples: SAMPLES, max_time_s: 0.0, ..Settings::default() };
        let time = sample(&mut timer, &settings, f64::INFINITY)?.distribution()?;
        Ok(KernelTime { time, groups })
    }
}

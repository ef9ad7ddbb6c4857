//! Cheap facts about a device, each measured when first needed, and the work that warms it up.

use super::{Samples, sample, size_automatically};
use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space};
use crate::plan::{self, Inputs, Job, Settings};
use crate::support::error::{Error, Result};
use crate::vulkan::{Gpu, LoadedJob, Pipeline, Pipelines, ResourcePool};
use std::sync::Arc;
use std::time::{Duration, Instant};

const EMPTY: u64 = 0;
const ARITHMETIC: [u64; 2] = [1, 2];
const COPY: u64 = 3;

/// Clocks can step up as late as 440 ms after a plateau.
const WARM_UP: Duration = Duration::from_millis(500);
const HARMLESS_GAP: Duration = Duration::from_millis(40);

pub struct Baseline {
    gpu: Arc<Gpu>,
    inputs: Arc<Inputs>,
    space: Space,
    pool: ResourcePool,
    pipelines: Pipelines,
    floor_ms: Option<f64>,
    gflops: Option<f64>,
    copy_gb_per_s: Option<f64>,
    warming_groups: Option<[u32; 3]>,
    best_warming_ms: f64,
    last_work: Instant,
    /// How long the device must work before it is timed again.
    owed: Duration,
}

impl Baseline {
    pub fn new(gpu: &Arc<Gpu>, inputs: Arc<Inputs>, device: Arc<Device>) -> Result<Self> {
        let source = ExperimentFile {
            path: "baseline.toml".into(),
            text: include_str!("baseline.toml").into(),
            ..ExperimentFile::default()
        };
        let space = Space::new(Arc::new(Experiment::parse(source)?), device, MOST_SWEPT_POINTS)?;
        let (floor_ms, gflops, copy_gb_per_s, warming_groups) = Default::default();
        Ok(Self {
            gpu: gpu.clone(),
            inputs,
            space,
            pool: ResourcePool::new(gpu)?,
            pipelines: Pipelines::new(),
            floor_ms,
            gflops,
            copy_gb_per_s,
            warming_groups,
            best_warming_ms: f64::INFINITY,
            last_work: Instant::now(),
            owed: WARM_UP,
        })
    }

    fn with_loaded<T>(&mut self, index: u64, work: impl FnOnce(&mut LoadedJob) -> Result<T>) -> Result<(Job, T)> {
        let job = plan::plan(&self.space.point(index), &self.inputs).job?;
        for program in job.launches().map(|launch| &launch.program) {
            if let std::collections::hash_map::Entry::Vacant(slot) = self.pipelines.entry(program.key()) {
                slot.insert(Arc::new(Pipeline::new(&self.gpu, program, None, self.inputs.compiler.disk.as_ref())?));
            }
        }
        self.pool.allocate(&job)?;
        let mut loaded = LoadedJob::new(&mut self.pool, &job, &self.pipelines)?;
        let result = loaded.refresh().and_then(|()| work(&mut loaded))?;
        drop(loaded);
        Ok((job, result))
    }

    /// The point's median time, and its best rate in units of 10^9 a second.
    fn time(&mut self, index: u64) -> Result<(f64, f64)> {
        let (job, (auto, samples)) = self.with_loaded(index, |loaded| {
            if loaded.job.is_auto() {
                size_automatically(loaded, 1.0).map(drop)?
            } else {
                loaded.run(1).map(drop)?
            }
            let samples =
                sample(loaded, &Settings { min_samples: 5, max_time_s: 0.0, ..Settings::default() }, f64::INFINITY)?;
            Ok((loaded.auto, samples))
        })?;
        let summary = crate::support::stats::Distribution::of(samples.times())
            .ok_or_else(|| Error::runtime("no sample was taken"))?;
        let work = plan::work(&self.space.point(index), &job, auto)?.into_values().flatten().next();
        Ok((summary.median, work.map_or(Ok(0.0), |work| work.number())? / summary.min / 1e6))
    }

    /// The device time of an empty dispatch.
    pub fn floor_ms(&mut self) -> Result<f64> {
        let floor_ms = self.floor_ms.map_or_else(|| self.time(EMPTY).map(|(ms, _)| ms), Ok)?;
        Ok(*self.floor_ms.insert(floor_ms))
    }

    /// The best fp32 rate so far. It is measured `again` before a row is doubted, as a disturbance reads low.
    pub fn gflops(&mut self, again: bool) -> Result<f64> {
        let mut best = self.gflops.unwrap_or(0.0);
        for index in ARITHMETIC.into_iter().filter(|_| again || self.gflops.is_none()).collect::<Vec<_>>() {
            best = best.max(self.time(index)?.1);
        }
        Ok(*self.gflops.insert(best))
    }

    /// Bytes read and written by a copy that is too large for any cache.
    pub fn copy_gb_per_s(&mut self) -> Result<f64> {
        if self.copy_gb_per_s.is_none() {
            self.copy_gb_per_s = Some(self.time(COPY)?.1);
            // Gives the copy's memory back.
            self.with_loaded(EMPTY, |_| Ok(()))?;
        }
        Ok(self.copy_gb_per_s.unwrap_or_default())
    }

    /// Notes that the device has just worked.
    pub fn note_work(&mut self) {
        self.last_work = Instant::now();
    }

    /// Notes a run that has just ended, after whatever idling came before it.
    pub fn note_run(&mut self, milliseconds: f64) {
        self.last_work += Duration::from_secs_f64(milliseconds / 1e3);
    }

    /// Keeps a GPU busy for a few milliseconds, and returns how many times longer that took than at its best.
    pub fn keep_warm(&mut self) -> Result<f64> {
        self.count_idling();
        let (known, started) = (self.warming_groups, Instant::now());
        let (_, (groups, batch)) = self.with_loaded(ARITHMETIC[0], |loaded| {
            match known {
                Some(groups) => loaded.auto = groups,
                None => size_automatically(loaded, 2.0).map(drop)?,
            }
            Ok((loaded.auto, loaded.run(1)?))
        })?;
        let run_ms = batch.runs[0]
            .device_ms
            .filter(|ms| (0.5 * batch.host_ms..batch.host_ms).contains(ms))
            .unwrap_or(batch.host_ms);
        (self.warming_groups, self.best_warming_ms) = (Some(groups), self.best_warming_ms.min(run_ms));
        self.owed = self.owed.saturating_sub(known.map_or(Duration::ZERO, |_| started.elapsed()));
        self.note_work();
        Ok(run_ms / self.best_warming_ms)
    }

    fn count_idling(&mut self) {
        let idle = self.last_work.elapsed();
        if idle > HARMLESS_GAP {
            self.owed = (self.owed + idle).min(WARM_UP);
        }
    }

    /// A GPU lowers its clocks when it is mostly idle, so it works as long as it has idled, and then until it is
    /// back at its best pace. Returns whether it had idled. A CPU device needs no warming.
    pub fn warm_up(&mut self) -> Result<bool> {
        self.count_idling();
        self.note_work();
        if self.space.device.is_cpu() || self.owed.is_zero() {
            return Ok(false);
        }
        let started = Instant::now();
        let mut slowness = self.keep_warm()?;
        while !self.owed.is_zero() || (slowness > 1.02 && started.elapsed() < 2 * WARM_UP) {
            slowness = self.keep_warm()?;
        }
        // A pace that cannot be regained, as on a hot device, is the new best.
        self.best_warming_ms *= slowness;
        Ok(true)
    }

    /// After an idle gap the clocks may yet fall, so the pace is checked afterwards, and the point gets a second try.
    pub fn sample_warm(
        &mut self,
        loaded: &mut LoadedJob,
        settings: &Settings,
        hopeless_ms: f64,
    ) -> Result<(Samples, bool)> {
        let mut attempt = || {
            let had_idled = self.warm_up()?;
            let samples = sample(loaded, settings, hopeless_ms)?;
            self.note_work();
            Ok((samples, had_idled && self.has_slowed()?))
        };
        match attempt()? {
            (_, true) => attempt(),
            steady => Ok(steady),
        }
    }

    /// Whether the device has fallen clearly below the pace that the last warm-up reached.
    fn has_slowed(&mut self) -> Result<bool> {
        let has_slowed = self.keep_warm()? > 1.1;
        self.owed = if has_slowed { WARM_UP } else { self.owed };
        Ok(has_slowed)
    }
}

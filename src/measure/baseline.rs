//! Cheap facts about a device, each measured when first needed, and the work that warms it up.

use super::{Telemetry, sample, size_automatically};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::experiment::{Experiment, MOST_SWEPT_POINTS, Source, Space};
use crate::plan::{self, Job, Settings, Tools};
use crate::vulkan::{Bench, Gpu, Loaded, Pipeline, Pipelines};
use std::sync::Arc;
use std::time::{Duration, Instant};

const EMPTY: u64 = 0;
const ARITHMETIC: [u64; 2] = [1, 2];
const COPY: u64 = 3;

/// Clocks can step up as late as 440 ms after a plateau.
const WARM_UP: Duration = Duration::from_millis(500);
const IDLE_GAP: Duration = Duration::from_secs(1);

pub struct Baseline {
    gpu: Arc<Gpu>,
    tools: Arc<Tools>,
    space: Space,
    bench: Bench,
    pipelines: Pipelines,
    floor_ms: Option<f64>,
    gflops: Option<f64>,
    copy_gb_per_s: Option<f64>,
    warming_groups: Option<[u32; 3]>,
    /// When the present stretch of work began, and when the device last worked.
    busy: Option<(Instant, Instant)>,
}

impl Baseline {
    pub fn new(gpu: &Arc<Gpu>, tools: Arc<Tools>, device: Arc<Device>) -> Result<Self> {
        let source =
            Source { path: "baseline.toml".into(), text: include_str!("baseline.toml").into(), ..Source::default() };
        let space = Space::new(Arc::new(Experiment::parse(source)?), device, MOST_SWEPT_POINTS)?;
        let (floor_ms, gflops, copy_gb_per_s, warming_groups, busy) = Default::default();
        Ok(Self {
            gpu: gpu.clone(),
            tools,
            space,
            bench: Bench::new(gpu)?,
            pipelines: Pipelines::new(),
            floor_ms,
            gflops,
            copy_gb_per_s,
            warming_groups,
            busy,
        })
    }

    fn with_loaded<T>(&mut self, index: u64, work: impl FnOnce(&mut Loaded) -> Result<T>) -> Result<(Job, T)> {
        let job = plan::plan(&self.space.point(index), &self.tools).job?;
        for program in job.launches().map(|launch| &launch.program) {
            if let std::collections::hash_map::Entry::Vacant(slot) = self.pipelines.entry(program.key()) {
                slot.insert(Arc::new(Pipeline::new(&self.gpu, program, None, self.tools.compiler.disk.as_ref())?));
            }
        }
        self.bench.allocate(&job)?;
        let mut loaded = Loaded::new(&mut self.bench, &job, &self.pipelines)?;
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
        let summary =
            crate::stats::Summary::of(samples.times()).ok_or_else(|| Error::runtime("no sample was taken"))?;
        let work = plan::work(&self.space.point(index), &job, auto)?.into_iter().flatten().next();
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
        let now = Instant::now();
        self.busy = Some((self.busy.map_or(now, |(since, _)| since), now));
    }

    /// Keeps a GPU busy for a few milliseconds. A CPU device needs no warming, and has no cores to spare for it.
    pub fn keep_warm(&mut self) -> Result<()> {
        let known = self.warming_groups;
        let (_, groups) = self.with_loaded(ARITHMETIC[0], |loaded| {
            if let Some(groups) = known {
                loaded.auto = groups;
                loaded.run(1)?;
            } else {
                size_automatically(loaded, 2.0)?;
            }
            Ok(loaded.auto)
        })?;
        self.warming_groups = Some(groups);
        self.busy = self.busy.filter(|(_, last)| last.elapsed() < IDLE_GAP);
        self.note_work();
        Ok(())
    }

    /// Returns once the GPU has worked long enough without a gap, or reports its highest clock.
    pub fn warm_up(&mut self, telemetry: &mut Telemetry) -> Result<()> {
        let is_warm = |busy: Option<(Instant, Instant)>| {
            busy.is_some_and(|(since, last)| last - since >= WARM_UP && last.elapsed() < IDLE_GAP)
        };
        while !self.space.device.is_cpu() && !is_warm(self.busy) {
            self.keep_warm()?;
            if telemetry.is_at_full_clock() {
                self.busy = self.busy.map(|(since, last)| (last.checked_sub(WARM_UP).unwrap_or(since), last));
            }
        }
        Ok(())
    }
}

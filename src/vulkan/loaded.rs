//! A job on the device: running it, timing it and reading its outputs.

use super::commands::{MOST_TIMESTAMPS, Recorder};
use super::descriptors::BoundLaunch;
use super::memory::Buffer;
use super::pipeline::Pipelines;
use super::pool::{Allocation, ResourcePool, STAGING_BYTES};
use crate::data::Contents;
use crate::device::Device;
use crate::plan::{Action, Job, Memory, Resource, Separation};
use crate::support::error::{Error, Result};
use ash::vk::PipelineStageFlags as Stages;
use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

/// Several times the largest last-level cache.
const EVICTION_BYTES: u64 = 512 << 20;

/// One run's device times, unchecked. None where the device has no timestamps.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub device_ms: Option<f64>,
    /// For each of the job's passes.
    pub pass_ms: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct Batch {
    pub runs: Vec<Run>,
    pub host_ms: f64,
    pub submissions: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Upload,
    Download,
}

/// The dispatches of each pass that share one submission.
type Submission = Vec<(usize, Range<u64>)>;

pub struct LoadedJob<'a> {
    /// For each action of each pass; none for a copy.
    bound: Vec<Vec<Option<BoundLaunch>>>,
    pool: &'a mut ResourcePool,
    pub job: &'a Job,
    timed: Vec<Submission>,
    /// The group counts that `"auto"` stands for.
    pub auto: [u32; 3],
}

fn submissions(job: &Job, timed: bool) -> Vec<Submission> {
    let (mut all, mut open) = (Vec::new(), Submission::new());
    for (position, pass) in job.passes.iter().enumerate().filter(|(_, pass)| pass.timed == timed) {
        let at_once = if pass.separation == Separation::Submit { 1 } else { pass.repeat };
        for first in (0..pass.repeat).step_by(at_once as usize) {
            open.push((position, first..first + at_once));
            if pass.separation == Separation::Submit {
                all.push(std::mem::take(&mut open));
            }
        }
    }
    all.extend((!open.is_empty()).then_some(open));
    all
}

/// What recording needs, apart from the queue that it is lent.
struct RunCommands<'a> {
    job: &'a Job,
    bound: &'a [Vec<Option<BoundLaunch>>],
    held: &'a [Allocation],
    eviction: Option<&'a Buffer>,
    auto: [u32; 3],
}

/// The word that a `reset` writes, where it needs no snapshot.
fn reset_word(resource: &Resource) -> Option<u32> {
    resource.contents.repeated_word().filter(|_| !resource.written_in_set_up)
}

fn is_reset(resource: &Resource) -> bool {
    resource.reset && resource.written
}

impl RunCommands<'_> {
    fn prepares(&self) -> bool {
        self.job.settings.cold || self.job.resources.iter().any(is_reset)
    }

    fn prepare(&self, recorder: &Recorder) {
        for (resource, held) in self.job.resources.iter().zip(self.held).filter(|(resource, _)| is_reset(resource)) {
            held.restore(recorder, reset_word(resource));
        }
        if let Some(eviction) = self.eviction.filter(|_| self.job.settings.cold) {
            recorder.barrier();
            recorder.fill(eviction, 0x9e37_79b9);
        }
    }

    /// Writes one timestamp before the first pass, and one after each.
    fn record(&self, recorder: &mut Recorder, submission: &Submission) {
        let mut separated = true;
        for (order, (position, dispatches)) in submission.iter().enumerate() {
            let pass = &self.job.passes[*position];
            if separated {
                recorder.barrier();
            }
            separated = pass.separation != Separation::None;
            for number in dispatches.clone() {
                let (variant, is_first) = (number as usize % pass.actions.len(), number == dispatches.start);
                let launch = match (&pass.actions[variant], &self.bound[*position][variant]) {
                    (Action::Launch(launch), Some(bound)) => Some((launch, bound)),
                    _ => None,
                };
                if !is_first && separated {
                    let computes = launch.is_some_and(|(launch, _)| launch.program.is_compute());
                    let stages = if computes { Stages::COMPUTE_SHADER } else { Stages::ALL_COMMANDS };
                    recorder.barrier_between(stages, stages);
                }
                launch
                    .filter(|_| is_first || pass.actions.len() > 1)
                    .into_iter()
                    .for_each(|(launch, bound)| bound.bind(recorder, launch));
                if is_first && order == 0 {
                    recorder.timestamp();
                }
                match (launch, &pass.actions[variant]) {
                    (Some((launch, bound)), _) => bound.launch(recorder, launch.groups(self.auto)),
                    (None, Action::Copy { from, to }) => copy(recorder, &self.held[*from], &self.held[*to]),
                    (None, Action::Launch(_)) => {}
                }
            }
            recorder.timestamp();
        }
    }
}

fn copy(recorder: &Recorder, from: &Allocation, to: &Allocation) {
    match (&from.image, &to.image) {
        (None, None) => recorder.copy((&from.buffer, 0), (&to.buffer, 0)),
        (Some(image), None) => recorder.copy_image(image, &to.buffer, false),
        (_, Some(image)) => {
            from.synchronise(recorder, false);
            recorder.copy_image(image, &from.buffer, true);
        }
    }
}

impl<'a> LoadedJob<'a> {
    /// `job` must be the one that `pool` last allocated. It needs a [`Self::refresh`] before it runs.
    pub fn new(pool: &'a mut ResourcePool, job: &'a Job, pipelines: &Pipelines) -> Result<Self> {
        let bind = |action: &Action| {
            let Action::Launch(launch) = action else { return Ok(None) };
            let pipeline = pipelines.get(&launch.program.key()).ok_or_else(|| {
                Error::invalid("a shader cannot depend on `address()`").help("pass it in `push` or `fields`")
            })?;
            BoundLaunch::new(&pool.gpu, job, launch, pipeline.clone(), &pool.held).map(Some)
        };
        let bound = job.passes.iter().map(|pass| pass.actions.iter().map(bind).collect()).collect::<Result<_>>()?;
        if job.settings.cold && pool.eviction.is_none() {
            let device = pool.gpu.device();
            let bytes = EVICTION_BYTES.min(device.memory_bytes / 8).min(device.max_allocation_bytes);
            pool.eviction = Some(Buffer::new(&pool.gpu, bytes, Memory::Device)?);
        }
        Ok(Self { bound, pool, job, timed: submissions(job, true), auto: [1; 3] })
    }

    pub fn device(&self) -> &Device {
        self.pool.gpu.device()
    }

    /// Brings every resource to the state that `init` and the set-up passes leave.
    pub fn refresh(&mut self) -> Result<()> {
        let (job, pool) = (self.job, &mut *self.pool);
        let job_bytes = job.resources.iter().map(|resource| resource.contents.bytes()).sum();
        job.resources
            .iter()
            .enumerate()
            .try_for_each(|(position, resource)| pool.initialise(position, resource, job_bytes))?;
        let commands = RunCommands { job, bound: &self.bound, held: &pool.held, eviction: None, auto: self.auto };
        for submission in submissions(job, false) {
            pool.queue.submit(job.settings.timeout_s, 0, |recorder| commands.record(recorder, &submission))?;
        }
        let mut needing_snapshot = job
            .resources
            .iter()
            .enumerate()
            .filter(|(_, resource)| is_reset(resource) && reset_word(resource).is_none());
        needing_snapshot.try_for_each(|(position, resource)| pool.keep_for_reset(position, resource))
    }

    /// How many runs may share a submission. Restoring data between them would make it too long.
    pub fn most_runs_at_once(&self) -> usize {
        match self.timed.as_slice() {
            [only] if !self.job.settings.cold && !self.job.resources.iter().any(is_reset) => {
                (MOST_TIMESTAMPS / (only.len() + 1)).max(1)
            }
            _ => 1,
        }
    }

    pub fn run(&mut self, count: usize) -> Result<Batch> {
        let ResourcePool { gpu, queue, held, eviction, .. } = &mut *self.pool;
        let commands =
            RunCommands { job: self.job, bound: &self.bound, held, eviction: eviction.as_ref(), auto: self.auto };
        if commands.prepares() {
            queue.execute(|recorder| commands.prepare(recorder))?;
        }
        let (bits, period_ns) = (gpu.device().timestamp_bits, gpu.device().timestamp_period_ns);
        let elapsed_ms = |pair: &[u64]| {
            (pair[1].wrapping_sub(pair[0]) & (u64::MAX >> (64 - bits.clamp(1, 64)))) as f64 * period_ns / 1e6
        };
        let mut batch = Batch {
            runs: vec![Run { device_ms: None, pass_ms: vec![0.0; self.job.passes.len()] }; count],
            host_ms: 0.0,
            submissions: self.timed.len(),
        };
        for submission in &self.timed {
            let record = |recorder: &mut Recorder| (0..count).for_each(|_| commands.record(recorder, submission));
            let submitted = queue.submit(self.job.settings.timeout_s, count * (submission.len() + 1), record)?;
            batch.host_ms += submitted.host_ms;
            for (run, ticks) in batch.runs.iter_mut().zip(submitted.ticks.chunks(submission.len() + 1)) {
                for ((position, _), pair) in submission.iter().zip(ticks.windows(2)) {
                    run.pass_ms[*position] += elapsed_ms(pair);
                    *run.device_ms.get_or_insert(0.0) += elapsed_ms(pair);
                }
            }
        }
        Ok(batch)
    }

    pub fn read(&mut self, position: usize, consume: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.pool.read(position, consume)
    }

    pub fn bytes(&mut self, position: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.job.resources[position].contents.bytes() as usize);
        self.read(position, |_, piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(bytes)
    }

    pub fn contents(&mut self, position: usize) -> Result<Contents> {
        Ok(Contents::of_bytes(self.job.resources[position].contents.scalar, self.bytes(position)?))
    }

    /// Times what a program would do: a copy through the mapping, or else through a staging buffer.
    /// An upload overwrites the resource with `host`, which is repeated as needed.
    pub fn transfer_ms(&mut self, position: usize, direction: Direction, host: &mut Vec<u8>) -> Result<f64> {
        let held = &mut self.pool.held[position];
        host.resize(held.buffer.bytes.min(STAGING_BYTES) as usize, 0x5a);
        held.holds = held.holds.filter(|_| direction == Direction::Download);
        let started = Instant::now();
        match (direction, held.buffer.mapped()) {
            (Direction::Upload, []) => self.pool.write(position, |_, piece| {
                piece.copy_from_slice(&host[..piece.len()]);
                Ok(())
            })?,
            (Direction::Download, []) => self.pool.read(position, |_, piece| {
                black_box(&mut host[..piece.len()]).copy_from_slice(piece);
                Ok(())
            })?,
            (Direction::Upload, mapped) => {
                mapped.chunks_mut(host.len()).for_each(|piece| piece.copy_from_slice(&host[..piece.len()]))
            }
            (Direction::Download, mapped) => {
                mapped.chunks(host.len()).for_each(|piece| black_box(&mut host[..piece.len()]).copy_from_slice(piece))
            }
        }
        Ok(started.elapsed().as_secs_f64() * 1e3)
    }
}

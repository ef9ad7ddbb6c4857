//! A job on the device: running it, timing it and reading its outputs.

use super::buffer::Buffer;
use super::descriptors::BoundLaunch;
use super::pipeline::Pipelines;
use super::pool::{ResourcePool, STAGING_BYTES};
use super::queue::MOST_TIMESTAMPS;
use super::recorder::Recorder;
use super::submission::{RunCommands, Submission, is_reset, reset_word, submissions};
use crate::data::Contents;
use crate::device::Device;
use crate::plan::{Action, Job, Memory};
use crate::support::error::{Error, Result};
use std::hint::black_box;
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

pub struct LoadedJob<'a> {
    /// For each action of each pass; none for a copy.
    bound: Vec<Vec<Option<BoundLaunch>>>,
    pool: &'a mut ResourcePool,
    pub job: &'a Job,
    timed: Vec<Submission>,
    /// The group counts that `"auto"` stands for.
    pub auto: [u32; 3],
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

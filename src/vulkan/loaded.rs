//! A job on the device: running it, timing it and reading its outputs.

use super::pipeline::Pipelines;
use super::pool::{ResourcePool, STAGING_BYTES};
use super::queue::MOST_TIMESTAMPS;
use super::restoring::Restoring;
use super::submission::{BoundPass, RunCommands, Submission};
use crate::data::Contents;
use crate::data::scalar::Scalar;
use crate::device::Device;
use crate::measure::{Batch, Run, Start};
use crate::plan::{Carried, Grid, Job, Pass, Separation, check_groups};
use crate::support::error::{Error, Kind, Result};
use std::hint::black_box;
use std::time::Instant;

/// What the eviction buffer is filled with: not zero, which a device may write without touching its caches.
const EVICTION_WORD: u32 = 0x9e37_79b9;
/// What a timed upload sends: not zero, so that the host's pages exist before the clock starts.
const UPLOAD_BYTE: u8 = 0x5a;

/// Adds to `run` the time between each two of `ticks`, which are its timestamps in `submission`.
fn add_times(run: &mut Run, device: &Device, submission: &Submission, ticks: &[u64]) {
    let valid_bits = u64::MAX >> (u64::BITS - device.timestamp_bits.clamp(1, u64::BITS));
    for (span, pair) in submission.stamped_spans().zip(ticks.windows(2)) {
        let elapsed = pair[1].wrapping_sub(pair[0]) & valid_bits;
        let elapsed_ms = elapsed as f64 * device.timestamp_period_ns / 1e6;
        run.pass_ms[span.pass] += elapsed_ms;
        *run.device_ms.get_or_insert(0.0) += elapsed_ms;
    }
}

/// Which way a transfer between the host and the device goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Upload,
    Download,
}

/// The groups that one indirect dispatch starts.
#[derive(Clone, Copy, PartialEq)]
pub struct IndirectCounts {
    /// The position among the job's passes,
    pub pass: usize,
    /// and among that pass's actions.
    pub number: usize,
    pub groups: [u32; 3],
}

/// A job that is bound to its pipelines and to a pool's allocations, and can be run.
pub struct LoadedJob<'a> {
    /// In the order of the job's passes.
    passes: Vec<BoundPass<'a>>,
    pool: &'a mut ResourcePool,
    pub job: &'a Job,
    timed: Vec<Submission>,
    restoring: Restoring,
    /// The group counts that `"auto"` stands for.
    pub auto: [u32; 3],
}

impl<'a> LoadedJob<'a> {
    /// `job` must be the one that `pool` last allocated. It needs a [`Self::refresh`] before it runs.
    pub fn new(pool: &'a mut ResourcePool, job: &'a Job, pipelines: &Pipelines) -> Result<Self> {
        pool.samplers.provide(&pool.gpu, job)?;
        let mut passes = Vec::new();
        for pass in &job.passes {
            passes.push(BoundPass::new(pool, job, pass, pipelines)?);
        }
        if job.settings.cold {
            pool.allocate_eviction_buffer()?;
        }
        let timed = Submission::of_timed_passes(job);
        Ok(Self { passes, pool, job, timed, restoring: Restoring::of(job), auto: [1; 3] })
    }

    pub fn device(&self) -> &Device {
        self.pool.gpu.device()
    }

    /// Brings every resource to the state that `init` and the set-up passes leave.
    pub fn refresh(&mut self) -> Result<()> {
        self.initialise()?;
        for submission in Submission::of_set_up_passes(self.job) {
            self.submit_untimed(&submission)?;
        }
        self.finish_set_up()
    }

    fn initialise(&mut self) -> Result<()> {
        let job_bytes = self.job.resources.iter().map(|resource| resource.contents.bytes()).sum();
        for (position, resource) in self.job.resources.iter().enumerate() {
            self.pool.initialise(position, resource, job_bytes)?;
        }
        Ok(())
    }

    fn submit_untimed(&mut self, submission: &Submission) -> Result<()> {
        let ResourcePool { queue, allocations, .. } = &mut *self.pool;
        let commands = RunCommands { passes: &self.passes, allocations, auto: self.auto };
        queue.submit_untimed(self.job.settings.timeout_s, |recorder| commands.record(recorder, submission))
    }

    /// Makes the mips of what the set-up passes have written, and keeps what a run is to start from.
    fn finish_set_up(&mut self) -> Result<()> {
        for (position, resource) in self.job.resources.iter().enumerate() {
            if let Some(image) = resource.image()
                && resource.written_in_set_up
                && image.generated_levels > 1
            {
                let mut bytes = self.bytes(position)?;
                image.levels().generate(&mut bytes, image.generated_levels);
                let contents = Contents::of_bytes(Scalar::U8, bytes);
                self.pool.write(position, |offset, piece| contents.write(offset, piece))?;
            }
        }
        self.restoring.keep_fresh(self.job, self.pool)
    }

    /// Sets up and runs from fresh data, and stops before each indirect dispatch to read its counts. If data
    /// `persists`, it runs again to see that they stay the same.
    pub fn read_indirect_counts(&mut self, persists: bool) -> Result<Vec<IndirectCounts>> {
        self.initialise()?;
        let of_set_up = self.step_through(|pass| !pass.timed)?;
        self.finish_set_up()?;
        let of_run = self.step_through(|pass| pass.timed)?;
        if persists {
            let carried = Carried::of(self.job).positions;
            self.restoring.set_optional(carried, self.job, self.pool);
            if self.counts_of_second_run()? != of_run {
                let error =
                    Error::invalid("the counts of an `indirect` pass change from run to run, so its work is unknown");
                return Err(error.help("leave `reset = false` out, or `fill` what they are counted in"));
            }
        }
        Ok([of_set_up, of_run].concat())
    }

    /// With all restored that will be when the job is timed.
    fn counts_of_second_run(&mut self) -> Result<Vec<IndirectCounts>> {
        self.refresh()?;
        self.start_from(Start::Fresh);
        self.run(1)?;
        self.prepare()?;
        self.step_through(|pass| pass.timed)
    }

    fn step_through(&mut self, is_included: fn(&Pass) -> bool) -> Result<Vec<IndirectCounts>> {
        let job = self.job;
        let mut found = Vec::new();
        let mut pending = Submission::default();
        for (position, pass) in job.passes.iter().enumerate().filter(|(_, pass)| is_included(pass)) {
            let mut next = 0;
            for (number, launch) in (0..).zip(pass.launches()) {
                let Grid::Indirect { buffer, offset, .. } = launch.grid else { continue };
                pending.add(job, position, next..number);
                next = number;
                self.submit_untimed(&std::mem::take(&mut pending))?;
                let groups = self.pool.read_counts(buffer, offset)?;
                let context = format_args!("the counts that `indirect` finds in `{}`", job.resources[buffer].name);
                check_groups(groups, self.device()).map_err(|error| error.with_kind(Kind::Runtime).context(context))?;
                found.push(IndirectCounts { pass: position, number: number as usize, groups });
            }
            pending.add(job, position, next..pass.repeat);
            if pass.separation == Separation::Submit {
                self.submit_untimed(&std::mem::take(&mut pending))?;
            }
        }
        self.submit_untimed(&pending)?;
        Ok(found)
    }

    /// Makes these the resources that [`Self::start_from`] is about.
    pub fn make_restorable(&mut self, positions: Vec<usize>) -> Result<()> {
        if self.restoring.set_optional(positions, self.job, self.pool) {
            return Ok(());
        }
        let refreshed = self.refresh();
        if refreshed.is_err() {
            self.restoring = Restoring::of(self.job);
        }
        refreshed
    }

    pub fn start_from(&mut self, start: Start) {
        self.restoring.start = start;
    }

    /// Sets aside a copy of what the restorable resources hold now.
    pub fn keep_leftovers(&mut self) -> Result<()> {
        self.restoring.keep_leftovers(self.job, self.pool)
    }

    /// How many runs may share a submission. Restoring data between them would make it too long.
    pub fn most_runs_at_once(&self) -> usize {
        match self.timed.as_slice() {
            [only] if !self.needs_preparing() => (MOST_TIMESTAMPS / only.timestamps()).max(1),
            _ => 1,
        }
    }

    fn needs_preparing(&self) -> bool {
        self.job.settings.cold || self.restoring.is_needed()
    }

    /// Restores the resources that are `reset`, and for a `cold` job empties the device's caches.
    fn prepare(&mut self) -> Result<()> {
        let ResourcePool { queue, allocations, eviction, .. } = &mut *self.pool;
        queue.execute(|recorder| {
            self.restoring.record(recorder, self.job, allocations);
            if self.job.settings.cold
                && let Some(eviction) = eviction
            {
                recorder.barrier();
                recorder.fill(eviction, EVICTION_WORD);
            }
        })
    }

    /// Times `count` runs, which is at most [`Self::most_runs_at_once`].
    pub fn run(&mut self, count: usize) -> Result<Batch> {
        if self.needs_preparing() {
            self.prepare()?;
        }
        let ResourcePool { gpu, queue, allocations, .. } = &mut *self.pool;
        let commands = RunCommands { passes: &self.passes, allocations, auto: self.auto };
        let blank = Run { device_ms: None, pass_ms: vec![0.0; self.passes.len()] };
        let mut batch = Batch { runs: vec![blank; count], host_ms: 0.0, submissions: self.timed.len() };
        for submission in &self.timed {
            let timestamps = submission.timestamps();
            let submitted = queue.submit_timed(self.job.settings.timeout_s, count * timestamps, |recorder| {
                for _ in 0..count {
                    commands.record(recorder, submission);
                }
            })?;
            batch.host_ms += submitted.host_ms;
            for (run, ticks) in batch.runs.iter_mut().zip(submitted.ticks.chunks(timestamps)) {
                add_times(run, gpu.device(), submission, ticks);
            }
        }
        Ok(batch)
    }

    /// Hands `consume` a resource's contents, piece by piece with each one's offset.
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
        let allocation = &mut self.pool.allocations[position];
        host.resize(allocation.buffer.bytes.min(STAGING_BYTES) as usize, UPLOAD_BYTE);
        if direction == Direction::Upload {
            allocation.contents = None;
        }
        let started = Instant::now();
        match direction {
            Direction::Upload => self.upload(position, host)?,
            Direction::Download => self.download(position, host)?,
        }
        Ok(started.elapsed().as_secs_f64() * 1e3)
    }

    fn upload(&mut self, position: usize, host: &[u8]) -> Result<()> {
        let mapped = self.pool.allocations[position].buffer.mapped();
        if mapped.is_empty() {
            return self.pool.write(position, |_, piece| {
                piece.copy_from_slice(&host[..piece.len()]);
                Ok(())
            });
        }
        for piece in mapped.chunks_mut(host.len()) {
            piece.copy_from_slice(&host[..piece.len()]);
        }
        Ok(())
    }

    fn download(&mut self, position: usize, host: &mut [u8]) -> Result<()> {
        let mapped = self.pool.allocations[position].buffer.mapped();
        if mapped.is_empty() {
            return self.pool.read(position, |_, piece| {
                black_box(&mut host[..piece.len()]).copy_from_slice(piece);
                Ok(())
            });
        }
        for piece in mapped.chunks(host.len()) {
            black_box(&mut host[..piece.len()]).copy_from_slice(piece);
        }
        Ok(())
    }
}

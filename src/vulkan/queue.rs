//! Submitting commands, and waiting for them with a timeout.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::recorder::Recorder;
use super::timeout::Timeout;
use crate::support::error::{Error, Kind, Result};
use ash::vk::{self, PipelineStageFlags as Stages};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

/// The size of the query pool, which bounds the runs of one submission. It grows only for one run that has more.
pub const MOST_TIMESTAMPS: usize = 4096;
/// For the runner's own transfers, which `timeout_s` is not about.
const HOUSEKEEPING_TIMEOUT_S: f64 = 120.0;
/// Waking from a wait takes longer than a short run does, so the fence is polled at first.
const POLLING: Duration = Duration::from_micros(300);

/// A driver may hand timestamps over after the fence has signalled, but not this long after.
const LATEST_TIMESTAMPS: Duration = Duration::from_millis(200);

/// One command buffer, with what it takes to submit and time it. Every submission is waited for.
pub struct Queue {
    pool: Owned<vk::CommandPool>,
    commands: vk::CommandBuffer,
    fence: Owned<vk::Fence>,
    queries: Owned<vk::QueryPool>,
    query_count: usize,
}

/// The times of a submission that has finished.
pub struct Submitted {
    /// From submission until the fence signalled.
    pub host_ms: f64,
    /// Empty where the device has no timestamps.
    pub ticks: Vec<u64>,
    was_paused: bool,
}

impl Submitted {
    /// Refuses times that were taken across a pause of the process.
    fn undisturbed(self) -> Result<Self> {
        if self.was_paused {
            return Err(Error::new(Kind::Disturbed, "the process was paused while a submission was timed"));
        }
        Ok(self)
    }
}

fn query_pool(gpu: &Arc<Gpu>, count: usize) -> Result<Owned<vk::QueryPool>> {
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count as u32);
    // SAFETY: the count is not zero, and timestamps need no feature.
    gpu.own("vkCreateQueryPool", unsafe { gpu.raw.create_query_pool(&info, None) })
}

impl Queue {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let device = &gpu.raw;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.queue_family);
        // SAFETY: the family is the device's, and the command buffer comes from the pool just made.
        unsafe {
            let pool = gpu.own("vkCreateCommandPool", device.create_command_pool(&pool, None))?;
            let one = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle).command_buffer_count(1);
            Ok(Self {
                commands: device.allocate_command_buffers(&one).map_err(failed("vkAllocateCommandBuffers"))?[0],
                fence: gpu.own("vkCreateFence", device.create_fence(&vk::FenceCreateInfo::default(), None))?,
                queries: query_pool(gpu, MOST_TIMESTAMPS)?,
                query_count: MOST_TIMESTAMPS,
                pool,
            })
        }
    }

    fn gpu(&self) -> &Gpu {
        &self.pool.gpu
    }

    /// Runs the runner's own commands, and makes their results visible to all that follows.
    pub fn execute(&mut self, record: impl FnOnce(&mut Recorder)) -> Result<()> {
        self.submit_untimed(HOUSEKEEPING_TIMEOUT_S, |recorder| {
            recorder.barrier();
            record(recorder);
            recorder.barrier_between(Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        })
    }

    pub fn submit_untimed(&mut self, timeout_s: f64, record: impl FnOnce(&mut Recorder)) -> Result<()> {
        self.submit(timeout_s, 0, record)?;
        Ok(())
    }

    /// `record` must write exactly `timestamps` timestamps. After [`Kind::Disturbed`] the device is still usable.
    pub fn submit_timed(
        &mut self,
        timeout_s: f64,
        timestamps: usize,
        record: impl FnOnce(&mut Recorder),
    ) -> Result<Submitted> {
        self.submit(timeout_s, timestamps, record)?.undisturbed()
    }

    fn submit(&mut self, timeout_s: f64, timestamps: usize, record: impl FnOnce(&mut Recorder)) -> Result<Submitted> {
        if self.gpu().is_stuck() {
            return Err(Error::new(Kind::DeviceLost, "the device no longer answers"));
        }
        if timestamps > self.query_count {
            self.queries = query_pool(&self.pool.gpu, timestamps)?;
            self.query_count = timestamps;
        }
        let gpu = self.gpu();
        let timestamps = if gpu.device().timestamp_bits == 0 { 0 } else { timestamps };
        self.record(timestamps as u32, record)?;
        let submitted = self.run_recorded(timeout_s, timestamps);
        if submitted.is_err() {
            gpu.mark_stuck();
        }
        submitted
    }

    fn record(&self, timestamps: u32, record: impl FnOnce(&mut Recorder)) -> Result<()> {
        let device = &self.gpu().raw;
        let begin = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the last submission has finished, so the pool, the fence and the queries are free. What `record`
        // names is borrowed until this submission has finished too.
        unsafe {
            device
                .reset_command_pool(self.pool.handle, vk::CommandPoolResetFlags::empty())
                .map_err(failed("vkResetCommandPool"))?;
            device.reset_fences(&[self.fence.handle]).map_err(failed("vkResetFences"))?;
            device.begin_command_buffer(self.commands, &begin).map_err(failed("vkBeginCommandBuffer"))?;
            if timestamps > 0 {
                device.cmd_reset_query_pool(self.commands, self.queries.handle, 0, timestamps);
            }
            record(&mut Recorder::new(self.gpu(), self.commands, self.queries.handle, timestamps));
            device.end_command_buffer(self.commands).map_err(failed("vkEndCommandBuffer"))
        }
    }

    /// If this fails, the caller marks the device as stuck, so that nothing is destroyed under the queue.
    fn run_recorded(&self, timeout_s: f64, timestamps: usize) -> Result<Submitted> {
        let gpu = self.gpu();
        let device = &gpu.raw;
        let commands = [self.commands];
        let fence = self.fence.handle;
        let queue = gpu.queue.lock().unwrap_or_else(PoisonError::into_inner);
        // A CPU device needs the core that polling would take.
        let polling = if gpu.device().is_cpu() { Duration::ZERO } else { POLLING };
        let mut timeout = Timeout::new(timeout_s);

        let started = Instant::now();
        // SAFETY: the commands are recorded, the fence is reset, and the queue is locked.
        unsafe { device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], fence) }
            .map_err(failed("vkQueueSubmit"))?;
        // The first slice starts only here, as a driver that is slow to submit is not paused.
        let mut slice_start = started.elapsed();
        let mut elapsed = slice_start;
        while elapsed < polling && self.is_finished() == Ok(false) {
            elapsed = started.elapsed();
        }
        let waited = loop {
            // SAFETY: the fence is this device's.
            let waited = unsafe { device.wait_for_fences(&[fence], true, timeout.slice().as_nanos() as u64) };
            elapsed = started.elapsed();
            timeout.note_wait(elapsed.saturating_sub(slice_start));
            if waited != Err(vk::Result::TIMEOUT) || timeout.has_run_out() {
                break waited;
            }
            slice_start = elapsed;
        };
        let host_ms = elapsed.as_secs_f64() * 1e3;

        if waited == Err(vk::Result::TIMEOUT) {
            let error = Error::new(Kind::Timeout, format!("a submission outlasted the timeout of {timeout_s} s"));
            return Err(error.help("look for an endless loop, or raise `timeout_s` in `[measure]`"));
        }
        waited.map_err(failed("vkWaitForFences"))?;
        // After a loss a wait may still succeed; the fence's status tells.
        self.is_finished().map_err(failed("vkGetFenceStatus"))?;
        Ok(Submitted { host_ms, ticks: self.read_ticks(timestamps)?, was_paused: timeout.was_paused() })
    }

    fn is_finished(&self) -> Result<bool, vk::Result> {
        // SAFETY: the fence is this device's.
        unsafe { self.gpu().raw.get_fence_status(self.fence.handle) }
    }

    /// Timestamps that never come read 0. Waiting for them in the driver could not be given up.
    fn read_ticks(&self, timestamps: usize) -> Result<Vec<u64>> {
        let mut ticks = vec![0u64; timestamps];
        let started = Instant::now();
        while timestamps > 0 && started.elapsed() < LATEST_TIMESTAMPS {
            let flags = vk::QueryResultFlags::TYPE_64;
            // SAFETY: the submission that wrote these queries has finished.
            match unsafe { self.gpu().raw.get_query_pool_results(self.queries.handle, 0, &mut ticks, flags) } {
                Err(vk::Result::NOT_READY) => std::thread::yield_now(),
                read => return read.map(|()| ticks).map_err(failed("vkGetQueryPoolResults")),
            }
        }
        Ok(vec![0; timestamps])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_across_a_pause_are_refused_as_disturbed() {
        let submitted = |was_paused| Submitted { host_ms: 1.0, ticks: Vec::new(), was_paused };
        assert!(submitted(false).undisturbed().is_ok());
        assert_eq!(submitted(true).undisturbed().err().map(|error| error.kind()), Some(Kind::Disturbed));
    }
}

//! The untimed runs that record which addresses a point's shaders touch.

use super::allocated::AllocatedPoint;
use super::copy_run::CopyRun;
use crate::audit::{Sample, Traces, Tracing};
use crate::protocol::Step;
use crate::support::error::{Error, Result};
use crate::vulkan::ResourcePool;
use crate::worker::events::announce;

/// Runs the tracing copy from fresh data, and a second time if it needs longer logs. `auto` is what an automatic grid
/// has come to.
///
/// Its output is not checked: a race that it is to show may well spoil that.
pub fn trace(allocated: &AllocatedPoint, tracing: &Tracing, auto: [u32; 3], pool: &mut ResourcePool) -> Result<Traces> {
    if allocated.is_guarded {
        return Err(Error::runtime("the shader loads out of bounds"));
    }
    announce(Step::Tracing);
    let mut sample = tracing.sample(&allocated.job, auto)?;
    let mut buffers = run(&sample, allocated, auto, pool)?;
    if sample.deepen(&buffers) {
        buffers = run(&sample, allocated, auto, pool)?;
    }
    Ok(sample.traces(&buffers))
}

/// Gives the buffers of the logs.
fn run(sample: &Sample, allocated: &AllocatedPoint, auto: [u32; 3], pool: &mut ResourcePool) -> Result<Vec<Vec<u8>>> {
    if sample.buffer_count() == 0 {
        return Ok(Vec::new());
    }
    let job = sample.job();
    let mut loaded = CopyRun { copy: &job, pipelines: allocated.pipelines, auto }.run(pool)?;
    (allocated.job.resources.len()..job.resources.len()).map(|position| loaded.bytes(position)).collect()
}

//! A launch with its pipeline and descriptor sets, ready to be recorded.

use super::allocation::Allocation;
use super::descriptors::DescriptorSets;
use super::graphics::Target;
use super::pipeline::Pipeline;
use super::pool::ResourcePool;
use super::recorder::Recorder;
use crate::plan::{Grid, Job, Launch};
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

/// A dispatch or a draw, with all that it binds.
pub struct BoundLaunch<'a> {
    launch: &'a Launch,
    /// None for a dispatch.
    target: Option<Target>,
    /// None for a shader that uses no resource.
    descriptors: Option<DescriptorSets>,
    pipeline: Arc<Pipeline>,
}

impl<'a> BoundLaunch<'a> {
    pub fn new(pool: &ResourcePool, job: &Job, launch: &'a Launch, pipeline: Arc<Pipeline>) -> Result<Self> {
        let mut target = None;
        if let Grid::Draw { color, extent, triangles } = launch.grid
            && let Some(pass) = &pipeline.render_pass
            && let Some(image) = &pool.allocations[color].image
        {
            target = Some(Target::new(pass, image, extent, triangles)?);
        }
        let mut descriptors = None;
        if !launch.program.slots.is_empty() {
            descriptors = Some(DescriptorSets::new(pool, job, launch, &pipeline.layout)?);
        }
        Ok(Self { launch, target, descriptors, pipeline })
    }

    pub fn is_compute(&self) -> bool {
        self.launch.program.is_compute()
    }

    pub fn is_indirect(&self) -> bool {
        matches!(self.launch.grid, Grid::Indirect { .. })
    }

    /// Binds the pipeline, the descriptor sets and the push constants.
    pub fn bind(&self, recorder: &Recorder) {
        let Recorder { device, commands, .. } = *recorder;
        let layout = &self.pipeline.layout;
        let point = if self.is_compute() { vk::PipelineBindPoint::COMPUTE } else { vk::PipelineBindPoint::GRAPHICS };
        // SAFETY: the sets and the push constants were made for this pipeline's layout.
        unsafe {
            device.cmd_bind_pipeline(commands, point, self.pipeline.raw.handle);
            if let Some(descriptors) = &self.descriptors {
                device.cmd_bind_descriptor_sets(commands, point, layout.raw.handle, 0, &descriptors.sets, &[]);
            }
            if !self.launch.push.is_empty() {
                device.cmd_push_constants(commands, layout.raw.handle, layout.stage, 0, &self.launch.push);
            }
        }
    }

    /// Dispatches or draws; [`Self::bind`] comes first.
    pub fn launch(&self, recorder: &Recorder, allocations: &[Allocation], auto: [u32; 3]) {
        if let Some(target) = &self.target {
            target.draw(recorder);
        } else if let Grid::Indirect { buffer, offset, .. } = self.launch.grid {
            let counts = allocations[buffer].buffer.raw.handle;
            // SAFETY: the pipeline is bound, the counts lie in the buffer, and they were within the device's limits
            // when they were read from the same data.
            unsafe { recorder.device.cmd_dispatch_indirect(recorder.commands, counts, offset) };
        } else if let Some([x, y, z]) = self.launch.groups(auto) {
            // SAFETY: the pipeline is bound, and the counts are within the device's limits.
            unsafe { recorder.device.cmd_dispatch(recorder.commands, x, y, z) };
        }
    }
}

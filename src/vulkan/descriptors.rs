//! A launch with its pipeline and descriptor sets, ready to be recorded.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::graphics::Target;
use super::image::sampler;
use super::layout::descriptor_type;
use super::pipeline::Pipeline;
use super::pool::Allocation;
use super::recorder::Recorder;
use crate::plan::{Grid, Job, Launch};
use crate::shader::Descriptor;
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

pub struct BoundLaunch {
    target: Option<Target>,
    sets: Vec<vk::DescriptorSet>,
    _pool: Option<Owned<vk::DescriptorPool>>,
    samplers: Vec<Owned<vk::Sampler>>,
    pipeline: Arc<Pipeline>,
}

impl BoundLaunch {
    pub fn new(
        gpu: &Arc<Gpu>,
        job: &Job,
        launch: &Launch,
        pipeline: Arc<Pipeline>,
        held: &[Allocation],
    ) -> Result<Self> {
        let slots = &launch.program.slots;
        let target = match (launch.grid, &pipeline.render_pass) {
            (Grid::Draw { color, extent, triangles }, Some(pass)) => {
                held[color].image.as_ref().map(|image| Target::new(pass, image, extent, triangles)).transpose()?
            }
            _ => None,
        };
        let mut bound = Self { target, sets: Vec::new(), _pool: None, samplers: Vec::new(), pipeline };
        if slots.is_empty() {
            return Ok(bound);
        }
        if slots.iter().any(|slot| matches!(slot.descriptor, Descriptor::Sampler | Descriptor::CombinedImage)) {
            bound.samplers = vec![sampler(gpu, false)?, sampler(gpu, true)?];
        }
        let sizes: Vec<_> = slots
            .iter()
            .map(|slot| vk::DescriptorPoolSize { ty: descriptor_type(slot.descriptor), descriptor_count: slot.count })
            .collect();
        let layouts: Vec<_> = bound.pipeline.set_layouts.iter().map(|layout| layout.handle).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
        // SAFETY: the pool is sized for exactly these layouts.
        unsafe {
            let pool = gpu.own("vkCreateDescriptorPool", gpu.raw.create_descriptor_pool(&info, None))?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle).set_layouts(&layouts);
            bound.sets = gpu.raw.allocate_descriptor_sets(&info).map_err(failed("vkAllocateDescriptorSets"))?;
            bound._pool = Some(pool);
        }
        bound.write_descriptors(gpu, job, launch, held);
        Ok(bound)
    }

    fn write_descriptors(&self, gpu: &Gpu, job: &Job, launch: &Launch, held: &[Allocation]) {
        let filter =
            |position: usize| job.resources[position].image().filter(|image| image.sampled).map(|image| image.linear);
        // A sampler that is not bound takes the filter of the pass's first sampled image.
        let default_filter =
            launch.bound.iter().flatten().flatten().find_map(|position| filter(*position)).unwrap_or(false);
        for (slot, positions) in launch.program.slots.iter().zip(&launch.bound) {
            for (element, position) in (0..).zip(positions) {
                let resource = position.map(|position| &held[position]);
                let linear = position.and_then(filter).unwrap_or(default_filter);
                let buffer = resource.map(|held| vk::DescriptorBufferInfo {
                    buffer: held.buffer.raw.handle,
                    offset: 0,
                    range: held.buffer.bytes,
                });
                let texels = resource.and_then(|held| held.texels.as_ref()).map(|view| view.handle);
                let image = [vk::DescriptorImageInfo {
                    sampler: self
                        .samplers
                        .get(usize::from(linear))
                        .map_or(vk::Sampler::null(), |sampler| sampler.handle),
                    image_view: resource
                        .and_then(|held| held.image.as_ref())
                        .map_or(vk::ImageView::null(), |image| image.view()),
                    image_layout: vk::ImageLayout::GENERAL,
                }];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(self.sets[slot.set as usize])
                    .dst_binding(slot.binding)
                    .dst_array_element(element)
                    .descriptor_type(descriptor_type(slot.descriptor));
                let write = match slot.descriptor {
                    Descriptor::StorageBuffer | Descriptor::UniformBuffer => write.buffer_info(buffer.as_slice()),
                    Descriptor::StorageTexels | Descriptor::UniformTexels => write.texel_buffer_view(texels.as_slice()),
                    _ => write.image_info(&image),
                };
                // SAFETY: the set is new, and the plan has checked that the resource suits the slot.
                unsafe { gpu.raw.update_descriptor_sets(&[write], &[]) };
            }
        }
    }

    pub fn bind(&self, Recorder { device, commands, .. }: &Recorder, launch: &Launch) {
        let layout = self.pipeline.layout.handle;
        let point =
            if self.target.is_some() { vk::PipelineBindPoint::GRAPHICS } else { vk::PipelineBindPoint::COMPUTE };
        // SAFETY: the sets and the push constants were made for this pipeline's layout.
        unsafe {
            device.cmd_bind_pipeline(*commands, point, self.pipeline.raw.handle);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(*commands, point, layout, 0, &self.sets, &[]);
            }
            if !launch.push.is_empty() {
                device.cmd_push_constants(*commands, layout, self.pipeline.stage, 0, &launch.push);
            }
        }
    }

    /// Dispatches or draws; [`Self::bind`] comes first.
    pub fn launch(&self, recorder: &Recorder, groups: Option<[u32; 3]>) {
        if let Some(target) = &self.target {
            target.draw(recorder);
        } else if let Some([x, y, z]) = groups {
            // SAFETY: the pipeline is bound, and the counts are within the device's limits.
            unsafe { recorder.device.cmd_dispatch(recorder.commands, x, y, z) };
        }
    }
}

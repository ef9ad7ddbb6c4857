//! The descriptor sets through which a launch sees its resources.

use super::allocation::Allocation;
use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::image::{Image, Samplers};
use super::layout::{Layout, descriptor_type};
use crate::plan::{Job, Launch, Slot};
use crate::shader::Descriptor;
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

/// A launch's descriptor sets, with the pool and the samplers that they need alive.
pub struct DescriptorSets {
    pub sets: Vec<vk::DescriptorSet>,
    _pool: Owned<vk::DescriptorPool>,
    samplers: Option<Samplers>,
}

impl DescriptorSets {
    /// The launch must have at least one slot.
    pub fn new(
        gpu: &Arc<Gpu>,
        job: &Job,
        launch: &Launch,
        layout: &Layout,
        allocations: &[Allocation],
    ) -> Result<Self> {
        let descriptors = Self::allocate(gpu, &launch.program.slots, layout)?;
        // A sampler that is not bound takes the filter of the pass's first sampled image.
        let mut all_positions = launch.bound.iter().flatten().flatten();
        let default_filter = all_positions.find_map(|position| filter_of(job, *position));
        for (slot, positions) in launch.program.slots.iter().zip(&launch.bound) {
            for (element, position) in (0..).zip(positions) {
                let allocation = position.map(|position| &allocations[position]);
                let filter = position.and_then(|position| filter_of(job, position)).or(default_filter);
                descriptors.write(gpu, slot, element, allocation, descriptors.sampler(filter));
            }
        }
        Ok(descriptors)
    }

    fn allocate(gpu: &Arc<Gpu>, slots: &[Slot], layout: &Layout) -> Result<Self> {
        let samples =
            slots.iter().any(|slot| matches!(slot.descriptor, Descriptor::Sampler | Descriptor::CombinedImage));
        let samplers = if samples { Some(Samplers::new(gpu)?) } else { None };
        let sizes: Vec<_> = slots
            .iter()
            .map(|slot| vk::DescriptorPoolSize { ty: descriptor_type(slot.descriptor), descriptor_count: slot.count })
            .collect();
        let layouts: Vec<_> = layout.sets.iter().map(|layout| layout.handle).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(layouts.len() as u32).pool_sizes(&sizes);
        // SAFETY: there is a slot, so neither the sizes nor the layouts are empty.
        let pool = gpu.own("vkCreateDescriptorPool", unsafe { gpu.raw.create_descriptor_pool(&info, None) })?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle).set_layouts(&layouts);
        // SAFETY: the pool is sized for exactly these layouts.
        let sets = unsafe { gpu.raw.allocate_descriptor_sets(&info) }.map_err(failed("vkAllocateDescriptorSets"))?;
        Ok(Self { sets, _pool: pool, samplers })
    }

    /// Null where no slot takes a sampler.
    fn sampler(&self, filter: Option<vk::Filter>) -> vk::Sampler {
        match &self.samplers {
            Some(samplers) if filter == Some(vk::Filter::LINEAR) => samplers.linear.handle,
            Some(samplers) => samplers.nearest.handle,
            None => vk::Sampler::null(),
        }
    }

    /// Points one element of a slot at its resource. Only a sampler has none.
    fn write(&self, gpu: &Gpu, slot: &Slot, element: u32, allocation: Option<&Allocation>, sampler: vk::Sampler) {
        let buffer = allocation.map(|allocation| allocation.buffer.descriptor_info());
        let texels = allocation.and_then(|allocation| allocation.texels.as_ref()).map(|view| view.handle);
        let image = allocation.and_then(|allocation| allocation.image.as_ref());
        let image = [vk::DescriptorImageInfo {
            sampler,
            image_view: image.map_or(vk::ImageView::null(), Image::view),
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

/// The filter of the resource at `position`, if it is a sampled image.
fn filter_of(job: &Job, position: usize) -> Option<vk::Filter> {
    let image = job.resources[position].image()?;
    if !image.sampled {
        return None;
    }
    Some(if image.linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST })
}

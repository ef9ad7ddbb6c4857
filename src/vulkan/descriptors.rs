//! The descriptor sets through which a launch sees its resources.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::layout::{Layout, descriptor_type};
use super::pool::ResourcePool;
use crate::plan::{Job, Launch, Portion, Slot};
use crate::shader::Descriptor;
use crate::support::error::Result;
use ash::vk;
use std::slice::from_ref;
use std::sync::Arc;

/// A launch's descriptor sets, with the pool and the views that they need alive.
pub struct DescriptorSets {
    pub sets: Vec<vk::DescriptorSet>,
    _pool: Owned<vk::DescriptorPool>,
    image_views: Vec<Owned<vk::ImageView>>,
    texel_views: Vec<Owned<vk::BufferView>>,
}

/// What one element of a slot points at. Its type decides which of these counts.
#[derive(Default)]
struct Contents {
    buffer: vk::DescriptorBufferInfo,
    texels: vk::BufferView,
    image: vk::DescriptorImageInfo,
}

impl DescriptorSets {
    /// The launch must have at least one slot.
    pub fn new(pool: &ResourcePool, job: &Job, launch: &Launch, layout: &Layout) -> Result<Self> {
        let mut descriptors = Self::allocate(&pool.gpu, &launch.program.slots, layout)?;
        let image_at = |portion: &Portion| job.resources[portion.position].image();
        // A sampler that is not bound takes the settings of the pass's first sampled image.
        let first_sampled = launch.bound.iter().flatten().flatten().filter_map(image_at).find(|image| image.sampled);
        for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
            for (element, portion) in (0..).zip(portions) {
                let mut contents = match portion {
                    Some(portion) => descriptors.contents_for(slot.descriptor, *portion, pool, job)?,
                    None => Contents::default(),
                };
                if matches!(slot.descriptor, Descriptor::Sampler | Descriptor::CombinedImage) {
                    contents.image.sampler = pool.samplers.of(portion.as_ref().and_then(image_at).or(first_sampled));
                }
                descriptors.write(&pool.gpu, slot, element, &contents);
            }
        }
        Ok(descriptors)
    }

    fn allocate(gpu: &Arc<Gpu>, slots: &[Slot], layout: &Layout) -> Result<Self> {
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
        Ok(Self { sets, _pool: pool, image_views: Vec::new(), texel_views: Vec::new() })
    }

    /// All but the sampler.
    fn contents_for(
        &mut self,
        descriptor: Descriptor,
        portion: Portion,
        pool: &ResourcePool,
        job: &Job,
    ) -> Result<Contents> {
        let resource = &job.resources[portion.position];
        let allocation = &pool.allocations[portion.position];
        let bytes = resource.bytes_of(portion.part);
        let mut contents = Contents::default();
        match (descriptor, &allocation.image, resource.texels()) {
            (Descriptor::Sampler, ..) => {}
            (Descriptor::StorageTexels | Descriptor::UniformTexels, _, Some(format)) => {
                let view = allocation.buffer.texel_view(format, bytes)?;
                contents.texels = view.handle;
                self.texel_views.push(view);
            }
            (_, Some(image), _) => {
                let is_storage = descriptor == Descriptor::StorageImage;
                let usage = if is_storage { vk::ImageUsageFlags::STORAGE } else { vk::ImageUsageFlags::SAMPLED };
                let view = image.view(portion.part, usage)?;
                contents.image.image_view = view.handle;
                contents.image.image_layout = vk::ImageLayout::GENERAL;
                self.image_views.push(view);
            }
            _ => contents.buffer = allocation.buffer.descriptor_info(bytes),
        }
        Ok(contents)
    }

    fn write(&self, gpu: &Gpu, slot: &Slot, element: u32, contents: &Contents) {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(self.sets[slot.set as usize])
            .dst_binding(slot.binding)
            .dst_array_element(element)
            .descriptor_type(descriptor_type(slot.descriptor));
        let write = match slot.descriptor {
            Descriptor::StorageBuffer | Descriptor::UniformBuffer => write.buffer_info(from_ref(&contents.buffer)),
            Descriptor::StorageTexels | Descriptor::UniformTexels => {
                write.texel_buffer_view(from_ref(&contents.texels))
            }
            _ => write.image_info(from_ref(&contents.image)),
        };
        // SAFETY: the set is new, and the plan has checked that the resource suits the slot.
        unsafe { gpu.raw.update_descriptor_sets(&[write], &[]) };
    }
}

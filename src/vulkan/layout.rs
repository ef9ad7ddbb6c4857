//! The layouts of a pipeline's descriptor sets and push constants.

use super::gpu::{Gpu, Owned};
use crate::plan::{Program, Slot};
use crate::shader::Descriptor;
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

pub fn descriptor_type(descriptor: Descriptor) -> vk::DescriptorType {
    match descriptor {
        Descriptor::StorageBuffer => vk::DescriptorType::STORAGE_BUFFER,
        Descriptor::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        Descriptor::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        Descriptor::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        Descriptor::CombinedImage => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        Descriptor::Sampler => vk::DescriptorType::SAMPLER,
        Descriptor::StorageTexels => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        Descriptor::UniformTexels => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
    }
}

/// A pipeline's layout, with the layouts of its descriptor sets.
pub struct Layout {
    pub raw: Owned<vk::PipelineLayout>,
    /// By set number. A set that the shader skips gets an empty layout.
    pub sets: Vec<Owned<vk::DescriptorSetLayout>>,
    /// The one stage that sees the descriptors and the push constants.
    pub stage: vk::ShaderStageFlags,
}

impl Layout {
    pub fn new(gpu: &Arc<Gpu>, program: &Program) -> Result<Self> {
        let stage = if program.is_compute() { vk::ShaderStageFlags::COMPUTE } else { vk::ShaderStageFlags::FRAGMENT };
        let set_count = program.slots.iter().map(|slot| slot.set + 1).max().unwrap_or(0);
        let mut sets = Vec::new();
        for set in 0..set_count {
            sets.push(set_layout(gpu, &program.slots, set, stage)?);
        }
        let handles: Vec<_> = sets.iter().map(|layout| layout.handle).collect();
        let push = [vk::PushConstantRange { stage_flags: stage, offset: 0, size: program.push_bytes }];
        let mut info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles);
        if program.push_bytes > 0 {
            info = info.push_constant_ranges(&push);
        }
        // SAFETY: the set layouts are alive, and the plan has checked the push constants' size.
        let raw = gpu.own("vkCreatePipelineLayout", unsafe { gpu.raw.create_pipeline_layout(&info, None) })?;
        Ok(Self { raw, sets, stage })
    }
}

fn set_layout(
    gpu: &Arc<Gpu>,
    slots: &[Slot],
    set: u32,
    stage: vk::ShaderStageFlags,
) -> Result<Owned<vk::DescriptorSetLayout>> {
    let mut bindings = Vec::new();
    for slot in slots.iter().filter(|slot| slot.set == set) {
        let binding = vk::DescriptorSetLayoutBinding::default()
            .binding(slot.binding)
            .stage_flags(stage)
            .descriptor_type(descriptor_type(slot.descriptor))
            .descriptor_count(slot.count);
        bindings.push(binding);
    }
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the plan gives each binding number once, within the device's limits.
    gpu.own("vkCreateDescriptorSetLayout", unsafe { gpu.raw.create_descriptor_set_layout(&info, None) })
}

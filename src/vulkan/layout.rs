//! The layouts of a pipeline's descriptor sets and push constants.

use super::gpu::{Gpu, Owned};
use crate::plan::Program;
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

type Layouts = (Vec<Owned<vk::DescriptorSetLayout>>, Owned<vk::PipelineLayout>);

/// A set that the shader skips gets an empty layout.
pub fn layouts(gpu: &Arc<Gpu>, program: &Program, stage: vk::ShaderStageFlags) -> Result<Layouts> {
    let mut set_layouts = Vec::new();
    for set in 0..program.slots.iter().map(|slot| slot.set + 1).max().unwrap_or(0) {
        let binding = |slot: &crate::plan::Slot| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(slot.binding).stage_flags(stage);
            binding.descriptor_type(descriptor_type(slot.descriptor)).descriptor_count(slot.count)
        };
        let bindings: Vec<_> = program.slots.iter().filter(|slot| slot.set == set).map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the plan gives each binding number once, within the device's limits.
        set_layouts.push(
            gpu.own("vkCreateDescriptorSetLayout", unsafe { gpu.raw.create_descriptor_set_layout(&info, None) })?,
        );
    }
    let handles: Vec<_> = set_layouts.iter().map(|layout| layout.handle).collect();
    let push = (program.push_bytes > 0).then_some(vk::PushConstantRange {
        stage_flags: stage,
        offset: 0,
        size: program.push_bytes,
    });
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&handles).push_constant_ranges(push.as_slice());
    // SAFETY: the set layouts are alive, and the plan has checked the push constants' size.
    Ok((set_layouts, gpu.own("vkCreatePipelineLayout", unsafe { gpu.raw.create_pipeline_layout(&info, None) })?))
}

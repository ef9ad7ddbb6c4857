//! Images, each with an allocation of its own, and their views.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::memory::{allocate, format_properties};
use crate::data::Levels;
use crate::plan::{self, Memory, Part};
use crate::shader::View;
use crate::support::error::{Error, Result};
use ash::vk::{self, FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
use std::sync::Arc;

/// An image that stays in the general layout, which every use accepts.
pub struct Image {
    pub raw: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    pub levels: Levels,
    view: View,
}

impl Image {
    pub fn new(gpu: &Arc<Gpu>, wanted: &plan::Image) -> Result<Self> {
        let shader_usage = shader_usage(gpu, wanted)?;
        let info = create_info(wanted).usage(shader_usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        check_support(gpu, wanted, &info)?;

        let device = &gpu.raw;
        // SAFETY: the device has said that it can make this image.
        let raw = gpu.own("vkCreateImage", unsafe { device.create_image(&info, None) })?;
        // SAFETY: the image is this device's.
        let needs = unsafe { device.get_image_memory_requirements(raw.handle) };
        let memory = allocate(gpu, needs, Memory::Device, vk::MemoryAllocateFlags::empty())?;
        // SAFETY: the memory meets the image's requirements, and nothing else is bound to it.
        unsafe { device.bind_image_memory(raw.handle, memory.handle, 0) }.map_err(failed("vkBindImageMemory"))?;

        Ok(Self { raw, _memory: memory, levels: wanted.levels(), view: wanted.view })
    }

    pub fn range(&self, part: Part) -> vk::ImageSubresourceRange {
        let (first, count) = if let Part::Level(level) = part { (level, 1) } else { (0, self.levels.count) };
        vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .base_mip_level(first)
            .level_count(count)
            .layer_count(layers_of(&self.levels))
    }

    /// Where each level of `part` lies in a buffer that holds the image's contents.
    pub fn regions(&self, part: Part) -> Vec<vk::BufferImageCopy> {
        let range = self.range(part);
        let mut regions = Vec::new();
        for level in range.base_mip_level..range.base_mip_level + range.level_count {
            let layers = vk::ImageSubresourceLayers::default()
                .aspect_mask(range.aspect_mask)
                .mip_level(level)
                .layer_count(range.layer_count);
            let region = vk::BufferImageCopy::default()
                .buffer_offset(self.levels.bytes_of(level).start)
                .image_subresource(layers)
                .image_extent(extent_of(&self.levels, level));
            regions.push(region);
        }
        regions
    }

    /// `usage` is one that the plan has found the image to need.
    pub fn view(&self, part: Part, usage: Usage) -> Result<Owned<vk::ImageView>> {
        let format = &self.levels.format;
        let viewed = if usage == Usage::STORAGE { format.without_curve() } else { format.clone() };
        let mut only_usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
        let mut info = vk::ImageViewCreateInfo::default()
            .image(self.raw.handle)
            .view_type(view_type(self.view))
            .format(vk::Format::from_raw(viewed.vulkan))
            .subresource_range(self.range(part));
        if format.is_srgb {
            info = info.push_next(&mut only_usage);
        }
        let gpu = &self.raw.gpu;
        // SAFETY: the image has its memory, and was made for this view.
        gpu.own("vkCreateImageView", unsafe { gpu.raw.create_image_view(&info, None) })
    }
}

fn extent_of(levels: &Levels, level: u32) -> vk::Extent3D {
    let mut sizes = levels.extent_of(level);
    sizes[levels.dimensions..].fill(1);
    let [width, height, depth] = sizes;
    vk::Extent3D { width, height, depth }
}

fn layers_of(levels: &Levels) -> u32 {
    levels.extent.get(levels.dimensions).copied().unwrap_or(1)
}

/// The usage that the passes' shaders need, if the format allows it all.
fn shader_usage(gpu: &Gpu, wanted: &plan::Image) -> Result<Usage> {
    let features = format_properties(gpu, &wanted.format).optimal_tiling_features;
    let mut usage = Usage::empty();
    if wanted.stored {
        let features = format_properties(gpu, &wanted.format.without_curve()).optimal_tiling_features;
        require(features, Feature::STORAGE_IMAGE, "store to", wanted)?;
        usage |= Usage::STORAGE;
    }
    if wanted.sampled {
        require(features, Feature::SAMPLED_IMAGE, "sample", wanted)?;
        usage |= Usage::SAMPLED;
    }
    if wanted.sampled && wanted.linear {
        require(features, Feature::SAMPLED_IMAGE_FILTER_LINEAR, "filter", wanted)?;
    }
    if wanted.drawn {
        require(features, Feature::COLOR_ATTACHMENT, "draw into", wanted)?;
        usage |= Usage::COLOR_ATTACHMENT;
    }
    Ok(usage)
}

fn require(features: Feature, needed: Feature, action: &str, wanted: &plan::Image) -> Result<()> {
    if !features.contains(needed) {
        return Err(Error::unsupported(format!("the device cannot {action} {} images", wanted.format.name)));
    }
    Ok(())
}

/// All of the image's description but its usage.
fn create_info(wanted: &plan::Image) -> vk::ImageCreateInfo<'static> {
    let View { dimensions, cube, .. } = wanted.view;
    let image_type = match dimensions {
        1 => vk::ImageType::TYPE_1D,
        2 => vk::ImageType::TYPE_2D,
        _ => vk::ImageType::TYPE_3D,
    };
    let mut flags = vk::ImageCreateFlags::empty();
    if cube {
        flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
    }
    // Few devices store to sRGB, so engines store through a view without the curve.
    if wanted.stored && wanted.format.is_srgb {
        flags |= vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
    }
    let levels = wanted.levels();
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(vk::Format::from_raw(wanted.format.vulkan))
        .extent(extent_of(&levels, 0))
        .mip_levels(levels.count)
        .array_layers(layers_of(&levels))
        .samples(vk::SampleCountFlags::TYPE_1)
}

fn check_support(gpu: &Gpu, wanted: &plan::Image, info: &vk::ImageCreateInfo) -> Result<()> {
    // SAFETY: the query changes nothing, and answers for any combination.
    let limits = unsafe {
        gpu.instance.raw.get_physical_device_image_format_properties(
            gpu.adapter().physical,
            info.format,
            info.image_type,
            info.tiling,
            info.usage,
            info.flags,
        )
    };
    match limits {
        Ok(limits) if info.array_layers <= limits.max_array_layers && info.mip_levels <= limits.max_mip_levels => {
            Ok(())
        }
        Err(code @ (vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)) => {
            Err(failed("vkGetPhysicalDeviceImageFormatProperties")(code))
        }
        _ => Err(Error::unsupported(format!(
            "the device cannot make a {} image of {} layers and {} mips for this use",
            wanted.format.name, info.array_layers, info.mip_levels
        ))),
    }
}

fn view_type(view: View) -> vk::ImageViewType {
    match view {
        View { cube: true, layered: true, .. } => vk::ImageViewType::CUBE_ARRAY,
        View { cube: true, .. } => vk::ImageViewType::CUBE,
        View { dimensions: 1, layered: true, .. } => vk::ImageViewType::TYPE_1D_ARRAY,
        View { dimensions: 1, .. } => vk::ImageViewType::TYPE_1D,
        View { dimensions: 2, layered: true, .. } => vk::ImageViewType::TYPE_2D_ARRAY,
        View { dimensions: 2, .. } => vk::ImageViewType::TYPE_2D,
        _ => vk::ImageViewType::TYPE_3D,
    }
}

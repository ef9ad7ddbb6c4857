//! Images, each with an allocation of its own, and samplers.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::memory::{allocate, format_properties};
use crate::plan::{self, Memory};
use crate::shader::View;
use crate::support::error::{Error, Result};
use ash::vk::{self, FormatFeatureFlags as Feature, ImageUsageFlags as Usage};
use std::sync::Arc;

/// An image that stays in the general layout, which every use accepts.
pub struct Image {
    /// None for an image that is only copied, as such an image cannot have one.
    view: Option<Owned<vk::ImageView>>,
    pub raw: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    pub extent: vk::Extent3D,
    pub range: vk::ImageSubresourceRange,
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

        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(info.array_layers);
        let mut view = None;
        if !shader_usage.is_empty() {
            let view_info = vk::ImageViewCreateInfo::default()
                .image(raw.handle)
                .view_type(view_type(wanted.view))
                .format(info.format)
                .subresource_range(range);
            // SAFETY: the image has its memory, and was made for this view.
            view = Some(gpu.own("vkCreateImageView", unsafe { device.create_image_view(&view_info, None) })?);
        }
        Ok(Self { view, raw, _memory: memory, extent: info.extent, range })
    }

    /// The view that shaders use; null if none does.
    pub fn view(&self) -> vk::ImageView {
        self.view.as_ref().map_or(vk::ImageView::null(), |view| view.handle)
    }
}

/// The usage that the passes' shaders need, if the format allows it all.
fn shader_usage(gpu: &Gpu, wanted: &plan::Image) -> Result<Usage> {
    let features = format_properties(gpu, &wanted.format).optimal_tiling_features;
    let mut usage = Usage::empty();
    if wanted.stored {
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
    let size = |axis: usize| if axis < dimensions { wanted.extent[axis] } else { 1 };
    let layers = wanted.extent.get(dimensions).copied().unwrap_or(1);
    vk::ImageCreateInfo::default()
        .flags(if cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { vk::ImageCreateFlags::empty() })
        .image_type(image_type)
        .format(vk::Format::from_raw(wanted.format.vulkan))
        .extent(vk::Extent3D { width: size(0), height: size(1), depth: size(2) })
        .mip_levels(1)
        .array_layers(layers)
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
        Ok(limits) if info.array_layers <= limits.max_array_layers => Ok(()),
        Err(code @ (vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)) => {
            Err(failed("vkGetPhysicalDeviceImageFormatProperties")(code))
        }
        _ => Err(Error::unsupported(format!(
            "the device cannot make a {} image of {} layers for this use",
            wanted.format.name, info.array_layers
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

/// One sampler for each filter; both clamp to the edge.
pub struct Samplers {
    pub nearest: Owned<vk::Sampler>,
    pub linear: Owned<vk::Sampler>,
}

impl Samplers {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        Ok(Self { nearest: sampler(gpu, vk::Filter::NEAREST)?, linear: sampler(gpu, vk::Filter::LINEAR)? })
    }
}

fn sampler(gpu: &Arc<Gpu>, filter: vk::Filter) -> Result<Owned<vk::Sampler>> {
    let clamp = vk::SamplerAddressMode::CLAMP_TO_EDGE;
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .address_mode_u(clamp)
        .address_mode_v(clamp)
        .address_mode_w(clamp);
    // SAFETY: the settings need no feature.
    gpu.own("vkCreateSampler", unsafe { gpu.raw.create_sampler(&info, None) })
}

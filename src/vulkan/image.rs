//! Images, each with an allocation of its own, and samplers.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::memory::{allocate, format_properties};
use crate::plan::{self, Memory};
use crate::support::error::{Error, Result};
use ash::vk;
use std::sync::Arc;

/// Stays in the general layout, which every use accepts.
pub struct Image {
    pub view: Option<Owned<vk::ImageView>>,
    pub raw: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    pub extent: vk::Extent3D,
    pub range: vk::ImageSubresourceRange,
}

impl Image {
    pub fn new(gpu: &Arc<Gpu>, wanted: &plan::Image) -> Result<Self> {
        use vk::{FormatFeatureFlags as Feature, ImageUsageFlags as Usage, ImageViewType as ViewType};
        let transfers = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let mut usage = transfers;
        let features = format_properties(gpu, &wanted.format).optimal_tiling_features;
        for (is_wanted, flag, feature, doing) in [
            (wanted.stored, Usage::STORAGE, Feature::STORAGE_IMAGE, "store to"),
            (wanted.sampled, Usage::SAMPLED, Feature::SAMPLED_IMAGE, "sample"),
            (wanted.sampled && wanted.linear, Usage::SAMPLED, Feature::SAMPLED_IMAGE_FILTER_LINEAR, "filter"),
            (wanted.drawn, Usage::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT, "draw into"),
        ] {
            if is_wanted && !features.contains(feature) {
                return Err(Error::unsupported(format!("the device cannot {doing} {} images", wanted.format.name)));
            }
            usage |= if is_wanted { flag } else { Usage::empty() };
        }
        let (view, format) = (wanted.view, vk::Format::from_raw(wanted.format.vulkan));
        let [width, height, depth] = [0, 1, 2].map(|axis| if axis < view.dimensions { wanted.extent[axis] } else { 1 });
        let (extent, layers) =
            (vk::Extent3D { width, height, depth }, wanted.extent.get(view.dimensions).copied().unwrap_or(1));
        let info = vk::ImageCreateInfo::default()
            .flags(if view.cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { vk::ImageCreateFlags::empty() })
            .image_type(vk::ImageType::from_raw(view.dimensions as i32 - 1))
            .format(format)
            .extent(extent)
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        let view_type = match (view.dimensions, view.cube, view.layered) {
            (_, true, layered) => {
                if layered {
                    ViewType::CUBE_ARRAY
                } else {
                    ViewType::CUBE
                }
            }
            (1, _, layered) => {
                if layered {
                    ViewType::TYPE_1D_ARRAY
                } else {
                    ViewType::TYPE_1D
                }
            }
            (2, _, layered) => {
                if layered {
                    ViewType::TYPE_2D_ARRAY
                } else {
                    ViewType::TYPE_2D
                }
            }
            _ => ViewType::TYPE_3D,
        };
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(layers);
        let device = &gpu.raw;
        // SAFETY: the device is asked first whether it can make the image; each later call uses what came before it.
        unsafe {
            let physical = gpu.adapter().physical;
            let most = gpu.instance.raw.get_physical_device_image_format_properties(
                physical,
                format,
                info.image_type,
                info.tiling,
                usage,
                info.flags,
            );
            if !most.is_ok_and(|most| layers <= most.max_array_layers) {
                return Err(Error::unsupported(format!(
                    "the device cannot make a {} image of {layers} layers for this use",
                    wanted.format.name
                )));
            }
            let raw = gpu.own("vkCreateImage", device.create_image(&info, None))?;
            let memory = allocate(gpu, device.get_image_memory_requirements(raw.handle), Memory::Device, false)?;
            device.bind_image_memory(raw.handle, memory.handle, 0).map_err(failed("vkBindImageMemory"))?;
            let view = vk::ImageViewCreateInfo::default()
                .image(raw.handle)
                .view_type(view_type)
                .format(format)
                .subresource_range(range);
            let view = (usage != transfers)
                .then(|| gpu.own("vkCreateImageView", device.create_image_view(&view, None)))
                .transpose()?;
            Ok(Self { view, raw, _memory: memory, extent, range })
        }
    }

    pub fn view(&self) -> vk::ImageView {
        self.view.as_ref().map_or(vk::ImageView::null(), |view| view.handle)
    }
}

pub fn sampler(gpu: &Arc<Gpu>, linear: bool) -> Result<Owned<vk::Sampler>> {
    let (filter, clamp) =
        (if linear { vk::Filter::LINEAR } else { vk::Filter::NEAREST }, vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .address_mode_u(clamp)
        .address_mode_v(clamp)
        .address_mode_w(clamp);
    // SAFETY: the settings need no feature.
    gpu.own("vkCreateSampler", unsafe { gpu.raw.create_sampler(&info, None) })
}

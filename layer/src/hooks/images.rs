//! Hooks for images, their views and samplers.

use super::Allocator;
use crate::chain::{self, links};
use crate::device::Device;
use crate::objects::{Image, View};
use crate::recording::Sampler;
use ash::vk::{self, ImageUsageFlags as Usage};

/// A sampler that goes this far reaches the last level of any image.
const ALL_LEVELS: f32 = 15.0;

/// The same image, but one that can be copied, if a shader can see it and the application cannot tell.
unsafe fn copyable<'a>(known: &Device, info: &vk::ImageCreateInfo<'a>) -> vk::ImageCreateInfo<'a> {
    let wider = info.usage(info.usage | Usage::TRANSFER_SRC);
    // Such a framebuffer names its images' exact usage.
    let is_named_elsewhere = known.features.has_imageless_framebuffers
        && info.usage.intersects(Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT);
    // SAFETY: the structure is valid, with its chain. Other links tie it to memory or images that are made elsewhere.
    let is_plain =
        unsafe { links(info.p_next) }.all(|link| link.s_type == vk::StructureType::IMAGE_FORMAT_LIST_CREATE_INFO);
    let is_seen =
        info.usage.intersects(Usage::SAMPLED | Usage::STORAGE) && info.samples == vk::SampleCountFlags::TYPE_1;
    if is_seen && is_plain && !is_named_elsewhere && known.gpu.supports(&wider) { wider } else { *info }
}

fn image_of(info: &vk::ImageCreateInfo) -> Image {
    let vk::Extent3D { width, height, depth } = info.extent;
    Image {
        format: info.format,
        is_3d: info.image_type == vk::ImageType::TYPE_3D,
        extent: [width, height, depth],
        layers: info.array_layers,
        levels: info.mip_levels,
        can_be_copied: info.usage.contains(Usage::TRANSFER_SRC) && info.samples == vk::SampleCountFlags::TYPE_1,
    }
}

fn view_of(info: &vk::ImageViewCreateInfo) -> View {
    use vk::ComponentSwizzle as Swizzle;
    let vk::ComponentMapping { r, g, b, a } = info.components;
    let mut swizzles = [r, g, b, a].into_iter().zip([Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A]);
    View {
        image: info.image,
        format: info.format,
        is_3d: info.view_type == vk::ImageViewType::TYPE_3D,
        range: info.subresource_range,
        is_swizzled: swizzles.any(|(given, own)| given != own && given != Swizzle::IDENTITY),
    }
}

unsafe fn sampler_of(info: &vk::SamplerCreateInfo) -> Sampler {
    // SAFETY: the structure is valid, with its chain.
    let (reduction, conversion) = unsafe {
        (
            chain::find::<vk::SamplerReductionModeCreateInfo>(info.p_next),
            chain::find::<vk::SamplerYcbcrConversionInfo>(info.p_next),
        )
    };
    let transparent = [vk::BorderColor::FLOAT_TRANSPARENT_BLACK, vk::BorderColor::INT_TRANSPARENT_BLACK];
    Sampler {
        magnifies_linearly: info.mag_filter == vk::Filter::LINEAR,
        minifies_linearly: info.min_filter == vk::Filter::LINEAR,
        mixes_levels: info.mipmap_mode == vk::SamplerMipmapMode::LINEAR,
        address_modes: [info.address_mode_u, info.address_mode_v, info.address_mode_w]
            .map(vk::SamplerAddressMode::as_raw),
        has_transparent_border: transparent.contains(&info.border_color),
        last_level: info.max_lod.min(ALL_LEVELS) as u32,
        shifts_levels: info.min_lod > 0.0 || info.mip_lod_bias != 0.0,
        is_special: info.compare_enable != 0
            || info.unnormalized_coordinates != 0
            || info.mag_filter == vk::Filter::CUBIC_EXT
            || conversion.is_some()
            || reduction
                .is_some_and(|reduction| reduction.reduction_mode != vk::SamplerReductionMode::WEIGHTED_AVERAGE),
    }
}

pub unsafe extern "system" fn create_image(
    device: vk::Device,
    info: *const vk::ImageCreateInfo,
    allocator: Allocator,
    made: *mut vk::Image,
) -> vk::Result {
    // SAFETY: the arguments are the application's, with at most one more usage that the device supports.
    unsafe {
        let known = Device::of(device);
        let info = copyable(&known, &*info);
        let result = (known.next.create_image)(device, &info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.objects.images.insert(*made, image_of(&info));
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_image(device: vk::Device, handle: vk::Image, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.objects.images.remove(&handle);
        });
        (known.next.destroy_image)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn image_needs(
    device: vk::Device,
    asked: *const vk::DeviceImageMemoryRequirements,
    needs: *mut vk::MemoryRequirements2,
) {
    // SAFETY: as for `create_image`.
    unsafe {
        let known = Device::of(device);
        let info = copyable(&known, &*(*asked).p_create_info);
        (known.next.image_needs)(device, &(*asked).create_info(&info), needs);
    }
}

pub unsafe extern "system" fn create_view(
    device: vk::Device,
    info: *const vk::ImageViewCreateInfo,
    allocator: Allocator,
    made: *mut vk::ImageView,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_view)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.objects.views.insert(*made, view_of(&*info));
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_view(device: vk::Device, handle: vk::ImageView, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.objects.views.remove(&handle);
        });
        (known.next.destroy_view)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn create_sampler(
    device: vk::Device,
    info: *const vk::SamplerCreateInfo,
    allocator: Allocator,
    made: *mut vk::Sampler,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_sampler)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.objects.samplers.insert(*made, sampler_of(&*info));
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_sampler(device: vk::Device, handle: vk::Sampler, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.objects.samplers.remove(&handle);
        });
        (known.next.destroy_sampler)(device, handle, allocator);
    }
}

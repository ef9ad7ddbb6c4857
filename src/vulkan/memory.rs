//! Buffers and images, each with an allocation of its own.

use super::failed;
use super::gpu::{Gpu, Owned};
use crate::data::scalar::Format;
use crate::plan::{self, Memory};
use crate::support::error::{Error, Result};
use ash::vk;
use std::sync::Arc;

/// The memory types that can serve as `kind`, the most fitting first.
pub fn memory_types(properties: &vk::PhysicalDeviceMemoryProperties, kind: Memory) -> Vec<u32> {
    use vk::MemoryPropertyFlags as Flags;
    let (needed, unwanted) = match kind {
        Memory::Device => (Flags::DEVICE_LOCAL, Flags::HOST_VISIBLE),
        Memory::Host => (Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::DEVICE_LOCAL | Flags::HOST_CACHED),
        Memory::HostCached => (Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED, Flags::DEVICE_LOCAL),
        Memory::Mapped => (Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::empty()),
    };
    let special = Flags::PROTECTED | Flags::LAZILY_ALLOCATED | Flags::DEVICE_COHERENT_AMD;
    let flags = |index: &u32| properties.memory_types[*index as usize].property_flags;
    let mut types: Vec<u32> = (0..properties.memory_type_count)
        .filter(|index| flags(index).contains(needed) && !flags(index).intersects(special))
        .collect();
    types.sort_by_key(|index| {
        ((flags(index) & unwanted).contains(Flags::DEVICE_LOCAL), flags(index).intersects(unwanted))
    });
    types
}

fn allocate(
    gpu: &Arc<Gpu>,
    needs: vk::MemoryRequirements,
    kind: Memory,
    addressable: bool,
) -> Result<Owned<vk::DeviceMemory>> {
    let index =
        memory_types(&gpu.adapter().memory, kind).into_iter().find(|index| needs.memory_type_bits >> index & 1 == 1);
    let index = index
        .ok_or_else(|| Error::unsupported(format!("the device has no \"{}\" memory for this use", kind.name())))?;
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
    let info = if addressable { info.push_next(&mut flags) } else { info };
    // SAFETY: the type is one of the device's, and the plan has checked the size against its limits.
    gpu.own("vkAllocateMemory", unsafe { gpu.raw.allocate_memory(&info, None) })
}

pub struct Buffer {
    pub raw: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    pub bytes: u64,
    /// 0 where the device has no addresses.
    pub address: u64,
    mapping: *mut u8,
}

impl Buffer {
    pub fn new(gpu: &Arc<Gpu>, bytes: u64, kind: Memory) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let addressable = gpu.device().has("bufferDeviceAddress") && gpu.device().vulkan >= (1, 2);
        let usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER;
        let usage = if addressable { usage | Usage::SHADER_DEVICE_ADDRESS } else { usage };
        // The device fills whole words.
        let info = vk::BufferCreateInfo::default().size(bytes.next_multiple_of(4)).usage(usage);
        let device = &gpu.raw;
        // SAFETY: each call uses the objects that the calls before it made, on the same device.
        unsafe {
            let raw = gpu.own("vkCreateBuffer", device.create_buffer(&info, None))?;
            let memory = allocate(gpu, device.get_buffer_memory_requirements(raw.handle), kind, addressable)?;
            device.bind_buffer_memory(raw.handle, memory.handle, 0).map_err(failed("vkBindBufferMemory"))?;
            let address = if addressable {
                device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw.handle))
            } else {
                0
            };
            let mapping = match kind {
                Memory::Device => std::ptr::null_mut(),
                _ => device
                    .map_memory(memory.handle, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
                    .map_err(failed("vkMapMemory"))?
                    .cast(),
            };
            Ok(Self { raw, _memory: memory, bytes, address, mapping })
        }
    }

    /// The contents as the host sees them; empty for `"device"` memory.
    pub fn mapped(&mut self) -> &mut [u8] {
        if self.mapping.is_null() {
            return &mut [];
        }
        // SAFETY: the mapping is coherent, covers `bytes` and lives as long as `self`. Every submission is
        // waited for, so the device does not touch it during this borrow.
        unsafe { std::slice::from_raw_parts_mut(self.mapping, self.bytes as usize) }
    }

    pub fn texel_view(&self, format: &Format) -> Result<Owned<vk::BufferView>> {
        let gpu = &self.raw.gpu;
        let needed = vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER | vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER;
        if !format_properties(gpu, format).buffer_features.contains(needed) {
            return Err(Error::unsupported(format!("the device has no texel buffers of {}", format.name)));
        }
        let range = self.bytes - self.bytes % format.texel_bytes();
        let info = vk::BufferViewCreateInfo::default()
            .buffer(self.raw.handle)
            .format(vk::Format::from_raw(format.vulkan))
            .range(range);
        // SAFETY: the buffer has texel usage, and the device supports the format.
        gpu.own("vkCreateBufferView", unsafe { gpu.raw.create_buffer_view(&info, None) })
    }
}

fn format_properties(gpu: &Gpu, format: &Format) -> vk::FormatProperties {
    // SAFETY: the format is a core one.
    unsafe {
        gpu.instance
            .raw
            .get_physical_device_format_properties(gpu.adapter().physical, vk::Format::from_raw(format.vulkan))
    }
}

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

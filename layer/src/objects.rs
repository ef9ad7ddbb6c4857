//! The application's buffers, images and samplers.

use crate::recording::{Placement, Sampler};
use ash::vk;
use std::collections::HashMap;

/// Each by its handle.
#[derive(Default)]
pub struct Objects {
    pub memories: HashMap<vk::DeviceMemory, Placement>,
    pub buffers: HashMap<vk::Buffer, Buffer>,
    pub texels: HashMap<vk::BufferView, Texels>,
    pub images: HashMap<vk::Image, Image>,
    pub views: HashMap<vk::ImageView, View>,
    pub samplers: HashMap<vk::Sampler, Sampler>,
}

pub struct Buffer {
    pub size: u64,
    pub can_be_copied: bool,
    /// With the offset there. A sparse buffer has none.
    pub memory: Option<(vk::DeviceMemory, u64)>,
    /// Known once the application has asked for it.
    pub address: Option<u64>,
}

/// A view of a buffer.
pub struct Texels {
    pub range: vk::DescriptorBufferInfo,
    pub format: vk::Format,
}

pub struct Image {
    pub format: vk::Format,
    pub is_3d: bool,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub can_be_copied: bool,
}

/// A view of an image.
pub struct View {
    pub image: vk::Image,
    pub format: vk::Format,
    pub is_3d: bool,
    pub range: vk::ImageSubresourceRange,
    pub is_swizzled: bool,
}

/// None for formats of three components, of blocks and of planes, which no experiment takes.
pub fn texel_bytes(format: vk::Format) -> Option<u64> {
    use vk::Format as F;
    let sizes = [
        (F::R8_UNORM..=F::R8_SRGB, 1),
        (F::R8G8_UNORM..=F::R8G8_SRGB, 2),
        (F::R8G8B8A8_UNORM..=F::A2B10G10R10_SINT_PACK32, 4),
        (F::R16_UNORM..=F::R16_SFLOAT, 2),
        (F::R16G16_UNORM..=F::R16G16_SFLOAT, 4),
        (F::R16G16B16A16_UNORM..=F::R16G16B16A16_SFLOAT, 8),
        (F::R32_UINT..=F::R32_SFLOAT, 4),
        (F::R32G32_UINT..=F::R32G32_SFLOAT, 8),
        (F::R32G32B32A32_UINT..=F::R32G32B32A32_SFLOAT, 16),
        (F::B10G11R11_UFLOAT_PACK32..=F::B10G11R11_UFLOAT_PACK32, 4),
        (F::D16_UNORM..=F::D16_UNORM, 2),
        (F::D32_SFLOAT..=F::D32_SFLOAT, 4),
    ];
    sizes.into_iter().find(|(formats, _)| formats.contains(&format)).map(|(_, bytes)| bytes)
}

/// The format of colours that a shader cannot tell from it.
pub fn as_colour(format: vk::Format) -> vk::Format {
    match format {
        vk::Format::D16_UNORM => vk::Format::R16_UNORM,
        vk::Format::D32_SFLOAT => vk::Format::R32_SFLOAT,
        other => other,
    }
}

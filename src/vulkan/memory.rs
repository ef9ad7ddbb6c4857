//! What buffers and images both need: device memory, and what the device can do with a format.

use super::gpu::{Gpu, Owned};
use super::heaps::memory_types;
use crate::data::scalar::Format;
use crate::plan::Memory;
use crate::support::error::{Error, Result};
use ash::vk;
use std::sync::Arc;

pub fn allocate(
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

pub fn format_properties(gpu: &Gpu, format: &Format) -> vk::FormatProperties {
    // SAFETY: the format is a core one.
    unsafe {
        gpu.instance
            .raw
            .get_physical_device_format_properties(gpu.adapter().physical, vk::Format::from_raw(format.vulkan))
    }
}

//! What buffers and images both need: device memory, and what the device can do with a format.

use super::budget::Budget;
use super::gpu::{Gpu, Owned};
use super::heaps::memory_types;
use crate::data::scalar::Format;
use crate::plan::Memory;
use crate::support::error::{Error, Result};
use ash::vk;
use std::sync::Arc;

/// Asking for the budget takes a call into the kernel, which smaller allocations are not worth.
const LEAST_BUDGETED_BYTES: u64 = 16 << 20;

/// Allocates from the most fitting memory type that `needs` allows.
pub fn allocate(
    gpu: &Arc<Gpu>,
    needs: vk::MemoryRequirements,
    kind: Memory,
    flags: vk::MemoryAllocateFlags,
) -> Result<Owned<vk::DeviceMemory>> {
    let types = memory_types(&gpu.adapter().memory, kind);
    let Some(index) = types.into_iter().find(|index| needs.memory_type_bits & (1 << index) != 0) else {
        return Err(Error::unsupported(format!("the device has no \"{}\" memory for this use", kind.name())));
    };
    if needs.size >= LEAST_BUDGETED_BYTES
        && let Some(budget) = Budget::of_memory_type(gpu, index)
    {
        budget.admit(needs.size)?;
    }
    let mut flags_info = vk::MemoryAllocateFlagsInfo::default().flags(flags);
    let mut info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
    if !flags.is_empty() {
        info = info.push_next(&mut flags_info);
    }
    // SAFETY: the type is one of the device's, and the plan has checked the size against its limits.
    gpu.own("vkAllocateMemory", unsafe { gpu.raw.allocate_memory(&info, None) })
}

pub fn format_properties(gpu: &Gpu, format: &Format) -> vk::FormatProperties {
    let format = vk::Format::from_raw(format.vulkan);
    // SAFETY: the format is a core one.
    unsafe { gpu.instance.raw.get_physical_device_format_properties(gpu.adapter().physical, format) }
}

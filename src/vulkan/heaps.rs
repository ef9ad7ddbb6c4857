//! Which of a device's memory types serve each kind of `memory`.

use crate::plan::Memory;
use ash::vk;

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

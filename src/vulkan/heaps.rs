//! Which of a device's memory types and heaps serve each kind of `memory`.

use crate::plan::{MEMORIES, Memory};
use ash::vk::{self, MemoryPropertyFlags as Flags};
use std::collections::BTreeMap;

/// The memory types that can serve as `kind`, the most fitting first.
pub fn memory_types(properties: &vk::PhysicalDeviceMemoryProperties, kind: Memory) -> Vec<u32> {
    let mappable = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    let needed = match kind {
        Memory::Device => Flags::DEVICE_LOCAL,
        Memory::Host => mappable,
        Memory::HostCached => mappable | Flags::HOST_CACHED,
        Memory::Mapped => mappable | Flags::DEVICE_LOCAL,
    };
    let unwanted = match kind {
        Memory::Device => Flags::HOST_VISIBLE,
        Memory::Host => Flags::DEVICE_LOCAL | Flags::HOST_CACHED,
        Memory::HostCached => Flags::DEVICE_LOCAL,
        Memory::Mapped => Flags::empty(),
    };
    let special = Flags::PROTECTED | Flags::LAZILY_ALLOCATED | Flags::DEVICE_COHERENT_AMD;
    let flags = |index: u32| properties.memory_types[index as usize].property_flags;
    let mut types: Vec<u32> = (0..properties.memory_type_count)
        .filter(|&index| flags(index).contains(needed) && !flags(index).intersects(special))
        .collect();
    // Lying on the wrong side of the bus is worse than any other unwanted property.
    types.sort_by_key(|&index| {
        let flaws = flags(index) & unwanted;
        (flaws.contains(Flags::DEVICE_LOCAL), !flaws.is_empty())
    });
    types
}

/// The size of the heap behind each kind of `memory` that the device has, by the kind's name.
pub fn heap_sizes(properties: &vk::PhysicalDeviceMemoryProperties) -> BTreeMap<String, u64> {
    let mut sizes = BTreeMap::new();
    for (name, kind) in MEMORIES {
        if let Some(&best) = memory_types(properties, kind).first() {
            let heap = properties.memory_types[best as usize].heap_index;
            sizes.insert(name.to_owned(), properties.memory_heaps[heap as usize].size);
        }
    }
    sizes
}

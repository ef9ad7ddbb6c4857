//! The Vulkan objects that the layer makes for itself.

use crate::Result;
use crate::recording::Placement;
use ash::vk;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A device need allow only 4,096 allocations, and most must be left to the application.
const MOST_ALLOCATIONS: usize = 1024;

/// A device, as seen from below the layer.
pub struct Gpu {
    pub raw: ash::Device,
    pub name: String,
    pub tick_ns: f64,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub is_software: bool,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    memory: vk::PhysicalDeviceMemoryProperties,
    allocations: AtomicUsize,
    allocated_bytes: AtomicU64,
}

fn failed(what: &str) -> impl Fn(vk::Result) -> String {
    move |code| format!("the layer could not {what} ({code:?})")
}

impl Gpu {
    /// # Safety
    /// `raw` is a device of `physical`, which belongs to `instance`.
    pub unsafe fn new(instance: &ash::Instance, physical: vk::PhysicalDevice, raw: ash::Device) -> Self {
        // SAFETY: the caller's promise.
        let (properties, families, memory) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
                instance.get_physical_device_memory_properties(physical),
            )
        };
        Self {
            raw,
            name: properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into(),
            tick_ns: properties.limits.timestamp_period.into(),
            families,
            is_software: properties.device_type == vk::PhysicalDeviceType::CPU,
            instance: instance.clone(),
            physical,
            memory,
            allocations: AtomicUsize::new(0),
            allocated_bytes: AtomicU64::new(0),
        }
    }

    pub fn supports(&self, image: &vk::ImageCreateInfo) -> bool {
        let &vk::ImageCreateInfo { format, image_type, tiling, usage, flags, .. } = image;
        // SAFETY: it only asks.
        unsafe {
            self.instance.get_physical_device_image_format_properties(
                self.physical,
                format,
                image_type,
                tiling,
                usage,
                flags,
            )
        }
        .is_ok()
    }

    /// Those of all its [`HostBuffer`]s.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes.load(Relaxed)
    }

    /// Whether half of the layer's allocations are still free, which it needs to go on timing.
    pub fn has_allocations_to_spare(&self) -> bool {
        self.allocations.load(Relaxed) < MOST_ALLOCATIONS / 2
    }

    pub fn placement_of(&self, memory_type: u32) -> Placement {
        let flags = self.memory.memory_types[memory_type as usize].property_flags;
        if flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL) {
            Placement::Device
        } else if flags.contains(vk::MemoryPropertyFlags::HOST_CACHED) {
            Placement::HostCached
        } else {
            Placement::Host
        }
    }

    fn memory_to_read(&self, allowed: u32) -> Option<u32> {
        use vk::MemoryPropertyFlags as Flags;
        let with = |wanted: Flags| {
            let suits = |index: &u32| self.memory.memory_types[*index as usize].property_flags.contains(wanted);
            (0..self.memory.memory_type_count).filter(|index| allowed & 1 << index != 0).find(suits)
        };
        with(Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED)
            .or_else(|| with(Flags::HOST_VISIBLE | Flags::HOST_COHERENT))
    }
}

/// A buffer that the device copies into, and the layer reads.
pub struct HostBuffer {
    gpu: Arc<Gpu>,
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
    /// Of its mapping.
    address: usize,
    size: u64,
}

impl HostBuffer {
    pub fn new(gpu: &Arc<Gpu>, size: u64) -> Result<Self> {
        if gpu.allocations.load(Relaxed) >= MOST_ALLOCATIONS {
            return Err(format!("the layer has used up its {MOST_ALLOCATIONS} allocations"));
        }
        gpu.allocations.fetch_add(1, Relaxed);
        gpu.allocated_bytes.fetch_add(size, Relaxed);
        let mut made =
            Self { gpu: gpu.clone(), handle: vk::Buffer::null(), memory: vk::DeviceMemory::null(), address: 0, size };
        let failed = failed("allocate memory to copy into");
        let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: each object is new, and `drop` takes null for those that were not made.
        unsafe {
            made.handle = gpu.raw.create_buffer(&info, None).map_err(&failed)?;
            let needs = gpu.raw.get_buffer_memory_requirements(made.handle);
            let kind =
                gpu.memory_to_read(needs.memory_type_bits).ok_or("the device has no memory that the host can read")?;
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
            made.memory = gpu.raw.allocate_memory(&info, None).map_err(&failed)?;
            gpu.raw.bind_buffer_memory(made.handle, made.memory, 0).map_err(&failed)?;
            let flags = vk::MemoryMapFlags::empty();
            made.address = gpu.raw.map_memory(made.memory, 0, vk::WHOLE_SIZE, flags).map_err(&failed)? as usize;
        }
        Ok(made)
    }

    /// For when the submission that wrote them has finished.
    pub fn bytes(&self, offset: u64, size: u64) -> &[u8] {
        // SAFETY: the mapping has this size, and lasts as long as `self`.
        let all = unsafe { std::slice::from_raw_parts(self.address as *const u8, self.size as usize) };
        &all[offset as usize..(offset + size) as usize]
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        self.gpu.allocations.fetch_sub(1, Relaxed);
        self.gpu.allocated_bytes.fetch_sub(self.size, Relaxed);
        // SAFETY: its owner outlives every submission that uses it.
        unsafe {
            self.gpu.raw.destroy_buffer(self.handle, None);
            self.gpu.raw.free_memory(self.memory, None);
        }
    }
}

/// A pool of timestamps.
pub struct Queries {
    gpu: Arc<Gpu>,
    pub handle: vk::QueryPool,
}

impl Queries {
    pub fn new(gpu: &Arc<Gpu>, count: u32) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count);
        // SAFETY: timestamps need no feature.
        let handle = unsafe { gpu.raw.create_query_pool(&info, None) }.map_err(failed("create timestamps"))?;
        Ok(Self { gpu: gpu.clone(), handle })
    }
}

impl Drop for Queries {
    fn drop(&mut self) {
        // SAFETY: its owner outlives every submission that uses it.
        unsafe { self.gpu.raw.destroy_query_pool(self.handle, None) };
    }
}

/// Tells when a submission has finished.
pub struct Fence {
    gpu: Arc<Gpu>,
    pub handle: vk::Fence,
}

impl Fence {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        // SAFETY: the device is alive.
        let handle = unsafe { gpu.raw.create_fence(&vk::FenceCreateInfo::default(), None) };
        Ok(Self { gpu: gpu.clone(), handle: handle.map_err(failed("create a fence"))? })
    }

    pub fn is_signalled_within(&self, patience: Duration) -> Result<bool> {
        // SAFETY: the fence is alive, and no other thread submits it.
        match unsafe { self.gpu.raw.wait_for_fences(&[self.handle], true, patience.as_nanos() as u64) } {
            Ok(()) => Ok(true),
            Err(vk::Result::TIMEOUT) => Ok(false),
            Err(code) => Err(failed("wait for a submission")(code)),
        }
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        // SAFETY: it has been signalled, or never submitted.
        unsafe { self.gpu.raw.destroy_fence(self.handle, None) };
    }
}

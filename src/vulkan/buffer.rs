//! Buffers, each with an allocation of its own.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::memory::{allocate, format_properties};
use crate::data::scalar::Format;
use crate::plan::Memory;
use crate::support::error::{Error, Result};
use ash::vk;
use std::sync::Arc;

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

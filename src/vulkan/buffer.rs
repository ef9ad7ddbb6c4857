//! Buffers, each with an allocation of its own.

use super::error::failed;
use super::gpu::{Gpu, Owned};
use super::memory::{allocate, format_properties};
use crate::data::scalar::Format;
use crate::plan::Memory;
use crate::support::error::{Error, Result};
use ash::vk::{self, BufferUsageFlags as Usage};
use std::ops::Range;
use std::sync::Arc;

/// The device fills whole words, so a buffer's size is rounded up to one.
const WORD_BYTES: u64 = 4;

/// A buffer that serves every use, and stays mapped if the host can see its memory.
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
        let is_addressable = gpu.device().has("bufferDeviceAddress");
        let mut usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER;
        let mut memory_flags = vk::MemoryAllocateFlags::empty();
        if is_addressable {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
            memory_flags |= vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::BufferCreateInfo::default().size(bytes.next_multiple_of(WORD_BYTES)).usage(usage);
        let device = &gpu.raw;
        // SAFETY: each call uses the objects that the calls before it made, on the same device.
        unsafe {
            let raw = gpu.own("vkCreateBuffer", device.create_buffer(&info, None))?;
            let memory = allocate(gpu, device.get_buffer_memory_requirements(raw.handle), kind, memory_flags)?;
            device.bind_buffer_memory(raw.handle, memory.handle, 0).map_err(failed("vkBindBufferMemory"))?;
            let mut address = 0;
            if is_addressable {
                address = address_of(&raw);
            }
            let mut mapping = std::ptr::null_mut();
            if kind != Memory::Device {
                let mapped = device.map_memory(memory.handle, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
                mapping = mapped.map_err(failed("vkMapMemory"))?.cast();
            }
            Ok(Self { raw, _memory: memory, bytes, address, mapping })
        }
    }

    /// The size in whole words, which is what the device has.
    pub fn padded_bytes(&self) -> u64 {
        self.bytes.next_multiple_of(WORD_BYTES)
    }

    pub fn descriptor_info(&self, bytes: Range<u64>) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.raw.handle, offset: bytes.start, range: bytes.end - bytes.start }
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

    pub fn texel_view(&self, format: &Format, bytes: Range<u64>) -> Result<Owned<vk::BufferView>> {
        let gpu = &self.raw.gpu;
        let needed = vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER | vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER;
        if !format_properties(gpu, format).buffer_features.contains(needed) {
            return Err(Error::unsupported(format!("the device has no texel buffers of {}", format.name)));
        }
        let size = bytes.end - bytes.start;
        let info = vk::BufferViewCreateInfo::default()
            .buffer(self.raw.handle)
            .format(vk::Format::from_raw(format.vulkan))
            .offset(bytes.start)
            .range(size - size % format.texel_bytes());
        // SAFETY: the buffer has texel usage, and the device supports the format.
        gpu.own("vkCreateBufferView", unsafe { gpu.raw.create_buffer_view(&info, None) })
    }
}

/// The buffer must have been made for addresses, and have its memory.
fn address_of(buffer: &Owned<vk::Buffer>) -> u64 {
    let gpu = &buffer.gpu;
    let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
    // SAFETY: the feature is on. Before Vulkan 1.2 it came with the extension, which is then enabled.
    unsafe {
        if gpu.device().vulkan >= (1, 2) {
            gpu.raw.get_buffer_device_address(&info)
        } else {
            ash::khr::buffer_device_address::Device::new(&gpu.instance.raw, &gpu.raw).get_buffer_device_address(&info)
        }
    }
}

//! Hooks for buffers, their memory and their views.

use super::Allocator;
use crate::chain::{self, array};
use crate::device::Device;
use crate::objects::{Buffer, Objects, Texels};
use ash::vk;

/// The same buffer, but one that can be copied.
fn copyable<'a>(info: &vk::BufferCreateInfo<'a>) -> vk::BufferCreateInfo<'a> {
    info.usage(info.usage | vk::BufferUsageFlags::TRANSFER_SRC)
}

fn note_memory(objects: &mut Objects, buffer: vk::Buffer, memory: vk::DeviceMemory, offset: u64) {
    if let Some(buffer) = objects.buffers.get_mut(&buffer) {
        buffer.memory = Some((memory, offset));
    }
}

pub unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: *const vk::BufferCreateInfo,
    allocator: Allocator,
    made: *mut vk::Buffer,
) -> vk::Result {
    // SAFETY: the arguments are the application's, with one more usage, which any buffer may have.
    unsafe {
        let known = Device::of(device);
        let mut info = copyable(&*info);
        let mut can_be_copied = true;
        // These flags replace the others. Only the head of a chain can be swapped without writing to the application's.
        let mut wider;
        if let Some(flags) = chain::find::<vk::BufferUsageFlags2CreateInfoKHR>(info.p_next) {
            wider = flags.usage(flags.usage | vk::BufferUsageFlags2KHR::TRANSFER_SRC);
            if std::ptr::addr_eq(flags, info.p_next) {
                info.p_next = (&raw mut wider).cast();
            } else {
                can_be_copied = wider.usage == flags.usage;
            }
        }
        let result = (known.next.create_buffer)(device, &info, allocator, made);
        if result == vk::Result::SUCCESS {
            let buffer = Buffer { size: info.size, can_be_copied, memory: None, address: None };
            known.observe(|recorder| {
                recorder.objects.buffers.insert(*made, buffer);
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_buffer(device: vk::Device, handle: vk::Buffer, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.objects.buffers.remove(&handle);
        });
        (known.next.destroy_buffer)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn buffer_needs(
    device: vk::Device,
    asked: *const vk::DeviceBufferMemoryRequirements,
    needs: *mut vk::MemoryRequirements2,
) {
    // SAFETY: as for `create_buffer`.
    unsafe {
        let known = Device::of(device);
        let info = copyable(&*(*asked).p_create_info);
        (known.next.buffer_needs)(device, &(*asked).create_info(&info), needs);
    }
}

pub unsafe extern "system" fn bind_buffer(
    device: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: vk::DeviceSize,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.bind_buffer)(device, buffer, memory, offset);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                note_memory(&mut recorder.objects, buffer, memory, offset);
            });
        }
        result
    }
}

pub unsafe extern "system" fn bind_buffers(
    device: vk::Device,
    count: u32,
    infos: *const vk::BindBufferMemoryInfo,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.bind_buffers)(device, count, infos);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                for info in array(infos, count) {
                    note_memory(&mut recorder.objects, info.buffer, info.memory, info.memory_offset);
                }
            });
        }
        result
    }
}

pub unsafe extern "system" fn buffer_address(
    device: vk::Device,
    info: *const vk::BufferDeviceAddressInfo,
) -> vk::DeviceAddress {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let address = (known.next.buffer_address)(device, info);
        known.observe(|recorder| {
            if let Some(buffer) = recorder.objects.buffers.get_mut(&(*info).buffer) {
                buffer.address = Some(address);
            }
        });
        address
    }
}

pub unsafe extern "system" fn create_texels(
    device: vk::Device,
    info: *const vk::BufferViewCreateInfo,
    allocator: Allocator,
    made: *mut vk::BufferView,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_texels)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                let vk::BufferViewCreateInfo { buffer, offset, range, format, .. } = *info;
                let range = vk::DescriptorBufferInfo { buffer, offset, range };
                recorder.objects.texels.insert(*made, Texels { range, format });
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_texels(device: vk::Device, handle: vk::BufferView, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.objects.texels.remove(&handle);
        });
        (known.next.destroy_texels)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn allocate_memory(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    allocator: Allocator,
    made: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.allocate_memory)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.objects.memories.insert(*made, known.gpu.placement_of((*info).memory_type_index));
            });
        }
        result
    }
}

pub unsafe extern "system" fn free_memory(device: vk::Device, handle: vk::DeviceMemory, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.objects.memories.remove(&handle);
        });
        (known.next.free_memory)(device, handle, allocator);
    }
}

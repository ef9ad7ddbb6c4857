//! Hooks for the lives of command pools and command buffers.

use super::Allocator;
use crate::chain::array;
use crate::commands::Commands;
use crate::device::Device;
use ash::vk;
use std::sync::Arc;

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::CommandPoolCreateInfo,
    allocator: Allocator,
    made: *mut vk::CommandPool,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_pool)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                if !(*info).flags.contains(vk::CommandPoolCreateFlags::PROTECTED) {
                    recorder.pools.insert(*made, known.gpu.families[(*info).queue_family_index as usize]);
                }
            });
        }
        result
    }
}

pub unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.reset_pool)(device, pool, flags);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                for commands in recorder.commands.values_mut().filter(|commands| commands.pool == pool) {
                    commands.reset();
                }
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_pool(device: vk::Device, pool: vk::CommandPool, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.commands.retain(|_, commands| commands.pool != pool);
            recorder.pools.remove(&pool);
        });
        (known.next.destroy_pool)(device, pool, allocator);
    }
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo,
    made: *mut vk::CommandBuffer,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.allocate)(device, info, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                for handle in array(made, (*info).command_buffer_count) {
                    recorder.commands.insert(*handle, Commands::of((*info).command_pool));
                }
            });
        }
        result
    }
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    handles: *const vk::CommandBuffer,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            for handle in array(handles, count) {
                recorder.commands.remove(handle);
            }
        });
        (known.next.free)(device, pool, count, handles);
    }
}

pub unsafe extern "system" fn reset(commands: vk::CommandBuffer, flags: vk::CommandBufferResetFlags) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        let result = (known.next.reset)(commands, flags);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| recorder.commands.entry(commands).or_default().reset());
        }
        result
    }
}

pub unsafe extern "system" fn begin(
    commands: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        let result = (known.next.begin)(commands, info);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                let own = recorder.commands.entry(commands).or_default();
                own.reset();
                own.is_one_time = (*info).flags.contains(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            });
        }
        result
    }
}

pub unsafe extern "system" fn end(commands: vk::CommandBuffer) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        let result = (known.next.end)(commands);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                let own = recorder.commands.entry(commands).or_default();
                own.closed.extend(own.open.take().map(Arc::new));
            });
        }
        result
    }
}

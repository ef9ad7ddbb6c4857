//! Hooks for submitting, and for the waits after which results can be written down.
//!
//! The layer itself never waits for work, as that may depend on something that the application has yet to do.

use crate::chain::array;
use crate::device::Device;
use crate::recorder::FENCE_LAG;
use ash::vk;
use std::time::Duration;

/// `submit` passes the application's batches on, with the fence that it is given.
unsafe fn submit_with_own_fence(
    known: &Device,
    queue: vk::Queue,
    buffers: &[vk::CommandBuffer],
    fence: vk::Fence,
    submit: impl FnOnce(vk::Fence) -> vk::Result,
) -> vk::Result {
    let Some(submission) = known.attempt(|recorder| recorder.before_submit(buffers)).flatten() else {
        return submit(fence);
    };
    let result = submit(submission.fence.handle);
    if result != vk::Result::SUCCESS {
        return result;
    }
    known.keep(submission, buffers);
    if fence == vk::Fence::null() {
        return result;
    }
    // The application's fence follows the layer's, so the results are there once it has waited.
    // SAFETY: the queue and the fence are the application's, for this call.
    unsafe { (known.next.submit)(queue, 0, std::ptr::null(), fence) }
}

fn collect_after(result: vk::Result, known: &Device, patience: Duration) -> vk::Result {
    if result == vk::Result::SUCCESS {
        known.attempt(|recorder| recorder.collect(patience));
    }
    result
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(queue);
        let mut buffers = Vec::new();
        for batch in array(batches, count) {
            buffers.extend(array(batch.p_command_buffers, batch.command_buffer_count));
        }
        submit_with_own_fence(&known, queue, &buffers, fence, |fence| (known.next.submit)(queue, count, batches, fence))
    }
}

pub unsafe extern "system" fn submit_2(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(queue);
        let mut buffers = Vec::new();
        for batch in array(batches, count) {
            let infos = array(batch.p_command_buffer_infos, batch.command_buffer_info_count);
            buffers.extend(infos.iter().map(|info| info.command_buffer));
        }
        submit_with_own_fence(&known, queue, &buffers, fence, |fence| {
            (known.next.submit_2)(queue, count, batches, fence)
        })
    }
}

pub unsafe extern "system" fn wait_for_queue(queue: vk::Queue) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(queue);
        collect_after((known.next.wait_for_queue)(queue), &known, Duration::ZERO)
    }
}

pub unsafe extern "system" fn wait_for_device(device: vk::Device) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        collect_after((known.next.wait_for_device)(device), &known, Duration::ZERO)
    }
}

pub unsafe extern "system" fn wait_for_fences(
    device: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    for_all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        collect_after((known.next.wait_for_fences)(device, count, fences, for_all, timeout), &known, Duration::ZERO)
    }
}

pub unsafe extern "system" fn fence_status(device: vk::Device, fence: vk::Fence) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        collect_after((known.next.fence_status)(device, fence), &known, Duration::ZERO)
    }
}

pub unsafe extern "system" fn wait_for_semaphores(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        collect_after((known.next.wait_for_semaphores)(device, info, timeout), &known, FENCE_LAG)
    }
}

pub unsafe extern "system" fn semaphore_value(
    device: vk::Device,
    semaphore: vk::Semaphore,
    value: *mut u64,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        collect_after((known.next.semaphore_value)(device, semaphore, value), &known, Duration::ZERO)
    }
}

pub unsafe extern "system" fn query_results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut std::ffi::c_void,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let patience = if flags.contains(vk::QueryResultFlags::WAIT) { FENCE_LAG } else { Duration::ZERO };
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        collect_after(
            (known.next.query_results)(device, pool, first, count, size, data, stride, flags),
            &known,
            patience,
        )
    }
}

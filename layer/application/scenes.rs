//! Ways of dispatching on buffers. Each has a number of workgroups of its own, by which the tests know its kernels.

use crate::context::Context;
use crate::kernel::Kernel;
use ash::vk::{self, CommandBufferLevel as Level, CommandBufferUsageFlags as Usage, DescriptorType as Kind};

/// Enough for every scene's workgroups.
const FLOATS: usize = 512;
const BYTES: u64 = 4 * FLOATS as u64;

/// `target[i] = source[i] * scale + 3`.
fn scaling(context: &Context, kind: Kind) -> Kernel<'_> {
    Kernel::new(context, "scale", &[kind; 2], Default::default())
}

fn by(scale: f32) -> Vec<u8> {
    [scale, 0.0, 0.0, 0.0].map(f32::to_ne_bytes).concat()
}

/// Two dispatches, of which the second overwrites the input of the first, by dynamic offsets and submitted three times.
pub fn chain(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER_DYNAMIC);
    let halves = context.ramp(0.0, 2 * FLOATS);
    let set = kernel.set_of(&[halves.range(0, BYTES); 2]);
    let commands = context.record(Level::PRIMARY, Usage::empty(), |commands| {
        kernel.bind(commands, set, &[0, BYTES as u32]);
        kernel.dispatch(commands, &by(2.0), 1);
        kernel.bind(commands, set, &[BYTES as u32, 0]);
        kernel.dispatch(commands, &by(0.1), 1);
    });
    for _ in 0..3 {
        context.submit(commands);
    }
    halves.bytes()
}

/// Two ranges that overlap, written by a template and copied to another set.
pub fn overlap(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER);
    let buffer = context.ramp(1.0, 2 * FLOATS);
    let ranges = [buffer.range(256, 1024), buffer.range(768, 1024)];
    let (written, copied) = (kernel.empty_set(), kernel.empty_set());
    let template = kernel.template(vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET);
    let copy = |number| {
        vk::CopyDescriptorSet::default().src_set(written).src_binding(number).dst_set(copied).dst_binding(number)
    };
    // SAFETY: the data is as the template says, and both sets are of one layout.
    unsafe {
        context.device.update_descriptor_set_with_template(written, template, ranges.as_ptr().cast());
        context.device.update_descriptor_sets(&[], &[0, 1].map(|number| copy(number).descriptor_count(1)));
    }
    context.run(|commands| {
        kernel.bind(commands, copied, &[]);
        kernel.dispatch(commands, &by(2.0), 2);
    });
    buffer.bytes()
}

/// Push descriptors by a template, and then one of them anew.
pub fn pushed(context: &Context) -> Vec<u8> {
    let flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
    let kernel = Kernel::new(context, "scale", &[Kind::STORAGE_BUFFER; 2], flags);
    let [source, first, second] = [1.0, 2.0, 3.0].map(|first| context.ramp(first, FLOATS));
    let template = kernel.template(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR);
    let (both, one) = ([source.whole(), first.whole()], [second.whole()]);
    let write =
        vk::WriteDescriptorSet::default().dst_binding(1).descriptor_type(Kind::STORAGE_BUFFER).buffer_info(&one);
    // SAFETY: the data is as the template says, and the write is for the same layout.
    context.run(|commands| unsafe {
        context.pushing.cmd_push_descriptor_set_with_template(
            commands,
            template,
            kernel.layout,
            0,
            both.as_ptr().cast(),
        );
        kernel.dispatch(commands, &by(2.0), 3);
        context.pushing.cmd_push_descriptor_set(commands, vk::PipelineBindPoint::COMPUTE, kernel.layout, 0, &[write]);
        kernel.dispatch(commands, &by(4.0), 3);
    });
    [first.bytes(), second.bytes()].concat()
}

/// The counts are written in the same command buffer, and overwritten after their use.
pub fn indirect(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER);
    let (source, target) = (context.ramp(1.0, FLOATS), context.ramp(0.0, FLOATS));
    let counts = context.buffer(&[0; 16], vk::BufferUsageFlags::INDIRECT_BUFFER | vk::BufferUsageFlags::TRANSFER_DST);
    let set = kernel.set_of(&[source.whole(), target.whole()]);
    context.run(|commands| {
        kernel.bind(commands, set, &[]);
        for groups in [4u32, 0] {
            kernel.prepare(commands, &by(2.0));
            // SAFETY: the buffer has room for the counts, and all is bound.
            unsafe {
                context.device.cmd_update_buffer(
                    commands,
                    counts.handle,
                    4,
                    &[groups, 1, 1].map(u32::to_ne_bytes).concat(),
                );
                context.barrier(commands, &[]);
                context.device.cmd_dispatch_indirect(commands, counts.handle, 4);
            }
            context.barrier(commands, &[]);
        }
    });
    target.bytes()
}

/// Four threads each execute a secondary command buffer twice in each of five submissions.
pub fn threads(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER);
    let work = |number: u32| {
        let data = context.ramp(number as f32, FLOATS);
        let set = kernel.set_of(&[data.whole(); 2]);
        let secondary = context.record(Level::SECONDARY, Usage::SIMULTANEOUS_USE, |commands| {
            kernel.bind(commands, set, &[]);
            kernel.dispatch(commands, &by(0.5), 5);
        });
        for _ in 0..5 {
            // SAFETY: the secondary buffer may be used several times at once.
            context.run(|commands| unsafe { context.device.cmd_execute_commands(commands, &[secondary; 2]) });
        }
        data.bytes()
    };
    std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|number| scope.spawn(move || work(number))).map(|thread| thread.join().unwrap())
    })
    .concat()
}

/// A hundred submissions, each with another push constant.
pub fn frames(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER);
    let (source, target) = (context.ramp(1.0, FLOATS), context.ramp(0.0, FLOATS));
    let set = kernel.set_of(&[source.whole(), target.whole()]);
    for frame in 0..100 {
        context.run(|commands| {
            kernel.bind(commands, set, &[]);
            kernel.dispatch(commands, &by(frame as f32), 6);
        });
    }
    target.bytes()
}

/// The submission waits for a semaphore that the host signals only afterwards.
pub fn late_signal(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER);
    let data = context.ramp(1.0, FLOATS);
    let commands = context.record(Level::PRIMARY, Usage::SIMULTANEOUS_USE, |commands| {
        kernel.bind(commands, kernel.set_of(&[data.whole(); 2]), &[]);
        kernel.dispatch(commands, &by(2.0), 7);
    });
    let device = &context.device;
    let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    // SAFETY: the buffer may be pending twice, and the semaphore's values rise.
    unsafe {
        let semaphore =
            device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut timeline), None).unwrap();
        let at = |value| {
            [vk::SemaphoreSubmitInfo::default()
                .semaphore(semaphore)
                .value(value)
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]
        };
        let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
        for value in [1, 2] {
            let (waits, signals) = (at(value), at(value + 1));
            let batch = vk::SubmitInfo2::default().wait_semaphore_infos(&waits).signal_semaphore_infos(&signals);
            device
                .queue_submit2(
                    *context.queue.lock().unwrap(),
                    &[batch.command_buffer_infos(&buffers)],
                    vk::Fence::null(),
                )
                .unwrap();
        }
        device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(1)).unwrap();
        device
            .wait_semaphores(&vk::SemaphoreWaitInfo::default().semaphores(&[semaphore]).values(&[3]), u64::MAX)
            .unwrap();
    }
    data.bytes()
}

/// 2 MiB of data.
pub fn large(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER);
    let data = context.ramp(1.0, 1 << 19);
    context.run(|commands| {
        kernel.bind(commands, kernel.set_of(&[data.whole(); 2]), &[]);
        kernel.dispatch(commands, &by(2.0), 1 << 14);
    });
    data.bytes()
}

/// An address among the push constants, and then one in a buffer.
pub fn addresses(context: &Context) -> Vec<u8> {
    let data = context.ramp(1.0, FLOATS);
    let info = vk::BufferDeviceAddressInfo::default().buffer(data.handle);
    // SAFETY: the buffer was made to have one.
    let address = unsafe { context.device.get_buffer_device_address(&info) } + 64;
    let kernel = Kernel::new(context, "follow", &[Kind::STORAGE_BUFFER], Default::default());
    for (held, groups) in [(0, 8), (address, 9)] {
        let table = context.buffer(&held.to_ne_bytes(), vk::BufferUsageFlags::empty());
        context.run(|commands| {
            kernel.bind(commands, kernel.set_of(&[table.whole()]), &[]);
            kernel.dispatch(commands, &[address, u64::from(held != 0)].map(u64::to_ne_bytes).concat(), groups);
        });
    }
    data.bytes()
}

/// 1,100 command buffers in one submission, and then a kernel that is new.
pub fn crowd(context: &Context) -> Vec<u8> {
    let kernel = scaling(context, Kind::STORAGE_BUFFER);
    let data = context.ramp(1.0, FLOATS);
    let set = kernel.set_of(&[data.whole(); 2]);
    let scale = |commands, groups| {
        kernel.bind(commands, set, &[]);
        kernel.dispatch(commands, &by(1.0), groups);
    };
    let all: Vec<_> =
        (0..1100).map(|_| context.record(Level::SECONDARY, Usage::empty(), |commands| scale(commands, 11))).collect();
    // SAFETY: each has been recorded.
    context.run(|commands| unsafe { context.device.cmd_execute_commands(commands, &all) });
    context.run(|commands| scale(commands, 12));
    data.bytes()
}

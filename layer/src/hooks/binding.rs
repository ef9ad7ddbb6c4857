//! Hooks for the commands that set what a dispatch will take.

use crate::chain::array;
use crate::device::Device;
use crate::recorder::Recorder;
use ash::vk::{self, PipelineBindPoint as Point, ShaderStageFlags as Stages};
use std::ffi::c_void;

/// Where push descriptors go.
struct PushedTo {
    commands: vk::CommandBuffer,
    layout: vk::PipelineLayout,
    set: u32,
}

fn note_sets(
    recorder: &mut Recorder,
    commands: vk::CommandBuffer,
    first: u32,
    sets: &[vk::DescriptorSet],
    offsets: &[u32],
) {
    recorder.commands.entry(commands).or_default().bound.bind_sets(first, sets, offsets, &recorder.sets);
}

fn note_constants(recorder: &mut Recorder, commands: vk::CommandBuffer, stages: Stages, offset: u32, values: &[u8]) {
    if stages.contains(Stages::COMPUTE) {
        recorder.commands.entry(commands).or_default().bound.push_constants(offset as usize, values);
    }
}

unsafe fn note_writes(recorder: &mut Recorder, to: PushedTo, writes: &[vk::WriteDescriptorSet]) {
    if let Some(layout) = recorder.pipelines.layouts.get(&to.layout)
        && let Some(set) = recorder.commands.entry(to.commands).or_default().bound.pushed_set(layout, to.set)
    {
        for write in writes {
            // SAFETY: the writes are the application's, for this layout.
            unsafe { set.write(write) };
        }
    }
}

unsafe fn note_template(
    recorder: &mut Recorder,
    to: PushedTo,
    template: vk::DescriptorUpdateTemplate,
    data: *const c_void,
) {
    if let Some(template) = recorder.sets.templates.get(&template).filter(|template| template.is_for_compute)
        && let Some(layout) = recorder.pipelines.layouts.get(&to.layout)
        && let Some(set) = recorder.commands.entry(to.commands).or_default().bound.pushed_set(layout, to.set)
    {
        // SAFETY: the data is the application's, for this template.
        unsafe { set.write_by(template, data) };
    }
}

pub unsafe extern "system" fn bind_pipeline(commands: vk::CommandBuffer, point: Point, pipeline: vk::Pipeline) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            if point == Point::COMPUTE {
                let pipeline = recorder.pipelines.compute.get(&pipeline).cloned().unwrap_or_default();
                recorder.commands.entry(commands).or_default().bound.pipeline = pipeline;
            }
        });
        (known.next.bind_pipeline)(commands, point, pipeline);
    }
}

pub unsafe extern "system" fn bind_shaders(
    commands: vk::CommandBuffer,
    count: u32,
    stages: *const Stages,
    shaders: *const vk::ShaderEXT,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            if array(stages, count).contains(&Stages::COMPUTE) {
                recorder.commands.entry(commands).or_default().bound.pipeline = Default::default();
            }
        });
        (known.next.bind_shaders)(commands, count, stages, shaders);
    }
}

pub unsafe extern "system" fn bind_sets(
    commands: vk::CommandBuffer,
    point: Point,
    layout: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            if point == Point::COMPUTE {
                note_sets(recorder, commands, first, array(sets, count), array(offsets, offset_count));
            }
        });
        (known.next.bind_sets)(commands, point, layout, first, count, sets, offset_count, offsets);
    }
}

pub unsafe extern "system" fn bind_sets_2(commands: vk::CommandBuffer, info: *const vk::BindDescriptorSetsInfoKHR) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            let info = &*info;
            if info.stage_flags.contains(Stages::COMPUTE) {
                let offsets = array(info.p_dynamic_offsets, info.dynamic_offset_count);
                note_sets(
                    recorder,
                    commands,
                    info.first_set,
                    array(info.p_descriptor_sets, info.descriptor_set_count),
                    offsets,
                );
            }
        });
        (known.next.bind_sets_2)(commands, info);
    }
}

pub unsafe extern "system" fn push_constants(
    commands: vk::CommandBuffer,
    layout: vk::PipelineLayout,
    stages: Stages,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| note_constants(recorder, commands, stages, offset, array(values.cast(), size)));
        (known.next.push_constants)(commands, layout, stages, offset, size, values);
    }
}

pub unsafe extern "system" fn push_constants_2(commands: vk::CommandBuffer, info: *const vk::PushConstantsInfoKHR) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            let info = &*info;
            note_constants(recorder, commands, info.stage_flags, info.offset, array(info.p_values.cast(), info.size));
        });
        (known.next.push_constants_2)(commands, info);
    }
}

pub unsafe extern "system" fn push_set(
    commands: vk::CommandBuffer,
    point: Point,
    layout: vk::PipelineLayout,
    set: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            if point == Point::COMPUTE {
                note_writes(recorder, PushedTo { commands, layout, set }, array(writes, count));
            }
        });
        (known.next.push_set)(commands, point, layout, set, count, writes);
    }
}

pub unsafe extern "system" fn push_set_2(commands: vk::CommandBuffer, info: *const vk::PushDescriptorSetInfoKHR) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            let info = &*info;
            if info.stage_flags.contains(Stages::COMPUTE) {
                let to = PushedTo { commands, layout: info.layout, set: info.set };
                note_writes(recorder, to, array(info.p_descriptor_writes, info.descriptor_write_count));
            }
        });
        (known.next.push_set_2)(commands, info);
    }
}

pub unsafe extern "system" fn push_by_template(
    commands: vk::CommandBuffer,
    template: vk::DescriptorUpdateTemplate,
    layout: vk::PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| note_template(recorder, PushedTo { commands, layout, set }, template, data));
        (known.next.push_by_template)(commands, template, layout, set, data);
    }
}

pub unsafe extern "system" fn push_by_template_2(
    commands: vk::CommandBuffer,
    info: *const vk::PushDescriptorSetWithTemplateInfoKHR,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(commands);
        known.observe(|recorder| {
            let info = &*info;
            let to = PushedTo { commands, layout: info.layout, set: info.set };
            note_template(recorder, to, info.descriptor_update_template, info.p_data);
        });
        (known.next.push_by_template_2)(commands, info);
    }
}

//! Hooks for descriptor sets, their layouts and their templates.

use super::Allocator;
use crate::chain::{self, array};
use crate::device::Device;
use crate::sets::{Set, SetLayout, Sets, Slot, Template};
use ash::vk::{self, DescriptorType as Kind};
use std::ffi::c_void;
use std::sync::Arc;

unsafe fn layout_of(info: &vk::DescriptorSetLayoutCreateInfo) -> SetLayout {
    let mut layout = SetLayout::new();
    // SAFETY: the structure is valid, with all that it points to. Only two types have samplers.
    unsafe {
        let flags = chain::find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next);
        let flags = flags.map_or(&[][..], |flags| array(flags.p_binding_flags, flags.binding_count));
        for (position, binding) in array(info.p_bindings, info.binding_count).iter().enumerate() {
            let (kind, count) = (binding.descriptor_type, binding.descriptor_count);
            let has_samplers = matches!(kind, Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER);
            let samplers = if has_samplers { array(binding.p_immutable_samplers, count).into() } else { Vec::new() };
            let is_unsettled = flags.get(position).is_some_and(|flags| !flags.is_empty());
            layout.insert(binding.binding, Slot { kind, count, samplers, is_unsettled });
        }
    }
    layout
}

unsafe fn template_of(info: &vk::DescriptorUpdateTemplateCreateInfo) -> Template {
    Template {
        // SAFETY: the structure is valid, with its array.
        entries: unsafe { array(info.p_descriptor_update_entries, info.descriptor_update_entry_count) }.into(),
        is_for_compute: info.pipeline_bind_point == vk::PipelineBindPoint::COMPUTE,
    }
}

fn note_sets(
    sets: &mut Sets,
    pool: vk::DescriptorPool,
    layouts: &[vk::DescriptorSetLayout],
    handles: &[vk::DescriptorSet],
) {
    for (layout, handle) in layouts.iter().zip(handles) {
        if let Some(layout) = sets.layouts.get(layout) {
            sets.allocated.insert(*handle, Set::new(layout.clone()));
            sets.by_pool.entry(pool).or_default().insert(*handle);
        }
    }
}

pub unsafe extern "system" fn create_set_layout(
    device: vk::Device,
    info: *const vk::DescriptorSetLayoutCreateInfo,
    allocator: Allocator,
    made: *mut vk::DescriptorSetLayout,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_set_layout)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.sets.layouts.insert(*made, Arc::new(layout_of(&*info)));
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_set_layout(
    device: vk::Device,
    handle: vk::DescriptorSetLayout,
    allocator: Allocator,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.sets.layouts.remove(&handle);
        });
        (known.next.destroy_set_layout)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn allocate_sets(
    device: vk::Device,
    info: *const vk::DescriptorSetAllocateInfo,
    made: *mut vk::DescriptorSet,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.allocate_sets)(device, info, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                let count = (*info).descriptor_set_count;
                note_sets(
                    &mut recorder.sets,
                    (*info).descriptor_pool,
                    array((*info).p_set_layouts, count),
                    array(made, count),
                );
            });
        }
        result
    }
}

pub unsafe extern "system" fn free_sets(
    device: vk::Device,
    pool: vk::DescriptorPool,
    count: u32,
    handles: *const vk::DescriptorSet,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            for handle in array(handles, count) {
                recorder.sets.allocated.remove(handle);
                recorder.sets.by_pool.entry(pool).or_default().remove(handle);
            }
        });
        (known.next.free_sets)(device, pool, count, handles)
    }
}

pub unsafe extern "system" fn reset_set_pool(
    device: vk::Device,
    pool: vk::DescriptorPool,
    flags: vk::DescriptorPoolResetFlags,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| recorder.sets.empty_pool(pool));
        (known.next.reset_set_pool)(device, pool, flags)
    }
}

pub unsafe extern "system" fn destroy_set_pool(device: vk::Device, pool: vk::DescriptorPool, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| recorder.sets.empty_pool(pool));
        (known.next.destroy_set_pool)(device, pool, allocator);
    }
}

pub unsafe extern "system" fn update_sets(
    device: vk::Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            for write in array(writes, write_count) {
                if let Some(set) = recorder.sets.allocated.get_mut(&write.dst_set) {
                    set.write(write);
                }
            }
            for copy in array(copies, copy_count) {
                recorder.sets.copy(copy);
            }
        });
        (known.next.update_sets)(device, write_count, writes, copy_count, copies);
    }
}

pub unsafe extern "system" fn create_template(
    device: vk::Device,
    info: *const vk::DescriptorUpdateTemplateCreateInfo,
    allocator: Allocator,
    made: *mut vk::DescriptorUpdateTemplate,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_template)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.sets.templates.insert(*made, template_of(&*info));
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_template(
    device: vk::Device,
    handle: vk::DescriptorUpdateTemplate,
    allocator: Allocator,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.sets.templates.remove(&handle);
        });
        (known.next.destroy_template)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn update_by_template(
    device: vk::Device,
    set: vk::DescriptorSet,
    template: vk::DescriptorUpdateTemplate,
    data: *const c_void,
) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            if let Some(set) = recorder.sets.allocated.get_mut(&set)
                && let Some(template) = recorder.sets.templates.get(&template)
            {
                set.write_by(template, data);
            }
        });
        (known.next.update_by_template)(device, set, template, data);
    }
}

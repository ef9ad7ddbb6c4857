//! Hooks for shader modules, pipeline layouts and compute pipelines.

use super::Allocator;
use crate::chain::{self, array};
use crate::device::Device;
use crate::pipelines::{Layout, Module, Pipeline, Pipelines};
use crate::recording::Program;
use crate::sets::Sets;
use ash::vk::{self, Handle};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;

unsafe fn module_of(info: &vk::ShaderModuleCreateInfo) -> Arc<Module> {
    // SAFETY: the code has so many bytes.
    Arc::new(Module::new(unsafe { array(info.p_code.cast(), info.code_size as u32) }))
}

unsafe fn layout_of(info: &vk::PipelineLayoutCreateInfo, known: &Sets) -> Layout {
    // SAFETY: the structure is valid, with its arrays.
    let (sets, ranges) = unsafe {
        (
            array(info.p_set_layouts, info.set_layout_count),
            array(info.p_push_constant_ranges, info.push_constant_range_count),
        )
    };
    // No two ranges may have the same stage.
    let range = ranges.iter().find(|range| range.stage_flags.contains(vk::ShaderStageFlags::COMPUTE));
    Layout {
        sets: sets.iter().map(|set| known.layouts.get(set).cloned()).collect(),
        push: range.map_or(0..0, |range| range.offset as usize..(range.offset + range.size) as usize),
    }
}

unsafe fn constants_of(info: &vk::SpecializationInfo) -> BTreeMap<u32, u64> {
    // SAFETY: the structure is valid, with its arrays.
    let (entries, data) = unsafe {
        (array(info.p_map_entries, info.map_entry_count), array(info.p_data.cast::<u8>(), info.data_size as u32))
    };
    let mut constants = BTreeMap::new();
    for entry in entries {
        let mut bits = [0; size_of::<u64>()];
        for (bit, byte) in bits.iter_mut().zip(data.iter().skip(entry.offset as usize).take(entry.size)) {
            *bit = *byte;
        }
        constants.insert(entry.constant_id, u64::from_le_bytes(bits));
    }
    constants
}

/// `is_robust` is the device's setting.
unsafe fn pipeline_of(info: &vk::ComputePipelineCreateInfo, pipelines: &Pipelines, is_robust: bool) -> Pipeline {
    use vk::PipelineRobustnessBufferBehaviorEXT as Robustness;
    let stage = &info.stage;
    // SAFETY: the structure is valid, with all that it points to.
    unsafe {
        let inline = chain::find(stage.p_next).map(|info| module_of(info));
        let module = pipelines.modules.get(&stage.module).cloned().or(inline);
        let size = chain::find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(stage.p_next);
        let robustness = chain::find::<vk::PipelineRobustnessCreateInfoEXT>(stage.p_next).or(chain::find(info.p_next));
        let program = Program {
            code: module.as_ref().map(|module| module.name.clone()),
            entry: CStr::from_ptr(stage.p_name).to_string_lossy().into(),
            constants: stage.p_specialization_info.as_ref().map(|info| constants_of(info)).unwrap_or_default(),
            subgroup_size: size.map(|size| size.required_subgroup_size),
            is_robust: match robustness.map(|robustness| robustness.storage_buffers) {
                None | Some(Robustness::DEVICE_DEFAULT) => is_robust,
                Some(chosen) => chosen != Robustness::DISABLED,
            },
        };
        let has_descriptor_buffers = match chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next) {
            Some(wider) => wider.flags.contains(vk::PipelineCreateFlags2KHR::DESCRIPTOR_BUFFER_EXT),
            None => info.flags.contains(vk::PipelineCreateFlags::DESCRIPTOR_BUFFER_EXT),
        };
        let push = pipelines.layouts.get(&info.layout).map_or(0..0, |layout| layout.push.clone());
        Pipeline { program: Arc::new(program), module, push, has_descriptor_buffers, ..Pipeline::default() }
    }
}

fn note_label(pipelines: &Pipelines, kind: vk::ObjectType, handle: u64, text: &CStr) {
    let label = match kind {
        vk::ObjectType::PIPELINE => pipelines.compute.get(&Handle::from_raw(handle)).map(|known| &known.label),
        vk::ObjectType::SHADER_MODULE => pipelines.modules.get(&Handle::from_raw(handle)).map(|known| &known.label),
        _ => None,
    };
    if !text.is_empty()
        && let Some(label) = label
    {
        label.get_or_init(|| text.to_string_lossy().into());
    }
}

pub unsafe extern "system" fn create_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo,
    allocator: Allocator,
    made: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_module)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.pipelines.modules.insert(*made, module_of(&*info));
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_module(device: vk::Device, handle: vk::ShaderModule, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.pipelines.modules.remove(&handle);
        });
        (known.next.destroy_module)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn create_layout(
    device: vk::Device,
    info: *const vk::PipelineLayoutCreateInfo,
    allocator: Allocator,
    made: *mut vk::PipelineLayout,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_layout)(device, info, allocator, made);
        if result == vk::Result::SUCCESS {
            known.observe(|recorder| {
                recorder.pipelines.layouts.insert(*made, layout_of(&*info, &recorder.sets));
            });
        }
        result
    }
}

pub unsafe extern "system" fn destroy_layout(device: vk::Device, handle: vk::PipelineLayout, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.pipelines.layouts.remove(&handle);
        });
        (known.next.destroy_layout)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn create_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo,
    allocator: Allocator,
    made: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        let result = (known.next.create_pipelines)(device, cache, count, infos, allocator, made);
        known.observe(|recorder| {
            // Some may have been made though others failed.
            for (info, handle) in array(infos, count).iter().zip(array(made, count)).filter(|(_, made)| !made.is_null())
            {
                let pipeline = pipeline_of(info, &recorder.pipelines, known.features.is_robust);
                recorder.pipelines.compute.insert(*handle, Arc::new(pipeline));
            }
        });
        result
    }
}

pub unsafe extern "system" fn destroy_pipeline(device: vk::Device, handle: vk::Pipeline, allocator: Allocator) {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            recorder.pipelines.compute.remove(&handle);
        });
        (known.next.destroy_pipeline)(device, handle, allocator);
    }
}

pub unsafe extern "system" fn set_name(device: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT) -> vk::Result {
    // SAFETY: the arguments are the application's.
    unsafe {
        let known = Device::of(device);
        known.observe(|recorder| {
            if let Some(text) = (*info).object_name_as_c_str() {
                note_label(&recorder.pipelines, (*info).object_type, (*info).object_handle, text);
            }
        });
        (known.next.set_name)(device, info)
    }
}

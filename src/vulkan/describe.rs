//! Reads a physical device's properties into plain data.

use super::error::failed;
use super::features::Features;
use super::heaps::memory_types;
use super::instance::Instance;
use crate::device::{Cores, Device, DeviceType, MatrixShape};
use crate::plan::MEMORIES;
use crate::shader::Descriptor;
use crate::support::digest::hex;
use crate::support::error::{Error, Result};
use ash::vk;
use std::collections::BTreeSet;
use std::ffi::{CStr, FromBytesUntilNulError};

pub struct Adapter {
    pub device: Device,
    pub physical: vk::PhysicalDevice,
    pub queue_family: u32,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub features: Features,
    pub pipeline_cache_uuid: [u8; 16],
    pub controls_subgroup_size: bool,
}

const VENDORS: [(u32, &str); 9] = [
    (0x10de, "nvidia"),
    (0x1002, "amd"),
    (0x8086, "intel"),
    (0x13b5, "arm"),
    (0x5143, "qualcomm"),
    (0x106b, "apple"),
    (0x1010, "imagination"),
    (0x14e4, "broadcom"),
    (0x10005, "mesa"),
];

/// The bits of `VkSubgroupFeatureFlags`, from the lowest.
const SUBGROUP_OPERATIONS: [&str; 8] =
    ["Basic", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad"];

pub fn owned(text: Result<&CStr, FromBytesUntilNulError>) -> String {
    text.unwrap_or_default().to_string_lossy().trim().into()
}

fn uuid(bytes: [u8; 16]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-")
}

pub fn describe(instance: &Instance, physical: vk::PhysicalDevice, newest_header: u32) -> Result<Adapter> {
    let raw = &instance.raw;
    // SAFETY: `physical` comes from this instance, and these queries change nothing.
    let (properties, memory, families, extensions) = unsafe {
        (
            raw.get_physical_device_properties(physical),
            raw.get_physical_device_memory_properties(physical),
            raw.get_physical_device_queue_family_properties(physical),
            raw.enumerate_device_extension_properties(physical)
                .map_err(failed("vkEnumerateDeviceExtensionProperties"))?,
        )
    };
    let name = owned(properties.device_name_as_c_str());
    let vulkan = (vk::api_version_major(properties.api_version), vk::api_version_minor(properties.api_version));
    let computing = (0u32..).zip(&families).filter(|(_, family)| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
    let draws = |family: &vk::QueueFamilyProperties| family.queue_flags.contains(vk::QueueFlags::GRAPHICS);
    let best = computing.min_by_key(|(_, family)| (family.timestamp_valid_bits == 0, !draws(family)));
    let Some((queue_family, family)) = best.filter(|_| vulkan >= (1, 1)) else {
        return Err(Error::runtime(format!("{name} is left out: it needs Vulkan 1.1 and a compute queue")));
    };
    let extensions: BTreeSet<String> =
        extensions.iter().map(|extension| owned(extension.extension_name_as_c_str())).collect();
    let features = Features::query(raw, physical, vulkan, &extensions, newest_header);

    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut allocation = vk::PhysicalDeviceMaintenance3Properties::default();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut amd = vk::PhysicalDeviceShaderCorePropertiesAMD::default();
    let mut chain = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut ids)
        .push_next(&mut subgroups)
        .push_next(&mut allocation);
    if vulkan >= (1, 2) || extensions.contains("VK_KHR_driver_properties") {
        chain = chain.push_next(&mut driver);
    }
    if vulkan >= (1, 3) || extensions.contains("VK_EXT_subgroup_size_control") {
        chain = chain.push_next(&mut sizes);
    }
    if extensions.contains("VK_NV_shader_sm_builtins") {
        chain = chain.push_next(&mut nvidia);
    }
    if extensions.contains("VK_AMD_shader_core_properties") {
        chain = chain.push_next(&mut amd);
    }
    // SAFETY: the chain holds only structures that the device's version or extensions define.
    unsafe { raw.get_physical_device_properties2(physical, &mut chain) };

    let operations = (0..)
        .zip(SUBGROUP_OPERATIONS)
        .map(|(bit, name)| (format!("subgroup{name}"), subgroups.supported_operations.as_raw() >> bit & 1 == 1));
    let named_features: std::collections::BTreeMap<_, _> = features.named().chain(operations).collect();
    let controls_subgroup_size = named_features["subgroupSizeControl"]
        && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
    let requirable = (0..8)
        .map(|power| 1 << power)
        .filter(|size| (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(size));
    let heap_of = |kind| {
        Some(
            memory.memory_heaps
                [memory.memory_types[*memory_types(&memory, kind).first()? as usize].heap_index as usize]
                .size,
        )
    };
    let heaps: std::collections::BTreeMap<_, _> =
        MEMORIES.iter().filter_map(|(name, kind)| Some((name.to_string(), heap_of(*kind)?))).collect();
    let limits = properties.limits;
    let max_descriptors = [
        (Descriptor::StorageBuffer, limits.max_per_stage_descriptor_storage_buffers),
        (Descriptor::UniformBuffer, limits.max_per_stage_descriptor_uniform_buffers),
        (Descriptor::StorageImage, limits.max_per_stage_descriptor_storage_images),
        (Descriptor::SampledImage, limits.max_per_stage_descriptor_sampled_images),
        (Descriptor::Sampler, limits.max_per_stage_descriptor_samplers),
    ];
    let driver_text = format!("{} {}", owned(driver.driver_name_as_c_str()), owned(driver.driver_info_as_c_str()));
    let vendor = VENDORS.iter().find(|(id, _)| *id == properties.vendor_id);
    let device = Device {
        index: 0,
        name,
        vendor: vendor.map_or_else(|| format!("{:#x}", properties.vendor_id), |(_, name)| name.to_string()),
        device_id: properties.device_id,
        kind: match properties.device_type {
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceType::Integrated,
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceType::Discrete,
            vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceType::Virtual,
            vk::PhysicalDeviceType::CPU => DeviceType::Cpu,
            _ => DeviceType::Other,
        },
        uuid: uuid(ids.device_uuid),
        driver: if driver_text.trim().is_empty() {
            format!("version {:#x}", properties.driver_version)
        } else {
            driver_text.trim().into()
        },
        driver_uuid: uuid(ids.driver_uuid),
        vulkan,
        subgroup_size: subgroups.subgroup_size,
        subgroup_sizes: if controls_subgroup_size { requirable.collect() } else { vec![subgroups.subgroup_size] },
        max_subgroups: if controls_subgroup_size { sizes.max_compute_workgroup_subgroups } else { u32::MAX },
        max_invocations: limits.max_compute_work_group_invocations,
        max_workgroup: limits.max_compute_work_group_size,
        max_groups: limits.max_compute_work_group_count,
        max_shared_bytes: limits.max_compute_shared_memory_size,
        max_push_bytes: limits.max_push_constants_size,
        max_buffer_bytes: u64::from(limits.max_storage_buffer_range).min(allocation.max_memory_allocation_size),
        max_uniform_bytes: limits.max_uniform_buffer_range.into(),
        max_texel_elements: limits.max_texel_buffer_elements.into(),
        max_allocation_bytes: allocation.max_memory_allocation_size,
        max_image_extent: [limits.max_image_dimension1_d, limits.max_image_dimension2_d, limits.max_image_dimension3_d],
        max_sets: limits.max_bound_descriptor_sets,
        max_descriptors: max_descriptors.into_iter().map(|(kind, limit)| (kind.name().into(), limit)).collect(),
        memory_bytes: heaps.get("device").copied().unwrap_or(0),
        heaps,
        has_graphics: draws(family),
        timestamp_bits: family.timestamp_valid_bits,
        timestamp_period_ns: limits.timestamp_period.into(),
        cores: cores(&nvidia, &amd, subgroups.subgroup_size),
        matrix_shapes: if named_features["cooperativeMatrix"] { matrix_shapes(instance, physical) } else { Vec::new() },
        features: named_features,
        extensions,
    };
    Ok(Adapter {
        device,
        physical,
        queue_family,
        memory,
        features,
        pipeline_cache_uuid: properties.pipeline_cache_uuid,
        controls_subgroup_size,
    })
}

fn cores(
    nvidia: &vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV,
    amd: &vk::PhysicalDeviceShaderCorePropertiesAMD,
    subgroup_size: u32,
) -> Option<Cores> {
    if nvidia.shader_sm_count > 0 {
        return Some(Cores {
            count: nvidia.shader_sm_count,
            resident_invocations: nvidia.shader_warps_per_sm * subgroup_size,
            registers: None,
        });
    }
    let count = amd.shader_engine_count * amd.shader_arrays_per_engine_count * amd.compute_units_per_shader_array;
    let lanes = amd.simd_per_compute_unit * amd.wavefront_size;
    (count > 0).then_some(Cores {
        count,
        resident_invocations: lanes * amd.wavefronts_per_simd,
        registers: Some(lanes * amd.vgprs_per_simd),
    })
}

fn matrix_shapes(instance: &Instance, physical: vk::PhysicalDevice) -> Vec<MatrixShape> {
    let extension = ash::khr::cooperative_matrix::Instance::new(&instance.entry, &instance.raw);
    // SAFETY: the device has the extension.
    let listed = unsafe { extension.get_physical_device_cooperative_matrix_properties(physical) }.unwrap_or_default();
    let name = |component: vk::ComponentTypeKHR| match component.as_raw() {
        1_000_141_000 => Some("bf16".to_owned()),
        1_000_491_002 => Some("e4m3".into()),
        1_000_491_003 => Some("e5m2".into()),
        core => ["f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
            .get(core as usize)
            .map(|name| name.to_string()),
    };
    let mut shapes = Vec::new();
    for entry in listed
        .iter()
        .filter(|entry| entry.scope == vk::ScopeKHR::SUBGROUP && entry.saturating_accumulation == vk::FALSE)
    {
        let [Some(a), Some(b), Some(c), Some(result)] =
            [entry.a_type, entry.b_type, entry.c_type, entry.result_type].map(name)
        else {
            continue;
        };
        let shape = MatrixShape { m: entry.m_size, n: entry.n_size, k: entry.k_size, a, b, c, result };
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }
    shapes
}

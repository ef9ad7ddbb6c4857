//! Turns what a physical device reports into plain data.

use super::features::Features;
use super::float_controls;
use super::heaps::heap_sizes;
use super::properties::{ExtendedProperties, Extensions, text_of};
use crate::device::{Cores, Device, DeviceType, OffsetAlignments, Simds, Version};
use crate::plan::{FRAGMENT_SUBGROUPS, Memory};
use crate::shader::Descriptor;
use crate::support::digest::hex;
use ash::vk::{self, SubgroupFeatureFlags as Subgroup};
use std::collections::{BTreeMap, BTreeSet};

/// Every size that Vulkan allows a subgroup.
const SUBGROUP_SIZES: [u32; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

/// Subgroup operations, under the names by which they are listed among the features.
const SUBGROUP_OPERATIONS: [(&str, Subgroup); 8] = [
    ("subgroupBasic", Subgroup::BASIC),
    ("subgroupVote", Subgroup::VOTE),
    ("subgroupArithmetic", Subgroup::ARITHMETIC),
    ("subgroupBallot", Subgroup::BALLOT),
    ("subgroupShuffle", Subgroup::SHUFFLE),
    ("subgroupShuffleRelative", Subgroup::SHUFFLE_RELATIVE),
    ("subgroupClustered", Subgroup::CLUSTERED),
    ("subgroupQuad", Subgroup::QUAD),
];

/// A physical device's answers, in Vulkan's own types.
pub struct Reported<'a> {
    pub vulkan: Version,
    pub core: &'a vk::PhysicalDeviceProperties,
    pub extended: &'a ExtendedProperties,
    pub memory: &'a vk::PhysicalDeviceMemoryProperties,
    /// The queue family that the runner uses.
    pub family: &'a vk::QueueFamilyProperties,
    pub features: &'a Features,
    pub extensions: Extensions,
    pub controls_subgroup_size: bool,
}

/// Leaves the index, the matrix shapes and the formats for the caller to fill in.
pub fn describe(reported: Reported) -> Device {
    let Reported { vulkan, core, extended, memory, family, features, extensions, controls_subgroup_size } = reported;
    let limits = &core.limits;
    let subgroup_size = extended.subgroups.subgroup_size;
    let size_control = &extended.size_control;
    let max_allocation_bytes = largest_allocation(extended);
    let heaps = heap_sizes(memory);
    // A device with no hardware behind it divides by a frequency of 0.
    let has_clock = limits.timestamp_period.is_normal();
    Device {
        index: 0,
        name: text_of(core.device_name_as_c_str()),
        vendor: vendor_name(core.vendor_id),
        device_id: core.device_id,
        kind: device_type(core.device_type),
        uuid: uuid(extended.ids.device_uuid),
        driver: driver_name(&extended.driver, core.driver_version),
        driver_uuid: uuid(extended.ids.driver_uuid),
        vulkan,
        subgroup_size,
        subgroup_sizes: if controls_subgroup_size { requirable_sizes(size_control) } else { vec![subgroup_size] },
        least_subgroup_size: size_control.min_subgroup_size,
        max_subgroups: if controls_subgroup_size { size_control.max_compute_workgroup_subgroups } else { u32::MAX },
        max_invocations: limits.max_compute_work_group_invocations,
        max_workgroup: limits.max_compute_work_group_size,
        max_groups: limits.max_compute_work_group_count,
        max_shared_bytes: limits.max_compute_shared_memory_size,
        max_push_bytes: limits.max_push_constants_size,
        max_buffer_bytes: u64::from(limits.max_storage_buffer_range).min(max_allocation_bytes),
        max_uniform_bytes: limits.max_uniform_buffer_range.into(),
        max_texel_elements: limits.max_texel_buffer_elements.into(),
        max_allocation_bytes,
        max_image_extent: [limits.max_image_dimension1_d, limits.max_image_dimension2_d, limits.max_image_dimension3_d],
        max_sets: limits.max_bound_descriptor_sets,
        max_descriptors: max_descriptors(limits),
        memory_bytes: heaps.get(Memory::Device.name()).copied().unwrap_or(0),
        heaps,
        has_graphics: family.queue_flags.contains(vk::QueueFlags::GRAPHICS),
        timestamp_bits: if has_clock { family.timestamp_valid_bits } else { 0 },
        timestamp_period_ns: if has_clock { limits.timestamp_period.into() } else { 0.0 },
        cores: cores(extended),
        matrix_shapes: Vec::new(),
        features: named_features(features, extended),
        extensions: extensions.0,
        formatless_reads: BTreeSet::new(),
        formatless_writes: BTreeSet::new(),
        speed: None,
        offset_alignments: OffsetAlignments {
            storage: limits.min_storage_buffer_offset_alignment,
            uniform: limits.min_uniform_buffer_offset_alignment,
            texel: limits.min_texel_buffer_offset_alignment,
        },
    }
}

/// Every resource has a buffer in an allocation of its own, so both limits hold for it.
fn largest_allocation(properties: &ExtendedProperties) -> u64 {
    let allocation = properties.maintenance3.max_memory_allocation_size;
    match properties.maintenance4.max_buffer_size {
        0 => allocation,
        buffer => buffer.min(allocation),
    }
}

fn vendor_name(id: u32) -> String {
    let name = match id {
        0x10de => "nvidia",
        0x1002 => "amd",
        0x8086 => "intel",
        0x13b5 => "arm",
        0x5143 => "qualcomm",
        0x106b => "apple",
        0x1010 => "imagination",
        0x14e4 => "broadcom",
        0x10005 => "mesa",
        _ => return format!("{id:#x}"),
    };
    name.into()
}

fn device_type(reported: vk::PhysicalDeviceType) -> DeviceType {
    match reported {
        vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceType::Integrated,
        vk::PhysicalDeviceType::DISCRETE_GPU => DeviceType::Discrete,
        vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceType::Virtual,
        vk::PhysicalDeviceType::CPU => DeviceType::Cpu,
        _ => DeviceType::Other,
    }
}

fn uuid(bytes: [u8; vk::UUID_SIZE]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-")
}

/// The driver's own words, or its version number where it has none.
fn driver_name(driver: &vk::PhysicalDeviceDriverProperties, version: u32) -> String {
    let words = format!("{} {}", text_of(driver.driver_name_as_c_str()), text_of(driver.driver_info_as_c_str()));
    if words.trim().is_empty() { format!("version {version:#x}") } else { words.trim().into() }
}

fn requirable_sizes(control: &vk::PhysicalDeviceSubgroupSizeControlProperties) -> Vec<u32> {
    let allowed = control.min_subgroup_size..=control.max_subgroup_size;
    SUBGROUP_SIZES.into_iter().filter(|size| allowed.contains(size)).collect()
}

fn max_descriptors(limits: &vk::PhysicalDeviceLimits) -> BTreeMap<String, u32> {
    BTreeMap::from([
        (Descriptor::StorageBuffer.name().into(), limits.max_per_stage_descriptor_storage_buffers),
        (Descriptor::UniformBuffer.name().into(), limits.max_per_stage_descriptor_uniform_buffers),
        (Descriptor::StorageImage.name().into(), limits.max_per_stage_descriptor_storage_images),
        (Descriptor::SampledImage.name().into(), limits.max_per_stage_descriptor_sampled_images),
        (Descriptor::Sampler.name().into(), limits.max_per_stage_descriptor_samplers),
    ])
}

fn named_features(features: &Features, properties: &ExtendedProperties) -> BTreeMap<String, bool> {
    let subgroups = &properties.subgroups;
    let mut named = features.named();
    named.extend(float_controls::named(&properties.float_controls));
    for (name, operation) in SUBGROUP_OPERATIONS {
        named.insert(name.into(), subgroups.supported_operations.contains(operation));
    }
    named.insert(FRAGMENT_SUBGROUPS.into(), subgroups.supported_stages.contains(vk::ShaderStageFlags::FRAGMENT));
    named
}

/// Only NVIDIA's and AMD's drivers tell.
fn cores(properties: &ExtendedProperties) -> Option<Cores> {
    let ExtendedProperties { nvidia, amd, amd2, subgroups, .. } = properties;
    if nvidia.shader_sm_count > 0 {
        let resident_invocations = nvidia.shader_warps_per_sm * subgroups.subgroup_size;
        return Some(Cores { count: nvidia.shader_sm_count, resident_invocations, ..Cores::default() });
    }
    if amd.simd_per_compute_unit == 0 {
        return None;
    }
    // The product is wrong wherever units are switched off, as they are on most models.
    let count = match amd2.active_compute_unit_count {
        0 => amd.shader_engine_count * amd.shader_arrays_per_engine_count * amd.compute_units_per_shader_array,
        active => active,
    };
    let simds = Simds {
        count: amd.simd_per_compute_unit,
        subgroups: amd.wavefronts_per_simd,
        vector_registers: amd.vgprs_per_simd,
        scalar_registers: amd.sgprs_per_simd,
    };
    Some(Cores::of_amd(count, simds))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Radeon RX 6800, which has 60 of its chip's 80 compute units.
    fn radeon(vgprs_per_simd: u32) -> ExtendedProperties {
        let amd = vk::PhysicalDeviceShaderCorePropertiesAMD::default()
            .shader_engine_count(4)
            .shader_arrays_per_engine_count(2)
            .compute_units_per_shader_array(10)
            .simd_per_compute_unit(2)
            .wavefronts_per_simd(16)
            .vgprs_per_simd(vgprs_per_simd);
        let amd2 = vk::PhysicalDeviceShaderCoreProperties2AMD::default().active_compute_unit_count(60);
        ExtendedProperties { amd, amd2, ..ExtendedProperties::default() }
    }

    #[test]
    fn amds_cores_are_the_active_ones_with_the_same_registers_under_either_driver() {
        for vgprs_per_simd in [512, 1024] {
            let found = cores(&radeon(vgprs_per_simd)).unwrap();
            assert_eq!((found.count, found.resident_invocations, found.registers), (60, 2048, Some(65536)));
        }
    }

    #[test]
    fn a_buffer_may_be_held_below_the_largest_allocation() {
        let mut properties = ExtendedProperties::default();
        properties.maintenance3.max_memory_allocation_size = 4 << 30;
        assert_eq!(largest_allocation(&properties), 4 << 30);
        properties.maintenance4.max_buffer_size = 2 << 30;
        assert_eq!(largest_allocation(&properties), 2 << 30);
    }
}

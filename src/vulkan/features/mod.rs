//! The optional features that shaders can need. All that a device has are enabled, as one device serves a
//! whole sweep; robust buffer access is not among them, because it would change the timings.

use crate::device::Version;
use ash::vk;
use std::collections::BTreeSet;
use std::ffi::c_void;

/// A feature structure: every one is a header followed by booleans.
struct Structure {
    kind: i32,
    /// The minor version of Vulkan that has it without an extension; 9 for none.
    core: u32,
    extension: &'static str,
    /// The first header version that knows it.
    header: u32,
    /// Its members in order; `_` is one that stays off.
    members: &'static str,
}

const fn structure(kind: i32, core: u32, extension: &'static str, header: u32, members: &'static str) -> Structure {
    Structure { kind, core, extension, header, members }
}

#[rustfmt::skip]
const STRUCTURES: &[Structure] = &[
    structure(1_000_059_000, 1, "", 0,
        "_ _ imageCubeArray _ _ _ sampleRateShading _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ fragmentStoresAndAtomics _ \
         shaderImageGatherExtended shaderStorageImageExtendedFormats _ shaderStorageImageReadWithoutFormat \
         shaderStorageImageWriteWithoutFormat shaderUniformBufferArrayDynamicIndexing \
         shaderSampledImageArrayDynamicIndexing shaderStorageBufferArrayDynamicIndexing \
         shaderStorageImageArrayDynamicIndexing _ _ shaderFloat64 shaderInt64 shaderInt16"),
    structure(1_000_083_000, 1, "", 0,
        "storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 storageInputOutput16"),
    structure(1_000_120_000, 1, "", 0, "variablePointersStorageBuffer variablePointers"),
    structure(1_000_177_000, 2, "VK_KHR_8bit_storage", 0,
        "storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8"),
    structure(1_000_082_000, 2, "VK_KHR_shader_float16_int8", 0, "shaderFloat16 shaderInt8"),
    structure(1_000_180_000, 2, "VK_KHR_shader_atomic_int64", 0, "shaderBufferInt64Atomics shaderSharedInt64Atomics"),
    structure(1_000_221_000, 2, "VK_EXT_scalar_block_layout", 0, "scalarBlockLayout"),
    structure(1_000_253_000, 2, "VK_KHR_uniform_buffer_standard_layout", 0, "uniformBufferStandardLayout"),
    structure(1_000_175_000, 2, "VK_KHR_shader_subgroup_extended_types", 0, "shaderSubgroupExtendedTypes"),
    structure(1_000_257_000, 2, "VK_KHR_buffer_device_address", 0, "bufferDeviceAddress"),
    structure(1_000_211_000, 2, "VK_KHR_vulkan_memory_model", 0, "vulkanMemoryModel vulkanMemoryModelDeviceScope"),
    structure(1_000_161_001, 2, "VK_EXT_descriptor_indexing", 0,
        "_ _ _ shaderUniformBufferArrayNonUniformIndexing shaderSampledImageArrayNonUniformIndexing \
         shaderStorageBufferArrayNonUniformIndexing shaderStorageImageArrayNonUniformIndexing _ _ _ _ _ _ _ _ _ _ _ _ \
         runtimeDescriptorArray"),
    structure(1_000_225_002, 3, "VK_EXT_subgroup_size_control", 0, "subgroupSizeControl computeFullSubgroups"),
    structure(1_000_280_000, 3, "VK_KHR_shader_integer_dot_product", 0, "shaderIntegerDotProduct"),
    structure(1_000_413_000, 3, "VK_KHR_maintenance4", 0, "maintenance4"),
    structure(1_000_325_000, 3, "VK_KHR_zero_initialize_workgroup_memory", 0, "shaderZeroInitializeWorkgroupMemory"),
    structure(1_000_276_000, 3, "VK_EXT_shader_demote_to_helper_invocation", 0, "shaderDemoteToHelperInvocation"),
    structure(1_000_215_000, 3, "VK_KHR_shader_terminate_invocation", 0, "shaderTerminateInvocation"),
    structure(1_000_260_000, 9, "VK_EXT_shader_atomic_float", 0,
        "shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd shaderBufferFloat64Atomics \
         shaderBufferFloat64AtomicAdd shaderSharedFloat32Atomics shaderSharedFloat32AtomicAdd \
         shaderSharedFloat64Atomics shaderSharedFloat64AtomicAdd shaderImageFloat32Atomics shaderImageFloat32AtomicAdd"),
    structure(1_000_273_000, 9, "VK_EXT_shader_atomic_float2", 0,
        "shaderBufferFloat16Atomics shaderBufferFloat16AtomicAdd shaderBufferFloat16AtomicMinMax \
         shaderBufferFloat32AtomicMinMax shaderBufferFloat64AtomicMinMax shaderSharedFloat16Atomics \
         shaderSharedFloat16AtomicAdd shaderSharedFloat16AtomicMinMax shaderSharedFloat32AtomicMinMax \
         shaderSharedFloat64AtomicMinMax shaderImageFloat32AtomicMinMax"),
    structure(1_000_234_000, 9, "VK_EXT_shader_image_atomic_int64", 0, "shaderImageInt64Atomics"),
    structure(1_000_181_000, 9, "VK_KHR_shader_clock", 0, "shaderSubgroupClock shaderDeviceClock"),
    structure(1_000_154_000, 9, "VK_NV_shader_sm_builtins", 0, "shaderSMBuiltins"),
    structure(1_000_269_000, 9, "VK_KHR_pipeline_executable_properties", 0, "pipelineExecutableInfo"),
    structure(1_000_336_000, 9, "VK_KHR_workgroup_memory_explicit_layout", 0,
        "workgroupMemoryExplicitLayout workgroupMemoryExplicitLayoutScalarBlockLayout \
         workgroupMemoryExplicitLayout8BitAccess workgroupMemoryExplicitLayout16BitAccess"),
    structure(1_000_323_000, 9, "VK_KHR_shader_subgroup_uniform_control_flow", 0, "shaderSubgroupUniformControlFlow"),
    structure(1_000_506_000, 9, "VK_KHR_cooperative_matrix", 255, "cooperativeMatrix"),
    structure(1_000_416_000, 9, "VK_KHR_shader_subgroup_rotate", 276, "shaderSubgroupRotate shaderSubgroupRotateClustered"),
    structure(1_000_434_000, 9, "VK_KHR_shader_maximal_reconvergence", 276, "shaderMaximalReconvergence"),
    structure(1_000_528_000, 9, "VK_KHR_shader_float_controls2", 276, "shaderFloatControls2"),
    structure(1_000_544_000, 9, "VK_KHR_shader_expect_assume", 276, "shaderExpectAssume"),
    structure(1_000_593_000, 9, "VK_NV_cooperative_matrix2", 300,
        "cooperativeMatrixWorkgroupScope cooperativeMatrixFlexibleDimensions cooperativeMatrixReductions \
         cooperativeMatrixConversions cooperativeMatrixPerElementOperations cooperativeMatrixTensorAddressing \
         cooperativeMatrixBlockLoads"),
    structure(1_000_141_000, 9, "VK_KHR_shader_bfloat16", 311,
        "shaderBFloat16Type shaderBFloat16DotProduct shaderBFloat16CooperativeMatrix"),
    structure(1_000_567_000, 9, "VK_EXT_shader_float8", 317, "shaderFloat8 shaderFloat8CooperativeMatrix"),
];

/// Extensions that have no feature structure, enabled where a device offers them.
const PLAIN_EXTENSIONS: [&str; 9] = [
    "VK_KHR_portability_subset",
    "VK_KHR_shader_non_semantic_info",
    "VK_KHR_shader_float_controls",
    "VK_EXT_shader_subgroup_ballot",
    "VK_EXT_shader_subgroup_vote",
    "VK_NV_shader_subgroup_partitioned",
    "VK_AMD_shader_ballot",
    "VK_AMD_shader_trinary_minmax",
    "VK_AMD_gcn_shader",
];

/// Room for any feature structure; the largest has 55 booleans. ash lacks the newest, so all are handled alike.
#[repr(C)]
#[derive(Clone, Copy)]
struct Raw {
    kind: i32,
    next: *mut c_void,
    members: [vk::Bool32; 56],
}

#[derive(Clone)]
pub struct Features {
    /// Positions in `STRUCTURES`, with the members' values.
    present: Vec<(usize, [vk::Bool32; 56])>,
    pub extensions: Vec<&'static str>,
}

impl Features {
    pub fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        vulkan: Version,
        offered: &BTreeSet<String>,
        newest_header: u32,
    ) -> Self {
        let is_core = |structure: &Structure| structure.core <= vulkan.1.min(3);
        let usable = |structure: &Structure| {
            is_core(structure) || (offered.contains(structure.extension) && structure.header <= newest_header)
        };
        let positions = (0..STRUCTURES.len()).filter(|position| usable(&STRUCTURES[*position]));
        let mut features =
            Self { present: positions.map(|position| (position, [0; 56])).collect(), extensions: Vec::new() };
        let filled = features.with_chain(|head| {
            // SAFETY: the chain starts with a `VkPhysicalDeviceFeatures2`, and each link has room for its type.
            unsafe { (instance.fp_v1_1().get_physical_device_features2)(physical, head.cast()) }
        });
        for ((position, members), raw) in features.present.iter_mut().zip(filled) {
            let structure = &STRUCTURES[*position];
            for (index, _) in structure.members.split(' ').enumerate().filter(|(_, name)| *name != "_") {
                members[index] = raw.members[index];
            }
            // Dropping this one for its core version would need a flag that only the aggregate structure has.
            if !is_core(structure)
                || (structure.extension == "VK_EXT_descriptor_indexing" && offered.contains(structure.extension))
            {
                features.extensions.push(structure.extension);
            }
        }
        features.extensions.extend(PLAIN_EXTENSIONS.into_iter().filter(|name| offered.contains(*name)));
        features
    }

    /// Links the structures, lends their head to `use_chain`, and returns them as it left them.
    fn with_chain(&self, use_chain: impl FnOnce(*mut c_void)) -> Vec<Raw> {
        let raw = |&(position, members): &(usize, _)| Raw {
            kind: STRUCTURES[position].kind,
            next: std::ptr::null_mut(),
            members,
        };
        let mut chain: Vec<Raw> = self.present.iter().map(raw).collect();
        let head = chain.as_mut_ptr();
        for link in 1..chain.len() {
            // SAFETY: both positions lie inside `chain`, which is not moved or borrowed until `use_chain` returns.
            unsafe { (*head.add(link - 1)).next = head.add(link).cast() };
        }
        use_chain(head.cast());
        chain
    }

    /// Lends `create` the `pNext` chain that enables every feature.
    pub fn enable(&self, create: impl FnOnce(*const c_void)) {
        self.with_chain(|head| create(head));
    }

    /// Every known feature, with whether the device has it.
    pub fn named(&self) -> impl Iterator<Item = (String, bool)> {
        STRUCTURES.iter().enumerate().flat_map(|(position, structure)| {
            let values =
                self.present.iter().find(|(present, _)| *present == position).map_or([0; 56], |(_, members)| *members);
            structure
                .members
                .split(' ')
                .zip(values)
                .filter(|(name, _)| *name != "_")
                .map(|(name, value)| (name.into(), value != 0))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::mem::offset_of;

    #[test]
    fn members_lie_where_ash_has_them() {
        let offset = |name: &str| {
            let position =
                STRUCTURES.iter().find_map(|structure| structure.members.split(' ').position(|member| member == name));
            offset_of!(Raw, members) + 4 * position.unwrap()
        };
        assert_eq!(offset("imageCubeArray"), offset_of!(vk::PhysicalDeviceFeatures2, features.image_cube_array));
        assert_eq!(
            offset("fragmentStoresAndAtomics"),
            offset_of!(vk::PhysicalDeviceFeatures2, features.fragment_stores_and_atomics)
        );
        assert_eq!(offset("shaderInt16"), offset_of!(vk::PhysicalDeviceFeatures2, features.shader_int16));
        assert_eq!(
            offset("runtimeDescriptorArray"),
            offset_of!(vk::PhysicalDeviceDescriptorIndexingFeatures, runtime_descriptor_array)
        );
        assert!(size_of::<Raw>() >= size_of::<vk::PhysicalDeviceFeatures2>());
    }

    #[test]
    fn every_structure_that_ash_knows_is_a_feature_structure() {
        for structure in STRUCTURES.iter().filter(|structure| structure.header <= vk::HEADER_VERSION) {
            let name = format!("{:?}", vk::StructureType::from_raw(structure.kind));
            assert!(name.starts_with("PHYSICAL_DEVICE") && name.contains("FEATURES"), "{}: {name}", structure.members);
        }
    }
}

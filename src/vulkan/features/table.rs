//! Every feature and extension that the runner enables. A member that is not listed stays off.

use super::chain::Link;
use super::newer;
use super::structure::Origin::{Core, Extension, Promoted, Recent, Renamed};
use super::structure::{Member, Structure};
use ash::vk::{self, TaggedStructure};
use ash::{amd, arm, ext, intel, khr, nv};
use std::ffi::CStr;
use std::mem::offset_of;

/// Describes a structure by its type, its origin, and `"featureName" => field` for each feature.
macro_rules! structure {
    ($type:ty, $origin:expr, { $($name:literal => $($field:ident).+,)+ }) => {{
        assert!(size_of::<$type>() <= size_of::<Link>());
        Structure {
            kind: <$type>::STRUCTURE_TYPE,
            origin: $origin,
            members: &[$(Member { name: $name, offset: offset_of!($type, $($field).+) }),+],
        }
    }};
}

/// `PhysicalDeviceFeatures2` comes first, as it heads the chain.
#[rustfmt::skip]
pub const STRUCTURES: &[Structure] = &[
    structure!(vk::PhysicalDeviceFeatures2, Core, {
        "robustBufferAccess" => features.robust_buffer_access,
        "imageCubeArray" => features.image_cube_array,
        "sampleRateShading" => features.sample_rate_shading,
        "fragmentStoresAndAtomics" => features.fragment_stores_and_atomics,
        "shaderImageGatherExtended" => features.shader_image_gather_extended,
        "shaderStorageImageExtendedFormats" => features.shader_storage_image_extended_formats,
        "shaderStorageImageReadWithoutFormat" => features.shader_storage_image_read_without_format,
        "shaderStorageImageWriteWithoutFormat" => features.shader_storage_image_write_without_format,
        "shaderUniformBufferArrayDynamicIndexing" => features.shader_uniform_buffer_array_dynamic_indexing,
        "shaderSampledImageArrayDynamicIndexing" => features.shader_sampled_image_array_dynamic_indexing,
        "shaderStorageBufferArrayDynamicIndexing" => features.shader_storage_buffer_array_dynamic_indexing,
        "shaderStorageImageArrayDynamicIndexing" => features.shader_storage_image_array_dynamic_indexing,
        "shaderFloat64" => features.shader_float64,
        "shaderInt64" => features.shader_int64,
        "shaderInt16" => features.shader_int16,
        "shaderResourceMinLod" => features.shader_resource_min_lod,
        "shaderResourceResidency" => features.shader_resource_residency,
        "shaderClipDistance" => features.shader_clip_distance,
        "shaderCullDistance" => features.shader_cull_distance,
        "geometryShader" => features.geometry_shader,
        "tessellationShader" => features.tessellation_shader,
    }),
    structure!(vk::PhysicalDeviceShaderDrawParametersFeatures, Core, {
        "shaderDrawParameters" => shader_draw_parameters,
    }),
    structure!(vk::PhysicalDeviceMultiviewFeatures, Core, {
        "multiview" => multiview,
    }),
    structure!(vk::PhysicalDevice16BitStorageFeatures, Core, {
        "storageBuffer16BitAccess" => storage_buffer16_bit_access,
        "uniformAndStorageBuffer16BitAccess" => uniform_and_storage_buffer16_bit_access,
        "storagePushConstant16" => storage_push_constant16,
        "storageInputOutput16" => storage_input_output16,
    }),
    structure!(vk::PhysicalDeviceVariablePointersFeatures, Core, {
        "variablePointersStorageBuffer" => variable_pointers_storage_buffer,
        "variablePointers" => variable_pointers,
    }),
    structure!(vk::PhysicalDevice8BitStorageFeatures, Promoted(khr::_8bit_storage::NAME, (1, 2)), {
        "storageBuffer8BitAccess" => storage_buffer8_bit_access,
        "uniformAndStorageBuffer8BitAccess" => uniform_and_storage_buffer8_bit_access,
        "storagePushConstant8" => storage_push_constant8,
    }),
    structure!(vk::PhysicalDeviceShaderFloat16Int8Features, Promoted(khr::shader_float16_int8::NAME, (1, 2)), {
        "shaderFloat16" => shader_float16,
        "shaderInt8" => shader_int8,
    }),
    structure!(vk::PhysicalDeviceShaderAtomicInt64Features, Promoted(khr::shader_atomic_int64::NAME, (1, 2)), {
        "shaderBufferInt64Atomics" => shader_buffer_int64_atomics,
        "shaderSharedInt64Atomics" => shader_shared_int64_atomics,
    }),
    structure!(vk::PhysicalDeviceScalarBlockLayoutFeatures, Promoted(ext::scalar_block_layout::NAME, (1, 2)), {
        "scalarBlockLayout" => scalar_block_layout,
    }),
    structure!(vk::PhysicalDeviceUniformBufferStandardLayoutFeatures,
               Promoted(khr::uniform_buffer_standard_layout::NAME, (1, 2)), {
        "uniformBufferStandardLayout" => uniform_buffer_standard_layout,
    }),
    structure!(vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures,
               Promoted(khr::shader_subgroup_extended_types::NAME, (1, 2)), {
        "shaderSubgroupExtendedTypes" => shader_subgroup_extended_types,
    }),
    structure!(vk::PhysicalDeviceBufferDeviceAddressFeatures, Promoted(khr::buffer_device_address::NAME, (1, 2)), {
        "bufferDeviceAddress" => buffer_device_address,
    }),
    structure!(vk::PhysicalDeviceVulkanMemoryModelFeatures, Promoted(khr::vulkan_memory_model::NAME, (1, 2)), {
        "vulkanMemoryModel" => vulkan_memory_model,
        "vulkanMemoryModelDeviceScope" => vulkan_memory_model_device_scope,
    }),
    structure!(vk::PhysicalDeviceDescriptorIndexingFeatures, Promoted(ext::descriptor_indexing::NAME, (1, 2)), {
        "shaderUniformBufferArrayNonUniformIndexing" => shader_uniform_buffer_array_non_uniform_indexing,
        "shaderSampledImageArrayNonUniformIndexing" => shader_sampled_image_array_non_uniform_indexing,
        "shaderStorageBufferArrayNonUniformIndexing" => shader_storage_buffer_array_non_uniform_indexing,
        "shaderStorageImageArrayNonUniformIndexing" => shader_storage_image_array_non_uniform_indexing,
        "shaderUniformTexelBufferArrayDynamicIndexing" => shader_uniform_texel_buffer_array_dynamic_indexing,
        "shaderStorageTexelBufferArrayDynamicIndexing" => shader_storage_texel_buffer_array_dynamic_indexing,
        "shaderUniformTexelBufferArrayNonUniformIndexing" => shader_uniform_texel_buffer_array_non_uniform_indexing,
        "shaderStorageTexelBufferArrayNonUniformIndexing" => shader_storage_texel_buffer_array_non_uniform_indexing,
        "runtimeDescriptorArray" => runtime_descriptor_array,
    }),
    structure!(vk::PhysicalDeviceSubgroupSizeControlFeatures, Promoted(ext::subgroup_size_control::NAME, (1, 3)), {
        "subgroupSizeControl" => subgroup_size_control,
        "computeFullSubgroups" => compute_full_subgroups,
    }),
    structure!(vk::PhysicalDeviceShaderIntegerDotProductFeatures,
               Promoted(khr::shader_integer_dot_product::NAME, (1, 3)), {
        "shaderIntegerDotProduct" => shader_integer_dot_product,
    }),
    structure!(vk::PhysicalDeviceMaintenance4Features, Promoted(khr::maintenance4::NAME, (1, 3)), {
        "maintenance4" => maintenance4,
    }),
    structure!(vk::PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures,
               Promoted(khr::zero_initialize_workgroup_memory::NAME, (1, 3)), {
        "shaderZeroInitializeWorkgroupMemory" => shader_zero_initialize_workgroup_memory,
    }),
    structure!(vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures,
               Promoted(ext::shader_demote_to_helper_invocation::NAME, (1, 3)), {
        "shaderDemoteToHelperInvocation" => shader_demote_to_helper_invocation,
    }),
    structure!(vk::PhysicalDeviceShaderTerminateInvocationFeatures,
               Promoted(khr::shader_terminate_invocation::NAME, (1, 3)), {
        "shaderTerminateInvocation" => shader_terminate_invocation,
    }),
    structure!(vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT, Extension(ext::shader_atomic_float::NAME), {
        "shaderBufferFloat32Atomics" => shader_buffer_float32_atomics,
        "shaderBufferFloat32AtomicAdd" => shader_buffer_float32_atomic_add,
        "shaderBufferFloat64Atomics" => shader_buffer_float64_atomics,
        "shaderBufferFloat64AtomicAdd" => shader_buffer_float64_atomic_add,
        "shaderSharedFloat32Atomics" => shader_shared_float32_atomics,
        "shaderSharedFloat32AtomicAdd" => shader_shared_float32_atomic_add,
        "shaderSharedFloat64Atomics" => shader_shared_float64_atomics,
        "shaderSharedFloat64AtomicAdd" => shader_shared_float64_atomic_add,
        "shaderImageFloat32Atomics" => shader_image_float32_atomics,
        "shaderImageFloat32AtomicAdd" => shader_image_float32_atomic_add,
    }),
    structure!(vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT, Extension(ext::shader_atomic_float2::NAME), {
        "shaderBufferFloat16Atomics" => shader_buffer_float16_atomics,
        "shaderBufferFloat16AtomicAdd" => shader_buffer_float16_atomic_add,
        "shaderBufferFloat16AtomicMinMax" => shader_buffer_float16_atomic_min_max,
        "shaderBufferFloat32AtomicMinMax" => shader_buffer_float32_atomic_min_max,
        "shaderBufferFloat64AtomicMinMax" => shader_buffer_float64_atomic_min_max,
        "shaderSharedFloat16Atomics" => shader_shared_float16_atomics,
        "shaderSharedFloat16AtomicAdd" => shader_shared_float16_atomic_add,
        "shaderSharedFloat16AtomicMinMax" => shader_shared_float16_atomic_min_max,
        "shaderSharedFloat32AtomicMinMax" => shader_shared_float32_atomic_min_max,
        "shaderSharedFloat64AtomicMinMax" => shader_shared_float64_atomic_min_max,
        "shaderImageFloat32AtomicMinMax" => shader_image_float32_atomic_min_max,
    }),
    structure!(vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT, Extension(ext::shader_image_atomic_int64::NAME), {
        "shaderImageInt64Atomics" => shader_image_int64_atomics,
    }),
    structure!(vk::PhysicalDeviceShaderClockFeaturesKHR, Extension(khr::shader_clock::NAME), {
        "shaderSubgroupClock" => shader_subgroup_clock,
        "shaderDeviceClock" => shader_device_clock,
    }),
    structure!(vk::PhysicalDeviceShaderSMBuiltinsFeaturesNV, Extension(nv::shader_sm_builtins::NAME), {
        "shaderSMBuiltins" => shader_sm_builtins,
    }),
    structure!(vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR,
               Extension(khr::pipeline_executable_properties::NAME), {
        "pipelineExecutableInfo" => pipeline_executable_info,
    }),
    structure!(vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR,
               Extension(khr::workgroup_memory_explicit_layout::NAME), {
        "workgroupMemoryExplicitLayout" => workgroup_memory_explicit_layout,
        "workgroupMemoryExplicitLayoutScalarBlockLayout" => workgroup_memory_explicit_layout_scalar_block_layout,
        "workgroupMemoryExplicitLayout8BitAccess" => workgroup_memory_explicit_layout8_bit_access,
        "workgroupMemoryExplicitLayout16BitAccess" => workgroup_memory_explicit_layout16_bit_access,
    }),
    structure!(vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR,
               Extension(khr::shader_subgroup_uniform_control_flow::NAME), {
        "shaderSubgroupUniformControlFlow" => shader_subgroup_uniform_control_flow,
    }),
    structure!(vk::PhysicalDeviceShaderIntegerFunctions2FeaturesINTEL,
               Extension(intel::shader_integer_functions2::NAME), {
        "shaderIntegerFunctions2" => shader_integer_functions2,
    }),
    structure!(vk::PhysicalDeviceShaderCoreBuiltinsFeaturesARM, Extension(arm::shader_core_builtins::NAME), {
        "shaderCoreBuiltins" => shader_core_builtins,
    }),
    structure!(vk::PhysicalDeviceShaderImageFootprintFeaturesNV, Extension(nv::shader_image_footprint::NAME), {
        "imageFootprint" => image_footprint,
    }),
    structure!(vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR,
               Extension(khr::fragment_shader_barycentric::NAME), {
        "fragmentShaderBarycentric" => fragment_shader_barycentric,
    }),
    structure!(vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT, Extension(ext::fragment_shader_interlock::NAME), {
        "fragmentShaderSampleInterlock" => fragment_shader_sample_interlock,
        "fragmentShaderPixelInterlock" => fragment_shader_pixel_interlock,
    }),
    structure!(vk::PhysicalDeviceComputeShaderDerivativesFeaturesNV,
               Renamed { older: nv::compute_shader_derivatives::NAME, extension: newer::KHR_DERIVATIVES, header: 295 }, {
        "computeDerivativeGroupQuads" => compute_derivative_group_quads,
        "computeDerivativeGroupLinear" => compute_derivative_group_linear,
    }),
    structure!(vk::PhysicalDeviceShaderQuadControlFeaturesKHR,
               Recent { extension: khr::shader_quad_control::NAME, header: 276 }, {
        "shaderQuadControl" => shader_quad_control,
    }),
    structure!(vk::PhysicalDeviceShaderAtomicFloat16VectorFeaturesNV,
               Recent { extension: nv::shader_atomic_float16_vector::NAME, header: 278 }, {
        "shaderFloat16VectorAtomics" => shader_float16_vector_atomics,
    }),
    structure!(newer::ReplicatedCompositesFeatures, Recent { extension: newer::EXT_REPLICATED_COMPOSITES, header: 286 }, {
        "shaderReplicatedComposites" => shader_replicated_composites,
    }),
    structure!(newer::RelaxedInstructionFeatures, Recent { extension: newer::KHR_RELAXED_INSTRUCTION, header: 288 }, {
        "shaderRelaxedExtendedInstruction" => shader_relaxed_extended_instruction,
    }),
    structure!(newer::ShaderFmaFeatures, Recent { extension: newer::KHR_SHADER_FMA, header: 329 }, {
        "shaderFmaFloat16" => shader_fma_float16,
        "shaderFmaFloat32" => shader_fma_float32,
        "shaderFmaFloat64" => shader_fma_float64,
    }),
    structure!(vk::PhysicalDeviceCooperativeMatrixFeaturesKHR,
               Recent { extension: khr::cooperative_matrix::NAME, header: 255 }, {
        "cooperativeMatrix" => cooperative_matrix,
    }),
    structure!(vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR,
               Recent { extension: khr::shader_subgroup_rotate::NAME, header: 276 }, {
        "shaderSubgroupRotate" => shader_subgroup_rotate,
        "shaderSubgroupRotateClustered" => shader_subgroup_rotate_clustered,
    }),
    structure!(vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
               Recent { extension: khr::shader_maximal_reconvergence::NAME, header: 276 }, {
        "shaderMaximalReconvergence" => shader_maximal_reconvergence,
    }),
    structure!(vk::PhysicalDeviceShaderFloatControls2FeaturesKHR,
               Recent { extension: khr::shader_float_controls2::NAME, header: 276 }, {
        "shaderFloatControls2" => shader_float_controls2,
    }),
    structure!(vk::PhysicalDeviceShaderExpectAssumeFeaturesKHR,
               Recent { extension: khr::shader_expect_assume::NAME, header: 276 }, {
        "shaderExpectAssume" => shader_expect_assume,
    }),
    structure!(newer::CooperativeMatrix2Features, Recent { extension: newer::NV_COOPERATIVE_MATRIX2, header: 300 }, {
        "cooperativeMatrixWorkgroupScope" => cooperative_matrix_workgroup_scope,
        "cooperativeMatrixFlexibleDimensions" => cooperative_matrix_flexible_dimensions,
        "cooperativeMatrixReductions" => cooperative_matrix_reductions,
        "cooperativeMatrixConversions" => cooperative_matrix_conversions,
        "cooperativeMatrixPerElementOperations" => cooperative_matrix_per_element_operations,
        "cooperativeMatrixTensorAddressing" => cooperative_matrix_tensor_addressing,
        "cooperativeMatrixBlockLoads" => cooperative_matrix_block_loads,
    }),
    structure!(newer::ShaderBfloat16Features, Recent { extension: newer::KHR_SHADER_BFLOAT16, header: 311 }, {
        "shaderBFloat16Type" => shader_bfloat16_type,
        "shaderBFloat16DotProduct" => shader_bfloat16_dot_product,
        "shaderBFloat16CooperativeMatrix" => shader_bfloat16_cooperative_matrix,
    }),
    structure!(newer::ShaderFloat8Features, Recent { extension: newer::EXT_SHADER_FLOAT8, header: 317 }, {
        "shaderFloat8" => shader_float8,
        "shaderFloat8CooperativeMatrix" => shader_float8_cooperative_matrix,
    }),
];

/// Extensions that have no feature structure, enabled where a device offers them.
pub const PLAIN_EXTENSIONS: &[&CStr] = &[
    khr::portability_subset::NAME,
    khr::shader_non_semantic_info::NAME,
    khr::shader_float_controls::NAME,
    ext::shader_subgroup_ballot::NAME,
    ext::shader_subgroup_vote::NAME,
    nv::shader_subgroup_partitioned::NAME,
    amd::shader_ballot::NAME,
    amd::shader_trinary_minmax::NAME,
    amd::gcn_shader::NAME,
    amd::texture_gather_bias_lod::NAME,
    amd::shader_image_load_store_lod::NAME,
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_structure_that_ash_knows_is_a_feature_structure() {
        for structure in STRUCTURES {
            if matches!(structure.origin, Recent { header, .. } if header > vk::HEADER_VERSION) {
                continue;
            }
            let name = format!("{:?}", structure.kind);
            assert!(name.starts_with("PHYSICAL_DEVICE") && name.contains("FEATURES"), "{name}");
        }
    }
}

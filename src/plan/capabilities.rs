//! The Vulkan version and the features that a SPIR-V module needs.

use crate::device::Device;
use crate::shader::{Reflection, Stage};
use crate::support::error::{Error, Result};
use rspirv::spirv::Capability::{self, *};

/// The name, among a device's features, for having subgroup operations in fragment shaders.
pub const FRAGMENT_SUBGROUPS: &str = "subgroupsInFragmentShaders";

/// SPIR-V's capabilities, each with the feature that it needs.
const CAPABILITY_NEEDS: &[(Capability, &str)] = &[
    (Float64, "shaderFloat64"),
    (Float16, "shaderFloat16"),
    (Int64, "shaderInt64"),
    (Int16, "shaderInt16"),
    (Int8, "shaderInt8"),
    (Int64ImageEXT, "shaderImageInt64Atomics"),
    (StorageBuffer16BitAccess, "storageBuffer16BitAccess"),
    (UniformAndStorageBuffer16BitAccess, "uniformAndStorageBuffer16BitAccess"),
    (StoragePushConstant16, "storagePushConstant16"),
    (StorageInputOutput16, "storageInputOutput16"),
    (StorageBuffer8BitAccess, "storageBuffer8BitAccess"),
    (UniformAndStorageBuffer8BitAccess, "uniformAndStorageBuffer8BitAccess"),
    (StoragePushConstant8, "storagePushConstant8"),
    (VariablePointers, "variablePointers"),
    (VariablePointersStorageBuffer, "variablePointersStorageBuffer"),
    (PhysicalStorageBufferAddresses, "bufferDeviceAddress"),
    (VulkanMemoryModel, "vulkanMemoryModel"),
    (VulkanMemoryModelDeviceScope, "vulkanMemoryModelDeviceScope"),
    (RuntimeDescriptorArray, "runtimeDescriptorArray"),
    (StorageBufferArrayNonUniformIndexing, "shaderStorageBufferArrayNonUniformIndexing"),
    (UniformBufferArrayNonUniformIndexing, "shaderUniformBufferArrayNonUniformIndexing"),
    (SampledImageArrayNonUniformIndexing, "shaderSampledImageArrayNonUniformIndexing"),
    (StorageImageArrayNonUniformIndexing, "shaderStorageImageArrayNonUniformIndexing"),
    (ImageGatherExtended, "shaderImageGatherExtended"),
    (ImageCubeArray, "imageCubeArray"),
    (SampledCubeArray, "imageCubeArray"),
    (SampleRateShading, "sampleRateShading"),
    (GroupNonUniform, "subgroupBasic"),
    (GroupNonUniformVote, "subgroupVote"),
    (GroupNonUniformArithmetic, "subgroupArithmetic"),
    (GroupNonUniformBallot, "subgroupBallot"),
    (GroupNonUniformShuffle, "subgroupShuffle"),
    (GroupNonUniformShuffleRelative, "subgroupShuffleRelative"),
    (GroupNonUniformClustered, "subgroupClustered"),
    (GroupNonUniformQuad, "subgroupQuad"),
    (GroupNonUniformRotateKHR, "shaderSubgroupRotate"),
    (DotProduct, "shaderIntegerDotProduct"),
    (DemoteToHelperInvocation, "shaderDemoteToHelperInvocation"),
    (CooperativeMatrixKHR, "cooperativeMatrix"),
    (BFloat16TypeKHR, "shaderBFloat16Type"),
    (BFloat16DotProductKHR, "shaderBFloat16DotProduct"),
    (BFloat16CooperativeMatrixKHR, "shaderBFloat16CooperativeMatrix"),
    (Float8EXT, "shaderFloat8"),
    (Float8CooperativeMatrixEXT, "shaderFloat8CooperativeMatrix"),
    (WorkgroupMemoryExplicitLayoutKHR, "workgroupMemoryExplicitLayout"),
    (ShaderSMBuiltinsNV, "shaderSMBuiltins"),
    (ExpectAssumeKHR, "shaderExpectAssume"),
    (FloatControls2, "shaderFloatControls2"),
    (UniformBufferArrayDynamicIndexing, "shaderUniformBufferArrayDynamicIndexing"),
    (SampledImageArrayDynamicIndexing, "shaderSampledImageArrayDynamicIndexing"),
    (StorageBufferArrayDynamicIndexing, "shaderStorageBufferArrayDynamicIndexing"),
    (StorageImageArrayDynamicIndexing, "shaderStorageImageArrayDynamicIndexing"),
    (WorkgroupMemoryExplicitLayout8BitAccessKHR, "workgroupMemoryExplicitLayout8BitAccess"),
    (WorkgroupMemoryExplicitLayout16BitAccessKHR, "workgroupMemoryExplicitLayout16BitAccess"),
    (CooperativeMatrixReductionsNV, "cooperativeMatrixReductions"),
    (CooperativeMatrixConversionsNV, "cooperativeMatrixConversions"),
    (CooperativeMatrixPerElementOperationsNV, "cooperativeMatrixPerElementOperations"),
    (CooperativeMatrixTensorAddressingNV, "cooperativeMatrixTensorAddressing"),
    (CooperativeMatrixBlockLoadsNV, "cooperativeMatrixBlockLoads"),
    (ComputeDerivativeGroupQuadsKHR, "computeDerivativeGroupQuads"),
    (ComputeDerivativeGroupLinearKHR, "computeDerivativeGroupLinear"),
    (QuadControlKHR, "shaderQuadControl"),
    (ReplicatedCompositesEXT, "shaderReplicatedComposites"),
    (MinLod, "shaderResourceMinLod"),
    (SparseResidency, "shaderResourceResidency"),
    (UniformTexelBufferArrayDynamicIndexing, "shaderUniformTexelBufferArrayDynamicIndexing"),
    (StorageTexelBufferArrayDynamicIndexing, "shaderStorageTexelBufferArrayDynamicIndexing"),
    (UniformTexelBufferArrayNonUniformIndexing, "shaderUniformTexelBufferArrayNonUniformIndexing"),
    (StorageTexelBufferArrayNonUniformIndexing, "shaderStorageTexelBufferArrayNonUniformIndexing"),
    (AtomicFloat16VectorNV, "shaderFloat16VectorAtomics"),
    (IntegerFunctions2INTEL, "shaderIntegerFunctions2"),
    (CoreBuiltinsARM, "shaderCoreBuiltins"),
    (ImageFootprintNV, "imageFootprint"),
    (InterpolationFunction, "sampleRateShading"),
    (FragmentBarycentricKHR, "fragmentShaderBarycentric"),
    (FragmentShaderSampleInterlockEXT, "fragmentShaderSampleInterlock"),
    (FragmentShaderPixelInterlockEXT, "fragmentShaderPixelInterlock"),
    // A fragment shader has these for some inputs, and a ready module for its other entry points.
    (Geometry, "geometryShader"),
    (Tessellation, "tessellationShader"),
    (ClipDistance, "shaderClipDistance"),
    (CullDistance, "shaderCullDistance"),
    (DrawParameters, "shaderDrawParameters"),
    (MultiView, "multiview"),
];

/// Capabilities that any feature with this in its name allows. The instructions say which of them are needed.
const CAPABILITY_FAMILIES: &[(Capability, &str)] = &[
    (Int64Atomics, "Int64Atomics"),
    (AtomicFloat16AddEXT, "Float16AtomicAdd"),
    (AtomicFloat32AddEXT, "Float32AtomicAdd"),
    (AtomicFloat64AddEXT, "Float64AtomicAdd"),
    (AtomicFloat16MinMaxEXT, "Float16AtomicMinMax"),
    (AtomicFloat32MinMaxEXT, "Float32AtomicMinMax"),
    (AtomicFloat64MinMaxEXT, "Float64AtomicMinMax"),
    (ShaderClockKHR, "Clock"),
    (FMAKHR, "shaderFma"),
    (DenormPreserve, "DenormPreserve"),
    (DenormFlushToZero, "DenormFlushToZero"),
    (SignedZeroInfNanPreserve, "SignedZeroInfNanPreserve"),
    (RoundingModeRTE, "RoundingModeRTE"),
    (RoundingModeRTZ, "RoundingModeRTZ"),
];

/// SPIR-V's extensions that no capability above speaks for, each with the feature or extension that it needs.
const EXTENSION_NEEDS: &[(&str, &str)] = &[
    ("SPV_KHR_maximal_reconvergence", "shaderMaximalReconvergence"),
    ("SPV_KHR_subgroup_uniform_control_flow", "shaderSubgroupUniformControlFlow"),
    ("SPV_KHR_shader_ballot", "VK_EXT_shader_subgroup_ballot"),
    ("SPV_KHR_subgroup_vote", "VK_EXT_shader_subgroup_vote"),
    ("SPV_NV_cooperative_matrix2", "VK_NV_cooperative_matrix2"),
    ("SPV_NV_tensor_addressing", "VK_NV_cooperative_matrix2"),
    ("SPV_NV_shader_subgroup_partitioned", "VK_NV_shader_subgroup_partitioned"),
    ("SPV_AMD_shader_ballot", "VK_AMD_shader_ballot"),
    ("SPV_AMD_shader_trinary_minmax", "VK_AMD_shader_trinary_minmax"),
    ("SPV_AMD_gcn_shader", "VK_AMD_gcn_shader"),
    ("SPV_AMD_texture_gather_bias_lod", "VK_AMD_texture_gather_bias_lod"),
    ("SPV_AMD_shader_image_load_store_lod", "VK_AMD_shader_image_load_store_lod"),
    ("SPV_KHR_relaxed_extended_instruction", "shaderRelaxedExtendedInstruction"),
];

/// Capabilities that need nothing beyond Vulkan 1.1, or that come with a capability or an extension above.
const FREE_CAPABILITIES: &[Capability] = &[
    Matrix,
    Shader,
    Sampled1D,
    Image1D,
    SampledBuffer,
    ImageBuffer,
    ImageQuery,
    DerivativeControl,
    StorageImageExtendedFormats,
    // These two depend on the format that is bound: see `formatless`.
    StorageImageReadWithoutFormat,
    StorageImageWriteWithoutFormat,
    DeviceGroup,
    ShaderNonUniform,
    DotProductInputAll,
    DotProductInput4x8Bit,
    DotProductInput4x8BitPacked,
    SubgroupBallotKHR,
    SubgroupVoteKHR,
    Groups,
    GroupNonUniformPartitionedEXT,
    TensorAddressingNV,
    ImageGatherBiasLodAMD,
    ImageReadWriteLodAMD,
];

pub fn need(feature: &str, device: &Device) -> Result<()> {
    if device.has(feature) { Ok(()) } else { Err(Error::unsupported(format!("the device lacks {feature}"))) }
}

/// Whether the device can make a pipeline from the module.
pub fn check_module(reflection: &Reflection, device: &Device) -> Result<()> {
    check_version(reflection.spirv_version, device)?;
    for feature in &reflection.features {
        need(feature, device)?;
    }
    for capability in &reflection.capabilities {
        check_capability(*capability, device)?;
    }
    if reflection.stage == Stage::Fragment && reflection.capabilities.contains(&GroupNonUniform) {
        need(FRAGMENT_SUBGROUPS, device)?;
    }
    for extension in &reflection.extensions {
        check_extension(extension, device)?;
    }
    Ok(())
}

fn check_version(spirv: (u8, u8), device: &Device) -> Result<()> {
    let needed_minor = match spirv {
        (1, 0..=3) => 1,
        (1, 4..=5) => 2,
        _ => 3,
    };
    if (1, needed_minor) > device.vulkan {
        let (major, minor) = device.vulkan;
        let message = format!("the shader needs Vulkan 1.{needed_minor}, and the device has {major}.{minor}");
        return Err(Error::unsupported(message));
    }
    Ok(())
}

fn check_capability(capability: Capability, device: &Device) -> Result<()> {
    if FREE_CAPABILITIES.contains(&capability) {
        return Ok(());
    }
    if let Some((_, family)) = CAPABILITY_FAMILIES.iter().find(|(known, _)| *known == capability) {
        let has_member = device.features.iter().any(|(feature, has)| *has && feature.contains(family));
        return if has_member { Ok(()) } else { need(family, device) };
    }
    match CAPABILITY_NEEDS.iter().find(|(known, _)| *known == capability) {
        Some((_, feature)) => need(feature, device),
        None => Err(Error::unsupported(format!("the runner cannot enable the SPIR-V capability {capability:?}"))),
    }
}

fn check_extension(extension: &str, device: &Device) -> Result<()> {
    match EXTENSION_NEEDS.iter().find(|(known, _)| *known == extension) {
        Some((_, feature)) => need(feature, device),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device_with(feature: &str) -> Device {
        Device { features: [(feature.to_owned(), true)].into(), ..Device::generic() }
    }

    fn refusal(checked: Result<()>) -> String {
        checked.unwrap_err().to_string()
    }

    #[test]
    fn a_capability_is_free_or_needs_its_feature_or_is_refused() {
        let device = device_with("shaderFloat64");
        assert!(check_capability(Float64, &device).is_ok());
        assert!(check_capability(ImageQuery, &device).is_ok());
        assert_eq!(refusal(check_capability(Int8, &device)), "the device lacks shaderInt8");
        assert_eq!(
            refusal(check_capability(RayQueryKHR, &device)),
            "the runner cannot enable the SPIR-V capability RayQueryKHR"
        );
    }

    #[test]
    fn no_capability_is_listed_twice() {
        let mut all: Vec<Capability> = CAPABILITY_NEEDS.iter().map(|(capability, _)| *capability).collect();
        all.extend(CAPABILITY_FAMILIES.iter().map(|(capability, _)| *capability));
        all.extend(FREE_CAPABILITIES);
        for (position, capability) in all.iter().enumerate() {
            assert!(!all[..position].contains(capability), "{capability:?}");
        }
    }

    #[test]
    fn only_a_listed_extension_needs_anything() {
        let device = device_with("shaderFloat64");
        assert!(check_extension("SPV_KHR_storage_buffer_storage_class", &device).is_ok());
        assert_eq!(refusal(check_extension("SPV_AMD_gcn_shader", &device)), "the device lacks VK_AMD_gcn_shader");
    }

    #[test]
    fn newer_spirv_needs_newer_vulkan() {
        let device = Device { vulkan: (1, 1), ..Device::generic() };
        assert!(check_version((1, 3), &device).is_ok());
        assert_eq!(refusal(check_version((1, 4), &device)), "the shader needs Vulkan 1.2, and the device has 1.1");
        assert_eq!(refusal(check_version((1, 6), &device)), "the shader needs Vulkan 1.3, and the device has 1.1");
    }
}

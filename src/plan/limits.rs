//! Whether a device can run a job. Past a limit Vulkan's behaviour is undefined, so all is checked first.

use super::job::{Grid, Job, Launch, product};
use crate::device::Device;
use crate::shader::{Descriptor, Reflection, Stage, Tile};
use crate::support::error::{Error, Result};
use crate::support::text::{joined, size};
use std::collections::BTreeMap;

/// SPIR-V's capabilities and extensions, each with the feature or extension that it needs.
const NEEDS: &[(&str, &str)] = &[
    ("Float64", "shaderFloat64"),
    ("Float16", "shaderFloat16"),
    ("Int64", "shaderInt64"),
    ("Int16", "shaderInt16"),
    ("Int8", "shaderInt8"),
    ("Int64Atomics", "shaderBufferInt64Atomics"),
    ("Int64ImageEXT", "shaderImageInt64Atomics"),
    ("StorageBuffer16BitAccess", "storageBuffer16BitAccess"),
    ("UniformAndStorageBuffer16BitAccess", "uniformAndStorageBuffer16BitAccess"),
    ("StoragePushConstant16", "storagePushConstant16"),
    ("StorageInputOutput16", "storageInputOutput16"),
    ("StorageBuffer8BitAccess", "storageBuffer8BitAccess"),
    ("UniformAndStorageBuffer8BitAccess", "uniformAndStorageBuffer8BitAccess"),
    ("StoragePushConstant8", "storagePushConstant8"),
    ("VariablePointers", "variablePointers"),
    ("VariablePointersStorageBuffer", "variablePointersStorageBuffer"),
    ("PhysicalStorageBufferAddresses", "bufferDeviceAddress"),
    ("VulkanMemoryModel", "vulkanMemoryModel"),
    ("VulkanMemoryModelDeviceScope", "vulkanMemoryModelDeviceScope"),
    ("RuntimeDescriptorArray", "runtimeDescriptorArray"),
    ("StorageBufferArrayNonUniformIndexing", "shaderStorageBufferArrayNonUniformIndexing"),
    ("UniformBufferArrayNonUniformIndexing", "shaderUniformBufferArrayNonUniformIndexing"),
    ("SampledImageArrayNonUniformIndexing", "shaderSampledImageArrayNonUniformIndexing"),
    ("StorageImageArrayNonUniformIndexing", "shaderStorageImageArrayNonUniformIndexing"),
    ("ImageGatherExtended", "shaderImageGatherExtended"),
    ("ImageCubeArray", "imageCubeArray"),
    ("SampledCubeArray", "imageCubeArray"),
    ("SampleRateShading", "sampleRateShading"),
    ("GroupNonUniform", "subgroupBasic"),
    ("GroupNonUniformVote", "subgroupVote"),
    ("GroupNonUniformArithmetic", "subgroupArithmetic"),
    ("GroupNonUniformBallot", "subgroupBallot"),
    ("GroupNonUniformShuffle", "subgroupShuffle"),
    ("GroupNonUniformShuffleRelative", "subgroupShuffleRelative"),
    ("GroupNonUniformClustered", "subgroupClustered"),
    ("GroupNonUniformQuad", "subgroupQuad"),
    ("GroupNonUniformRotateKHR", "shaderSubgroupRotate"),
    ("AtomicFloat32AddEXT", "shaderBufferFloat32AtomicAdd"),
    ("AtomicFloat64AddEXT", "shaderBufferFloat64AtomicAdd"),
    ("AtomicFloat16AddEXT", "shaderBufferFloat16AtomicAdd"),
    ("AtomicFloat16MinMaxEXT", "shaderBufferFloat16AtomicMinMax"),
    ("AtomicFloat32MinMaxEXT", "shaderBufferFloat32AtomicMinMax"),
    ("AtomicFloat64MinMaxEXT", "shaderBufferFloat64AtomicMinMax"),
    ("DotProduct", "shaderIntegerDotProduct"),
    ("DemoteToHelperInvocation", "shaderDemoteToHelperInvocation"),
    ("CooperativeMatrixKHR", "cooperativeMatrix"),
    ("BFloat16TypeKHR", "shaderBFloat16Type"),
    ("BFloat16DotProductKHR", "shaderBFloat16DotProduct"),
    ("BFloat16CooperativeMatrixKHR", "shaderBFloat16CooperativeMatrix"),
    ("Float8EXT", "shaderFloat8"),
    ("Float8CooperativeMatrixEXT", "shaderFloat8CooperativeMatrix"),
    ("WorkgroupMemoryExplicitLayoutKHR", "workgroupMemoryExplicitLayout"),
    ("ShaderClockKHR", "shaderSubgroupClock"),
    ("ShaderSMBuiltinsNV", "shaderSMBuiltins"),
    ("ExpectAssumeKHR", "shaderExpectAssume"),
    ("FloatControls2", "shaderFloatControls2"),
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
];

/// Capabilities that need nothing beyond Vulkan 1.1, or that come with one above.
const FREE: &str = "Matrix Shader Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery DerivativeControl \
    StorageImageExtendedFormats StorageImageReadWithoutFormat StorageImageWriteWithoutFormat DeviceGroup \
    UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing StorageBufferArrayDynamicIndexing \
    StorageImageArrayDynamicIndexing ShaderNonUniform DenormPreserve DenormFlushToZero SignedZeroInfNanPreserve \
    RoundingModeRTE RoundingModeRTZ DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked \
    SubgroupBallotKHR SubgroupVoteKHR Groups GroupNonUniformPartitionedNV GroupNonUniformPartitionedEXT \
    WorkgroupMemoryExplicitLayout8BitAccessKHR WorkgroupMemoryExplicitLayout16BitAccessKHR TensorAddressingNV \
    CooperativeMatrixReductionsNV CooperativeMatrixConversionsNV CooperativeMatrixPerElementOperationsNV \
    CooperativeMatrixTensorAddressingNV CooperativeMatrixBlockLoadsNV";

fn at_most(what: std::fmt::Arguments, wanted: impl Into<u128>, limit_name: &str, limit: impl Into<u128>) -> Result<()> {
    match (wanted.into(), limit.into()) {
        (wanted, limit) if wanted > limit => {
            Err(Error::unsupported(format!("{what}: {wanted} is past the device's {limit_name} of {limit}")))
        }
        _ => Ok(()),
    }
}

pub fn need(feature: &str, device: &Device) -> Result<()> {
    if device.has(feature) { Ok(()) } else { Err(Error::unsupported(format!("the device lacks {feature}"))) }
}

pub fn check_workgroup(workgroup: [u32; 3], device: &Device) -> Result<()> {
    if workgroup.contains(&0) {
        return Err("a workgroup size comes to 0".into());
    }
    at_most(
        format_args!("invocations in a workgroup"),
        product(workgroup),
        "maxComputeWorkGroupInvocations",
        device.max_invocations,
    )?;
    (0..3).try_for_each(|axis| {
        at_most(
            format_args!("workgroup size in {}", &"xyz"[axis..=axis]),
            workgroup[axis],
            "maxComputeWorkGroupSize",
            device.max_workgroup[axis],
        )
    })
}

pub fn check_module(reflection: &Reflection, device: &Device) -> Result<()> {
    let vulkan = match reflection.spirv_version {
        (1, 0..=3) => (1, 1),
        (1, 4..=5) => (1, 2),
        _ => (1, 3),
    };
    if vulkan > device.vulkan {
        let (major, minor) = device.vulkan;
        return Err(Error::unsupported(format!(
            "the shader needs Vulkan 1.{}, and the device has {major}.{minor}",
            vulkan.1
        )));
    }
    let needed = |name: &str| NEEDS.iter().find(|(known, _)| *known == name).map(|(_, feature)| need(feature, device));
    for capability in
        reflection.capabilities.iter().filter(|capability| **capability != rspirv::spirv::Capability::Shader)
    {
        let name = format!("{capability:?}");
        let unknown = || Err(Error::unsupported(format!("the runner cannot enable the SPIR-V capability {name}")));
        needed(&name).unwrap_or_else(|| if FREE.split(' ').any(|free| free == name) { Ok(()) } else { unknown() })?;
    }
    reflection.extensions.iter().filter_map(|name| needed(name)).collect()
}

fn check_tile(tile: &Tile, device: &Device) -> Result<()> {
    // A matrix's integers take their sign from each operation.
    let same = |a: &str, b: &str| a.replace('u', "i") == b.replace('u', "i");
    let listed = device.matrix_shapes.iter().any(|shape| match tile.role {
        0 => (shape.m, shape.k) == (tile.rows, tile.columns) && same(&shape.a, tile.component),
        1 => (shape.k, shape.n) == (tile.rows, tile.columns) && same(&shape.b, tile.component),
        _ => {
            (shape.m, shape.n) == (tile.rows, tile.columns)
                && [&shape.c, &shape.result].iter().any(|name| same(name, tile.component))
        }
    });
    if !tile.spans_subgroup {
        return need("cooperativeMatrixWorkgroupScope", device);
    }
    if listed || device.features.is_empty() {
        return Ok(());
    }
    let error = Error::unsupported(format!(
        "the device has no {}x{} cooperative matrix of {}",
        tile.rows, tile.columns, tile.component
    ));
    Err(error.help("sweep `{ each = \"device.matrix_shapes\" }`"))
}

pub fn check_launch(launch: &Launch, device: &Device) -> Result<()> {
    let (program, interface) = (&launch.program, &launch.interface);
    if program.module.reflection.stage == Stage::Fragment {
        if !device.has_graphics {
            return Err(Error::unsupported("the device has no graphics queue"));
        }
        if interface.bindings.iter().any(|binding| binding.used && binding.writable) {
            need("fragmentStoresAndAtomics", device)?;
        }
    }
    check_workgroup(interface.workgroup, device)?;
    at_most(
        format_args!("bytes of shared memory"),
        interface.shared_bytes,
        "maxComputeSharedMemorySize",
        device.max_shared_bytes,
    )?;
    at_most(
        format_args!("bytes of push constants"),
        program.push_bytes,
        "maxPushConstantsSize",
        device.max_push_bytes,
    )?;
    if let Grid::Groups(groups) = launch.grid {
        for (axis, count) in groups.into_iter().enumerate() {
            at_most(
                format_args!("groups in {}", &"xyz"[axis..=axis]),
                count,
                "maxComputeWorkGroupCount",
                device.max_groups[axis],
            )?;
        }
    }
    let subgroup = launch.subgroup_size(device);
    if program.subgroup_size.is_some() {
        if !device.subgroup_sizes.contains(&subgroup) {
            let sizes = joined(&device.subgroup_sizes, ", ");
            return Err(Error::unsupported(format!("the device has no subgroup size {subgroup}, only {sizes}")));
        }
        let subgroups = product(interface.workgroup).div_ceil(subgroup.into());
        at_most(
            format_args!("subgroups in a workgroup"),
            subgroups,
            "maxComputeWorkgroupSubgroups",
            device.max_subgroups,
        )?;
    }
    interface.tiles.iter().try_for_each(|tile| check_tile(tile, device))?;
    if program.full_subgroups && !interface.workgroup[0].is_multiple_of(subgroup) {
        let width = interface.workgroup[0];
        return Err(Error::unsupported(format!(
            "cooperative matrices need full subgroups: {width} is no multiple of {subgroup}"
        )));
    }
    let mut descriptors = BTreeMap::new();
    for slot in &program.slots {
        at_most(format_args!("descriptor sets"), u64::from(slot.set) + 1, "maxBoundDescriptorSets", device.max_sets)?;
        let sampler = (slot.descriptor == Descriptor::CombinedImage).then_some(Descriptor::Sampler);
        for kind in sampler.into_iter().chain([slot.descriptor]) {
            *descriptors.entry(kind.name()).or_insert(0u64) += u64::from(slot.count);
        }
    }
    descriptors.into_iter().try_for_each(|(kind, count)| {
        at_most(
            format_args!("{kind}s"),
            count,
            "limit for one shader",
            device.max_descriptors.get(kind).copied().unwrap_or(u32::MAX),
        )
    })
}

pub fn check_resources(job: &Job, device: &Device) -> Result<()> {
    for launch in job.launches() {
        for (slot, positions) in launch.program.slots.iter().zip(&launch.bound) {
            for resource in positions.iter().flatten().map(|position| &job.resources[*position]) {
                let texel = resource.texels().map_or(1, |format| format.texel_bytes());
                let (limit_name, limit) = match slot.descriptor {
                    Descriptor::StorageBuffer => ("maxStorageBufferRange", device.max_buffer_bytes),
                    Descriptor::UniformBuffer => ("maxUniformBufferRange", device.max_uniform_bytes),
                    Descriptor::StorageTexels | Descriptor::UniformTexels => {
                        ("texel buffer size", device.max_texel_elements * texel)
                    }
                    _ => continue,
                };
                at_most(format_args!("bytes in `{}`", resource.name), resource.contents.bytes(), limit_name, limit)?;
            }
        }
    }
    let mut totals = BTreeMap::new();
    for resource in &job.resources {
        let (name, bytes) = (&resource.name, resource.contents.bytes());
        if let Some(image) = resource.image() {
            let limit = device.max_image_extent[image.view.dimensions - 1];
            image.extent.iter().try_for_each(|size| {
                at_most(format_args!("the extent of `{name}`"), *size, "maxImageDimension", limit)
            })?;
        }
        at_most(format_args!("bytes in `{name}`"), bytes, "maxMemoryAllocationSize", device.max_allocation_bytes)?;
        *totals.entry(resource.memory.name()).or_insert(0u64) += bytes;
    }
    totals.into_iter().try_for_each(|(memory, total)| match device.heaps.get(memory) {
        None => Err(Error::unsupported(format!("the device has no \"{memory}\" memory"))),
        Some(&heap) if total > heap => Err(Error::unsupported(format!(
            "the buffers need {} of \"{memory}\" memory, and the device has {}",
            size(total),
            size(heap)
        ))),
        Some(_) => Ok(()),
    })
}

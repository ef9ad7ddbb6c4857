//! The feature structures and extensions that are newer than ash 0.38.

use ash::vk::{self, TaggedStructure};
use std::ffi::{CStr, c_void};

pub const NV_COOPERATIVE_MATRIX2: &CStr = c"VK_NV_cooperative_matrix2";

/// `VkPhysicalDeviceCooperativeMatrix2FeaturesNV`.
#[repr(C)]
pub struct CooperativeMatrix2Features {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub cooperative_matrix_workgroup_scope: vk::Bool32,
    pub cooperative_matrix_flexible_dimensions: vk::Bool32,
    pub cooperative_matrix_reductions: vk::Bool32,
    pub cooperative_matrix_conversions: vk::Bool32,
    pub cooperative_matrix_per_element_operations: vk::Bool32,
    pub cooperative_matrix_tensor_addressing: vk::Bool32,
    pub cooperative_matrix_block_loads: vk::Bool32,
}

// SAFETY: the layout and the number are those of the Vulkan registry.
unsafe impl TaggedStructure for CooperativeMatrix2Features {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_593_000);
}

pub const KHR_SHADER_BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`.
#[repr(C)]
pub struct ShaderBfloat16Features {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub shader_bfloat16_type: vk::Bool32,
    pub shader_bfloat16_dot_product: vk::Bool32,
    pub shader_bfloat16_cooperative_matrix: vk::Bool32,
}

// SAFETY: the layout and the number are those of the Vulkan registry.
unsafe impl TaggedStructure for ShaderBfloat16Features {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_141_000);
}

pub const EXT_SHADER_FLOAT8: &CStr = c"VK_EXT_shader_float8";

/// `VkPhysicalDeviceShaderFloat8FeaturesEXT`.
#[repr(C)]
pub struct ShaderFloat8Features {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub shader_float8: vk::Bool32,
    pub shader_float8_cooperative_matrix: vk::Bool32,
}

// SAFETY: the layout and the number are those of the Vulkan registry.
unsafe impl TaggedStructure for ShaderFloat8Features {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_567_000);
}

pub const KHR_DERIVATIVES: &CStr = c"VK_KHR_compute_shader_derivatives";

pub const EXT_REPLICATED_COMPOSITES: &CStr = c"VK_EXT_shader_replicated_composites";

/// `VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT`.
#[repr(C)]
pub struct ReplicatedCompositesFeatures {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub shader_replicated_composites: vk::Bool32,
}

// SAFETY: the layout and the number are those of the Vulkan registry.
unsafe impl TaggedStructure for ReplicatedCompositesFeatures {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_564_000);
}

pub const KHR_RELAXED_INSTRUCTION: &CStr = c"VK_KHR_shader_relaxed_extended_instruction";

/// `VkPhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR`.
#[repr(C)]
pub struct RelaxedInstructionFeatures {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub shader_relaxed_extended_instruction: vk::Bool32,
}

// SAFETY: the layout and the number are those of the Vulkan registry.
unsafe impl TaggedStructure for RelaxedInstructionFeatures {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_558_000);
}

pub const KHR_SHADER_FMA: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`.
#[repr(C)]
pub struct ShaderFmaFeatures {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub shader_fma_float16: vk::Bool32,
    pub shader_fma_float32: vk::Bool32,
    pub shader_fma_float64: vk::Bool32,
}

// SAFETY: the layout and the number are those of the Vulkan registry.
unsafe impl TaggedStructure for ShaderFmaFeatures {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_579_000);
}

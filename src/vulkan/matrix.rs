//! The cooperative matrix products that a device offers.

use crate::device::MatrixShape;
use ash::khr::cooperative_matrix;
use ash::vk::{self, ComponentTypeKHR as Component};

// ash 0.38 lacks these, which come from VK_KHR_shader_bfloat16 and VK_EXT_shader_float8.
const BFLOAT16: Component = Component::from_raw(1_000_141_000);
const FLOAT8_E4M3: Component = Component::from_raw(1_000_491_002);
const FLOAT8_E5M2: Component = Component::from_raw(1_000_491_003);

/// The distinct shapes that a subgroup multiplies without saturation. The device must have `cooperativeMatrix`.
pub fn matrix_shapes(entry: &ash::Entry, instance: &ash::Instance, physical: vk::PhysicalDevice) -> Vec<MatrixShape> {
    let extension = cooperative_matrix::Instance::new(entry, instance);
    // SAFETY: the device has the extension.
    let listed = unsafe { extension.get_physical_device_cooperative_matrix_properties(physical) }.unwrap_or_default();
    let mut shapes = Vec::new();
    for product in &listed {
        if product.scope == vk::ScopeKHR::SUBGROUP
            && product.saturating_accumulation == vk::FALSE
            && let Some(shape) = shape_of(product)
            && !shapes.contains(&shape)
        {
            shapes.push(shape);
        }
    }
    shapes
}

/// None if the runner has no name for one of the types.
fn shape_of(product: &vk::CooperativeMatrixPropertiesKHR) -> Option<MatrixShape> {
    Some(MatrixShape {
        m: product.m_size,
        n: product.n_size,
        k: product.k_size,
        a: type_name(product.a_type)?.into(),
        b: type_name(product.b_type)?.into(),
        c: type_name(product.c_type)?.into(),
        result: type_name(product.result_type)?.into(),
    })
}

fn type_name(component: Component) -> Option<&'static str> {
    Some(match component {
        Component::FLOAT16 => "f16",
        Component::FLOAT32 => "f32",
        Component::FLOAT64 => "f64",
        Component::SINT8 => "i8",
        Component::SINT16 => "i16",
        Component::SINT32 => "i32",
        Component::SINT64 => "i64",
        Component::UINT8 => "u8",
        Component::UINT16 => "u16",
        Component::UINT32 => "u32",
        Component::UINT64 => "u64",
        BFLOAT16 => "bf16",
        FLOAT8_E4M3 => "e4m3",
        FLOAT8_E5M2 => "e5m2",
        _ => return None,
    })
}

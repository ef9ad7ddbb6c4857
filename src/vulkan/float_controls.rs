//! A device's float controls, under the names by which they are listed among its features.

use crate::shader::needs::{ALL_DENORMS_APART, ALL_ROUNDING_APART, FP32_DENORMS_APART, FP32_ROUNDING_APART};
use ash::vk::{self, ShaderFloatControlsIndependence as Independence};

#[rustfmt::skip]
pub fn named(has: &vk::PhysicalDeviceFloatControlsProperties) -> Vec<(String, bool)> {
    let by_mode = [
        ("DenormPreserve", [has.shader_denorm_preserve_float16, has.shader_denorm_preserve_float32, has.shader_denorm_preserve_float64]),
        ("DenormFlushToZero", [has.shader_denorm_flush_to_zero_float16, has.shader_denorm_flush_to_zero_float32, has.shader_denorm_flush_to_zero_float64]),
        ("RoundingModeRTE", [has.shader_rounding_mode_rte_float16, has.shader_rounding_mode_rte_float32, has.shader_rounding_mode_rte_float64]),
        ("RoundingModeRTZ", [has.shader_rounding_mode_rtz_float16, has.shader_rounding_mode_rtz_float32, has.shader_rounding_mode_rtz_float64]),
        ("SignedZeroInfNanPreserve", [
            has.shader_signed_zero_inf_nan_preserve_float16,
            has.shader_signed_zero_inf_nan_preserve_float32,
            has.shader_signed_zero_inf_nan_preserve_float64,
        ]),
    ];
    let mut named = Vec::new();
    for (mode, by_width) in by_mode {
        for (bits, is_supported) in [16, 32, 64].into_iter().zip(by_width) {
            named.push((format!("shader{mode}Float{bits}"), is_supported == vk::TRUE));
        }
    }
    for (independence, fp32_apart, all_apart) in [
        (has.denorm_behavior_independence, FP32_DENORMS_APART, ALL_DENORMS_APART),
        (has.rounding_mode_independence, FP32_ROUNDING_APART, ALL_ROUNDING_APART),
    ] {
        named.push((fp32_apart.into(), independence != Independence::NONE));
        named.push((all_apart.into(), independence == Independence::ALL));
    }
    named
}

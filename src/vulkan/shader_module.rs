//! Handing SPIR-V to the driver.

use super::features::KHR_DERIVATIVES;
use super::gpu::{Gpu, Owned};
use super::messages::validated;
use crate::shader::Module;
use crate::support::error::Result;
use ash::vk;
use std::borrow::Cow;
use std::sync::Arc;

/// The two names of one extension of SPIR-V, padded to whole words.
const DERIVATIVES: [&str; 2] = ["SPV_NV_compute_shader_derivatives\0\0\0", "SPV_KHR_compute_shader_derivatives\0\0"];

/// Fails for a module that the validation layer objects to, so that no pipeline is made from it.
pub fn shader_module(gpu: &Arc<Gpu>, module: &Module) -> Result<Owned<vk::ShaderModule>> {
    let code = with_devices_derivatives(gpu, module);
    let info = vk::ShaderModuleCreateInfo::default().code(&code);
    // SAFETY: the code parsed as SPIR-V. If it is invalid all the same, the driver can harm only this worker.
    validated(|| gpu.own("vkCreateShaderModule", unsafe { gpu.raw.create_shader_module(&info, None) }))
}

/// Compilers write either name for compute derivatives, and many devices know only one.
fn with_devices_derivatives<'a>(gpu: &Gpu, module: &'a Module) -> Cow<'a, [u32]> {
    let mut code = Cow::Borrowed(module.code.as_slice());
    let [older, newer] = DERIVATIVES;
    let has_newer = gpu.adapter().features.extensions.contains(&KHR_DERIVATIVES);
    let (unknown, known) = if has_newer { (older, newer) } else { (newer, older) };
    let words_of = |name: &str| Vec::from_iter(name.as_bytes().as_chunks().0.iter().copied().map(u32::from_le_bytes));
    let unknown_words = words_of(unknown);
    if module.reflection.extensions.iter().any(|extension| extension == unknown.trim_end_matches('\0'))
        && let Some(start) = code.windows(unknown_words.len()).position(|words| words == unknown_words)
    {
        code.to_mut()[start..][..unknown_words.len()].copy_from_slice(&words_of(known));
    }
    code
}

//! Handing SPIR-V to the driver.

use super::gpu::{Gpu, Owned};
use super::messages::validated;
use crate::shader::Module;
use crate::support::error::Result;
use ash::vk;
use std::sync::Arc;

/// Fails for a module that the validation layer objects to, so that no pipeline is made from it.
pub fn shader_module(gpu: &Arc<Gpu>, module: &Module) -> Result<Owned<vk::ShaderModule>> {
    let info = vk::ShaderModuleCreateInfo::default().code(&module.code);
    // SAFETY: the code parsed as SPIR-V. If it is invalid all the same, the driver can harm only this worker.
    validated(|| gpu.own("vkCreateShaderModule", unsafe { gpu.raw.create_shader_module(&info, None) }))
}

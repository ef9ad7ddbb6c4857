//! The Khronos validation layer, which `--validate` turns on.

use crate::support::error::{Error, Result};
use ash::vk;
use std::ffi::CStr;

/// The validation layer that is installed.
pub struct ValidationLayer {
    /// The version of the Vulkan headers that it was built with.
    pub header: u32,
}

impl ValidationLayer {
    pub const NAME: &CStr = c"VK_LAYER_KHRONOS_validation";

    pub fn find(entry: &ash::Entry) -> Result<Self> {
        // SAFETY: the query takes no handle.
        let layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
        let Some(layer) = layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(Self::NAME)) else {
            let error = Error::invalid("--validate needs the Khronos validation layer");
            return Err(error.help("install it: `apt install vulkan-validationlayers`, or the Vulkan SDK"));
        };
        Ok(Self { header: vk::api_version_patch(layer.spec_version) })
    }
}

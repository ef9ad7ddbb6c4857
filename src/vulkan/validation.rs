//! The Khronos validation layer, which `--validate` turns on.

use super::properties::Extensions;
use crate::support::error::{Error, Result};
use ash::{ext::layer_settings, vk};
use std::ffi::CStr;

/// The validation layer that is installed.
pub struct ValidationLayer {
    /// The version of the Vulkan headers that it was built with.
    pub header: u32,
    takes_settings: bool,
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
        let takes_settings = Extensions::of_instance(entry, Some(Self::NAME)).has(layer_settings::NAME);
        Ok(Self { header: vk::api_version_patch(layer.spec_version), takes_settings })
    }

    /// Lends `create` the instance's description, with this layer turned on and set to report every fault.
    pub fn enable<T>(&self, info: vk::InstanceCreateInfo, create: impl FnOnce(&vk::InstanceCreateInfo) -> T) -> T {
        let names = [Self::NAME.as_ptr()];
        let info = info.enabled_layer_names(&names);
        if !self.takes_settings {
            // A layer this old limits its messages only when it is asked to.
            return create(&info);
        }
        // By default the layer sends a message ten times at most, and would then let an invalid module pass.
        let off = vk::FALSE;
        let no_limit = [vk::LayerSettingEXT {
            p_layer_name: Self::NAME.as_ptr(),
            p_setting_name: c"enable_message_limit".as_ptr(),
            ty: vk::LayerSettingTypeEXT::BOOL32,
            value_count: 1,
            p_values: (&raw const off).cast(),
            ..Default::default()
        }];
        // The layer reads this without its extension, which a loader that is older than the layer may not know.
        create(&info.push_next(&mut vk::LayerSettingsCreateInfoEXT::default().settings(&no_limit)))
    }
}

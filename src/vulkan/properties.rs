//! Asking a physical device for its properties.

use super::error::failed;
use crate::device::Version;
use crate::support::error::Result;
use ash::{amd, ext, khr, nv, vk};
use std::collections::BTreeSet;
use std::ffi::{CStr, FromBytesUntilNulError};

/// One of the fixed-size strings in Vulkan's structures.
pub fn text_of(field: Result<&CStr, FromBytesUntilNulError>) -> String {
    field.unwrap_or_default().to_string_lossy().trim().into()
}

/// The names of the extensions that a device, the loader or a layer offers.
pub struct Extensions(pub BTreeSet<String>);

impl Extensions {
    /// Those of `layer`, or without one those of the loader and the drivers.
    pub fn of_instance(entry: &ash::Entry, layer: Option<&CStr>) -> Self {
        // SAFETY: the query takes no handle.
        Self::new(&unsafe { entry.enumerate_instance_extension_properties(layer) }.unwrap_or_default())
    }

    pub fn of_device(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self> {
        // SAFETY: `physical` comes from this instance, and the query changes nothing.
        let listed = unsafe { instance.enumerate_device_extension_properties(physical) };
        Ok(Self::new(&listed.map_err(failed("vkEnumerateDeviceExtensionProperties"))?))
    }

    fn new(listed: &[vk::ExtensionProperties]) -> Self {
        Self(listed.iter().map(|extension| text_of(extension.extension_name_as_c_str())).collect())
    }

    pub fn has(&self, name: &CStr) -> bool {
        self.0.contains(name.to_string_lossy().as_ref())
    }
}

/// The property structures beyond Vulkan 1.0's. One that the device lacks stays zero.
#[derive(Default)]
pub struct ExtendedProperties {
    pub ids: vk::PhysicalDeviceIDProperties<'static>,
    pub subgroups: vk::PhysicalDeviceSubgroupProperties<'static>,
    pub maintenance3: vk::PhysicalDeviceMaintenance3Properties<'static>,
    pub driver: vk::PhysicalDeviceDriverProperties<'static>,
    pub size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub maintenance4: vk::PhysicalDeviceMaintenance4Properties<'static>,
    pub float_controls: vk::PhysicalDeviceFloatControlsProperties<'static>,
    pub nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    pub amd: vk::PhysicalDeviceShaderCorePropertiesAMD<'static>,
    pub amd2: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
}

impl ExtendedProperties {
    /// The device must have Vulkan 1.1.
    pub fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        vulkan: Version,
        extensions: &Extensions,
    ) -> Self {
        let mut all = Self::default();
        let mut chain = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut all.ids)
            .push_next(&mut all.subgroups)
            .push_next(&mut all.maintenance3);
        if vulkan >= (1, 2) || extensions.has(khr::driver_properties::NAME) {
            chain = chain.push_next(&mut all.driver);
        }
        if vulkan >= (1, 3) || extensions.has(ext::subgroup_size_control::NAME) {
            chain = chain.push_next(&mut all.size_control);
        }
        if vulkan >= (1, 3) || extensions.has(khr::maintenance4::NAME) {
            chain = chain.push_next(&mut all.maintenance4);
        }
        if vulkan >= (1, 2) || extensions.has(khr::shader_float_controls::NAME) {
            chain = chain.push_next(&mut all.float_controls);
        }
        if extensions.has(nv::shader_sm_builtins::NAME) {
            chain = chain.push_next(&mut all.nvidia);
        }
        if extensions.has(amd::shader_core_properties::NAME) {
            chain = chain.push_next(&mut all.amd);
        }
        if extensions.has(amd::shader_core_properties2::NAME) {
            chain = chain.push_next(&mut all.amd2);
        }
        // SAFETY: the chain holds only structures that the device's version or extensions define. Its links go
        // stale when `all` moves, and are not followed again.
        unsafe { instance.get_physical_device_properties2(physical, &mut chain) };
        all
    }
}

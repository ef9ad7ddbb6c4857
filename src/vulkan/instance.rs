//! The loader and the instance, and the devices that they find.

use super::adapter::Adapter;
use super::error::failed;
use super::features::NEWEST_VULKAN;
use super::messages::{messenger_info, take_loader_errors};
use super::properties::Extensions;
use super::validation::ValidationLayer;
use crate::device::{Device, Version};
use crate::support::error::{Error, Result};
use crate::support::platform::{INSTALL_VULKAN, other_vulkan_loaders};
use ash::{ext::debug_utils, khr::portability_enumeration, vk};
use std::sync::Arc;

/// The Vulkan instance, with every device that the runner can use.
pub struct Instance {
    entry: ash::Entry,
    pub(super) raw: ash::Instance,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    pub(super) adapters: Vec<Adapter>,
    /// Such as a driver that failed to load, which the loader would drop in silence.
    pub loader_errors: Vec<String>,
}

impl Instance {
    /// Fails if there is no usable device.
    pub fn new(validate: bool) -> Result<Arc<Self>> {
        Self::held_to(None, validate)
    }

    /// With an `older` version, the instance asks for that, and every device is taken to have no more.
    fn held_to(older: Option<Version>, validate: bool) -> Result<Arc<Self>> {
        let entry = load_loader()?;
        let layer = if validate { Some(ValidationLayer::find(&entry)?) } else { None };
        let offered = Extensions::of_instance(&entry, None);
        let raw = create_instance(&entry, older.unwrap_or(NEWEST_VULKAN), &offered, layer.as_ref())
            .map_err(|error| no_device(error.to_string()))?;
        let mut messenger = None;
        if offered.has(debug_utils::NAME) {
            let extension = debug_utils::Instance::new(&entry, &raw);
            // SAFETY: the extension is enabled where it is offered, and the callback is a static function.
            messenger = unsafe { extension.create_debug_utils_messenger(&messenger_info(), None) }.ok();
        }
        let mut instance = Self { entry, raw, messenger, adapters: Vec::new(), loader_errors: Vec::new() };

        // A layer reports every structure that is newer than itself as an error.
        instance.find_adapters(layer.map_or(u32::MAX, |layer| layer.header), older);
        if instance.adapters.is_empty() {
            return Err(no_device(instance.loader_errors.pop().unwrap_or("no driver found one".into())));
        }
        instance.loader_errors.extend(take_loader_errors());
        Ok(Arc::new(instance))
    }

    fn find_adapters(&mut self, newest_header: u32, older: Option<Version>) {
        // SAFETY: the instance is alive.
        for physical in unsafe { self.raw.enumerate_physical_devices() }.unwrap_or_default() {
            match Adapter::query(&self.entry, &self.raw, physical, newest_header, older) {
                Ok(adapter) => self.add(adapter),
                Err(error) => self.loader_errors.push(error.to_string()),
            }
        }
    }

    fn add(&mut self, mut adapter: Adapter) {
        if self.devices().any(|known| known.is_same_as(&adapter.device)) {
            return;
        }
        adapter.device.name = self.unique_name(&adapter.device.name);
        adapter.device.index = self.adapters.len();
        self.adapters.push(adapter);
    }

    /// `name`, with a number after it if another device has it.
    fn unique_name(&self, name: &str) -> String {
        let mut unique = name.to_owned();
        let mut number = 1;
        while self.devices().any(|known| known.name == unique) {
            number += 1;
            unique = format!("{name} #{number}");
        }
        unique
    }

    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.adapters.iter().map(|adapter| &adapter.device)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds this instance, so none is left.
        unsafe {
            if let Some(messenger) = self.messenger {
                debug_utils::Instance::new(&self.entry, &self.raw).destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

fn load_loader() -> Result<ash::Entry> {
    // SAFETY: the system's Vulkan loader is trusted, and the entry outlives all that is made from it.
    let cause = match unsafe { ash::Entry::load() } {
        Ok(entry) => return Ok(entry),
        Err(cause) => cause,
    };
    for path in other_vulkan_loaders(std::env::consts::OS, std::env::var_os("VULKAN_SDK").map(Into::into)) {
        // SAFETY: so is one that the user installed.
        if let Ok(entry) = unsafe { ash::Entry::load_from(path) } {
            return Ok(entry);
        }
    }
    Err(Error::runtime(format!("no Vulkan loader: {cause}")).help(INSTALL_VULKAN))
}

fn create_instance(
    entry: &ash::Entry,
    (major, minor): Version,
    offered: &Extensions,
    layer: Option<&ValidationLayer>,
) -> Result<ash::Instance> {
    let application = vk::ApplicationInfo::default()
        .application_name(c"runner")
        .api_version(vk::make_api_version(0, major, minor, 0));
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    let mut extensions = Vec::new();
    // The instance's own messenger comes too late for a driver that fails to load.
    let mut messenger = messenger_info();
    if offered.has(debug_utils::NAME) {
        extensions.push(debug_utils::NAME.as_ptr());
        info = info.push_next(&mut messenger);
    }
    if offered.has(portability_enumeration::NAME) {
        extensions.push(portability_enumeration::NAME.as_ptr());
        info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }
    let info = info.enabled_extension_names(&extensions);
    // SAFETY: `info` and all that it points to outlive the call.
    let create = |info: &vk::InstanceCreateInfo| unsafe { entry.create_instance(info, None) };
    let created = match layer {
        Some(layer) => layer.enable(info, create),
        None => create(&info),
    };
    created.map_err(failed("vkCreateInstance"))
}

/// Names what the loader complained of ahead of `cause`, as that is more often the true one.
fn no_device(cause: String) -> Error {
    let mut causes = take_loader_errors();
    causes.push(cause);
    Error::runtime(format!("no Vulkan device: {}", causes.join("; "))).help(INSTALL_VULKAN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Memory;
    use crate::vulkan::buffer::Buffer;
    use crate::vulkan::{Gpu, check_validation};

    #[test]
    fn on_vulkan_1_1_a_buffer_gets_its_address_through_the_extension() {
        let instance = Instance::held_to(Some((1, 1)), true).unwrap();
        let device = instance.devices().find(|device| device.is_cpu()).expect("no lavapipe: run scripts/test");
        assert!(device.vulkan == (1, 1) && device.has("bufferDeviceAddress"));
        let buffer = Buffer::new(&Gpu::open(&instance, device).unwrap(), 64, Memory::Device).unwrap();
        assert_ne!(buffer.address, 0);
        check_validation().unwrap();
    }
}

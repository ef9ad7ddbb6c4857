//! The loader and the instance.

use super::describe::{Adapter, describe};
use super::error::failed;
use super::messages::{LOADER_ERRORS, collect_message, take};
use crate::device::Device;
use crate::support::error::{Error, Result};
use crate::support::platform::INSTALL_VULKAN;
use ash::{ext::debug_utils, khr::portability_enumeration, vk};
use std::ffi::CStr;
use std::sync::Arc;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

pub struct Instance {
    pub(super) entry: ash::Entry,
    pub(super) raw: ash::Instance,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    pub(super) adapters: Vec<Adapter>,
    /// Such as a driver that failed to load, which the loader would drop in silence.
    pub loader_errors: Vec<String>,
}

impl Instance {
    pub fn new(validate: bool) -> Result<Arc<Self>> {
        // SAFETY: the system's Vulkan loader is trusted, and `entry` outlives all that is made from it.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|cause| Error::runtime(format!("no Vulkan loader: {cause}")).help(INSTALL_VULKAN))?;
        // SAFETY: these queries take no handle.
        let (layers, extensions) = unsafe {
            (entry.enumerate_instance_layer_properties(), entry.enumerate_instance_extension_properties(None))
        };
        let layer = layers
            .unwrap_or_default()
            .into_iter()
            .find(|layer| validate && layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER));
        if validate && layer.is_none() {
            let error = Error::invalid("--validate needs the Khronos validation layer");
            return Err(error.help("install it: `apt install vulkan-validationlayers`, or the Vulkan SDK"));
        }
        let extensions = extensions.unwrap_or_default();
        let offered = |name: &CStr| extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name));
        let enabled: Vec<_> = [debug_utils::NAME, portability_enumeration::NAME]
            .into_iter()
            .filter(|name| offered(name))
            .map(CStr::as_ptr)
            .collect();
        let layer_names: Vec<_> = layer.iter().map(|_| VALIDATION_LAYER.as_ptr()).collect();
        let application = vk::ApplicationInfo::default().application_name(c"runner").api_version(vk::API_VERSION_1_3);
        let messages = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(
                vk::DebugUtilsMessageSeverityFlagsEXT::ERROR | vk::DebugUtilsMessageSeverityFlagsEXT::WARNING,
            )
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL | vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(collect_message));
        let mut during_creation = messages;
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&enabled)
            .enabled_layer_names(&layer_names);
        if offered(portability_enumeration::NAME) {
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        if offered(debug_utils::NAME) {
            info = info.push_next(&mut during_creation);
        }
        let no_device = |cause: String| {
            let causes = take(&LOADER_ERRORS).into_iter().chain([cause]);
            Error::runtime(format!("no Vulkan device: {}", crate::support::text::joined(causes, "; ")))
                .help(INSTALL_VULKAN)
        };
        // SAFETY: `info` and all that it points to outlive the call.
        let raw = unsafe { entry.create_instance(&info, None) }
            .map_err(|code| no_device(failed("vkCreateInstance")(code).to_string()))?;
        // SAFETY: the extension is enabled where it is offered, and the callback is a static function.
        let create_messenger =
            || unsafe { debug_utils::Instance::new(&entry, &raw).create_debug_utils_messenger(&messages, None) };
        let messenger = offered(debug_utils::NAME).then(create_messenger).and_then(Result::ok);
        let mut instance = Self { entry, raw, messenger, adapters: Vec::new(), loader_errors: Vec::new() };
        // A layer reports every structure that is newer than itself as an error.
        let newest_header = layer.map_or(u32::MAX, |layer| vk::api_version_patch(layer.spec_version));
        // SAFETY: the instance is alive.
        for physical in unsafe { instance.raw.enumerate_physical_devices() }.unwrap_or_default() {
            match describe(&instance, physical, newest_header) {
                Ok(adapter) => instance.add(adapter),
                Err(error) => instance.loader_errors.push(error.to_string()),
            }
        }
        if instance.adapters.is_empty() {
            return Err(no_device(instance.loader_errors.pop().unwrap_or("no driver found one".into())));
        }
        instance.loader_errors.extend(take(&LOADER_ERRORS));
        Ok(Arc::new(instance))
    }

    /// The same device under the same driver is a duplicate; under another driver it is not.
    fn add(&mut self, mut adapter: Adapter) {
        let new = &mut adapter.device;
        if self
            .devices()
            .any(|known| (&known.uuid, &known.driver_uuid, &known.driver) == (&new.uuid, &new.driver_uuid, &new.driver))
        {
            return;
        }
        let name = new.name.clone();
        for number in 2.. {
            if self.devices().all(|known| known.name != new.name) {
                break;
            }
            new.name = format!("{name} #{number}");
        }
        new.index = self.adapters.len();
        self.adapters.push(adapter);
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

//! Storage images whose format the shader leaves open, which a device may allow for all formats, for some or for none.

use super::capabilities::need;
use super::job::{Launch, Resource};
use crate::device::Device;
use crate::shader::{Binding, Descriptor};
use crate::support::error::Result;
use rspirv::spirv::Capability;

/// From this version on, a device that lacks the feature may still allow it format by format.
const BY_FORMAT_SINCE: (u32, u32) = (1, 3);

pub fn check(launch: &Launch, resources: &[Resource], device: &Device) -> Result<()> {
    let capabilities = &launch.program.module.reflection.capabilities;
    for (capability, feature, allowed) in [
        (Capability::StorageImageReadWithoutFormat, "shaderStorageImageReadWithoutFormat", &device.formatless_reads),
        (Capability::StorageImageWriteWithoutFormat, "shaderStorageImageWriteWithoutFormat", &device.formatless_writes),
    ] {
        if !capabilities.contains(&capability) {
            continue;
        }
        let mut formats = open_formats(launch, resources, capability).into_iter();
        if device.vulkan < BY_FORMAT_SINCE || !formats.all(|format| allowed.contains(&format)) {
            need(feature, device).map_err(|error| error.help("declare the image's format in the shader"))?;
        }
    }
    Ok(())
}

fn leaves_format_open(binding: &Binding) -> bool {
    binding.descriptor == Descriptor::StorageImage && binding.image.as_ref().is_some_and(|image| image.format.is_none())
}

/// The formats of the images that are bound where the shader declares none, and that it uses as `capability` allows.
/// Slang declares both capabilities for every image.
fn open_formats(launch: &Launch, resources: &[Resource], capability: Capability) -> Vec<String> {
    let flow = launch.program.module.reflection.flow(&launch.program.values);
    let mut formats = Vec::new();
    for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
        let is_at_slot = |binding: &&Binding| binding.set == slot.set && binding.binding == slot.binding;
        let used = flow.use_of(slot.set, slot.binding);
        let is_needed =
            if capability == Capability::StorageImageReadWithoutFormat { used.is_read } else { used.is_written };
        if is_needed && launch.interface.bindings.iter().filter(is_at_slot).any(leaves_format_open) {
            let images = portions.iter().flatten().filter_map(|portion| resources[portion.position].image());
            formats.extend(images.map(|image| image.format.without_curve().name));
        }
    }
    formats
}

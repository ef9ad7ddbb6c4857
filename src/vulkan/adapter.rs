//! A physical device that the runner can use, with all that it reports.

use super::describe::{Reported, describe};
use super::features::Features;
use super::matrix::matrix_shapes;
use super::properties::{ExtendedProperties, Extensions, text_of};
use crate::data::scalar::Format;
use crate::device::{Device, Version};
use crate::support::error::{Error, Result};
use ash::vk;

/// A physical device: its plain description, and what opening and using it takes.
pub struct Adapter {
    pub device: Device,
    pub physical: vk::PhysicalDevice,
    pub queue_family: u32,
    /// The one for `queue = "compute"`.
    pub compute_family: u32,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub features: Features,
    pub pipeline_cache_uuid: [u8; vk::UUID_SIZE],
    pub controls_subgroup_size: bool,
}

impl Adapter {
    /// Features that came after `newest_header`, or an `older` version, are left out. A device that is of no use is an error.
    pub fn query(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        newest_header: u32,
        older: Option<Version>,
    ) -> Result<Self> {
        // SAFETY: `physical` comes from this instance, and the query changes nothing.
        let core = unsafe { instance.get_physical_device_properties(physical) };
        // SAFETY: as above.
        let memory = unsafe { instance.get_physical_device_memory_properties(physical) };
        // SAFETY: as above.
        let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
        let extensions = Extensions::of_device(instance, physical)?;
        let reported = (vk::api_version_major(core.api_version), vk::api_version_minor(core.api_version));
        let vulkan = reported.min(older.unwrap_or(reported));
        let queue_family = match best_queue_family(&families) {
            Some(index) if vulkan >= (1, 1) => index,
            _ => {
                let name = text_of(core.device_name_as_c_str());
                return Err(Error::runtime(format!("{name} is left out: it needs Vulkan 1.1 and a compute queue")));
            }
        };

        let features = Features::query(instance, physical, vulkan, &extensions, newest_header);
        let extended = ExtendedProperties::query(instance, physical, vulkan, &extensions);
        let controls_subgroup_size = features.has("subgroupSizeControl")
            && extended.size_control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        let mut device = describe(Reported {
            vulkan,
            core: &core,
            extended: &extended,
            memory: &memory,
            family: &families[queue_family],
            features: &features,
            extensions,
            controls_subgroup_size,
        });
        if features.has("cooperativeMatrix") {
            device.matrix_shapes = matrix_shapes(entry, instance, physical);
        }
        if vulkan >= (1, 3) {
            list_formatless(instance, physical, &mut device);
        }
        Ok(Self {
            device,
            physical,
            queue_family: queue_family as u32,
            compute_family: compute_family(&families, queue_family) as u32,
            memory,
            features,
            pipeline_cache_uuid: core.pipeline_cache_uuid,
            controls_subgroup_size,
        })
    }
}

/// The device must have Vulkan 1.3.
fn list_formatless(instance: &ash::Instance, physical: vk::PhysicalDevice, device: &mut Device) {
    for format in Format::all() {
        let mut properties = vk::FormatProperties3::default();
        let mut chain = vk::FormatProperties2::default().push_next(&mut properties);
        // SAFETY: the format is a core one, and Vulkan 1.3 defines the chained structure.
        unsafe {
            instance.get_physical_device_format_properties2(physical, vk::Format::from_raw(format.vulkan), &mut chain);
        }
        let features = properties.optimal_tiling_features;
        if features.contains(vk::FormatFeatureFlags2::STORAGE_READ_WITHOUT_FORMAT) {
            device.formatless_reads.insert(format.name.clone());
        }
        if features.contains(vk::FormatFeatureFlags2::STORAGE_WRITE_WITHOUT_FORMAT) {
            device.formatless_writes.insert(format.name);
        }
    }
}

/// One that cannot draw, and whose timestamps can be read as those of the `usual` one; or else that one.
fn compute_family(families: &[vk::QueueFamilyProperties], usual: usize) -> usize {
    let suits = |family: &vk::QueueFamilyProperties| {
        family.queue_flags & (vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS) == vk::QueueFlags::COMPUTE
            && family.timestamp_valid_bits >= families[usual].timestamp_valid_bits
    };
    families.iter().position(suits).unwrap_or(usual)
}

/// The first family that computes; one with timestamps is preferred, and then one that also draws.
fn best_queue_family(families: &[vk::QueueFamilyProperties]) -> Option<usize> {
    let computing = (0..families.len()).filter(|&index| families[index].queue_flags.contains(vk::QueueFlags::COMPUTE));
    computing.min_by_key(|&index| {
        let family = &families[index];
        (family.timestamp_valid_bits == 0, !family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
    })
}

#[test]
fn the_compute_queue_is_one_that_cannot_draw_and_has_timestamps() {
    use vk::QueueFlags as Flags;
    let family = |queue_flags, timestamp_valid_bits| vk::QueueFamilyProperties {
        queue_flags,
        timestamp_valid_bits,
        ..Default::default()
    };
    let all = [
        family(Flags::GRAPHICS | Flags::COMPUTE, 64),
        family(Flags::TRANSFER, 64),
        family(Flags::COMPUTE, 0),
        family(Flags::COMPUTE, 64),
    ];
    assert_eq!([compute_family(&all, 0), compute_family(&all[..3], 0)], [3, 0]);
}

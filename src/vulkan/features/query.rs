//! Which features a device has, and enabling them.

use super::chain::{Link, with_chain};
use super::structure::Structure;
use super::table::{PLAIN_EXTENSIONS, STRUCTURES};
use crate::device::Version;
use crate::vulkan::properties::Extensions;
use ash::{ext::descriptor_indexing, vk};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_void};

/// The one feature of the table that is not enabled just because a device has it.
pub const ROBUST_ACCESS: &str = "robustBufferAccess";

/// The features of the table that one device has.
pub struct Features {
    /// The structures that the device knows, in the table's order.
    structures: Vec<&'static Structure>,
    supported: BTreeSet<&'static str>,
    /// The extensions to enable with them.
    pub extensions: Vec<&'static CStr>,
}

impl Features {
    /// Structures that came after `newest_header` are left out.
    pub fn query(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        vulkan: Version,
        offered: &Extensions,
        newest_header: u32,
    ) -> Self {
        let mut features = Self::select(vulkan, offered, newest_header);
        let mut links: Vec<Link> = features.structures.iter().copied().map(Link::new).collect();
        with_chain(&mut links, |head| {
            // SAFETY: the chain starts with a `VkPhysicalDeviceFeatures2`, and each link has room for its type.
            unsafe { (instance.fp_v1_1().get_physical_device_features2)(physical, head.cast()) }
        });
        for (structure, link) in features.structures.iter().zip(&links) {
            for member in structure.members {
                if link.is_on(member) {
                    features.supported.insert(member.name);
                }
            }
        }
        features
    }

    /// Chooses the structures to ask about and the extensions to enable. No feature is supported yet.
    fn select(vulkan: Version, offered: &Extensions, newest_header: u32) -> Self {
        let mut structures = Vec::new();
        let mut extensions = Vec::new();
        for structure in STRUCTURES {
            let is_core = structure.origin.is_core_in(vulkan);
            let mut names = structure.origin.extensions(newest_header);
            names.retain(|name| offered.has(name));
            if is_core || !names.is_empty() {
                structures.push(structure);
            }
            // Descriptor indexing as a core feature would need a flag that only the aggregate structure has.
            extensions.extend(names.into_iter().filter(|name| !is_core || *name == descriptor_indexing::NAME));
        }
        extensions.extend(PLAIN_EXTENSIONS.iter().filter(|name| offered.has(name)));
        Self { structures, supported: BTreeSet::new(), extensions }
    }

    pub fn has(&self, name: &str) -> bool {
        self.supported.contains(name)
    }

    /// Every known feature, with whether the device has it.
    pub fn named(&self) -> BTreeMap<String, bool> {
        let members = STRUCTURES.iter().flat_map(|structure| structure.members);
        members.map(|member| (member.name.to_owned(), self.has(member.name))).collect()
    }

    /// Lends `create` the `pNext` chain that enables every supported feature.
    pub fn enable<T>(&self, is_robust: bool, create: impl FnOnce(*mut c_void) -> T) -> T {
        let mut links = Vec::new();
        for structure in &self.structures {
            let mut link = Link::new(structure);
            for member in structure.members {
                if self.has(member.name) && (is_robust || member.name != ROBUST_ACCESS) {
                    link.turn_on(member);
                }
            }
            links.push(link);
        }
        with_chain(&mut links, create)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ash::khr;
    use std::mem::offset_of;

    fn offering(names: &[&CStr]) -> Extensions {
        Extensions(names.iter().map(|name| name.to_string_lossy().into_owned()).collect())
    }

    #[test]
    fn members_lie_where_ash_has_them() {
        let mut features = Features::select((1, 1), &offering(&[]), u32::MAX);
        features.supported.extend(["imageCubeArray", "fragmentStoresAndAtomics", "shaderInt16", ROBUST_ACCESS]);
        // SAFETY: the chain starts with this structure, and lives during the call.
        let head = features.enable(false, |head| unsafe { *head.cast::<vk::PhysicalDeviceFeatures2>() });
        assert_eq!(head.s_type, vk::StructureType::PHYSICAL_DEVICE_FEATURES_2);
        assert_eq!(head.features.image_cube_array, vk::TRUE);
        assert_eq!(head.features.fragment_stores_and_atomics, vk::TRUE);
        assert_eq!(head.features.shader_int16, vk::TRUE);
        assert_eq!(head.features.shader_int64, vk::FALSE);
        assert_eq!(head.features.robust_buffer_access, vk::FALSE);

        let mut members = STRUCTURES.iter().flat_map(|structure| structure.members);
        assert_eq!(
            members.find(|member| member.name == "runtimeDescriptorArray").unwrap().offset,
            offset_of!(vk::PhysicalDeviceDescriptorIndexingFeatures, runtime_descriptor_array)
        );
        assert!(size_of::<Link>() >= size_of::<vk::PhysicalDeviceFeatures2>());
    }

    #[test]
    fn an_extension_is_enabled_unless_it_is_core_or_newer_than_the_layer() {
        let promoted = khr::maintenance4::NAME;
        let recent = khr::cooperative_matrix::NAME;
        let indexing = descriptor_indexing::NAME;
        let offered = offering(&[promoted, recent, indexing]);
        assert_eq!(Features::select((1, 2), &offered, u32::MAX).extensions, [indexing, promoted, recent]);
        assert_eq!(Features::select((1, 3), &offered, u32::MAX).extensions, [indexing, recent]);
        assert_eq!(Features::select((1, 3), &offered, 239).extensions, [indexing]);
    }
}

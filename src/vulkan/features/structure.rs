//! How the table describes one of Vulkan's feature structures.

use crate::device::Version;
use ash::vk;
use std::ffi::CStr;

/// The version that the instance asks for. A newer device has only this one's core features without an extension.
pub const NEWEST_VULKAN: Version = (1, 3);

/// A feature structure, and those of its members that the runner turns on.
pub struct Structure {
    pub kind: vk::StructureType,
    pub origin: Origin,
    pub members: &'static [Member],
}

/// One feature: a boolean in a feature structure.
pub struct Member {
    /// As the specification spells it, which is how experiments name it.
    pub name: &'static str,
    /// In bytes, from the start of the structure.
    pub offset: usize,
}

/// What gives a device a feature structure.
#[derive(Clone, Copy)]
pub enum Origin {
    /// Vulkan 1.1, which every usable device has.
    Core,
    /// An extension that became part of this version.
    Promoted(&'static CStr, Version),
    Extension(&'static CStr),
    /// An extension that some validation layers in use do not know; `header` is the first version that has it.
    Recent {
        extension: &'static CStr,
        header: u32,
    },
    /// The same, for one that a vendor had under an `older` name. Shaders ask for one or the other.
    Renamed {
        older: &'static CStr,
        extension: &'static CStr,
        header: u32,
    },
}

impl Origin {
    /// Whether a device of this version has the structure without an extension.
    pub fn is_core_in(self, vulkan: Version) -> bool {
        match self {
            Self::Core => true,
            Self::Promoted(_, version) => version <= vulkan.min(NEWEST_VULKAN),
            Self::Extension(_) | Self::Recent { .. } | Self::Renamed { .. } => false,
        }
    }

    /// The extensions that have the structure, but for those that came after `newest_header`.
    pub fn extensions(self, newest_header: u32) -> Vec<&'static CStr> {
        match self {
            Self::Promoted(extension, _) | Self::Extension(extension) => vec![extension],
            Self::Recent { extension, header } if header <= newest_header => vec![extension],
            Self::Renamed { older, extension, header } if header <= newest_header => vec![older, extension],
            Self::Renamed { older, .. } => vec![older],
            Self::Recent { .. } | Self::Core => Vec::new(),
        }
    }
}

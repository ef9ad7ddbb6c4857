//! A `pNext` chain of feature structures of any types.

use super::structure::{Member, Structure};
use ash::vk;
use std::ffi::c_void;
use std::mem::offset_of;

/// The booleans of the largest feature structure, which is Vulkan 1.0's.
const MOST_MEMBERS: usize = size_of::<vk::PhysicalDeviceFeatures>() / size_of::<vk::Bool32>();

/// Room for any feature structure, as every one is this header followed by booleans.
#[repr(C)]
pub struct Link {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    members: [vk::Bool32; MOST_MEMBERS],
}

impl Link {
    /// The structure with every feature off.
    pub fn new(structure: &Structure) -> Self {
        Self { s_type: structure.kind, p_next: std::ptr::null_mut(), members: [vk::FALSE; MOST_MEMBERS] }
    }

    pub fn is_on(&self, member: &Member) -> bool {
        self.members[index_of(member)] != vk::FALSE
    }

    pub fn turn_on(&mut self, member: &Member) {
        self.members[index_of(member)] = vk::TRUE;
    }
}

fn index_of(member: &Member) -> usize {
    (member.offset - offset_of!(Link, members)) / size_of::<vk::Bool32>()
}

/// Chains `links` in order, and lends the first to `call`.
pub fn with_chain<T>(links: &mut [Link], call: impl FnOnce(*mut c_void) -> T) -> T {
    let count = links.len();
    let head = links.as_mut_ptr();
    for next in 1..count {
        // SAFETY: both positions lie inside `links`, which is not moved or used until `call` returns.
        unsafe { (*head.add(next - 1)).p_next = head.add(next).cast() };
    }
    call(head.cast())
}

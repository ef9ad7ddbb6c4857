//! Reads Vulkan's arrays and `pNext` chains.

use ash::vk;
use std::ffi::c_void;

/// # Safety
/// `first` points to `count` values, unless it is null or `count` is 0.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(first, count as usize) }
}

/// # Safety
/// `first` is null, or starts a chain of Vulkan's structures.
pub unsafe fn links<'a>(first: *const c_void) -> impl Iterator<Item = &'a vk::BaseInStructure<'a>> {
    // SAFETY: every link starts with a type and a pointer to the next.
    let follow = |next: *const vk::BaseInStructure<'a>| unsafe { next.as_ref() };
    std::iter::successors(follow(first.cast()), move |link| follow(link.p_next))
}

/// # Safety
/// As for [`links`].
pub unsafe fn find<'a, T: vk::TaggedStructure>(first: *const c_void) -> Option<&'a T> {
    // SAFETY: the caller's promise, and a link is the structure that its type says.
    unsafe {
        let link = links(first).find(|link| link.s_type == T::STRUCTURE_TYPE)?;
        Some(&*std::ptr::from_ref(link).cast())
    }
}

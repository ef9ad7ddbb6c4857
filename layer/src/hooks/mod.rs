//! The functions that the application calls in place of the driver's.
//!
//! Each is `unsafe` on Vulkan's terms: its arguments are valid for the command of its name. That is also why a hook may pass
//! them on and read them, and what its `SAFETY` line means by "the application's".
//!
//! An object is forgotten before it is destroyed, as another thread may be given its handle at once.

mod binding;
mod dispatches;
mod images;
mod pipelines;
mod pools;
mod queues;
mod resources;
mod sets;

use crate::next::with_commands;
use std::ffi::CStr;

type Allocator<'a> = *const ash::vk::AllocationCallbacks<'a>;

macro_rules! define_named {
    ($($module:ident::$hook:ident: $function:ident = $($name:literal),+;)*) => {
        /// The hook for a command.
        pub fn named(name: &CStr) -> Option<*const ()> {
            $(if [$($name),+].contains(&name) {
                return Some($module::$hook as ash::vk::$function as *const ());
            })*
            None
        }
    };
}
with_commands!(define_named);

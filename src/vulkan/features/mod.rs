//! The optional features that shaders can need. All that a device has are enabled, as one device serves a
//! whole sweep; robust buffer access is not among them, because it would change the timings.

mod chain;
mod newer;
mod query;
mod structure;
mod table;

pub use query::Features;
pub use structure::NEWEST_VULKAN;

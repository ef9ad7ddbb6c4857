//! The optional features that shaders can need. All that a device has are enabled, as one device serves a
//! whole sweep; robust buffer access only where a point asks for it, because it changes the timings.

mod chain;
mod newer;
mod query;
mod structure;
mod table;

pub use newer::KHR_DERIVATIVES;
pub use query::{Features, ROBUST_ACCESS};
pub use structure::NEWEST_VULKAN;

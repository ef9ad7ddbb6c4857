//! The Vulkan layer behind `runner capture`. It times every compute dispatch, copies what one dispatch of each kind reads
//! and writes, and leaves a [`recording`].
//!
//! Every hook passes its call on, and then tells the [`recorder`] through [`device::Device::observe`]. There a fault ends
//! the recording, and not the application.
#![allow(unsafe_code, reason = "a layer is called through C, with Vulkan's pointers")]

mod chain;
mod claims;
mod commands;
mod copies;
mod device;
mod gpu;
mod harvest;
mod hooks;
mod journal;
mod loader;
mod next;
mod objects;
mod pipelines;
mod plan;
mod recorder;
mod recording;
mod sets;
mod usage;

/// The error is a sentence for the user.
type Result<T> = std::result::Result<T, String>;

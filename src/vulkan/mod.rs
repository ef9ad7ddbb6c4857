//! The only module with `ash` and `unsafe`: objects are owned here, and plain data goes out.
#![allow(unsafe_code)]

mod commands;
mod describe;
mod descriptors;
mod features;
mod gpu;
mod graphics;
mod instance;
mod loaded;
mod memory;
mod pipeline;
mod pool;

use crate::support::error::{Error, Kind};
use ash::vk;
pub use gpu::Gpu;
pub use graphics::VERTEX_SHADER;
pub use instance::{Instance, take_validation_messages};
#[cfg(test)]
pub use loaded::Run;
pub use loaded::{Batch, Direction, LoadedJob};
pub use pipeline::{Pipeline, Pipelines};
pub use pool::ResourcePool;

/// Turns the result code of `call` into an error that names it.
fn failed(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |code| {
        let error = Error::runtime(format!("{call} failed with VK_{code:?} ({})", code.as_raw()));
        match code {
            vk::Result::ERROR_DEVICE_LOST => error
                .with_kind(Kind::DeviceLost)
                .help("look for an access out of bounds, or a dispatch that outlasts the system's watchdog"),
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                error.context("out of memory").help("make the point smaller, or close other programs")
            }
            _ => error,
        }
    }
}

/// Ends the process without the drivers' exit handlers, which wait for a queue that may never finish.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` takes no pointer and does not return.
    unsafe { libc::_exit(status) }
}

//! The only module with `ash`: objects are owned here, and plain data goes out.
#![allow(unsafe_code)]

mod adapter;
mod allocation;
mod budget;
mod buffer;
mod describe;
mod descriptors;
mod error;
mod features;
mod float_controls;
mod gpu;
mod graphics;
mod heaps;
mod image;
mod instance;
mod launch;
mod layout;
mod loaded;
mod matrix;
mod memory;
mod messages;
mod pipeline;
mod pipeline_cache;
mod pool;
mod properties;
mod queue;
mod recorder;
mod restoring;
mod sampler;
mod shader_module;
mod statistics;
mod submission;
mod timeout;
mod validation;

pub use gpu::Gpu;
pub use graphics::VERTEX_SHADER;
pub use instance::Instance;
pub use loaded::{Direction, IndirectCounts, LoadedJob};
pub use messages::check_validation;
pub use pipeline::{Build, Pipeline, Pipelines};
pub use pool::ResourcePool;
pub use statistics::Capture;

/// Ends the process without the drivers' exit handlers, which wait for a queue that may never finish.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` takes no pointer and does not return.
    unsafe { libc::_exit(status) }
}

//! `runner capture`: runs a program under the layer in `layer/`, and turns what that recorded into experiments.

mod bindings;
mod buffers;
mod experiment;
mod images;
mod journals;
mod kernels;
mod layer;
mod names;
mod output;
#[path = "../../layer/src/recording.rs"]
mod recording;
mod session;
mod store;
#[cfg(test)]
mod tests;
mod values;

pub use output::Listed;
pub use session::{Request, Session};

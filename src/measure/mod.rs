//! How a run is timed, and whether the time can be believed.

mod baseline;
mod judge;
mod sampler;
pub mod scaling;
mod sizing;
mod telemetry;

pub use baseline::Baseline;
pub use judge::{LARGEST_CACHE_BYTES, Measurement, cautions, disbelief};
use sampler::{Samples, sample};
pub use sizing::size_automatically;
pub use telemetry::Telemetry;

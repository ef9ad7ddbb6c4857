//! Says what limits a timed point: from counted work, lane use, occupancy and the device's ceilings.

mod counting;
mod divergence;
mod findings;
#[allow(dead_code)]
mod forecast;
mod occupancy;
mod profile;
pub mod races;
mod roofline;
#[cfg(test)]
mod tests;
mod tracing;
mod traffic;
mod verdict;

pub use counting::Counting;
pub use findings::{Findings, Subject};
#[allow(unused_imports)]
pub use forecast::Forecast;
pub use occupancy::Demand;
#[allow(unused_imports)]
pub use profile::{Profile, ProgramCounts};
pub use roofline::needed_tests;
pub use tracing::{Sample, Traces, Tracing};
pub use traffic::Traffic;

//! Says what limits a timed point: from counted work, lane use, occupancy and the device's ceilings.

mod architecture;
mod cause;
mod counting;
mod divergence;
mod findings;
mod forecast;
mod moved;
mod occupancy;
mod phrases;
mod profile;
pub mod races;
mod roofline;
mod subject;
#[cfg(test)]
mod tests;
mod tracing;
mod traffic;
mod verdict;
mod weighed;

pub use cause::Launched;
pub use counting::Counting;
pub use findings::Findings;
pub use occupancy::{Demand, occupancy};
pub use profile::Profile;
pub use roofline::needed_tests;
pub use subject::Subject;
pub use tracing::{Sample, Traces, Tracing};
pub use traffic::Traffic;
pub use verdict::Note;
pub use weighed::{CountedSection, Counts};

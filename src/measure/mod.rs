//! How a run is timed, and whether the time can be believed. A device is reached only through the traits of `backend`.

mod account;
mod backend;
mod calibration;
mod caution;
mod dead_work;
mod doubt;
mod duel;
mod effort;
mod judge;
mod leftovers;
mod pacing;
mod rates;
mod sampler;
mod samples;
mod sizing;
mod steadiness;
mod telemetry;
#[cfg(test)]
pub mod tests;
mod timing;
mod workload;

pub use account::JobRun;
pub use backend::{Batch, Clock, ReferenceKernel, ReferenceKernels, Restorable, Run, Start, Timer};
pub use calibration::Calibration;
pub use dead_work::{DeadWork, Declaration, Survey};
pub use duel::{Contenders, Decision, Side, duel, time_visit};
pub use effort::{hopeless_ms, settings_for};
pub use judge::{Judgement, judge};
pub use leftovers::{Settled, Stopwatch};
pub use pacing::Pacer;
pub use sizing::size_automatically;
pub use steadiness::{Gauge, Steadiness};
pub use telemetry::Telemetry;
pub use timing::{Measurement, Timing};
pub use workload::{WorkingSet, Workload};

//! The supervisor: it asks workers for points, survives their deaths, and owns the results.

mod auditing;
mod ceilings;
mod costs;
mod draft;
mod drift;
mod ledger;
mod observer;
pub mod peak;
mod pending;
mod resume;
mod rows;
mod run;
mod saved;
#[cfg(test)]
mod scripted;
mod series;
mod summary;
mod sweep;
mod target;
#[cfg(test)]
mod tests;
mod tune;
mod winner;
mod workers;

pub use ledger::{Files, Ledger};
pub use observer::Observer;
pub use rows::layout;
pub use run::Run;
pub use series::Fit;
pub use summary::{Summary, headline};
pub use sweep::Swept;
pub use target::Target;
pub use tune::{Tuned, Tuning};
pub use workers::{ProcessLauncher, Session, Workers};

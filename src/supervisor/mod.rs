//! The supervisor: it asks workers for points, survives their deaths, and owns the results.

pub mod ab;
mod auditing;
mod built_in;
mod ceilings;
mod compiling;
mod costs;
mod draft;
mod drift;
mod ladder;
mod ledger;
mod observer;
pub mod offline;
pub mod pairing;
pub mod peak;
mod pending;
mod pictures;
mod problems;
mod resume;
mod rounds;
mod rows;
mod run;
mod saved;
#[cfg(test)]
mod scripted;
mod series;
pub mod speed;
mod summary;
mod sweep;
mod target;
#[cfg(test)]
mod tests;
mod tune;
mod winner;
mod workers;

pub use built_in::value_or_status;
pub use compiling::Compilation;
pub use ledger::{Files, Ledger};
pub use observer::Observer;
pub use pictures::dump_pictures;
pub use rows::{Origin, layout};
pub use run::Run;
pub use series::Fit;
pub use summary::{Summary, headline};
pub use sweep::Swept;
pub use target::Target;
pub use tune::{Solved, Tuned, Tuning};
pub use workers::{ProcessLauncher, Session, Workers};

//! The supervisor: it asks workers for points, survives their deaths, and owns the results.

mod ledger;
pub mod peak;
mod series;
mod summary;
mod sweep;
pub mod tune;
mod workers;

pub use ledger::{Extras, Ledger, Origin, columns};
pub use summary::{Summary, outcome_text};
pub use sweep::{Sweep, sweep};
pub use workers::{Session, Workers};

//! The supervisor: it asks workers for points, survives their deaths, and owns the results.

mod ledger;
pub mod peak;
mod process;
mod series;
mod session;
mod summary;
mod sweep;
pub mod tune;

pub use ledger::{Extras, Ledger, Origin, columns};
pub use session::{Session, Workers};
pub use summary::{Summary, outcome_text};
pub use sweep::{Sweep, sweep};

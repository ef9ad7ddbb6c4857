//! Runs points: a supervisor that owns the results, and one worker process for each device.

mod check;
mod engine;
mod ledger;
mod outputs;
mod prepare;
mod process;
mod protocol;
mod series;
mod session;
mod summary;
mod sweep;
mod timing;
mod turn;
mod verify;
mod worker;

pub use ledger::{Extras, Ledger, Origin, columns};
pub use protocol::{Effort, Options, Task};
pub use session::{Fleet, Session};
pub use summary::{Summary, outcome_text};
pub use sweep::{Sweep, sweep};
pub use worker::{WORKER_ARGUMENT, serve};

//! Starts workers, listens to them, and gets every task an answer however often they die.

mod casualty;
mod ceiling_log;
mod connection;
mod edits;
mod link;
mod pool;
mod process;
mod session;

#[cfg(test)]
pub use connection::{Connection, Death, Heard, Launcher};
pub use pool::Workers;
pub use process::{Environment, ProcessLauncher};
pub use session::Session;

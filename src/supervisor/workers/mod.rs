//! Starts workers, and gets every task an answer however often they die.

mod process;
mod session;

pub use session::{Session, Workers};

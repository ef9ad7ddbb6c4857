//! The typed contents of buffers and images: filling, comparing, files.

mod compare;
mod condition;
mod contents;
mod file;
pub mod scalar;

pub use compare::{Comparison, Expectation, Tally, WrongElement};
pub use condition::Condition;
pub use contents::{Contents, Fill};
pub use file::{DataFile, Wanted, npy_header, png};

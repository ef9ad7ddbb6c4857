//! The typed contents of buffers and images: filling, comparing, files.

mod compare;
mod condition;
mod contents;
mod file;
mod hashed;
mod npy;
mod picture;
pub mod scalar;

pub use compare::{Comparison, Expectation, Tally, WrongElement};
pub use condition::Condition;
pub use contents::{Contents, Fill};
pub use file::DataFile;
pub use npy::npy_header;
pub use picture::png;

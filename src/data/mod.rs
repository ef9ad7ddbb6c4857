//! The typed contents of buffers and images: filling, comparing, files.

mod blocks;
mod compare;
mod condition;
mod contents;
mod file;
mod levels;
mod reference;
pub mod scalar;
mod tally;
#[cfg(test)]
mod tests;
mod texels;
mod tolerance;
#[cfg(test)]
mod tolerance_tests;

pub use compare::{Comparison, KeptReferences};
pub use condition::Condition;
pub use contents::{Contents, Fill};
pub use file::{DataFile, Wanted, npy_header, png, thumbnail};
pub use levels::Levels;
pub use reference::{Expectation, Reference};
pub use tally::{Tally, WrongElement};
pub use texels::Color;
pub use tolerance::Tolerance;

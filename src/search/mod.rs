//! Chooses the next points to try in a large space, with a Gaussian process over those tried so far.

mod cholesky;
mod gaussian_process;
mod grid;
mod proposals;
#[cfg(test)]
mod tests;

pub use proposals::Search;

/// Points are proposed so many at a time, whatever the machine, so that a seed means the same everywhere.
pub const BATCH: usize = 8;

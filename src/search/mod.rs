//! Chooses the next points to try in a large space, with a Gaussian process over those tried so far.

mod cholesky;
mod gaussian_process;
mod grid;
mod proposals;
#[cfg(test)]
mod tests;

pub use grid::Grid;
pub use proposals::Search;

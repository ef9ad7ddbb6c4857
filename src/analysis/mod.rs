//! Decisions from rows: the best point, what changed, and joining files.

mod best;
mod compare;
mod merge;

pub use best::{Goal, best};
pub use compare::{Comparison, Ratio};
pub use merge::merge;

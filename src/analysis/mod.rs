//! Decisions from rows: the best point, what changed, and joining files.

mod best;
mod compare;
mod goal;
mod merge;

pub use best::best;
pub use compare::{Comparison, Ratio};
pub use goal::{Goal, RATES};
pub use merge::merge;

//! Decisions from rows: the best point, what changed, and joining files.

mod best;
mod compare;
#[cfg(test)]
mod fixture;
mod goal;
mod group;
mod merge;
mod namesakes;
mod ratio;

pub use best::best;
pub use compare::Comparison;
pub use goal::{Goal, RATES};
pub use group::grouped;
pub use merge::merge;
pub use ratio::Ratio;

//! Decisions from rows: the best point, what changed, and joining files.

mod best;
mod cell_values;
mod circumstances;
mod compare;
#[cfg(test)]
mod fixture;
mod goal;
mod group;
mod merge;
mod namesakes;
mod ratio;
pub mod ratios;
mod standings;
mod steadiness;
#[cfg(test)]
mod tests;

pub use best::{Style, percent, winner_rows};
pub use cell_values::{json, rows_where};
pub use compare::{Comparison, Rules};
pub use goal::{Goal, RATES};
pub use group::grouped;
pub use merge::merge;
pub use ratio::Ratio;
pub use standings::{Question, Standings, Winner};

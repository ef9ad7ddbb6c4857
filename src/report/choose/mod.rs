//! Picks the charts for one experiment's rows, and the values that each shows.

mod arrangement;
mod dataset;
mod device_charts;
mod dimension;
mod main_charts;

pub use dataset::Dataset;
pub use device_charts::device_charts;
pub use main_charts::main_charts;

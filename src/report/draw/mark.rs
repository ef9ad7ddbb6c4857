//! The values that charts show.

use crate::results::Interval;

/// One measurement, drawn as a dot, a bar or a cell.
#[derive(Clone, Debug)]
pub struct Mark {
    pub value: f64,
    pub interval: Interval,
    /// Shown while the pointer rests on it.
    pub hover: String,
}

impl Mark {
    pub fn without_interval(value: f64, hover: String) -> Self {
        Self { value, interval: Interval { low: value, high: value }, hover }
    }
}

/// A mark at a value of a numeric x axis.
#[derive(Clone, Debug)]
pub struct PlacedMark {
    pub x: f64,
    pub mark: Mark,
}

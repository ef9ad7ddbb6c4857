//! What "best" means: a column, and which way it is better.

use crate::results::{Better, Column, ColumnKind, Header, Interval, Row};
use crate::support::error::{Result, unknown};
use std::cmp::Ordering;

/// The rates that an experiment can declare, the most telling first.
pub const RATES: [Column; 3] = [Column::Gflops, Column::Gops, Column::GbPerS];

/// A column of the user's whose name has one of these words, before any `_per_`, is better when it is lower.
const COST_WORDS: [&str; 16] = [
    "ms",
    "us",
    "ns",
    "s",
    "time",
    "latency",
    "cycles",
    "noise",
    "registers",
    "error",
    "errors",
    "power",
    "temperature",
    "binary",
    "shared",
    "cost",
];

/// A column to rank rows by.
#[derive(Clone, Debug)]
pub struct Goal {
    pub heading: String,
    /// None for a metric, an axis or a pass's time.
    pub own: Option<Column>,
    pub higher_is_better: bool,
}

/// How a value moves with the median time, whose interval it then shares.
enum Dependence {
    Proportional,
    Inverse,
    Unknown,
}

impl Goal {
    /// The first declared rate that every timed row has, or else the time.
    pub fn default_for<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Self {
        let timed = rows.filter(|row| row.number(Column::TimeMs).is_some());
        for rate in RATES {
            if timed.clone().all(|row| row.number(rate).is_some_and(|rate| rate > 0.0))
                && let Some(heading) = timed.clone().next().and_then(|row| row.header.heading(rate))
            {
                return Self::of_own(rate, heading);
            }
        }
        Self::of_own(Column::TimeMs, Column::TimeMs.name())
    }

    fn of_own(column: Column, heading: &str) -> Self {
        let higher_is_better = column.definition().better != Better::Lower;
        Self { heading: heading.into(), own: Some(column), higher_is_better }
    }

    /// `COLUMN`, `min:COLUMN` or `max:COLUMN`.
    pub fn named(by: &str, header: &Header) -> Result<Self> {
        let (heading, wants_higher) = match by.split_once(':') {
            Some(("min", heading)) => (heading, Some(false)),
            Some(("max", heading)) => (heading, Some(true)),
            _ => (by, None),
        };
        if !header.names().contains(heading) {
            return Err(unknown("column", heading, header.names()));
        }
        let mut goal = match header.column_under(heading) {
            Some(column) => Self::of_own(column, heading),
            None => Self { heading: heading.into(), own: None, higher_is_better: !sounds_like_a_cost(heading) },
        };
        if let Some(wants_higher) = wants_higher {
            goal.higher_is_better = wants_higher;
        }
        Ok(goal)
    }

    /// Whether it is one of the runner's columns, and wanted the way that the table calls better.
    pub fn is_natural(&self) -> bool {
        let wanted = if self.higher_is_better { Better::Higher } else { Better::Lower };
        self.own.is_some_and(|column| column.definition().better == wanted)
    }

    /// Whether the column grows with the group count that `"auto"` chose, and so is taken per invocation.
    fn is_device_time(&self) -> bool {
        match self.own {
            Some(column) => column.kind() == ColumnKind::DeviceTime,
            None => self.heading.starts_with("time_") && self.heading.ends_with("_ms"),
        }
    }

    fn divisor(&self, row: &Row) -> f64 {
        if self.is_device_time() { row.time_divisor() } else { 1.0 }
    }

    pub fn value(&self, row: &Row) -> Option<f64> {
        Some(row.number_under(&self.heading)? / self.divisor(row))
    }

    /// Lower is better. A row that is not `ok` has none.
    pub fn cost(&self, row: &Row) -> Option<f64> {
        if !row.is_ok() {
            return None;
        }
        let value = self.value(row)?;
        Some(if self.higher_is_better { -value } else { value })
    }

    /// The better row first, and rows without a cost last.
    pub fn order(&self, a: &Row, b: &Row) -> Ordering {
        self.cost(a).unwrap_or(f64::INFINITY).total_cmp(&self.cost(b).unwrap_or(f64::INFINITY))
    }

    fn dependence(&self) -> Dependence {
        let is_time_per_item = ["ns_per_", "us_per_", "ms_per_"].iter().any(|unit| self.heading.starts_with(unit));
        let is_named_as_rate = self.heading.ends_with("_per_s") || RATES.iter().any(|rate| rate.name() == self.heading);
        match self.own {
            Some(Column::TimeMs) => Dependence::Proportional,
            Some(column) if column.kind() == ColumnKind::Rate => Dependence::Inverse,
            None if is_named_as_rate => Dependence::Inverse,
            None if is_time_per_item => Dependence::Proportional,
            _ => Dependence::Unknown,
        }
    }

    /// The value's 95% interval, where the value follows from the time; else the value at both ends.
    pub fn interval(&self, row: &Row) -> Option<Interval> {
        let value = self.value(row)?;
        let time = row.relative_interval();
        Some(match self.dependence() {
            Dependence::Proportional => Interval { low: value * time.low, high: value * time.high },
            Dependence::Inverse => Interval { low: value / time.high, high: value / time.low },
            Dependence::Unknown => Interval { low: value, high: value },
        })
    }

    /// What is ranked in this row, such as `time_ms per invocation`.
    pub fn quantity(&self, row: &Row) -> String {
        if self.divisor(row) == 1.0 { self.heading.clone() } else { format!("{} per invocation", self.heading) }
    }

    /// Such as `highest gflops`.
    pub fn describe(&self, row: &Row) -> String {
        format!("{} {}", if self.higher_is_better { "highest" } else { "lowest" }, self.quantity(row))
    }
}

fn sounds_like_a_cost(heading: &str) -> bool {
    let numerator = heading.split("_per_").next().unwrap_or(heading);
    numerator.split(['_', '.']).any(|word| COST_WORDS.contains(&word))
}

//! What "best" means: a column, and which way it is better.

use crate::results::{Better, Column, ColumnKind, Header, Interval, Row};
use crate::support::error::{Error, Result, unknown};
use std::cmp::Ordering;

/// The rates that an experiment can declare, the most telling first.
pub const RATES: [Column; 3] = [Column::Gflops, Column::Gops, Column::GbPerS];

/// A column of the user's whose name has one of these words, before any `_per_`, is better when it is lower.
#[rustfmt::skip]
const COST_WORDS: [&str; 32] = [
    "ms", "us", "ns", "seconds", "time", "latency", "cycles", "elapsed", "duration", "wall", "wait", "noise",
    "registers", "error", "errors", "power", "temperature", "binary", "shared", "cost", "runtime", "sec", "secs", "msec",
    "usec", "nsec", "millis", "micros", "nanos", "delay", "loss", "misses",
];
/// Before a unit of time, as in `gb_s`, one of these makes a rate.
#[rustfmt::skip]
const AMOUNT_WORDS: [&str; 27] = [
    "kb", "mb", "gb", "tb", "kib", "mib", "gib", "tib", "bytes", "flop", "gflop", "tflop", "ops", "gop", "tok", "tokens",
    "frames", "pixels", "mpix", "gpix", "items", "elements", "elems", "keys", "rays", "samples", "images",
];
const TIME_UNITS: [&str; 4] = ["s", "ms", "us", "ns"];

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
        if let Some(column) = header.column_under(heading) {
            let goal = Self::of_own(column, heading);
            return Ok(Self { higher_is_better: wants_higher.unwrap_or(goal.higher_is_better), ..goal });
        }
        let Some(higher_is_better) = wants_higher.or(sounds_better_higher(&heading.to_lowercase())) else {
            let error = Error::invalid(format!("`{heading}` could be a time or a rate"));
            return Err(error.help(format!("say which way is better: `min:{heading}` or `max:{heading}`")));
        };
        Ok(Self { heading: heading.into(), own: None, higher_is_better })
    }

    /// Whether it is one of the runner's columns, and wanted the way that the table calls better.
    pub fn is_natural(&self) -> bool {
        let wanted = if self.higher_is_better { Better::Higher } else { Better::Lower };
        self.own.is_some_and(|column| column.definition().better == wanted)
    }

    /// Whether the column grows with the group count that `"auto"` chose, and so is taken per invocation.
    fn is_device_time(&self) -> bool {
        match self.own {
            Some(column) => column.kind() == ColumnKind::DeviceTime || column == Column::HostMs,
            None => self.heading.ends_with("_ms") && !is_amount_over_time(&self.heading),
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
        let is_named_as_rate = self.heading.ends_with("_per_s")
            || is_amount_over_time(&self.heading)
            || RATES.iter().any(|rate| rate.name() == self.heading);
        match self.own {
            Some(Column::TimeMs | Column::HostMs | Column::InvocationNs) => Dependence::Proportional,
            Some(column) if column.kind() == ColumnKind::Rate => Dependence::Inverse,
            None if is_named_as_rate => Dependence::Inverse,
            None if is_time_per_item || self.is_device_time() => Dependence::Proportional,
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

    /// Whether the intervals of two rows overlap, once they reach `doubt` times further, if they follow from the time.
    pub fn cannot_tell_apart(&self, one: &Row, other: &Row, doubt: f64) -> bool {
        let (Some(one), Some(other)) = (self.interval(one), self.interval(other)) else { return false };
        let is_timed = !matches!(self.dependence(), Dependence::Unknown) && one.low > 0.0;
        let doubt = if is_timed { doubt } else { 1.0 };
        one.low <= other.high * doubt && other.low <= one.high * doubt
    }

    /// How much worse `other` is than `best`. None unless both values are positive.
    pub fn loss_pct(&self, best: &Row, other: &Row) -> Option<f64> {
        let (best, other) = (self.value(best)?, self.value(other)?);
        let factor = if self.higher_is_better { best / other } else { other / best };
        (best > 0.0 && other > 0.0).then_some(100.0 * (factor - 1.0))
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

fn is_amount_over_time(heading: &str) -> bool {
    let mut words = heading.rsplit('_');
    words.next().is_some_and(|unit| TIME_UNITS.contains(&unit))
        && words.next().is_some_and(|amount| AMOUNT_WORDS.contains(&amount))
}

/// None for a name such as `steps_s`, which could be seconds or a rate.
fn sounds_better_higher(heading: &str) -> Option<bool> {
    if is_amount_over_time(heading) {
        return Some(true);
    }
    let numerator = heading.split("_per_").next().unwrap_or(heading);
    let words: Vec<&str> = numerator.split(['_', '.']).collect();
    if words.iter().any(|word| COST_WORDS.contains(word)) || numerator == "s" {
        return Some(false);
    }
    if words.contains(&"s") { None } else { Some(true) }
}

//! How one point's time changed between two rows, and the verdict on that.

use crate::device::ceilings::Unit;
use crate::results::{Column, Interval, Row, Verdict};

/// The amounts of work that an experiment can declare, the most telling first.
const DECLARED_WORK: [Column; 3] = [Column::Flops, Column::Ops, Column::Bytes];
/// Two numbers whose quotient is this near to 1 differ by rounding alone.
const ROUNDING: f64 = 1e-9;

/// New time over old time for the same work, with its 95% interval: above 1 is slower.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// The column whose amount the times were divided by, if the rows differ in it.
    per: Option<Column>,
}

/// How much work each of two rows did.
struct Amounts {
    column: Column,
    old: f64,
    new: f64,
}

impl Amounts {
    /// The declared work, or else the invocations if the runner chose how many there were.
    fn of(old: &Row, new: &Row) -> Option<Self> {
        for column in DECLARED_WORK {
            if let Some(amounts) = Self::in_column(column, old, new) {
                return Some(amounts);
            }
        }
        if old.is_sized_automatically() || new.is_sized_automatically() {
            return Self::in_column(Column::Invocations, old, new);
        }
        None
    }

    fn in_column(column: Column, old: &Row, new: &Row) -> Option<Self> {
        let old = old.number(column)?;
        let new = new.number(column)?;
        (old > 0.0 && new > 0.0).then_some(Self { column, old, new })
    }
}

/// A ceiling is judged by its value, which for a latency is not the device's time at all.
fn time_of(row: &Row) -> Option<f64> {
    if !row.header.is_of_peaks() {
        return row.number(Column::TimeMs);
    }
    let value = row.number(Column::Value)?;
    Some(if row.text(Column::Unit).parse().is_ok_and(Unit::is_time) { value } else { 1.0 / value })
}

fn is_one(quotient: f64) -> bool {
    (quotient - 1.0).abs() < ROUNDING
}

impl Ratio {
    /// None unless both rows have a time.
    pub fn of(old: &Row, new: &Row) -> Option<Self> {
        let mut old_time = time_of(old)?;
        let mut new_time = time_of(new)?;
        let mut per = None;
        if let Some(amounts) = Amounts::of(old, new)
            && !new.header.is_of_peaks()
        {
            old_time /= amounts.old;
            new_time /= amounts.new;
            if !is_one(amounts.old / amounts.new) {
                per = Some(amounts.column);
            }
        }
        let value = new_time / old_time;
        if !value.is_finite() {
            return None;
        }
        let old_shares = old.relative_interval();
        let new_shares = new.relative_interval();
        let low = value * new_shares.low / old_shares.high;
        let high = value * new_shares.high / old_shares.low;
        Some(Self { value, low, high, per })
    }

    /// With an interval that reaches `factor` further either way.
    pub(super) fn widened(self, factor: f64) -> Self {
        Self { low: self.low / factor, high: self.high * factor, ..self }
    }

    pub(super) fn verdict(&self, threshold: f64) -> Verdict {
        // One measurement is the same as itself, however noisy it was.
        if is_one(self.value) {
            return Verdict::Same;
        }
        Verdict::of(self.value, Interval { low: self.low, high: self.high }, threshold)
    }

    /// Such as `1.042`, or `1.042 (per flop)`.
    pub(super) fn describe(&self) -> String {
        match self.per {
            Some(column) => format!("{:.3} (per {})", self.value, column.name().trim_end_matches('s')),
            None => format!("{:.3}", self.value),
        }
    }
}

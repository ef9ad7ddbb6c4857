//! The values that the counter of a `sum` takes.

use crate::support::error::Result;

/// Python's `range(start, end, step)`.
pub struct Range {
    next: i128,
    end: i128,
    step: i128,
}

impl Range {
    pub fn new(start: i128, end: i128, step: i128) -> Result<Self> {
        if step == 0 {
            return Err("the step of `range` cannot be zero".into());
        }
        Ok(Self { next: start, end, step })
    }

    fn is_finished(&self) -> bool {
        if self.step > 0 { self.next >= self.end } else { self.next <= self.end }
    }

    /// How many values are left, or `u64::MAX` if there are more.
    pub fn remaining(&self) -> u64 {
        if self.is_finished() {
            return 0;
        }
        let count = self.next.abs_diff(self.end).div_ceil(self.step.unsigned_abs());
        u64::try_from(count).unwrap_or(u64::MAX)
    }

    /// Up to `most` of the next values; none if the range is past 64 bits.
    pub fn next_values(&mut self, most: usize) -> Option<Vec<i64>> {
        let first = i64::try_from(self.next).ok()?;
        let step = i64::try_from(self.step).ok()?;
        let count = self.remaining().min(most as u64) as i64;
        self.next += i128::from(count) * self.step;
        i64::try_from(self.next - self.step).ok()?;
        Some((0..count).map(|taken| first.wrapping_add(taken.wrapping_mul(step))).collect())
    }
}

impl Iterator for Range {
    type Item = i128;

    fn next(&mut self) -> Option<i128> {
        if self.is_finished() {
            return None;
        }
        let value = self.next;
        self.next = value.saturating_add(self.step);
        Some(value)
    }
}

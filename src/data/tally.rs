//! What a check found, and how its work is shared among the cores.

use crate::expr::{PerElement, Value};
use crate::support::error::Result;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// Enough work to hide the cost of handing it to a core.
pub const ELEMENTS_PER_TASK: usize = 1 << 14;

/// Costly elements come in smaller parts of about so many steps, so that a few long sums keep all cores busy too.
const STEPS_PER_PART: u64 = 1 << 20;

/// How a stretch of an output compared.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub checked: u64,
    pub wrong: u64,
    /// The largest absolute difference; infinite if only one side of a pair is a finite number.
    pub max_error: f64,
    pub first: Option<WrongElement>,
}

/// An element that failed its check.
#[derive(Clone, Debug)]
pub struct WrongElement {
    pub index: u64,
    pub actual: Value,
    /// None if it was held to a condition.
    pub miss: Option<Miss>,
}

/// What a wrong element should have been.
#[derive(Clone, Debug)]
pub struct Miss {
    pub expected: Value,
    /// The absolute error that rounding explains there.
    pub(super) rounding: f64,
}

impl Tally {
    /// Adds the tally of the stretch that follows.
    pub fn then(self, later: Self) -> Self {
        Self {
            checked: self.checked + later.checked,
            wrong: self.wrong + later.wrong,
            max_error: self.max_error.max(later.max_error),
            first: self.first.or(later.first),
        }
    }
}

/// How many elements one core checks at a time. It is a power of two, so that no part lies across two transfers.
pub fn part_elements<'a>(expressions: impl IntoIterator<Item = &'a PerElement>) -> u64 {
    let steps = expressions.into_iter().map(PerElement::steps_for_each_element).max().unwrap_or(1);
    (STEPS_PER_PART / steps).next_power_of_two().min(ELEMENTS_PER_TASK as u64)
}

/// Adds up the tallies of the parts of `elements`. Of several failures it gives the first, so that the message is the
/// same on every run.
pub fn tally_in_parts(
    elements: Range<u64>,
    part_elements: u64,
    tally_of: impl Fn(Range<u64>) -> Result<Tally> + Sync,
) -> Result<Tally> {
    let first_failed = AtomicU64::new(u64::MAX);
    let tally_part = |part: usize| {
        let start = elements.start + part as u64 * part_elements;
        if start > first_failed.load(Ordering::Relaxed) {
            return Ok(Tally::default());
        }
        let tally = tally_of(start..elements.end.min(start + part_elements));
        if tally.is_err() {
            first_failed.fetch_min(start, Ordering::Relaxed);
        }
        tally
    };
    let parts = (elements.end - elements.start).div_ceil(part_elements) as usize;
    (0..parts)
        .into_par_iter()
        .map(tally_part)
        .reduce(|| Ok(Tally::default()), |earlier, later| Ok(earlier?.then(later?)))
}

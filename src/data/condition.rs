//! Holds each element of an output to a condition, where there is no one right value.

use super::compare::{Tally, WrongElement};
use super::contents::{Contents, ELEMENTS_PER_TASK};
use crate::expr::{Elements, PerElement, Value};
use crate::support::error::Result;
use rayon::prelude::*;
use std::ops::Range;

/// A condition, with the output that it is bound to.
pub struct Condition<'a> {
    pub holds: PerElement,
    /// Picks the elements to check; none picks all.
    pub only: Option<&'a PerElement>,
    pub output: Contents,
}

impl Condition<'_> {
    pub fn tally(&self, elements: Range<u64>) -> Result<Tally> {
        let starts: Vec<u64> = elements.clone().step_by(ELEMENTS_PER_TASK).collect();
        starts
            .into_par_iter()
            .map(|start| self.tally_part(start..elements.end.min(start + ELEMENTS_PER_TASK as u64)))
            .try_reduce(Tally::default, |earlier, later| Ok(earlier.then(later)))
    }

    fn tally_part(&self, elements: Range<u64>) -> Result<Tally> {
        let mut tally = Tally::default();
        for index in elements {
            if let Some(only) = self.only
                && !only.at(index)?.truth()
            {
                continue;
            }
            let holds = match self.holds.at(index) {
                Ok(Value::Bool(holds)) => holds,
                Ok(other) => return Err(self.holds.blame(other.mismatch("true or false"), index)),
                // A condition on neighbours has nothing to say of the last element.
                Err(error) if error.is_past_end() && index + 1 == self.output.count => continue,
                Err(error) => return Err(error),
            };
            tally.checked += 1;
            if !holds {
                tally.wrong += 1;
                tally.first.get_or_insert(WrongElement { index, actual: self.output.get(index)?, expected: None });
            }
        }
        Ok(tally)
    }
}

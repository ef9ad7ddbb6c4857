//! Holds each element of an output to a condition, where there is no one right value.

use super::contents::Contents;
use super::reference::{blocks_of, retain_picked};
use super::tally::{Tally, WrongElement, part_elements, tally_in_parts};
use crate::expr::{Column, Elements, PerElement, Value};
use crate::support::error::Result;
use std::ops::Range;

/// A condition, with the output that it is bound to.
pub struct Condition<'a> {
    pub holds: PerElement,
    /// Picks the elements to check; none picks all.
    pub only: Option<&'a PerElement>,
    pub output: Contents,
}

impl Condition<'_> {
    /// The fewest elements that are worth checking at once.
    pub fn part_elements(&self) -> u64 {
        part_elements([&self.holds].into_iter().chain(self.only))
    }

    pub fn tally(&self, elements: Range<u64>) -> Result<Tally> {
        tally_in_parts(elements, self.part_elements(), |part| {
            let mut tally = Tally::default();
            for indices in blocks_of(part) {
                tally = tally.then(self.tally_block(indices)?);
            }
            Ok(tally)
        })
    }

    fn tally_block(&self, mut indices: Vec<i64>) -> Result<Tally> {
        if let Some(only) = self.only {
            let picked = only.block(&indices, None)?.values.truths();
            retain_picked(&mut indices, &picked);
        }
        // A condition on neighbours has nothing to say of the last element.
        indices.pop_if(|index| {
            let index = *index as u64;
            index + 1 == self.output.count && self.holds.at(index).is_err_and(|error| error.is_past_end())
        });
        let truths = self.truths(&indices)?;
        let wrong = truths.iter().filter(|holds| !**holds).count() as u64;
        let mut tally = Tally { checked: truths.len() as u64, wrong, ..Tally::default() };
        if wrong > 0
            && let Some(lane) = truths.iter().position(|holds| !holds)
        {
            let index = indices[lane] as u64;
            tally.first = Some(WrongElement { index, actual: self.output.get(index)?, miss: None });
        }
        Ok(tally)
    }

    fn truths(&self, indices: &[i64]) -> Result<Vec<bool>> {
        let values = match self.holds.block(indices, None)?.values {
            Column::Bools(truths) => return Ok(truths),
            values => values,
        };
        for (lane, index) in indices.iter().enumerate() {
            let value = values.get(lane);
            if !matches!(value, Value::Bool(_)) {
                return Err(self.holds.blame(value.mismatch("true or false"), *index as u64));
            }
        }
        Ok(values.truths())
    }
}

//! Compares a kernel's output with what is expected.

use super::reference::{ExpectedBlock, Reference, blocks_of, retain_picked};
use super::scalar::Scalar;
use super::tally::{Miss, Tally, WrongElement, part_elements, tally_in_parts};
use super::tolerance::Tolerance;
use crate::expr::{Block, Column, PerElement, Value, indices_from};
use crate::support::digest::{self, Digest};
use crate::support::encoding::Encoder;
use crate::support::error::Result;
use crate::support::kept::Kept;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// The expected values of all the checks that are kept take no more than this.
const MOST_KEPT_BYTES: u64 = 1 << 30;

/// What is kept for each part beside its values, with room for the allocator's own use.
const BYTES_PER_PART: u64 = 512;

/// A value of fewer steps is quicker to compute than fresh memory for it is to come by.
const STEPS_WORTH_KEEPING: u64 = 24;

/// What the expressions of earlier points came to.
pub struct KeptReferences(Kept<Arc<Memory>>);

impl Default for KeptReferences {
    fn default() -> Self {
        Self::within(MOST_KEPT_BYTES)
    }
}

impl KeptReferences {
    pub(super) fn within(most_bytes: u64) -> Self {
        Self(Kept::new(most_bytes))
    }
}

/// What is known of one reference.
struct Memory {
    has_room_for_values: bool,
    parts: Vec<Mutex<Known>>,
}

/// What is known of one part of a reference.
#[derive(Clone, Default)]
enum Known {
    #[default]
    Nothing,
    Values(Arc<[ExpectedBlock]>),
    /// The last output that passed. The variants of a kernel mostly give the very same bytes.
    Passed(Digest, Box<Tally>),
}

/// What an output must equal, and how closely.
pub struct Comparison {
    scalar: Scalar,
    reference: Reference,
    tolerance: Tolerance,
    part_elements: u64,
    /// Whether its values are worth keeping before two outputs have been seen to differ.
    is_costly: bool,
    memory: Option<Arc<Memory>>,
}

impl Comparison {
    pub fn new(scalar: Scalar, reference: Reference, tolerance: Tolerance) -> Self {
        let part_elements = part_elements(reference.expression().into_iter().chain(&reference.only));
        let is_costly = reference.expression().is_some_and(|expr| expr.steps_for_each_element() > STEPS_WORTH_KEEPING);
        Self { scalar, reference, tolerance, part_elements, is_costly, memory: None }
    }

    /// Shares what it computes with every other comparison that has the same expression, inputs and tolerances.
    pub fn remembering(mut self, KeptReferences(kept): &KeptReferences) -> Self {
        let Reference { only, count, may_expect_nan, .. } = &self.reference;
        let Some(expr) = self.reference.expression() else { return self };
        let mut key = Encoder::default();
        key.put(&expr.identity()).put(&only.as_ref().map(PerElement::identity));
        let key = key.put(&self.scalar).put(count).put(may_expect_nan).put(&self.tolerance.key()).digest();
        self.memory = kept.get(&key);

        let parts = count.div_ceil(self.part_elements);
        let of_parts = parts.saturating_mul(BYTES_PER_PART);
        if self.memory.is_none() && of_parts <= kept.most_bytes() {
            // A value, and whether `where` picked it.
            let each = 1 + if self.tolerance.precision().is_some() { 2 * size_of::<f64>() } else { size_of::<Value>() };
            let with_values = count.saturating_mul(each as u64).saturating_add(of_parts);
            let has_room_for_values = with_values <= kept.most_bytes();
            let memory =
                Arc::new(Memory { has_room_for_values, parts: (0..parts).map(|_| Mutex::default()).collect() });
            kept.put(key, memory.clone(), if has_room_for_values { with_values } else { of_parts });
            self.memory = Some(memory);
        }
        self
    }

    /// The fewest elements that are worth comparing at once.
    pub fn part_elements(&self) -> u64 {
        self.part_elements
    }

    /// The largest difference that would have passed.
    pub fn allowed(&self, miss: &Miss) -> f64 {
        let wanted = miss.expected.number().unwrap_or(0.0);
        let at_most = self.tolerance.allowed(wanted, miss.rounding, self.tolerance.highest_floor());
        if at_most == self.tolerance.allowed(wanted, miss.rounding, 0.0) {
            return at_most;
        }
        self.tolerance.allowed(wanted, miss.rounding, self.tolerance.floor(&self.reference))
    }

    /// Checks the output from byte `offset` on.
    pub fn tally(&self, offset: u64, output: &[u8]) -> Result<Tally> {
        let size = self.scalar.size();
        let first = offset / size as u64;
        tally_in_parts(first..first + (output.len() / size) as u64, self.part_elements, |part| {
            let bytes = (part.start - first) as usize * size..(part.end - first) as usize * size;
            self.tally_part(part, &output[bytes])
        })
    }

    fn tally_part(&self, part: Range<u64>, output: &[u8]) -> Result<Tally> {
        let is_whole_part = part.start.is_multiple_of(self.part_elements)
            && part.end == self.reference.count.min(part.start + self.part_elements);
        let memory = match &self.memory {
            Some(memory) if is_whole_part => memory,
            _ => return self.tally_afresh(part, output),
        };
        let mut known =
            memory.parts[(part.start / self.part_elements) as usize].lock().unwrap_or_else(PoisonError::into_inner);
        let wants_values = matches!(*known, Known::Values(_)) || (memory.has_room_for_values && self.is_costly);
        if !wants_values {
            let digest = digest::of_bytes(output);
            match &*known {
                Known::Passed(passed, tally) if *passed == digest => return Ok(Tally::clone(tally)),
                // The outputs differ, so only the values can spare the next point from computing them.
                Known::Passed(..) if memory.has_room_for_values => {}
                _ => {
                    let tally = self.tally_afresh(part, output)?;
                    if tally.wrong == 0 {
                        *known = Known::Passed(digest, Box::new(tally.clone()));
                    }
                    return Ok(tally);
                }
            }
        }
        let blocks = match &*known {
            Known::Values(blocks) => blocks.clone(),
            _ => blocks_of(part.clone()).map(|indices| self.expected(indices)).collect::<Result<_>>()?,
        };
        let mut tally = Tally::default();
        for (expected, indices) in blocks.iter().zip(blocks_of(0..part.end - part.start)) {
            tally = tally.then(self.tally_block(expected, indices, part.start, output));
        }
        *known = Known::Values(blocks);
        Ok(tally)
    }

    fn tally_afresh(&self, part: Range<u64>, output: &[u8]) -> Result<Tally> {
        let mut tally = Tally::default();
        for indices in blocks_of(part.clone()) {
            let positions = indices_from(indices[0] as u64 - part.start, indices.len());
            tally = tally.then(self.tally_block(&self.expected(indices)?, positions, part.start, output));
        }
        Ok(tally)
    }

    fn expected(&self, indices: Vec<i64>) -> Result<ExpectedBlock> {
        self.reference.block(indices, self.tolerance.precision())
    }

    /// Checks the elements at `positions` in `output`, whose first is element number `first`.
    fn tally_block(&self, expected: &ExpectedBlock, mut positions: Vec<i64>, first: u64, output: &[u8]) -> Tally {
        if let Some(picked) = &expected.picked {
            retain_picked(&mut positions, picked);
        }
        let expected = &expected.block;
        let actual = self.scalar.column(output, &positions);
        let mut tally = Tally { checked: positions.len() as u64, ..Tally::default() };
        if let (Column::Integers(actual), Column::Integers(expected)) = (&actual, &expected.values)
            && actual == expected
        {
            return tally;
        }
        let wanted = expected.values.floats().unwrap_or_default();
        if let Column::Floats(got) = &actual
            && let Some(max_error) = self.tolerance.max_error_if_plainly_within(got, &wanted)
        {
            return Tally { max_error, ..tally };
        }
        let errors = self.errors(&actual, &expected.values, &wanted);
        tally.max_error = errors.iter().copied().fold(0.0, f64::max);
        let of_stored = match self.reference.expression() {
            Some(_) => 0.0,
            None => self.tolerance.rounding_of_stored(&wanted, &self.reference),
        };
        for (lane, (error, wanted)) in errors.iter().zip(wanted.iter()).enumerate() {
            let rounding = of_stored + expected.error(lane);
            if !self.accepts(*error, *wanted, rounding) {
                tally.wrong += 1;
                let index = first + positions[lane] as u64;
                tally.first.get_or_insert_with(|| wrong_element(index, &actual, expected, lane, rounding));
            }
        }
        tally
    }

    /// The absolute difference in each lane. `wanted` is `expected` as floats.
    fn errors(&self, actual: &Column, expected: &Column, wanted: &[f64]) -> Vec<f64> {
        let got = actual.floats().unwrap_or_default();
        let mut errors: Vec<f64> = got.iter().zip(wanted).map(|(got, wanted)| (got - wanted).abs()).collect();
        if errors.iter().fold(false, |found, error| found | error.is_nan()) {
            for (lane, error) in errors.iter_mut().enumerate().filter(|(_, error)| error.is_nan()) {
                let are_both_nan = self.reference.may_expect_nan && got[lane].is_nan() && wanted[lane].is_nan();
                *error = if got[lane] == wanted[lane] || are_both_nan { 0.0 } else { f64::INFINITY };
            }
        }
        // 64-bit integers can differ by less than their floats do.
        if matches!(self.scalar, Scalar::U64 | Scalar::I64) {
            for (lane, error) in errors.iter_mut().enumerate() {
                if let (Some(got), Some(wanted)) = (actual.get(lane).exact(), expected.get(lane).exact()) {
                    *error = got.abs_diff(wanted) as f64;
                }
            }
        }
        errors
    }

    fn accepts(&self, error: f64, wanted: f64, rounding: f64) -> bool {
        let tolerance = &self.tolerance;
        let is_within = |floor| error.is_finite() && error <= tolerance.allowed(wanted, rounding, floor);
        // The floor takes a look at the whole reference, which an element that is far off does not need.
        error == 0.0
            || is_within(0.0)
            || (is_within(tolerance.highest_floor()) && is_within(tolerance.floor(&self.reference)))
    }
}

fn wrong_element(index: u64, actual: &Column, expected: &Block, lane: usize, rounding: f64) -> WrongElement {
    WrongElement { index, actual: actual.get(lane), miss: Some(Miss { expected: expected.values.get(lane), rounding }) }
}

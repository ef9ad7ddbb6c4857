//! The values that an output is compared with.

use super::contents::Contents;
use crate::expr::{BLOCK_ELEMENTS, Block, Column, PerElement, Precision, indices_from};
use crate::support::digest::random;
use crate::support::error::Result;
use std::ops::Range;

/// Enough to tell the size of the values, and few enough for an expression that takes long.
const SAMPLED_ELEMENTS: u64 = 256;

/// With fewer values other than zero, a sample does not tell their size.
const FEWEST_NONZERO: usize = 8;

/// Where the expected elements come from.
pub enum Expectation {
    PerElement(PerElement),
    Contents(Contents),
}

/// The expected elements of an output, and which of them count.
pub struct Reference {
    pub expected: Expectation,
    /// Picks the elements to check; none picks all.
    pub only: Option<PerElement>,
    /// That of the output.
    pub count: u64,
    /// Another kernel's NaN is no expectation: both may be broken.
    pub may_expect_nan: bool,
}

/// The expected values of a block of elements.
pub struct ExpectedBlock {
    /// Which elements of the block have a value here; none if all do.
    pub picked: Option<Vec<bool>>,
    pub block: Block,
}

/// `elements` as the indices of one block after another.
pub fn blocks_of(elements: Range<u64>) -> impl Iterator<Item = Vec<i64>> {
    let end = elements.end;
    elements.step_by(BLOCK_ELEMENTS).map(move |start| indices_from(start, BLOCK_ELEMENTS.min((end - start) as usize)))
}

pub fn retain_picked(indices: &mut Vec<i64>, picked: &[bool]) {
    let mut picked = picked.iter();
    indices.retain(|_| picked.next() == Some(&true));
}

impl Reference {
    pub(super) fn expression(&self) -> Option<&PerElement> {
        match &self.expected {
            Expectation::PerElement(expr) => Some(expr),
            Expectation::Contents(_) => None,
        }
    }

    pub(super) fn block(&self, mut indices: Vec<i64>, precision: Option<Precision>) -> Result<ExpectedBlock> {
        let mut picked = None;
        if let Some(only) = &self.only {
            let truths = only.block(&indices, None)?.values.truths();
            retain_picked(&mut indices, &truths);
            picked = Some(truths);
        }
        let block = match &self.expected {
            Expectation::PerElement(expr) => numbers(expr, &indices, precision)?,
            Expectation::Contents(contents) => Column::gathered(contents, &indices)?.into(),
        };
        Ok(ExpectedBlock { picked, block })
    }

    /// Some values from all over the reference, the same on every run. There are none if one cannot be computed.
    pub(super) fn sample(&self) -> Vec<f64> {
        let indices = match self.count {
            ..=SAMPLED_ELEMENTS => indices_from(0, self.count as usize),
            count => (0..SAMPLED_ELEMENTS).map(|draw| (random(0, draw) % count) as i64).collect(),
        };
        let mut sample = self.floats(indices);
        if self.count > SAMPLED_ELEMENTS && sample.iter().filter(|float| **float != 0.0).count() < FEWEST_NONZERO {
            sample.extend(self.first_nonzero());
        }
        sample
    }

    /// For a reference that is sparse, or of which `where` picks little, so that random draws miss its values.
    fn first_nonzero(&self) -> Vec<f64> {
        let mut found = Vec::new();
        for indices in blocks_of(0..self.count) {
            found.extend(self.floats(indices).into_iter().filter(|float| *float != 0.0));
            if found.len() >= SAMPLED_ELEMENTS as usize {
                break;
            }
        }
        found.truncate(SAMPLED_ELEMENTS as usize);
        found
    }

    /// The largest finite magnitude, or the first that is `enough`.
    pub(super) fn largest_up_to(&self, enough: f64) -> f64 {
        let mut largest = 0.0;
        for indices in blocks_of(0..self.count) {
            for float in self.floats(indices).into_iter().filter(|float| float.is_finite()) {
                largest = float.abs().max(largest);
            }
            if largest >= enough {
                break;
            }
        }
        largest
    }

    fn floats(&self, indices: Vec<i64>) -> Vec<f64> {
        let Ok(expected) = self.block(indices, None) else { return Vec::new() };
        expected.block.values.floats().unwrap_or_default().into_owned()
    }
}

fn numbers(expr: &PerElement, indices: &[i64], precision: Option<Precision>) -> Result<Block> {
    let mut block = expr.block(indices, precision)?;
    if let Column::Values(values) = &block.values {
        let mut floats = Vec::with_capacity(values.len());
        for (value, index) in values.iter().zip(indices) {
            floats.push(value.number().map_err(|error| expr.blame(error, *index as u64))?);
        }
        // An output of floats is compared as floats in any case.
        if precision.is_some() {
            block.values = Column::Floats(floats);
        }
    }
    Ok(block)
}

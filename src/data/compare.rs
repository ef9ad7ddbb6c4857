//! Compares a kernel's output with what is expected.

use super::{Contents, TASK};
use crate::data::scalar::Scalar;
use crate::expr::{Elements, PerElement, Value};
use crate::support::error::Result;
use rayon::prelude::*;

pub enum Expectation {
    PerElement(PerElement),
    Contents(Contents),
}

pub struct Comparison {
    pub scalar: Scalar,
    pub expected: Expectation,
    pub only: Option<PerElement>,
    pub atol: f64,
    pub rtol: f64,
    /// Another kernel's NaN is no expectation: both may be broken.
    pub may_expect_nan: bool,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub checked: u64,
    pub wrong: u64,
    /// The first wrong element's index, value and expected value.
    pub first: Option<(u64, Value, Value)>,
}

impl Tally {
    pub fn then(self, later: Self) -> Self {
        Self {
            checked: self.checked + later.checked,
            wrong: self.wrong + later.wrong,
            first: self.first.or(later.first),
        }
    }
}

impl Comparison {
    /// The default `(atol, rtol)`.
    pub fn tolerance(scalar: Scalar) -> (f64, f64) {
        match scalar {
            Scalar::Bf16 => (1e-3, 2e-2),
            Scalar::F16 => (1e-4, 2e-3),
            Scalar::F32 => (1e-6, 1e-5),
            Scalar::F64 => (1e-14, 1e-12),
            _ => (0.0, 0.0),
        }
    }

    /// Checks the output from byte `offset` on.
    pub fn tally(&self, offset: u64, output: &[u8]) -> Result<Tally> {
        let size = self.scalar.size();
        let tally_part = |(task, part): (usize, &[u8])| {
            let mut tally = Tally::default();
            for (element, index) in part.chunks_exact(size).zip(offset / size as u64 + (task * TASK) as u64..) {
                if self.only.as_ref().map_or(Ok(false), |only| only.at(index).map(|picked| !picked.truth()))? {
                    continue;
                }
                let (actual, expected) = (self.scalar.load(element), self.expected_at(index)?);
                tally.checked += 1;
                if !self.accepts(&actual, &expected)? {
                    tally.wrong += 1;
                    tally.first.get_or_insert((index, actual, expected));
                }
            }
            Ok(tally)
        };
        output.par_chunks(TASK * size).enumerate().map(tally_part).try_reduce(Tally::default, |a, b| Ok(a.then(b)))
    }

    fn expected_at(&self, index: u64) -> Result<Value> {
        match &self.expected {
            Expectation::PerElement(expr) => expr.at(index).and_then(|value| match value {
                Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(value),
                other => Err(expr.blame(other.mismatch("a number"), index)),
            }),
            Expectation::Contents(contents) => contents.get(index),
        }
    }

    fn accepts(&self, actual: &Value, expected: &Value) -> Result<bool> {
        let (got, wanted) = (actual.number()?, expected.number()?);
        let difference = match actual.exact().zip(expected.exact()) {
            // 64-bit integers can differ by less than their floats do.
            Some((got, wanted)) => got.abs_diff(wanted) as f64,
            None if !wanted.is_finite() => {
                return Ok(got == wanted || (self.may_expect_nan && got.is_nan() && wanted.is_nan()));
            }
            None => (got - wanted).abs(),
        };
        Ok(difference <= self.atol + self.rtol * wanted.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrong(scalar: Scalar, actual: &[Value], expected: &[Value]) -> u64 {
        let bytes = |values: &[Value]| -> Vec<u8> {
            values
                .iter()
                .flat_map(|value| scalar.encode(value).unwrap().to_le_bytes().into_iter().take(scalar.size()))
                .collect()
        };
        let (atol, rtol) = Comparison::tolerance(scalar);
        let expected = Expectation::Contents(Contents::of_bytes(scalar, bytes(expected)));
        Comparison { scalar, expected, only: None, atol, rtol, may_expect_nan: true }
            .tally(0, &bytes(actual))
            .unwrap()
            .wrong
    }

    #[test]
    fn nan_and_infinity_pass_only_where_expected() {
        let [nan, infinity, one] = [f64::NAN, f64::INFINITY, 1.0].map(Value::Float);
        let special = [nan.clone(), infinity.clone()];
        assert_eq!(wrong(Scalar::F32, &special, &special), 0);
        assert_eq!(wrong(Scalar::F32, &special, &[one.clone(), one.clone()]), 2);
        assert_eq!(wrong(Scalar::F32, &[one.clone(), one], &special), 2);
        assert_eq!(wrong(Scalar::F32, &special, &[infinity, nan]), 2);
    }

    #[test]
    fn large_integers_are_compared_exactly() {
        assert_eq!(wrong(Scalar::U64, &[u64::MAX.into()], &[(u64::MAX - 1).into()]), 1);
    }
}

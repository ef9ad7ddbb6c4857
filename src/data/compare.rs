//! Compares a kernel's output with what is expected.

use super::contents::{Contents, ELEMENTS_PER_TASK};
use super::scalar::Scalar;
use crate::expr::{Elements, PerElement, Value};
use crate::support::error::Result;
use rayon::prelude::*;

/// Where the expected elements come from.
pub enum Expectation {
    PerElement(PerElement),
    Contents(Contents),
}

/// What an output must equal, and how closely.
pub struct Comparison {
    pub scalar: Scalar,
    pub expected: Expectation,
    /// Picks the elements to check; none picks all.
    pub only: Option<PerElement>,
    pub atol: f64,
    pub rtol: f64,
    /// Another kernel's NaN is no expectation: both may be broken.
    pub may_expect_nan: bool,
}

/// How a stretch of an output compared.
#[derive(Debug, Default)]
pub struct Tally {
    pub checked: u64,
    pub wrong: u64,
    /// The largest absolute difference; infinite if only one side of a pair is a finite number.
    pub max_error: f64,
    pub first: Option<WrongElement>,
}

/// An element that failed its check.
#[derive(Debug)]
pub struct WrongElement {
    pub index: u64,
    pub actual: Value,
    /// None if it was held to a condition.
    pub expected: Option<Value>,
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
        let first = offset / size as u64;
        output
            .par_chunks(ELEMENTS_PER_TASK * size)
            .enumerate()
            .map(|(task, part)| self.tally_part(first + (task * ELEMENTS_PER_TASK) as u64, part))
            .try_reduce(Tally::default, |earlier, later| Ok(earlier.then(later)))
    }

    /// Checks the elements from number `first` on.
    fn tally_part(&self, first: u64, part: &[u8]) -> Result<Tally> {
        let mut tally = Tally::default();
        for (element, index) in part.chunks_exact(self.scalar.size()).zip(first..) {
            if let Some(only) = &self.only
                && !only.at(index)?.truth()
            {
                continue;
            }
            let actual = self.scalar.load(element);
            let expected = self.expected_at(index)?;
            tally.checked += 1;
            let error = self.error(&actual, &expected)?;
            tally.max_error = tally.max_error.max(error);
            if !self.accepts(error, expected.number()?) {
                tally.wrong += 1;
                tally.first.get_or_insert(WrongElement { index, actual, expected: Some(expected) });
            }
        }
        Ok(tally)
    }

    fn expected_at(&self, index: u64) -> Result<Value> {
        match &self.expected {
            Expectation::PerElement(expr) => match expr.at(index)? {
                number @ (Value::Bool(_) | Value::Int(_) | Value::Float(_)) => Ok(number),
                other => Err(expr.blame(other.mismatch("a number"), index)),
            },
            Expectation::Contents(contents) => contents.get(index),
        }
    }

    fn error(&self, actual: &Value, expected: &Value) -> Result<f64> {
        let got = actual.number()?;
        let wanted = expected.number()?;
        if !wanted.is_finite() || !got.is_finite() {
            let is_same = got == wanted || (self.may_expect_nan && got.is_nan() && wanted.is_nan());
            return Ok(if is_same { 0.0 } else { f64::INFINITY });
        }
        Ok(match (actual.exact(), expected.exact()) {
            // 64-bit integers can differ by less than their floats do.
            (Some(got), Some(wanted)) => got.abs_diff(wanted) as f64,
            _ => (got - wanted).abs(),
        })
    }

    fn accepts(&self, error: f64, wanted: f64) -> bool {
        error == 0.0 || (error.is_finite() && error <= self.atol + self.rtol * wanted.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes_of(scalar: Scalar, values: &[Value]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for value in values {
            bytes.extend(&scalar.encode(value).unwrap().to_le_bytes()[..scalar.size()]);
        }
        bytes
    }

    fn wrong(scalar: Scalar, actual: &[Value], expected: &[Value]) -> u64 {
        let (atol, rtol) = Comparison::tolerance(scalar);
        let expected = Expectation::Contents(Contents::of_bytes(scalar, bytes_of(scalar, expected)));
        let comparison = Comparison { scalar, expected, only: None, atol, rtol, may_expect_nan: true };
        comparison.tally(0, &bytes_of(scalar, actual)).unwrap().wrong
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

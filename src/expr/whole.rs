//! `sorted` and `cumsum`, which make one buffer or list from the whole of another.

use super::operators::overflow;
use super::value::{Elements, Value};
use crate::support::error::{Error, Result};
use rayon::slice::ParallelSliceMut;
use std::cmp::Ordering;
use std::sync::Arc;

/// The result is held in memory, at up to 16 bytes an element.
const MOST_ELEMENTS: u64 = 1 << 28;

/// Integers stay exact. One float among them makes all of them floats.
#[derive(Debug)]
enum Numbers {
    Integers(Vec<i128>),
    Floats(Vec<f64>),
}

impl Numbers {
    fn of(collection: &Value) -> Result<Self> {
        let mut numbers = Self::Integers(Vec::new());
        match collection {
            Value::List(items) => {
                for item in items.iter() {
                    numbers.push(item)?;
                }
            }
            Value::Buffer(elements) if elements.count() > MOST_ELEMENTS => {
                return Err(Error::invalid("the buffer is past the limit of 2^28 elements"));
            }
            Value::Buffer(elements) => {
                for index in 0..elements.count() {
                    numbers.push(&elements.get(index)?)?;
                }
            }
            other => return Err(other.mismatch("a buffer or a list")),
        }
        Ok(numbers)
    }

    fn push(&mut self, value: &Value) -> Result<()> {
        match (&mut *self, value.exact()) {
            (Self::Integers(integers), Some(integer)) => integers.push(integer),
            (Self::Integers(integers), None) => {
                let mut floats: Vec<f64> = integers.iter().map(|integer| *integer as f64).collect();
                floats.push(value.number()?);
                *self = Self::Floats(floats);
            }
            (Self::Floats(floats), _) => floats.push(value.number()?),
        }
        Ok(())
    }

    /// A list if `original` is one, and else a buffer.
    fn in_form_of(self, original: &Value) -> Value {
        match (self, original) {
            (Self::Integers(integers), Value::List(_)) => Value::list(integers.into_iter().map(Value::Int)),
            (Self::Floats(floats), Value::List(_)) => Value::list(floats.into_iter().map(Value::Float)),
            (numbers, _) => Value::Buffer(Arc::new(numbers)),
        }
    }
}

impl Elements for Numbers {
    fn count(&self) -> u64 {
        match self {
            Self::Integers(integers) => integers.len() as u64,
            Self::Floats(floats) => floats.len() as u64,
        }
    }

    fn get(&self, index: u64) -> Result<Value> {
        Ok(match self {
            Self::Integers(integers) => Value::Int(integers[index as usize]),
            Self::Floats(floats) => Value::Float(floats[index as usize]),
        })
    }
}

/// In ascending order, with NaNs of either sign last, as NumPy has them.
pub fn sorted(collection: &Value) -> Result<Value> {
    let mut numbers = Numbers::of(collection)?;
    match &mut numbers {
        Numbers::Integers(integers) => integers.par_sort_unstable(),
        Numbers::Floats(floats) => floats.par_sort_unstable_by(nan_last),
    }
    Ok(numbers.in_form_of(collection))
}

fn nan_last(a: &f64, b: &f64) -> Ordering {
    a.is_nan().cmp(&b.is_nan()).then(a.total_cmp(b))
}

/// Each element is the sum up to and including itself.
pub fn cumsum(collection: &Value) -> Result<Value> {
    let mut numbers = Numbers::of(collection)?;
    match &mut numbers {
        Numbers::Integers(integers) => {
            for index in 1..integers.len() {
                integers[index] = integers[index].checked_add(integers[index - 1]).ok_or_else(overflow)?;
            }
        }
        Numbers::Floats(floats) => {
            for index in 1..floats.len() {
                floats[index] += floats[index - 1];
            }
        }
    }
    Ok(numbers.in_form_of(collection))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(values: &[f64]) -> Value {
        Value::list(values.iter().copied().map(Value::Float))
    }

    #[test]
    fn nans_sort_last_whatever_their_sign() {
        let found = sorted(&floats(&[-f64::NAN, f64::INFINITY, 0.5, -1.0])).unwrap();
        assert_eq!(found.to_string(), floats(&[-1.0, 0.5, f64::INFINITY, f64::NAN]).to_string());
    }

    #[test]
    fn integers_stay_exact_and_do_not_wrap() {
        let large = i128::from(u64::MAX);
        let list = |integers: [i128; 2]| Value::list(integers.map(Value::Int));
        assert_eq!(sorted(&list([large, large - 1])).unwrap().to_string(), list([large - 1, large]).to_string());
        assert_eq!(cumsum(&list([large, 1])).unwrap().to_string(), list([large, large + 1]).to_string());
        assert!(cumsum(&list([i128::MAX, 1])).is_err());
    }

    #[test]
    fn integers_and_floats_mix_and_text_is_refused() {
        let mixed = Value::list([Value::Int(2), Value::Float(0.5), Value::Int(1)]);
        assert_eq!(cumsum(&mixed).unwrap().to_string(), floats(&[2.0, 2.5, 3.5]).to_string());
        assert!(sorted(&Value::list(["a"])).is_err() && sorted(&Value::Int(1)).is_err());
    }
}

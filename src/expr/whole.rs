//! `sorted` and `cumsum`, which make one buffer or list from the whole of another.

use super::names::Names;
use super::numbers::{BLOCK_ELEMENTS, Numbers, indices_from, map_all};
use super::operators::overflow;
use super::rounding::{Precision, SumSizes};
use super::value::{Elements, Value};
use crate::support::digest::{self, Digest};
use crate::support::error::{Error, Result};
use crate::support::kept::Kept;
use rayon::prelude::*;
use std::sync::Arc;

/// The result is held in memory, at up to 16 bytes an element.
const MOST_ELEMENTS: u64 = 1 << 28;

/// Room for the longest result of 8 bytes an element, with what a `cumsum` notes of its terms.
const MOST_KEPT_BYTES: u64 = 10 * MOST_ELEMENTS;

/// So many neighbours in a `cumsum` share the estimate of their error, which is that of the last of them.
const ELEMENTS_PER_ESTIMATE: usize = 32;

/// A layer without names, under which `sorted` and `cumsum` are computed once for equal buffers.
pub struct WholeResults(Kept<Value>);

impl Default for WholeResults {
    fn default() -> Self {
        Self(Kept::new(MOST_KEPT_BYTES))
    }
}

impl Names for WholeResults {
    fn get(&self, _: &str) -> Option<Result<Value>> {
        None
    }

    fn whole_results(&self) -> Option<&Kept<Value>> {
        Some(&self.0)
    }
}

/// Integers stay exact. One float among them makes all of them floats.
#[derive(Debug)]
enum Items {
    Integers(Vec<i64>),
    WideIntegers(Vec<i128>),
    Floats(Vec<f64>),
}

impl Items {
    fn of_values(values: impl Iterator<Item = Result<Value>>) -> Result<Self> {
        let mut integers = Vec::new();
        let mut floats = Vec::new();
        for value in values {
            let value = value?;
            match value.exact() {
                Some(integer) if floats.is_empty() => integers.push(integer),
                _ => {
                    floats.extend(integers.drain(..).map(|integer| integer as f64));
                    floats.push(value.number()?);
                }
            }
        }
        Ok(if floats.is_empty() { Self::WideIntegers(integers) } else { Self::Floats(floats) })
    }

    fn of_buffer(elements: &dyn Elements) -> Result<Self> {
        if elements.count() > MOST_ELEMENTS {
            return Err(Error::invalid("the buffer is past the limit of 2^28 elements"));
        }
        let integers = |numbers| if let Numbers::Integers(integers) = numbers { Some(integers) } else { None };
        let floats = |numbers| if let Numbers::Floats(floats) = numbers { Some(floats) } else { None };
        if let Some(integers) = gather_all(elements, integers) {
            return Ok(Self::Integers(integers));
        }
        if let Some(floats) = gather_all(elements, floats) {
            return Ok(Self::Floats(floats));
        }
        Self::of_values((0..elements.count()).map(|index| elements.get(index)))
    }
}

/// None unless every block can be gathered, and is of the type that `typed` takes.
fn gather_all<T>(elements: &dyn Elements, typed: impl Fn(Numbers) -> Option<Vec<T>> + Sync) -> Option<Vec<T>>
where
    T: Copy + Default + Send,
{
    let mut items = vec![T::default(); elements.count() as usize];
    let is_complete = items.par_chunks_mut(BLOCK_ELEMENTS).enumerate().all(|(block, out)| {
        let indices = indices_from((block * BLOCK_ELEMENTS) as u64, out.len());
        let Some(gathered) = elements.gather(&indices).and_then(&typed) else { return false };
        out.copy_from_slice(&gathered);
        true
    });
    is_complete.then_some(items)
}

/// The result for a buffer.
#[derive(Debug)]
struct Computed {
    items: Items,
    /// For a `cumsum` of floats, one for every [`ELEMENTS_PER_ESTIMATE`].
    sums: Vec<SumSizes>,
    identity: Digest,
}

impl Computed {
    fn bytes(&self) -> u64 {
        let of_items = match &self.items {
            Items::Integers(integers) => size_of_val(&integers[..]),
            Items::WideIntegers(integers) => size_of_val(&integers[..]),
            Items::Floats(floats) => size_of_val(&floats[..]),
        };
        (of_items + size_of_val(&self.sums[..])) as u64
    }

    fn value(&self, index: usize) -> Value {
        match &self.items {
            Items::Integers(integers) => Value::Int(integers[index].into()),
            Items::WideIntegers(integers) => Value::Int(integers[index]),
            Items::Floats(floats) => Value::Float(floats[index]),
        }
    }
}

impl Elements for Computed {
    fn count(&self) -> u64 {
        match &self.items {
            Items::Integers(integers) => integers.len() as u64,
            Items::WideIntegers(integers) => integers.len() as u64,
            Items::Floats(floats) => floats.len() as u64,
        }
    }

    fn get(&self, index: u64) -> Result<Value> {
        Ok(self.value(index as usize))
    }

    fn identity(&self) -> Digest {
        self.identity
    }

    fn gather(&self, indices: &[i64]) -> Option<Numbers> {
        match &self.items {
            Items::Integers(all) => Some(Numbers::Integers(indices.iter().map(|index| all[*index as usize]).collect())),
            Items::WideIntegers(all) => {
                map_all(indices, |index| all[index as usize].try_into().ok()).map(Numbers::Integers)
            }
            Items::Floats(all) => Some(Numbers::Floats(indices.iter().map(|index| all[*index as usize]).collect())),
        }
    }

    fn errors(&self, indices: &[i64], precision: &Precision) -> Option<Vec<f64>> {
        let estimate_of = |index: &i64| *index as usize / ELEMENTS_PER_ESTIMATE;
        let mut errors = Vec::new();
        for neighbours in indices.chunk_by(|a, b| estimate_of(a) == estimate_of(b)) {
            let error = self.sums.get(estimate_of(&neighbours[0]))?.error(precision);
            errors.resize(errors.len() + neighbours.len(), error);
        }
        Some(errors)
    }
}

/// What `change` makes of the items of `collection`: a list if that is one, and else a buffer.
fn apply(
    function: &str,
    collection: &Value,
    names: &dyn Names,
    change: fn(&mut Computed) -> Result<()>,
) -> Result<Value> {
    let compute = |items, identity| -> Result<Computed> {
        let mut computed = Computed { items, sums: Vec::new(), identity };
        change(&mut computed)?;
        Ok(computed)
    };
    match collection {
        Value::List(items) => {
            let computed = compute(Items::of_values(items.iter().cloned().map(Ok))?, Digest::default())?;
            Ok(Value::list((0..items.len()).map(|index| computed.value(index))))
        }
        Value::Buffer(elements) => {
            let identity = digest::of(&(function, elements.identity()));
            let kept = names.whole_results();
            if let Some(buffer) = kept.and_then(|kept| kept.get(&identity)) {
                return Ok(buffer);
            }
            let computed = compute(Items::of_buffer(&**elements)?, identity)?;
            let bytes = computed.bytes();
            let buffer = Value::Buffer(Arc::new(computed));
            if let Some(kept) = kept {
                kept.put(identity, buffer.clone(), bytes);
            }
            Ok(buffer)
        }
        other => Err(other.mismatch("a buffer or a list")),
    }
}

/// In ascending order, with NaNs of either sign last, as NumPy has them.
pub fn sorted(collection: &Value, names: &dyn Names) -> Result<Value> {
    apply("sorted", collection, names, |computed| {
        match &mut computed.items {
            Items::Integers(integers) => integers.par_sort_unstable(),
            Items::WideIntegers(integers) => integers.par_sort_unstable(),
            Items::Floats(floats) => {
                for nan in floats.iter_mut().filter(|float| float.is_nan()) {
                    *nan = nan.abs();
                }
                floats.par_sort_unstable_by(f64::total_cmp);
            }
        }
        Ok(())
    })
}

/// Each element is the sum up to and including itself.
pub fn cumsum(collection: &Value, names: &dyn Names) -> Result<Value> {
    apply("cumsum", collection, names, |computed| {
        if let Items::Integers(integers) = &computed.items
            && integers.iter().map(|integer| u128::from(integer.unsigned_abs())).sum::<u128>() > i64::MAX as u128
        {
            computed.items = Items::WideIntegers(integers.iter().map(|integer| i128::from(*integer)).collect());
        }
        match &mut computed.items {
            Items::Integers(integers) => {
                for index in 1..integers.len() {
                    integers[index] += integers[index - 1];
                }
            }
            Items::WideIntegers(integers) => {
                for index in 1..integers.len() {
                    integers[index] = integers[index].checked_add(integers[index - 1]).ok_or_else(overflow)?;
                }
            }
            Items::Floats(floats) => computed.sums = accumulate(floats),
        }
        Ok(())
    })
}

fn accumulate(floats: &mut [f64]) -> Vec<SumSizes> {
    let mut sums = Vec::with_capacity(floats.len().div_ceil(ELEMENTS_PER_ESTIMATE));
    let mut sizes = SumSizes::default();
    // Adding to this changes nothing, not even the sign of a zero.
    let mut total = -0.0;
    for neighbours in floats.chunks_mut(ELEMENTS_PER_ESTIMATE) {
        for float in neighbours {
            sizes.add(*float, 0.0);
            total += *float;
            *float = total;
        }
        sums.push(sizes);
    }
    sums
}

/// A buffer with the numbers of `list`.
#[cfg(test)]
pub fn buffer_of(list: &Value) -> Value {
    let Value::List(values) = list else { panic!("{list} is no list") };
    let items = Items::of_values(values.iter().cloned().map(Ok)).unwrap();
    Value::Buffer(Arc::new(Computed { items, sums: Vec::new(), identity: digest::of(&list.to_string()) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(collection: &Value) -> Result<Value> {
        super::sorted(collection, &())
    }

    fn cumsum(collection: &Value) -> Result<Value> {
        super::cumsum(collection, &())
    }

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
    fn the_sums_of_a_buffer_may_pass_64_bits() {
        let large = i128::from(i64::MAX);
        let Ok(Value::Buffer(sums)) = cumsum(&buffer_of(&Value::list([large, 1].map(Value::Int)))) else { panic!() };
        assert_eq!(sums.get(1).unwrap(), Value::Int(large + 1));
    }

    #[test]
    fn a_result_is_kept_for_its_own_function_and_contents_alone() {
        let kept = WholeResults::default();
        let buffer = |last| buffer_of(&floats(&[3.0, last]));
        let results = [
            super::sorted(&buffer(1.0), &kept),
            super::sorted(&buffer(2.0), &kept),
            super::cumsum(&buffer(1.0), &kept),
            super::sorted(&buffer(1.0), &kept),
        ];
        let results = results.map(|result| if let Ok(Value::Buffer(elements)) = result { elements } else { panic!() });
        assert_eq!(results.each_ref().map(|result| result.get(0).unwrap()), [1.0, 2.0, 3.0, 1.0].map(Value::Float));
        assert!(Arc::ptr_eq(&results[0], &results[3]));
    }

    #[test]
    fn integers_and_floats_mix_and_text_is_refused() {
        let mixed = Value::list([Value::Int(2), Value::Float(0.5), Value::Int(1)]);
        assert_eq!(cumsum(&mixed).unwrap().to_string(), floats(&[2.0, 2.5, 3.5]).to_string());
        assert!(sorted(&Value::list(["a"])).is_err() && sorted(&Value::Int(1)).is_err());
    }
}

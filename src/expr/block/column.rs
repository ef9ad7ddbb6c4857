//! The values of one node for many elements, which are its lanes.
//!
//! A list with one item stands for that item in every lane, so what does not vary is computed once.

use crate::expr::numbers::Numbers;
use crate::expr::value::{Elements, Value};
use crate::support::error::Result;
use std::borrow::Cow;

/// A value for each lane, or one for all.
#[derive(Clone, Debug)]
pub enum Column {
    Bools(Vec<bool>),
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    /// Of several types, past 64 bits, or no numbers.
    Values(Vec<Value>),
}

pub fn lane_of<T>(items: &[T], lane: usize) -> &T {
    if let [only] = items { only } else { &items[lane] }
}

/// `compute` of each lane's pair.
pub fn zip<A: Copy, B: Copy, T>(left: &[A], right: &[B], mut compute: impl FnMut(A, B) -> T) -> Vec<T> {
    match (left, right) {
        (&[a], _) => right.iter().map(|b| compute(a, *b)).collect(),
        (_, &[b]) => left.iter().map(|a| compute(*a, b)).collect(),
        _ => left.iter().zip(right).map(|(a, b)| compute(*a, *b)).collect(),
    }
}

/// The lanes in which `mask` is `wanted`.
pub fn picked<T: Clone>(items: &[T], mask: &[bool], wanted: bool) -> Vec<T> {
    if items.len() <= 1 {
        return items.to_vec();
    }
    let mut kept = Vec::with_capacity(items.len());
    for (item, is_set) in items.iter().zip(mask) {
        if *is_set == wanted {
            kept.push(item.clone());
        }
    }
    kept
}

/// Puts together again what [`picked`] took apart.
pub fn merged<T: Clone>(mask: &[bool], when_set: &[T], when_clear: &[T]) -> Vec<T> {
    let sides = [when_clear, when_set];
    let mut taken = [0, 0];
    let mut items = Vec::with_capacity(mask.len());
    for is_set in mask {
        let side = usize::from(*is_set);
        items.push(lane_of(sides[side], taken[side]).clone());
        taken[side] += 1;
    }
    items
}

impl Column {
    /// Typed, if the values are all of one type.
    pub fn of(values: Vec<Value>) -> Self {
        let typed = match values.first() {
            Some(Value::Bool(_)) => all_as(&values, as_bool).map(Self::Bools),
            Some(Value::Int(_)) => all_as(&values, as_small_integer).map(Self::Integers),
            Some(Value::Float(_)) => all_as(&values, as_float).map(Self::Floats),
            _ => None,
        };
        typed.unwrap_or(Self::Values(values))
    }

    pub fn same(value: &Value) -> Self {
        match *value {
            Value::Float(float) => Self::Floats(vec![float]),
            Value::Int(integer) if i64::try_from(integer).is_ok() => Self::Integers(vec![integer as i64]),
            _ => Self::of(vec![value.clone()]),
        }
    }

    /// The elements at `indices`, which are all inside.
    pub fn gathered(elements: &dyn Elements, indices: &[i64]) -> Result<Self> {
        if let Some(numbers) = elements.gather(indices) {
            return Ok(numbers.into());
        }
        let mut values = Vec::with_capacity(indices.len());
        for index in indices {
            values.push(elements.get(*index as u64)?);
        }
        Ok(Self::of(values))
    }

    pub fn lanes(&self) -> usize {
        match self {
            Self::Bools(items) => items.len(),
            Self::Integers(items) => items.len(),
            Self::Floats(items) => items.len(),
            Self::Values(items) => items.len(),
        }
    }

    pub fn get(&self, lane: usize) -> Value {
        match self {
            Self::Bools(items) => Value::Bool(*lane_of(items, lane)),
            Self::Integers(items) => Value::Int((*lane_of(items, lane)).into()),
            Self::Floats(items) => Value::Float(*lane_of(items, lane)),
            Self::Values(items) => lane_of(items, lane).clone(),
        }
    }

    /// With an item of its own for each of `lanes`.
    pub fn spread(self, lanes: usize) -> Self {
        match self {
            _ if self.lanes() == lanes => self,
            Self::Bools(only) => Self::Bools(vec![only[0]; lanes]),
            Self::Integers(only) => Self::Integers(vec![only[0]; lanes]),
            Self::Floats(only) => Self::Floats(vec![only[0]; lanes]),
            Self::Values(only) => Self::Values(vec![only[0].clone(); lanes]),
        }
    }

    pub fn truths(&self) -> Vec<bool> {
        match self {
            Self::Bools(items) => items.clone(),
            Self::Integers(items) => items.iter().map(|item| *item != 0).collect(),
            Self::Floats(items) => items.iter().map(|item| *item != 0.0).collect(),
            Self::Values(items) => items.iter().map(Value::truth).collect(),
        }
    }

    /// None unless it is typed as integers or booleans.
    pub fn integers(&self) -> Option<Cow<'_, [i64]>> {
        match self {
            Self::Bools(items) => Some(items.iter().map(|item| i64::from(*item)).collect()),
            Self::Integers(items) => Some(Cow::Borrowed(items)),
            Self::Floats(_) | Self::Values(_) => None,
        }
    }

    /// None if a lane is no number.
    pub fn floats(&self) -> Option<Cow<'_, [f64]>> {
        match self {
            Self::Bools(items) => Some(items.iter().map(|item| f64::from(*item)).collect()),
            Self::Integers(items) => Some(items.iter().map(|item| *item as f64).collect()),
            Self::Floats(items) => Some(Cow::Borrowed(items)),
            Self::Values(items) => all_as(items, |item| item.number().ok()).map(Cow::Owned),
        }
    }

    /// Whether it may hold a float.
    pub(super) fn is_inexact(&self) -> bool {
        matches!(self, Self::Floats(_) | Self::Values(_))
    }

    /// Of the heaviest lane.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Values(items) => items.iter().map(Value::weight).max().unwrap_or(1),
            _ => 1,
        }
    }

    pub fn picked(&self, mask: &[bool], wanted: bool) -> Self {
        match self {
            Self::Bools(items) => Self::Bools(picked(items, mask, wanted)),
            Self::Integers(items) => Self::Integers(picked(items, mask, wanted)),
            Self::Floats(items) => Self::Floats(picked(items, mask, wanted)),
            Self::Values(items) => Self::of(picked(items, mask, wanted)),
        }
    }

    pub(super) fn merged(mask: &[bool], when_set: &Self, when_clear: &Self) -> Self {
        match (when_set, when_clear) {
            (Self::Bools(set), Self::Bools(clear)) => Self::Bools(merged(mask, set, clear)),
            (Self::Integers(set), Self::Integers(clear)) => Self::Integers(merged(mask, set, clear)),
            (Self::Floats(set), Self::Floats(clear)) => Self::Floats(merged(mask, set, clear)),
            _ => Self::Values(merged(mask, &when_set.values(), &when_clear.values())),
        }
    }

    fn values(&self) -> Vec<Value> {
        (0..self.lanes()).map(|lane| self.get(lane)).collect()
    }
}

impl From<Numbers> for Column {
    fn from(numbers: Numbers) -> Self {
        match numbers {
            Numbers::Integers(integers) => Self::Integers(integers),
            Numbers::Floats(floats) => Self::Floats(floats),
        }
    }
}

fn all_as<T>(values: &[Value], convert: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    let mut items = Vec::with_capacity(values.len());
    for value in values {
        items.push(convert(value)?);
    }
    Some(items)
}

fn as_bool(value: &Value) -> Option<bool> {
    if let Value::Bool(truth) = value { Some(*truth) } else { None }
}

fn as_small_integer(value: &Value) -> Option<i64> {
    if let Value::Int(integer) = value { i64::try_from(*integer).ok() } else { None }
}

fn as_float(value: &Value) -> Option<f64> {
    if let Value::Float(float) = value { Some(*float) } else { None }
}

//! The values of one node for many elements, which are its lanes.
//!
//! A list with one item stands for that item in every lane, so what does not vary is computed once.

use crate::expr::numbers::Numbers;
use crate::expr::value::{Elements, Value};
use crate::support::error::Result;
use std::borrow::Cow;

/// Up to here a float holds every integer, and no larger integer rounds to it.
pub const LARGEST_EXACT_INTEGER: u64 = (1 << f64::MANTISSA_DIGITS) - 1;

/// A value for each lane, or one for all.
#[derive(Clone, Debug)]
pub enum Column {
    Bools(Vec<bool>),
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    /// Floats among integers that a float holds exactly, as in `max(x[i], 0)`. Both lists have the same length.
    Mixed {
        floats: Vec<f64>,
        is_integer: Vec<bool>,
    },
    /// Of other mixtures, past 64 bits, or no numbers.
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
    // Each item is written, and then written over unless it is picked: a branch on data is often mispredicted.
    let mut kept = items.to_vec();
    let mut count = 0;
    for (item, is_set) in items.iter().zip(mask) {
        kept[count] = item.clone();
        count += usize::from(*is_set == wanted);
    }
    kept.truncate(count);
    kept
}

/// Puts together again what [`picked`] took apart.
pub fn merged<T: Clone>(mask: &[bool], when_set: &[T], when_clear: &[T]) -> Vec<T> {
    let mut set_so_far = 0;
    let item_of = |(lane, is_set): (usize, &bool)| {
        let set = &when_set[set_so_far.min(when_set.len() - 1)];
        let clear = &when_clear[(lane - set_so_far).min(when_clear.len() - 1)];
        set_so_far += usize::from(*is_set);
        std::hint::select_unpredictable(*is_set, set, clear).clone()
    };
    mask.iter().enumerate().map(item_of).collect()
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
            Self::Floats(items) | Self::Mixed { floats: items, .. } => items.len(),
            Self::Values(items) => items.len(),
        }
    }

    pub fn get(&self, lane: usize) -> Value {
        match self {
            Self::Bools(items) => Value::Bool(*lane_of(items, lane)),
            Self::Integers(items) => Value::Int((*lane_of(items, lane)).into()),
            Self::Mixed { floats, is_integer } if *lane_of(is_integer, lane) => {
                Value::Int((*lane_of(floats, lane) as i64).into())
            }
            Self::Floats(items) | Self::Mixed { floats: items, .. } => Value::Float(*lane_of(items, lane)),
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
            Self::Mixed { .. } => Self::same(&self.get(0)).spread(lanes),
            Self::Values(only) => Self::Values(vec![only[0].clone(); lanes]),
        }
    }

    pub fn truths(&self) -> Vec<bool> {
        match self {
            Self::Bools(items) => items.clone(),
            Self::Integers(items) => items.iter().map(|item| *item != 0).collect(),
            Self::Floats(items) | Self::Mixed { floats: items, .. } => items.iter().map(|item| *item != 0.0).collect(),
            Self::Values(items) => items.iter().map(Value::truth).collect(),
        }
    }

    /// None unless it is typed as integers or booleans.
    pub fn integers(&self) -> Option<Cow<'_, [i64]>> {
        match self {
            Self::Bools(items) => Some(items.iter().map(|item| i64::from(*item)).collect()),
            Self::Integers(items) => Some(Cow::Borrowed(items)),
            Self::Floats(_) | Self::Mixed { .. } | Self::Values(_) => None,
        }
    }

    /// None if a lane is no number.
    pub fn floats(&self) -> Option<Cow<'_, [f64]>> {
        match self {
            Self::Bools(items) => Some(items.iter().map(|item| f64::from(*item)).collect()),
            Self::Integers(items) => Some(items.iter().map(|item| *item as f64).collect()),
            Self::Floats(items) | Self::Mixed { floats: items, .. } => Some(Cow::Borrowed(items)),
            Self::Values(items) => all_as(items, |item| item.number().ok()).map(Cow::Owned),
        }
    }

    /// Whether it may hold a float.
    pub(super) fn is_inexact(&self) -> bool {
        matches!(self, Self::Floats(_) | Self::Mixed { .. } | Self::Values(_))
    }

    /// Which lanes are integers, if it could be [`Self::Mixed`].
    pub(super) fn integer_lanes(&self) -> Option<Cow<'_, [bool]>> {
        match self {
            Self::Integers(items) if items.iter().all(|item| item.unsigned_abs() <= LARGEST_EXACT_INTEGER) => {
                Some(Cow::Borrowed(&[true]))
            }
            Self::Floats(_) => Some(Cow::Borrowed(&[false])),
            Self::Mixed { is_integer, .. } => Some(Cow::Borrowed(is_integer)),
            _ => None,
        }
    }

    /// `is_integer` may have one item for all lanes.
    pub(super) fn mixed(floats: Vec<f64>, is_integer: Vec<bool>) -> Self {
        if !is_integer.contains(&true) {
            Self::Floats(floats)
        } else if !is_integer.contains(&false) {
            Self::Integers(floats.iter().map(|float| *float as i64).collect())
        } else {
            Self::Mixed { floats, is_integer }
        }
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
            Self::Mixed { floats, is_integer } => {
                Self::mixed(picked(floats, mask, wanted), picked(is_integer, mask, wanted))
            }
            Self::Values(items) => Self::of(picked(items, mask, wanted)),
        }
    }

    pub(super) fn merged(mask: &[bool], when_set: &Self, when_clear: &Self) -> Self {
        match (when_set, when_clear) {
            (Self::Bools(set), Self::Bools(clear)) => Self::Bools(merged(mask, set, clear)),
            (Self::Integers(set), Self::Integers(clear)) => Self::Integers(merged(mask, set, clear)),
            (Self::Floats(set), Self::Floats(clear)) => Self::Floats(merged(mask, set, clear)),
            _ => match Self::merged_as_floats(mask, when_set, when_clear) {
                Some(mixed) => mixed,
                None => Self::Values(merged(mask, &when_set.values(), &when_clear.values())),
            },
        }
    }

    fn merged_as_floats(mask: &[bool], when_set: &Self, when_clear: &Self) -> Option<Self> {
        let is_integer = merged(mask, &when_set.integer_lanes()?, &when_clear.integer_lanes()?);
        Some(Self::mixed(merged(mask, &when_set.floats()?, &when_clear.floats()?), is_integer))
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

//! The values that an axis takes on one device.

use crate::expr::{Value, is_name};
use crate::support::error::{Error, Result};
use crate::support::text::readable;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// A float that misses the end of its range, or zero, by this share of a step is off only by rounding.
const STEP_ROUNDING: f64 = 1e-9;
/// The same for the number of times that a factor fits, which comes from logarithms.
const FACTOR_ROUNDING: f64 = 1e-12;
/// A geometric range is listed, so it must fit in memory.
const LONGEST_GEOMETRIC_RANGE: f64 = 1e6;

/// The values of one axis, in order. Linear ranges are not listed, as `tune` takes very long ones.
#[derive(Clone, Debug)]
pub enum Values {
    Listed(Arc<[Value]>),
    Integers { from: i128, step: i128, count: u64 },
    Floats { from: f64, step: f64, count: u64 },
}

impl Default for Values {
    fn default() -> Self {
        Self::Listed(Arc::new([]))
    }
}

impl Values {
    /// Fails unless all the values fill the same columns, and a row can tell each from the others.
    pub(super) fn listed(values: Arc<[Value]>) -> Result<Self> {
        let mut seen = HashSet::new();
        for value in values.iter() {
            check_listed(value, &values[0])?;
            let is_new = seen.insert(sorted_cells(value));
            if !is_new {
                let error = Error::invalid(format!("{} is listed twice", value.toml()));
                return Err(error.help("to repeat a point, add an axis"));
            }
        }
        Ok(Self::Listed(values))
    }

    pub(super) fn linear(from: &Value, to: &Value, step: &Value) -> Result<Self> {
        if step.number()? == 0.0 {
            return Err(Error::invalid("`step` cannot be zero").help("the range would never end"));
        }
        let (Some(first), Some(stride)) = (from.exact(), step.exact()) else {
            let count = count_floats(from, to, step)?;
            return Ok(Self::Floats { from: from.number()?, step: step.number()?, count });
        };
        let count = match to.integer() {
            Ok(last) => count_integers(first, last, stride)?,
            Err(_) => count_floats(from, to, step)?,
        };
        Ok(Self::Integers { from: first, step: stride, count })
    }

    pub(super) fn geometric(from: &Value, to: &Value, factor: &Value) -> Result<Self> {
        let first = from.number()?;
        let last = to.number()?;
        let ratio = factor.number()?;
        if !is_positive(ratio) || ratio == 1.0 {
            let error = Error::invalid(format!("`factor` cannot be {factor}"));
            return Err(error.help("use a positive number other than 1"));
        }
        if !is_positive(first) || !is_positive(last) {
            return Err("a range with `factor` needs `from` and `to` above zero".into());
        }
        let count = ((last.ln() - first.ln()) / ratio.ln() + 1.0 + FACTOR_ROUNDING).floor();
        if count > LONGEST_GEOMETRIC_RANGE {
            return Err(format!("the range is past the limit of {} points", readable(LONGEST_GEOMETRIC_RANGE)).into());
        }
        let mut values = Vec::new();
        for power in 0..count as u32 {
            let float = Value::Float(tidy(first * ratio.powi(power as i32)));
            values.push(match whole_term(from, factor, power, &float) {
                Some(integer) => Value::Int(integer),
                None => float,
            });
        }
        Ok(Self::Listed(values.into()))
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Listed(values) => values.len() as u64,
            Self::Integers { count, .. } | Self::Floats { count, .. } => *count,
        }
    }

    /// `position` is below the count.
    pub fn get(&self, position: u64) -> Value {
        match *self {
            Self::Listed(ref values) => values[position as usize].clone(),
            Self::Integers { from, step, .. } => Value::Int(from.saturating_add(step.saturating_mul(position.into()))),
            Self::Floats { from, step, .. } => {
                let value = from + step * position as f64;
                Value::Float(if value.abs() < step.abs() * STEP_ROUNDING { 0.0 } else { tidy(value) })
            }
        }
    }
}

/// What each of a value's cells shows, with the cell's key. A value that is not linked has one cell, with no key.
pub fn parts(value: &Value) -> Vec<(Option<&str>, &Value)> {
    match value {
        Value::Table(linked) => linked.iter().map(|(key, part)| (Some(key.as_str()), part)).collect(),
        _ => vec![(None, value)],
    }
}

/// All that a row keeps of a value: its cells, in the order of their keys.
pub fn sorted_cells(value: &Value) -> Vec<(Option<&str>, String)> {
    let mut cells: Vec<_> = parts(value).into_iter().map(|(key, part)| (key, part.cell())).collect();
    cells.sort();
    cells
}

fn check_listed(value: &Value, first: &Value) -> Result<()> {
    let keys = linked_keys(value);
    if keys != linked_keys(first) {
        return Err(format!("{} and {} differ in their keys", first.toml(), value.toml()).into());
    }
    if let Some(key) = keys.iter().find(|key| !is_name(key)) {
        return Err(Error::invalid(format!("`{key}` cannot be used as a name")).help("use letters, digits and `_`"));
    }
    if matches!(value, Value::Float(number) if !number.is_finite()) {
        return Err(value.mismatch("a finite number"));
    }
    Ok(())
}

fn linked_keys(value: &Value) -> BTreeSet<&str> {
    match value {
        Value::Table(linked) => linked.iter().map(|(key, _)| key.as_str()).collect(),
        _ => BTreeSet::new(),
    }
}

/// A count too large to hold is the largest, which is past the limit of any sweep.
fn count_integers(from: i128, to: i128, step: i128) -> Result<u64> {
    let distance = to.checked_sub(from).ok_or("the range is past the limit of 128 bits")?;
    let leads_away = distance != 0 && (distance < 0) != (step < 0);
    if leads_away {
        return Ok(0);
    }
    let steps = distance.unsigned_abs() / step.unsigned_abs();
    Ok(u64::try_from(steps + 1).unwrap_or(u64::MAX))
}

fn count_floats(from: &Value, to: &Value, step: &Value) -> Result<u64> {
    let steps = (to.number()? - from.number()?) / step.number()?;
    if !steps.is_finite() || !step.number()?.is_finite() {
        return Err("the bounds must be finite".into());
    }
    Ok((steps + 1.0 + STEP_ROUNDING).floor() as u64)
}

fn is_positive(number: f64) -> bool {
    number > 0.0 && number.is_finite()
}

/// A geometric range that starts at an integer has an integer for each term that is whole.
fn whole_term(from: &Value, factor: &Value, power: u32, as_float: &Value) -> Option<i128> {
    let from = from.exact()?;
    if let Some(factor) = factor.exact()
        && let Some(scale) = factor.checked_pow(power)
        && let Some(term) = from.checked_mul(scale)
    {
        return Some(term);
    }
    as_float.integer().ok()
}

/// Drops the rounding error of repeated steps: 0.30000000000000004 is 0.3.
fn tidy(value: f64) -> f64 {
    format!("{value:.13e}").parse().unwrap_or(value)
}

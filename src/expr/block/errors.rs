//! Carries along how far an honest kernel's value may lie from each exact one.
//!
//! A relative error of a few roundings is taken for granted, and is not carried. What is carried is the absolute error
//! that remains when values cancel, and what later operations make of it.

use super::column::{Column, lane_of, merged, picked, zip};
use crate::expr::functions::Function;
use crate::expr::operators::Operator;
use crate::expr::rounding::Precision;
use std::f64::consts::LOG2_E;

/// The values of an expression for some elements.
#[derive(Clone, Debug)]
pub struct Block {
    pub values: Column,
    /// The absolute errors that rounding explains. Empty if there are none, or if none were asked for.
    pub errors: Vec<f64>,
}

impl From<Column> for Block {
    fn from(values: Column) -> Self {
        Self { values, errors: Vec::new() }
    }
}

impl Block {
    pub fn error(&self, lane: usize) -> f64 {
        *lane_of(self.errors_or_zero(), lane)
    }

    fn errors_or_zero(&self) -> &[f64] {
        if self.errors.is_empty() { &[0.0] } else { &self.errors }
    }

    pub(super) fn picked(&self, mask: &[bool], wanted: bool) -> Self {
        Self { values: self.values.picked(mask, wanted), errors: picked(&self.errors, mask, wanted) }
    }

    pub(super) fn merged(mask: &[bool], when_set: &Self, when_clear: &Self) -> Self {
        let mut block = Self::from(Column::merged(mask, &when_set.values, &when_clear.values));
        if !when_set.errors.is_empty() || !when_clear.errors.is_empty() {
            block.errors = merged(mask, when_set.errors_or_zero(), when_clear.errors_or_zero());
        }
        block
    }
}

pub fn added(left: Vec<f64>, right: &[f64]) -> Vec<f64> {
    match (left.is_empty(), right.is_empty()) {
        (_, true) => left,
        (true, false) => right.to_vec(),
        (false, false) => zip(&left, right, |a, b| a + b),
    }
}

/// For a value that is one of `blocks`, where a kernel may come to another choice.
pub fn largest(blocks: &[Block]) -> Vec<f64> {
    let mut errors = Vec::new();
    for block in blocks.iter().filter(|block| !block.errors.is_empty()) {
        errors = if errors.is_empty() { block.errors.clone() } else { zip(&errors, &block.errors, f64::max) };
    }
    errors
}

/// The errors of `operand`, times the magnitudes of `slopes`.
fn scaled(operand: &Block, slopes: impl FnOnce() -> Vec<f64>) -> Vec<f64> {
    if operand.errors.is_empty() {
        return Vec::new();
    }
    zip(&operand.errors, &slopes(), |error, slope| if error == 0.0 { 0.0 } else { error * slope.abs() })
}

/// The errors of `operand`, with the relative one that is taken for granted.
fn in_full(operand: &Block, values: &[f64], precision: &Precision) -> Vec<f64> {
    zip(values, operand.errors_or_zero(), |value, error| error + precision.operand * value.abs())
}

/// None where there are none.
pub fn of_binary(
    operator: Operator,
    [left, right]: [&Block; 2],
    result: &Column,
    precision: &Precision,
) -> Option<Vec<f64>> {
    if !result.is_inexact() {
        return None;
    }
    let (lefts, rights, results) = (left.values.floats()?, right.values.floats()?, result.floats()?);
    let share = precision.operand;
    Some(match operator {
        Operator::Add | Operator::Subtract => {
            let sign = if operator == Operator::Add { 1.0 } else { -1.0 };
            let cancelled = zip(&lefts, &rights, |a, b| share * (a.abs() + b.abs() - (a + sign * b).abs()));
            added(added(cancelled, &left.errors), &right.errors)
        }
        Operator::Multiply => added(scaled(left, || rights.to_vec()), &scaled(right, || lefts.to_vec())),
        Operator::Divide => {
            let of_dividend = scaled(left, || rights.iter().map(|divisor| divisor.recip()).collect());
            added(of_dividend, &scaled(right, || zip(&results, &rights, |quotient, divisor| quotient / divisor)))
        }
        Operator::Modulo => in_full(left, &lefts, precision),
        Operator::Power => {
            let of_exponent = scaled(right, || zip(&results, &lefts, |power, base| power * base.abs().ln()));
            added(of_exponent, &of_base(left, &lefts, &rights))
        }
        _ => return None,
    })
}

/// By a difference, as the slope of a power is zero or infinite at zero.
fn of_base(base: &Block, bases: &[f64], exponents: &[f64]) -> Vec<f64> {
    if base.errors.is_empty() {
        return Vec::new();
    }
    let ends = zip(bases, &base.errors, |base, error| (base.abs(), base.abs() + error));
    zip(&ends, exponents, |(near, far), exponent| (far.powf(exponent) - near.powf(exponent)).abs())
}

/// None where there are none.
pub fn of_call(function: Function, arguments: &[Block], result: &Column, precision: &Precision) -> Option<Vec<f64>> {
    let first = &arguments[0];
    let of_logarithm = |slope: f64| {
        let of_argument = |value: f64, error: f64| slope * error / value.abs();
        let errors = zip(&first.values.floats()?, first.errors_or_zero(), of_argument);
        Some(added(errors, &[precision.function]))
    };
    match function {
        Function::Min | Function::Max | Function::Abs | Function::Sorted => Some(largest(arguments)),
        Function::Pow => of_binary(Operator::Power, [first, &arguments[1]], result, precision),
        Function::Sqrt if !first.errors.is_empty() => {
            Some(zip(&result.floats()?, &first.errors, |root, error| (root * root + error).sqrt() - root))
        }
        Function::Exp => {
            let errors = in_full(first, &first.values.floats()?, precision);
            Some(zip(&result.floats()?, &errors, |power, error| power * error))
        }
        Function::Log => of_logarithm(1.0),
        Function::Log2 => of_logarithm(LOG2_E),
        Function::Sin | Function::Cos => {
            Some(added(in_full(first, &first.values.floats()?, precision), &[precision.function]))
        }
        _ => None,
    }
}

/// Where a comparison is too close to call, a kernel may take the other branch: `s if s > 0 else 0` is then as far off
/// as `s` is. None where there are no errors.
pub fn of_comparison(left: &Block, right: &Block) -> Option<Vec<f64>> {
    let errors = added(left.errors.clone(), &right.errors);
    if errors.is_empty() {
        return None;
    }
    let gaps = zip(&left.values.floats()?, &right.values.floats()?, |a, b| (a - b).abs());
    Some(zip(&gaps, &errors, |gap, error| if gap <= error { error } else { 0.0 }))
}

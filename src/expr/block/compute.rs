//! Operators and functions on columns. None stands for an error in some lane.
//!
//! Each has loops for the common types, and leaves all else to the operator of single values, lane by lane.

use super::column::{Column, LARGEST_EXACT_INTEGER, zip};
use crate::expr::functions::Function;
use crate::expr::names::AllBound;
use crate::expr::numbers::map_all;
use crate::expr::operators::{self, Comparison, Operator};
use crate::expr::value::Value;
use crate::support::error::Result;

/// `compute` of the values that `columns` have in each lane.
pub fn lane_by_lane(columns: &[&Column], compute: impl Fn(&[Value]) -> Result<Value>) -> Option<Column> {
    let lanes = columns.iter().map(|column| column.lanes()).max().unwrap_or(1);
    let mut results = Vec::with_capacity(lanes);
    let mut arguments = Vec::with_capacity(columns.len());
    for lane in 0..lanes {
        arguments.clear();
        arguments.extend(columns.iter().map(|column| column.get(lane)));
        results.push(compute(&arguments).ok()?);
    }
    Some(Column::of(results))
}

fn zip_all<A: Copy, B: Copy, T: Default>(
    left: &[A],
    right: &[B],
    compute: impl Fn(A, B) -> Option<T>,
) -> Option<Vec<T>> {
    let mut is_complete = true;
    let results = zip(left, right, |a, b| {
        let result = compute(a, b);
        is_complete &= result.is_some();
        result.unwrap_or_default()
    });
    is_complete.then_some(results)
}

pub fn binary(operator: Operator, left: &Column, right: &Column) -> Option<Column> {
    let typed = match (left, right) {
        (Column::Floats(_), _) | (_, Column::Floats(_)) => of_floats(operator, &left.floats()?, &right.floats()?),
        (Column::Bools(a), Column::Bools(b)) if operator == Operator::BitAnd => {
            Some(Column::Bools(zip(a, b, |a, b| a & b)))
        }
        (Column::Bools(a), Column::Bools(b)) if operator == Operator::BitOr => {
            Some(Column::Bools(zip(a, b, |a, b| a | b)))
        }
        (Column::Bools(a), Column::Bools(b)) if operator == Operator::BitXor => {
            Some(Column::Bools(zip(a, b, |a, b| a ^ b)))
        }
        (Column::Values(_), _) | (_, Column::Values(_)) => None,
        _ if operator == Operator::Divide => of_floats(operator, &left.floats()?, &right.floats()?),
        (Column::Mixed { .. }, _) | (_, Column::Mixed { .. }) => of_mixed(operator, left, right),
        _ => of_integers(operator, &left.integers()?, &right.integers()?).map(Column::Integers),
    };
    typed.or_else(|| lane_by_lane(&[left, right], |pair| operators::binary(operator, &pair[0], &pair[1])))
}

fn of_floats(operator: Operator, left: &[f64], right: &[f64]) -> Option<Column> {
    let results = match operator {
        Operator::Add => zip(left, right, |a, b| a + b),
        Operator::Subtract => zip(left, right, |a, b| a - b),
        Operator::Multiply => zip(left, right, |a, b| a * b),
        Operator::Divide if !right.contains(&0.0) => zip(left, right, |a, b| a / b),
        Operator::Power => zip_all(left, right, |a, b| Some(a.powf(b)).filter(|power| power.is_finite()))?,
        _ => return None,
    };
    Some(Column::Floats(results))
}

/// Floats add, subtract and multiply small integers exactly.
fn of_mixed(operator: Operator, left: &Column, right: &Column) -> Option<Column> {
    if !matches!(operator, Operator::Add | Operator::Subtract | Operator::Multiply) {
        return None;
    }
    let is_integer = zip(&left.integer_lanes()?, &right.integer_lanes()?, |a, b| a & b);
    let results = of_floats(operator, &left.floats()?, &right.floats()?)?;
    let floats = zip_all(&results.floats()?, &is_integer, |result, is_integer| {
        // Adding zero makes -0.0 positive, which is the only zero of integers.
        let exact = if is_integer { result + 0.0 } else { result };
        (!is_integer || result.abs() <= LARGEST_EXACT_INTEGER as f64).then_some(exact)
    })?;
    Some(Column::mixed(floats, is_integer))
}

fn of_integers(operator: Operator, left: &[i64], right: &[i64]) -> Option<Vec<i64>> {
    use Operator::*;
    match (operator, right) {
        (Add, _) => zip_all(left, right, i64::checked_add),
        (Subtract, _) => zip_all(left, right, i64::checked_sub),
        (Multiply, _) => zip_all(left, right, i64::checked_mul),
        (FloorDivide, &[divisor]) if divisor > 0 && divisor.count_ones() == 1 => {
            Some(zip(left, &[divisor.ilog2()], |a, bits| a >> bits))
        }
        (Modulo, &[divisor]) if divisor > 0 && divisor.count_ones() == 1 => Some(zip(left, right, |a, b| a & (b - 1))),
        // For a positive divisor, Python's division is Euclid's.
        (FloorDivide, _) => zip_all(left, right, |a, b| (b > 0).then(|| a.div_euclid(b))),
        (Modulo, _) => zip_all(left, right, |a, b| (b > 0).then(|| a.rem_euclid(b))),
        (Power, _) => zip_all(left, right, |a, b| a.checked_pow(u32::try_from(b).ok()?)),
        (BitAnd, _) => Some(zip(left, right, |a, b| a & b)),
        (BitOr, _) => Some(zip(left, right, |a, b| a | b)),
        (BitXor, _) => Some(zip(left, right, |a, b| a ^ b)),
        (ShiftLeft, _) => zip_all(left, right, |a, b| a.checked_shl(u32::try_from(b).ok()?).filter(|up| up >> b == a)),
        (ShiftRight, _) => zip_all(left, right, |a, b| a.checked_shr(u32::try_from(b).ok()?)),
        (Divide, _) => None,
    }
}

pub fn negate(column: &Column) -> Option<Column> {
    let typed = match column {
        Column::Floats(floats) => Some(Column::Floats(floats.iter().map(|float| -float).collect())),
        Column::Integers(integers) => map_all(integers, i64::checked_neg).map(Column::Integers),
        _ => None,
    };
    typed.or_else(|| lane_by_lane(&[column], |only| operators::negate(&only[0])))
}

pub fn compare(comparison: Comparison, left: &Column, right: &Column) -> Option<Vec<bool>> {
    if let (Column::Integers(a), Column::Integers(b)) = (left, right) {
        return Some(ordered(comparison, a, b));
    }
    if is_exact_as_floats(left) && is_exact_as_floats(right) {
        return Some(ordered(comparison, &left.floats()?, &right.floats()?));
    }
    let compare_pair = |pair: &[Value]| operators::compare(comparison, &pair[0], &pair[1]).map(Value::Bool);
    Some(lane_by_lane(&[left, right], compare_pair)?.truths())
}

fn is_exact_as_floats(column: &Column) -> bool {
    matches!(column, Column::Bools(_)) || column.integer_lanes().is_some()
}

fn ordered<T: Copy + PartialOrd>(comparison: Comparison, left: &[T], right: &[T]) -> Vec<bool> {
    match comparison {
        Comparison::Equal => zip(left, right, |a, b| a == b),
        Comparison::NotEqual => zip(left, right, |a, b| a != b),
        Comparison::Less => zip(left, right, |a, b| a < b),
        Comparison::LessOrEqual => zip(left, right, |a, b| a <= b),
        Comparison::Greater => zip(left, right, |a, b| a > b),
        Comparison::GreaterOrEqual => zip(left, right, |a, b| a >= b),
    }
}

pub fn call(function: Function, arguments: &[&Column]) -> Option<Column> {
    let typed = match (function, arguments) {
        (Function::Min, [_, _, ..]) => extreme(arguments, Comparison::Less),
        (Function::Max, [_, _, ..]) => extreme(arguments, Comparison::Greater),
        (Function::Pow, [base, exponent]) => binary(Operator::Power, base, exponent),
        (Function::Abs, [Column::Integers(integers)]) => map_all(integers, i64::checked_abs).map(Column::Integers),
        (Function::Abs, [Column::Floats(floats)]) => Some(Column::Floats(floats.iter().map(|a| a.abs()).collect())),
        (Function::Floor, [Column::Floats(floats)]) => rounded(floats, f64::floor),
        (Function::Ceil, [Column::Floats(floats)]) => rounded(floats, f64::ceil),
        (Function::Round, [Column::Floats(floats)]) => rounded(floats, f64::round_ties_even),
        (Function::Sqrt, [only]) => finite(only, f64::sqrt),
        (Function::Exp, [only]) => finite(only, f64::exp),
        (Function::Log, [only]) => finite(only, f64::ln),
        (Function::Log2, [only]) => finite(only, f64::log2),
        (Function::Sin, [only]) => finite(only, f64::sin),
        (Function::Cos, [only]) => finite(only, f64::cos),
        (Function::Sorted | Function::Cumsum, [Column::Values(values)])
            if values.iter().any(|value| matches!(value, Value::Buffer(_))) =>
        {
            return None;
        }
        _ => None,
    };
    typed.or_else(|| lane_by_lane(arguments, |values| function.call(values, &AllBound)))
}

fn extreme(arguments: &[&Column], better: Comparison) -> Option<Column> {
    let mut best = arguments[0].clone();
    for item in &arguments[1..] {
        let is_better = compare(better, item, &best)?;
        if !is_better.contains(&false) {
            best = (*item).clone();
        } else if is_better.contains(&true) {
            best = Column::merged(&is_better, &item.picked(&is_better, true), &best.picked(&is_better, false));
        }
    }
    Some(best)
}

fn rounded(floats: &[f64], round: impl Fn(f64) -> f64) -> Option<Column> {
    map_all(floats, |float| (float.abs() < i64::MAX as f64).then(|| round(float) as i64)).map(Column::Integers)
}

fn finite(column: &Column, compute: impl Fn(f64) -> f64) -> Option<Column> {
    map_all(&column.floats()?, |float| Some(compute(float)).filter(|result| result.is_finite())).map(Column::Floats)
}

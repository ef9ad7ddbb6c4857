//! What operators compute, as Python defines it.

use super::value::Value::{self, Bool, Float, Int};
use crate::support::encoding::encode_as_tags;
use crate::support::error::{Error, Result};
use crate::support::text::joined;
use std::cmp::Ordering;

/// An arithmetic or bitwise operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
}

encode_as_tags!(Operator {
    Add = 0,
    Subtract = 1,
    Multiply = 2,
    Divide = 3,
    FloorDivide = 4,
    Modulo = 5,
    Power = 6,
    BitAnd = 7,
    BitOr = 8,
    BitXor = 9,
    ShiftLeft = 10,
    ShiftRight = 11,
});

/// An operator that compares two values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

encode_as_tags!(Comparison {
    Equal = 0,
    NotEqual = 1,
    Less = 2,
    LessOrEqual = 3,
    Greater = 4,
    GreaterOrEqual = 5,
});

/// Parameters that each double a text would otherwise fill the memory.
const LONGEST_JOINED_TEXT: usize = 1 << 20;

/// An even exponent that only 0, 1 and -1 survive. Past it, only an exponent's parity matters.
const LARGEST_EXPONENT: i128 = 256;

pub fn overflow() -> Error {
    Error::invalid("integer overflow: the limit is 128 bits")
}

/// `left operator right`: exact for integers and booleans, and otherwise in floats. `+` also joins texts.
pub fn binary(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    use Operator::*;
    if let (Some(a), Some(b)) = (left.exact(), right.exact()) {
        let result = of_integers(operator, a, b)?;
        let stays_boolean = matches!((operator, left, right), (BitAnd | BitOr | BitXor, Bool(_), Bool(_)));
        return Ok(if stays_boolean { Bool(result.truth()) } else { result });
    }
    if let (Add, Value::Text(a), Value::Text(b)) = (operator, left, right) {
        return join(a, b);
    }
    of_floats(operator, left.number()?, right.number()?)
}

fn join(left: &str, right: &str) -> Result<Value> {
    if left.len() + right.len() > LONGEST_JOINED_TEXT {
        return Err("the joined text is longer than the limit of 1 MiB".into());
    }
    Ok(format!("{left}{right}").as_str().into())
}

fn of_integers(operator: Operator, a: i128, b: i128) -> Result<Value> {
    use Operator::*;
    let result = match operator {
        Add => a.checked_add(b),
        Subtract => a.checked_sub(b),
        Multiply => a.checked_mul(b),
        Divide | FloorDivide | Modulo if b == 0 => return Err("division by zero".into()),
        Divide => return Ok(Float(a as f64 / b as f64)),
        FloorDivide => floor_divide(a, b),
        Modulo => Some(integer_modulo(a, b)),
        Power if b < 0 => return float_power(a as f64, b as f64),
        Power if b > LARGEST_EXPONENT => a.checked_pow((LARGEST_EXPONENT + b % 2) as u32),
        Power => a.checked_pow(b as u32),
        BitAnd => Some(a & b),
        BitOr => Some(a | b),
        BitXor => Some(a ^ b),
        ShiftLeft | ShiftRight if b < 0 => return Err("a shift count cannot be negative".into()),
        ShiftLeft => shift_left(a, b),
        ShiftRight => Some(a >> b.min(i128::from(i128::BITS - 1))),
    };
    result.map(Int).ok_or_else(overflow)
}

/// Whether Rust's division, which rounds towards zero, rounded up. Python's rounds down.
fn was_rounded_up(remainder: i128, divisor: i128) -> bool {
    remainder != 0 && (remainder < 0) != (divisor < 0)
}

fn floor_divide(dividend: i128, divisor: i128) -> Option<i128> {
    let quotient = dividend.checked_div(divisor)?;
    let remainder = dividend - quotient * divisor;
    Some(if was_rounded_up(remainder, divisor) { quotient - 1 } else { quotient })
}

fn integer_modulo(dividend: i128, divisor: i128) -> i128 {
    // The 64-bit remainder is one instruction; the 128-bit one is a call.
    let remainder = match (i64::try_from(dividend), i64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => dividend.wrapping_rem(divisor).into(),
        _ => dividend.wrapping_rem(divisor),
    };
    if was_rounded_up(remainder, divisor) { remainder + divisor } else { remainder }
}

/// None if a bit would be lost.
fn shift_left(value: i128, count: i128) -> Option<i128> {
    if value == 0 {
        return Some(0);
    }
    if count >= i128::BITS.into() {
        return None;
    }
    let shifted = value << count;
    (shifted >> count == value).then_some(shifted)
}

fn of_floats(operator: Operator, a: f64, b: f64) -> Result<Value> {
    use Operator::*;
    let result = match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide | FloorDivide | Modulo if b == 0.0 => return Err("division by zero".into()),
        Divide => a / b,
        FloorDivide => ((a - float_modulo(a, b)) / b).round(),
        Modulo => float_modulo(a, b),
        Power => return float_power(a, b),
        BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight => return Err("bit operators need integers".into()),
    };
    Ok(Float(result))
}

/// The remainder that has the divisor's sign.
fn float_modulo(dividend: f64, divisor: f64) -> f64 {
    let remainder = dividend % divisor;
    if remainder != 0.0 && (remainder < 0.0) != (divisor < 0.0) { remainder + divisor } else { remainder }
}

fn float_power(base: f64, exponent: f64) -> Result<Value> {
    finite("**", base.powf(exponent), &[base, exponent])
}

/// Refuses a result that left the real numbers though its arguments had not.
pub fn finite(operation: &str, result: f64, arguments: &[f64]) -> Result<Value> {
    if !result.is_finite() && arguments.iter().all(|argument| argument.is_finite()) {
        return Err(format!("`{operation}` has no finite result for {}", joined(arguments, " and ")).into());
    }
    Ok(Float(result))
}

pub fn negate(value: &Value) -> Result<Value> {
    match value.exact() {
        Some(exact) => exact.checked_neg().map(Int).ok_or_else(overflow),
        None => Ok(Float(-value.number()?)),
    }
}

pub fn compare(comparison: Comparison, left: &Value, right: &Value) -> Result<bool> {
    Ok(match comparison {
        Comparison::Equal => left == right,
        Comparison::NotEqual => left != right,
        Comparison::Less => left.order(right)?.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => left.order(right)?.is_some_and(Ordering::is_le),
        Comparison::Greater => left.order(right)?.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => left.order(right)?.is_some_and(Ordering::is_ge),
    })
}

/// `target[position]`. A negative position counts from the end.
pub fn index(target: &Value, position: &Value) -> Result<Value> {
    if let (Value::Table(_), Value::Text(key)) = (target, position) {
        return target.field(key).cloned();
    }
    let length = i128::from(target.length()?);
    let position = position.integer()?;
    let from_start = if position < 0 { position + length } else { position };
    let is_inside = (0..length).contains(&from_start);
    match target {
        Value::List(items) if is_inside => Ok(items[from_start as usize].clone()),
        Value::Buffer(elements) if is_inside => elements.get(from_start as u64),
        _ => {
            let error = Error::invalid(format!("index {position} is outside the {length} elements"));
            Err(if position == length { error.past_end() } else { error })
        }
    }
}

//! What operators and functions compute, as Python defines it.

use super::Value::{self, Bool, Float, Int};
use crate::support::encoding::encode_as_tags;
use crate::support::error::{Error, Result};
use std::cmp::Ordering;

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

encode_as_tags!(Operator { Add = 0, Subtract = 1, Multiply = 2, Divide = 3, FloorDivide = 4, Modulo = 5, Power = 6, BitAnd = 7, BitOr = 8, BitXor = 9, ShiftLeft = 10, ShiftRight = 11 });

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

encode_as_tags!(Comparison { Equal = 0, NotEqual = 1, Less = 2, LessOrEqual = 3, Greater = 4, GreaterOrEqual = 5 });

/// Each function with the fewest and the most arguments that it takes.
pub const FUNCTIONS: [(&str, (usize, usize)); 17] = [
    ("min", (1, usize::MAX)),
    ("max", (1, usize::MAX)),
    ("abs", (1, 1)),
    ("ceil_div", (2, 2)),
    ("floor", (1, 1)),
    ("ceil", (1, 1)),
    ("round", (1, 1)),
    ("sqrt", (1, 1)),
    ("pow", (2, 2)),
    ("exp", (1, 1)),
    ("log", (1, 1)),
    ("log2", (1, 1)),
    ("sin", (1, 1)),
    ("cos", (1, 1)),
    ("len", (1, 1)),
    ("supports", (1, 1)),
    ("address", (1, 1)),
];

const LONGEST_JOINED_TEXT: usize = 1 << 20;

fn overflow() -> Error {
    Error::invalid("integer overflow: the limit is 128 bits")
}

pub fn binary(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    use Operator::*;
    if let (Some(a), Some(b)) = (left.exact(), right.exact()) {
        let result = integers(operator, a, b)?;
        let stays_boolean = matches!((operator, left, right), (BitAnd | BitOr | BitXor, Bool(_), Bool(_)));
        return Ok(if stays_boolean { Bool(result.truth()) } else { result });
    }
    if let (Add, Value::Text(a), Value::Text(b)) = (operator, left, right) {
        if a.len() + b.len() > LONGEST_JOINED_TEXT {
            return Err("the joined text is longer than the limit of 1 MiB".into());
        }
        return Ok(format!("{a}{b}").as_str().into());
    }
    let (a, b) = (left.number()?, right.number()?);
    let modulo = || if a % b != 0.0 && (a % b < 0.0) != (b < 0.0) { a % b + b } else { a % b };
    Ok(Float(match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide | FloorDivide | Modulo if b == 0.0 => return Err("division by zero".into()),
        Divide => a / b,
        FloorDivide => ((a - modulo()) / b).round(),
        Modulo => modulo(),
        Power => return real("**", a.powf(b), &[a, b]),
        _ => return Err("bit operators need integers".into()),
    }))
}

fn integers(operator: Operator, a: i128, b: i128) -> Result<Value> {
    use Operator::*;
    let rounds_down = |remainder: i128| remainder != 0 && (remainder < 0) != (b < 0);
    let result = match operator {
        Add => a.checked_add(b),
        Subtract => a.checked_sub(b),
        Multiply => a.checked_mul(b),
        Divide | FloorDivide | Modulo if b == 0 => return Err("division by zero".into()),
        Divide => return Ok(Float(a as f64 / b as f64)),
        FloorDivide => a.checked_div(b).map(|quotient| quotient - i128::from(rounds_down(a - quotient * b))),
        Modulo => {
            Some(a.wrapping_rem(b)).map(|remainder| if rounds_down(remainder) { remainder + b } else { remainder })
        }
        Power if b < 0 => return real("**", (a as f64).powf(b as f64), &[a as f64, b as f64]),
        // Only 0, 1 and -1 survive a larger exponent, and for them its parity decides.
        Power => a.checked_pow(if b > 256 { 256 + (b % 2) as u32 } else { b as u32 }),
        BitAnd => Some(a & b),
        BitOr => Some(a | b),
        BitXor => Some(a ^ b),
        ShiftLeft | ShiftRight if b < 0 => return Err("a shift count cannot be negative".into()),
        ShiftLeft if a == 0 => Some(0),
        ShiftLeft => (b < 128 && (a << b) >> b == a).then(|| a << b),
        ShiftRight => Some(a >> b.min(127)),
    };
    result.map(Int).ok_or_else(overflow)
}

/// Refuses a result that left the real numbers though its arguments had not.
fn real(name: &str, result: f64, arguments: &[f64]) -> Result<Value> {
    if !result.is_finite() && arguments.iter().all(|argument| argument.is_finite()) {
        return Err(
            format!("`{name}` has no finite result for {}", crate::support::text::joined(arguments, " and ")).into()
        );
    }
    Ok(Float(result))
}

pub fn negate(value: &Value) -> Result<Value> {
    match value.exact() {
        Some(exact) => exact.checked_neg().map(Int).ok_or_else(overflow),
        None => Ok(Float(-value.number()?)),
    }
}

pub fn order(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    if let (Value::Text(a), Value::Text(b)) = (left, right) {
        return Ok(Some(a.cmp(b)));
    }
    if let (Some(a), Some(b)) = (left.exact(), right.exact()) {
        return Ok(Some(a.cmp(&b)));
    }
    let (a, b) = (left.number()?, right.number()?);
    // A large integer can round to the float that it is compared with.
    let exactly = || left.exact().unwrap_or(a as i128).cmp(&right.exact().unwrap_or(b as i128));
    Ok(a.partial_cmp(&b).map(|order| order.then_with(exactly)))
}

pub fn compare(comparison: Comparison, left: &Value, right: &Value) -> Result<bool> {
    let holds = |test: fn(Ordering) -> bool| Ok(order(left, right)?.is_some_and(test));
    match comparison {
        Comparison::Equal => Ok(left == right),
        Comparison::NotEqual => Ok(left != right),
        Comparison::Less => holds(Ordering::is_lt),
        Comparison::LessOrEqual => holds(Ordering::is_le),
        Comparison::Greater => holds(Ordering::is_gt),
        Comparison::GreaterOrEqual => holds(Ordering::is_ge),
    }
}

fn length(value: &Value) -> Result<u64> {
    match value {
        Value::List(items) => Ok(items.len() as u64),
        Value::Buffer(elements) => Ok(elements.count()),
        other => Err(other.mismatch("a list or a buffer")),
    }
}

pub fn index(target: &Value, position: &Value) -> Result<Value> {
    if let (Value::Table(_), Value::Text(key)) = (target, position) {
        return target.field(key).cloned();
    }
    let (length, position) = (i128::from(length(target)?), position.integer()?);
    let from_start = if position < 0 { position + length } else { position };
    match target {
        Value::List(items) if (0..length).contains(&from_start) => Ok(items[from_start as usize].clone()),
        Value::Buffer(elements) if (0..length).contains(&from_start) => elements.get(from_start as u64),
        _ => Err(format!("index {position} is outside the {length} elements").into()),
    }
}

/// The parser has checked the name and the number of arguments.
pub fn call(name: &str, arguments: &[Value]) -> Result<Value> {
    let first = &arguments[0];
    let float = |function: fn(f64) -> f64| first.number().and_then(|x| real(name, function(x), &[x]));
    let rounded = |function: fn(f64) -> f64| match first.exact() {
        Some(exact) => Ok(Int(exact)),
        None => Float(function(first.number()?)).integer().map(Int).map_err(|_| overflow()),
    };
    match name {
        "min" => extreme(arguments, Comparison::Less),
        "max" => extreme(arguments, Comparison::Greater),
        "abs" if first.number()? < 0.0 => negate(first),
        "abs" => binary(Operator::Add, first, &Int(0)),
        "ceil_div" => {
            let floor = binary(Operator::FloorDivide, &negate(&Int(first.integer()?))?, &Int(arguments[1].integer()?))?;
            negate(&floor)
        }
        "floor" => rounded(f64::floor),
        "ceil" => rounded(f64::ceil),
        "round" => rounded(f64::round_ties_even),
        "pow" => binary(Operator::Power, first, &arguments[1]),
        "len" => length(first).map(Value::from),
        "sqrt" => float(f64::sqrt),
        "exp" => float(f64::exp),
        "log" => float(f64::ln),
        "log2" => float(f64::log2),
        "sin" => float(f64::sin),
        "cos" => float(f64::cos),
        _ => Err(format!("`{name}()` cannot be used here").into()),
    }
}

fn extreme(arguments: &[Value], better: Comparison) -> Result<Value> {
    let items = match arguments {
        [Value::List(items)] => items,
        [single] => return Err(single.mismatch("a list, or two arguments or more")),
        several => several,
    };
    let (mut best, rest) = items.split_first().ok_or("an empty list has no least or greatest item")?;
    for item in rest {
        if compare(better, item, best)? {
            best = item;
        }
    }
    Ok(best.clone())
}

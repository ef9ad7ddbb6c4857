//! The functions that expressions can call. `sum` is syntax, and so is the parser's.

use super::names::Names;
use super::operators::{Comparison, Operator, binary, compare, finite, negate, overflow};
use super::value::Value::{self, Float, Int};
use super::whole;
use crate::support::error::{Result, unknown};
use half::f16;
use std::ops::RangeInclusive;
use strum::{EnumString, IntoStaticStr, VariantNames};

/// A built-in function, which is written, and encoded in a `point_id`, as its name in snake case.
#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    Min,
    Max,
    Abs,
    CeilDiv,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Pow,
    Exp,
    Log,
    Log2,
    Sin,
    Cos,
    Len,
    Sorted,
    Cumsum,
    Supports,
    Address,
    FloatBits,
    BitsFloat,
    PackHalf2,
}

impl Function {
    pub fn named(name: &str) -> Result<Self> {
        name.parse().map_err(|_| unknown("function", name, Self::VARIANTS))
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// How many arguments it takes.
    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::Min | Self::Max => 1..=usize::MAX,
            Self::CeilDiv | Self::Pow | Self::PackHalf2 => 2..=2,
            _ => 1..=1,
        }
    }

    /// The parser has checked the number of arguments.
    pub fn call(self, arguments: &[Value], names: &dyn Names) -> Result<Value> {
        let first = &arguments[0];
        match self {
            Self::Min => extreme(arguments, Comparison::Less),
            Self::Max => extreme(arguments, Comparison::Greater),
            Self::Abs => absolute(first),
            Self::CeilDiv => ceil_div(first, &arguments[1]),
            Self::Floor => rounded(first, f64::floor),
            Self::Ceil => rounded(first, f64::ceil),
            Self::Round => rounded(first, f64::round_ties_even),
            Self::Sqrt => self.of_float(first, f64::sqrt),
            Self::Pow => binary(Operator::Power, first, &arguments[1]),
            Self::Exp => self.of_float(first, f64::exp),
            Self::Log => self.of_float(first, f64::ln),
            Self::Log2 => self.of_float(first, f64::log2),
            Self::Sin => self.of_float(first, f64::sin),
            Self::Cos => self.of_float(first, f64::cos),
            Self::Len => first.length().map(Value::from),
            Self::Sorted => whole::sorted(first, names),
            Self::Cumsum => whole::cumsum(first, names),
            Self::FloatBits => float_bits(first),
            Self::BitsFloat => bits_float(first),
            Self::PackHalf2 => Ok(Int(half_bits(first)? | half_bits(&arguments[1])? << u16::BITS)),
            Self::Supports | Self::Address => match first {
                Value::Text(subject) => names.ask(self.name(), subject),
                other => Err(other.mismatch("a name in quotes")),
            },
        }
    }

    fn of_float(self, argument: &Value, compute: fn(f64) -> f64) -> Result<Value> {
        let argument = argument.number()?;
        finite(self.name(), compute(argument), &[argument])
    }
}

/// The first item that no other is `better` than.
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

fn absolute(value: &Value) -> Result<Value> {
    if value.number()? < 0.0 {
        return negate(value);
    }
    // Adding zero makes a boolean an integer, and -0.0 positive.
    binary(Operator::Add, value, &Int(0))
}

/// `-(-dividend // divisor)`, of integers.
fn ceil_div(dividend: &Value, divisor: &Value) -> Result<Value> {
    let negated = negate(&Int(dividend.integer()?))?;
    negate(&binary(Operator::FloorDivide, &negated, &Int(divisor.integer()?))?)
}

fn rounded(value: &Value, round: fn(f64) -> f64) -> Result<Value> {
    if let Some(exact) = value.exact() {
        return Ok(Int(exact));
    }
    let whole = Float(round(value.number()?));
    whole.integer().map(Int).map_err(|_| overflow())
}

/// The bits of the nearest f32.
fn float_bits(value: &Value) -> Result<Value> {
    let number = value.number()?;
    let single = number as f32;
    if number.is_finite() && single.is_infinite() {
        return Err(format!("{value} is too large for f32").into());
    }
    Ok(single.to_bits().into())
}

/// The f32 that has these bits, which may be given as a signed integer.
fn bits_float(value: &Value) -> Result<Value> {
    let bits = value.integer()?;
    if bits < i32::MIN.into() || bits > u32::MAX.into() {
        return Err(value.mismatch("an integer of 32 bits"));
    }
    Ok(Float(f32::from_bits(bits as u32).into()))
}

/// The bits of the nearest f16.
fn half_bits(value: &Value) -> Result<i128> {
    let number = value.number()?;
    let half = f16::from_f64(number);
    if number.is_finite() && half.is_infinite() {
        return Err(format!("{value} is too large for f16").into());
    }
    Ok(half.to_bits().into())
}

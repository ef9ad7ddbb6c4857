//! One cell of text as an element.

use crate::data::scalar::Scalar;
use crate::expr::Value;
use crate::support::error::{Error, Result};
use crate::support::numbers::Locale;

/// A cell is cut to this many characters in a message, as it may be any text at all.
const LONGEST_SHOWN_CELL: usize = 40;
/// Some locales write it in place of a hyphen.
const MINUS_SIGN: char = '\u{2212}';
/// From here on, a double does not hold every integer.
const FIRST_ROUNDED_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The bits of the number in `cell`. Without a `locale`, it has a decimal point and no grouped digits.
pub fn bits(cell: &str, locale: Option<&Locale>, scalar: Scalar) -> Result<u64> {
    if cell.is_empty() {
        return Err(empty());
    }
    let respelled = match locale {
        Some(locale) => locale.number(cell)?,
        None if cell.contains(MINUS_SIGN) => Some(cell.replace(MINUS_SIGN, "-")),
        None => None,
    };
    let plain = respelled.as_deref().unwrap_or(cell);
    let faulty = |fault: &str| {
        let shown: String = cell.chars().take(LONGEST_SHOWN_CELL).collect();
        Error::invalid(format!("`{shown}` {fault}"))
    };
    let number = match plain.parse::<f64>() {
        Ok(number) => number,
        Err(_) if cell.eq_ignore_ascii_case("true") => 1.0,
        Err(_) if cell.eq_ignore_ascii_case("false") => 0.0,
        Err(_) => return Err(faulty("is not a number").help("keep only numbers below the header")),
    };
    if number.is_infinite() && cell.contains(|character: char| character.is_ascii_digit()) {
        return Err(faulty(&format!("is too large for {}", scalar.name())));
    }
    if scalar.is_float() {
        return scalar.encode(&Value::Float(number));
    }
    if number.fract() != 0.0 {
        return Err(faulty(&format!("is no integer, but the type is {}", scalar.name())));
    }
    if number.abs() < FIRST_ROUNDED_INTEGER {
        return scalar.encode(&Value::Int(number as i128));
    }
    match plain.parse::<i128>() {
        Ok(integer) if !cell.contains(['e', 'E']) => scalar.encode(&Value::Int(integer)),
        _ => Err(faulty("was written as a float, which may have rounded it")
            .help("write integers with all their digits, as numpy.savetxt does with fmt='%d'")),
    }
}

pub fn empty() -> Error {
    Error::invalid("the cell is empty").help("write a number or `nan` in it, as pandas does with na_rep='nan'")
}

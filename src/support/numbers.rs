//! Numbers as the locales of spreadsheets write them.

use crate::support::error::{Error, Result};

/// What can stand between groups of three digits.
const GROUP_SEPARATORS: [char; 7] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// What a file's measured columns show of its decimal separator.
#[derive(Clone, Copy, Debug)]
pub struct Locale {
    delimiter: u8,
    has_decimal_points: bool,
    has_decimal_commas: bool,
}

impl Locale {
    pub fn new(delimiter: u8) -> Self {
        Self { delimiter, has_decimal_points: false, has_decimal_commas: false }
    }

    /// Takes a hint from a cell that must be a number, if it is one in just one locale.
    pub fn observe(&mut self, cell: &str) {
        if !cell.contains(['.', ',']) {
            return;
        }
        match (number_in(cell, '.'), number_in(cell, ',')) {
            (Some(_), None) => self.has_decimal_points = true,
            (None, Some(_)) => self.has_decimal_commas = true,
            _ => {}
        }
    }

    /// The cell as a plain decimal; none if it is no number, and an error if it could be two.
    pub fn number(&self, cell: &str) -> Result<Option<String>> {
        if !cell.trim_start().starts_with(|first: char| first.is_ascii_digit() || "-+.,−".contains(first)) {
            return Ok(None);
        }
        let with_point = number_in(cell, '.');
        let with_comma = if cell.contains(['.', ',']) { number_in(cell, ',') } else { None };
        let (Some(one), Some(other)) = (&with_point, &with_comma) else { return Ok(with_point.or(with_comma)) };
        match (self.has_decimal_points, self.has_decimal_commas) {
            (true, false) => Ok(with_point),
            (false, true) => Ok(with_comma),
            (false, false) if self.delimiter == b',' && !cell.contains(',') => Ok(with_point),
            _ => Err(Error::invalid(format!("`{cell}` is ambiguous: it could be {one} or {other}"))
                .help("save the file with one decimal separator and no thousands separators")),
        }
    }
}

/// A number as the runner writes it. Any other spelling in a row is the user's text.
pub fn is_plain_number(cell: &str) -> bool {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "1"));
    all_digits(whole) && all_digits(fraction) && (whole == "0" || !whole.starts_with('0')) && !fraction.ends_with('0')
}

fn all_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The number in `cell` if `decimal` is its decimal separator and the other one groups thousands.
fn number_in(cell: &str, decimal: char) -> Option<String> {
    if is_plain_number(cell) && (decimal == '.' || !cell.contains('.')) {
        return Some(cell.into());
    }
    let cell = cell.trim().replace('−', "-");
    let (mantissa, exponent) = cell.split_at(cell.find(['e', 'E']).unwrap_or(cell.len()));
    let (sign, unsigned) = match mantissa.strip_prefix('-') {
        Some(rest) => ("-", rest),
        None => ("", mantissa.trim_start_matches('+')),
    };
    let (whole, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));
    let whole = ungrouped(whole)?;
    if !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let plain = format!("{sign}{whole}.{fraction}");
    let number = format!("{plain}{exponent}").parse::<f64>().ok().filter(|number| number.is_finite())?;
    // Going through a float would round long integers.
    let exact = plain.trim_end_matches('0').trim_end_matches('.');
    Some(if exponent.is_empty() && is_plain_number(exact) { exact.into() } else { number.to_string() })
}

/// The digits without their separators, if those stand between groups of three.
fn ungrouped(whole: &str) -> Option<String> {
    let groups: Vec<&str> = whole.split(GROUP_SEPARATORS).collect();
    let (first, rest) = groups.split_first()?;
    let leads_groups = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let is_well_grouped = rest.is_empty() || (leads_groups && rest.iter().all(|group| group.len() == 3));
    is_well_grouped.then(|| groups.concat())
}

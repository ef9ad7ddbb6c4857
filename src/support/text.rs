//! Text and numbers as people read them.

use comfy_table::{Table, presets};

/// As many significant digits as a timing can claim.
const READABLE_DIGITS: i32 = 4;

/// Leaves room for an id and an extension in the 255 bytes that file systems allow a name.
const LONGEST_FILE_NAME_PART: usize = 100;

/// Replaces control characters, so that users' text cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A plain decimal with at least `digits` significant ones; empty if the value is not finite.
pub fn decimal(value: f64, digits: i32) -> String {
    if !value.is_finite() {
        return String::new();
    }
    if value == 0.0 {
        return "0".into();
    }
    let exponent = value.abs().log10().floor() as i32;
    let places = (digits - 1 - exponent).max(0) as usize;
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// Four significant digits and grouped thousands, for sentences and tables.
pub fn readable(value: f64) -> String {
    let text = decimal(value, READABLE_DIGITS);
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let mut grouped = String::new();
    for (position, digit) in whole.chars().enumerate() {
        let starts_group = (whole.len() - position) % 3 == 0;
        if starts_group && grouped.ends_with(|last: char| last.is_ascii_digit()) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped + fraction
}

/// A time in the unit that suits it: `3.6 µs`.
pub fn duration(milliseconds: f64) -> String {
    match milliseconds.abs() {
        ..0.001 => format!("{} ns", readable(milliseconds * 1e6)),
        ..1.0 => format!("{} µs", readable(milliseconds * 1e3)),
        _ => format!("{} ms", readable(milliseconds)),
    }
}

/// A size in the unit that suits it: `1.5 MiB`.
pub fn size(bytes: u64) -> String {
    let units = [("GiB", 1u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    let (unit, scale) = units.into_iter().find(|&(_, scale)| bytes >= scale).unwrap_or(("B", 1));
    format!("{} {unit}", readable(bytes as f64 / scale as f64))
}

/// `1 point` or `2,000 points`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", readable(count as f64), if count == 1 { "" } else { "s" })
}

pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A name that is safe as part of a file name on every platform.
pub fn file_safe(name: &str) -> String {
    let safe = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    name.chars().take(LONGEST_FILE_NAME_PART).map(|character| if safe(character) { character } else { '_' }).collect()
}

/// `word`, quoted if a POSIX shell would not take it as it is.
pub fn shell_word(word: &str) -> String {
    let plain = |character: char| character.is_ascii_alphanumeric() || "-_./=".contains(character);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    match shlex::try_quote(word) {
        Ok(quoted) => quoted.into(),
        Err(_) => printable(word),
    }
}

/// Aligned columns for a terminal, or a Markdown table.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>, markdown: bool) -> String {
    if markdown { markdown_table(header, rows) } else { plain_table(header, rows) }
}

/// Aligned columns for a terminal.
pub fn plain_table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = escaped_table(header, rows, printable);
    table.load_style(presets::NOTHING);
    table.trim_fmt()
}

/// A table in GitHub's Markdown, whose cells are all plain text.
pub fn markdown_table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = escaped_table(header, rows, markdown_text);
    table.load_style(presets::ASCII_MARKDOWN);
    table.trim_fmt()
}

fn escaped_table(
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = Vec<String>>,
    escape: fn(&str) -> String,
) -> Table {
    let mut table = Table::new();
    table.set_header(header.iter().map(|name| escape(name.as_ref())));
    for row in rows {
        table.add_row(row.iter().map(|cell| escape(cell)));
    }
    table
}

/// Escapes text so that GitHub's Markdown shows it as it is.
pub fn markdown_text(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        if "\\`*[]<>|&~@#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_plain_decimals() {
        assert_eq!(decimal(256e9, 6), "256000000000");
        assert_eq!(decimal(0.000_003_612_345_6, 6), "0.00000361235");
        assert_eq!(decimal(f64::NAN, 6), "");
        assert_eq!(readable(-123_456.7), "-123,457");
        assert_eq!(duration(0.0036), "3.6 µs");
    }

    #[test]
    fn escape_sequences_are_shown_not_obeyed() {
        assert_eq!(printable("é\u{1b}[2J\n"), "é\\u{1b}[2J\\n");
    }
}

//! Text and numbers as people read them.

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
    let places = (digits - 1 - value.abs().log10().floor() as i32).max(0) as usize;
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// Four significant digits and grouped thousands, for sentences and tables.
pub fn readable(value: f64) -> String {
    let text = decimal(value, 4);
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    let mut grouped = String::new();
    for (position, digit) in whole.chars().enumerate() {
        if (whole.len() - position) % 3 == 0 && grouped.ends_with(|last: char| last.is_ascii_digit()) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped + fraction
}

pub fn duration(milliseconds: f64) -> String {
    match milliseconds.abs() {
        ..0.001 => format!("{} ns", readable(milliseconds * 1e6)),
        ..1.0 => format!("{} µs", readable(milliseconds * 1e3)),
        _ => format!("{} ms", readable(milliseconds)),
    }
}

pub fn size(bytes: u64) -> String {
    let units = [("GiB", 1u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    let (unit, scale) = units.into_iter().find(|&(_, scale)| bytes >= scale).unwrap_or(("B", 1));
    format!("{} {unit}", readable(bytes as f64 / scale as f64))
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", readable(count as f64), if count == 1 { "" } else { "s" })
}

pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// A name that is safe as part of a file name on every platform.
pub fn file_safe(name: &str) -> String {
    let safe = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    name.chars().take(100).map(|character| if safe(character) { character } else { '_' }).collect()
}

pub fn shell_word(word: &str) -> String {
    let plain = |character: char| character.is_ascii_alphanumeric() || "-_./=".contains(character);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    shlex::try_quote(word).map_or_else(|_| printable(word), Into::into)
}

/// Aligned columns for a terminal, or a Markdown table.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>, markdown: bool) -> String {
    use comfy_table::{Table, presets};
    let cell = |text: &str| if markdown { markdown_text(text) } else { printable(text) };
    let mut table = Table::new();
    table.load_style(if markdown { presets::ASCII_MARKDOWN } else { presets::NOTHING });
    table.set_header(header.iter().map(|name| cell(name.as_ref())));
    for row in rows {
        table.add_row(row.iter().map(|text| cell(text)));
    }
    table.trim_fmt()
}

pub fn markdown_text(text: &str) -> String {
    let escaped = |character: char| "\\`*[]<>|&~@#".contains(character).then_some('\\').into_iter().chain([character]);
    printable(text).chars().flat_map(escaped).collect()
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

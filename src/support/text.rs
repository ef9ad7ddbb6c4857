//! Text and numbers as people read them.

use comfy_table::{Table, presets};

/// As many significant digits as a timing can claim.
const READABLE_DIGITS: i32 = 4;

/// Leaves room for an id and an extension in the 255 bytes that file systems allow a name.
const LONGEST_FILE_NAME_PART: usize = 100;

/// Spells out the characters by which users' text could steer a terminal, reorder a line or break an SVG.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn is_unprintable(character: char) -> bool {
    let is_separator = matches!(character, '\u{2028}' | '\u{2029}');
    let sets_direction =
        matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let ends_a_plane = u32::from(character) & 0xffff >= 0xfffe;
    let is_noncharacter = ends_a_plane || matches!(character, '\u{fdd0}'..='\u{fdef}');
    character.is_control() || is_separator || sets_direction || is_noncharacter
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

/// Escapes text so that GitHub's Markdown shows it as it is, at the start of a line or within one.
///
/// GitHub finds e-mail addresses, mentions, issue numbers and emoji after it has removed the backslashes.
pub fn markdown_text(text: &str) -> String {
    let text = printable(text);
    let marker = block_marker(&text);
    let mut escaped = String::with_capacity(text.len());
    for (offset, character) in text.char_indices() {
        // Indentation would start a block of code, and a space takes no backslash.
        if offset == 0 && character == ' ' {
            escaped.push_str("&#32;");
            continue;
        }
        let before = &text[..offset];
        let after = &text[offset + character.len_utf8()..];
        if marker == Some(offset) || is_inline_markup(before, character, after) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn is_inline_markup(before: &str, character: char, after: &str) -> bool {
    match character {
        '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '@' | '#' | '$' | '!' => true,
        // Within a word, as in `fma_sweep`, an underscore starts no emphasis.
        '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
        // These two would make a link of an address.
        ':' => after.starts_with("//"),
        '.' => before.ends_with("www"),
        _ => false,
    }
}

/// The offset of the character that would make a line of `text` an item of a list, a rule or a heading's underline.
fn block_marker(text: &str) -> Option<usize> {
    let first_word = text.split(' ').next()?;
    if first_word == "+" || first_word.chars().all(|character| matches!(character, '-' | '=' | ':')) {
        return Some(0);
    }
    let number = first_word.strip_suffix(['.', ')'])?;
    let is_number = !number.is_empty() && number.chars().all(|digit| digit.is_ascii_digit());
    is_number.then_some(number.len())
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

    #[test]
    fn noncharacters_separators_and_directions_are_shown_not_obeyed() {
        for code in [0xfffe, 0xffff, 0x1_fffe, 0x10_ffff, 0xfdd0, 0x2028, 0x2029, 0x200f, 0x202e, 0x2066] {
            assert_eq!(printable(&char::from_u32(code).unwrap().to_string()), format!("\\u{{{code:x}}}"));
        }
        let ordinary = "µs שלום 日本語 \u{fffd} 👩\u{200d}💻";
        assert_eq!(printable(ordinary), ordinary);
    }

    #[test]
    fn markup_in_markdown_stays_text() {
        for (text, expected) in [
            ("_i_", r"\_i\_"),
            ("a=__b__, (_c_)", r"a=\_\_b\_\_, (\_c\_)"),
            ("$x$ *y* `z` ~w~", r"\$x\$ \*y\* \`z\` \~w\~"),
            ("![a](b) <c> &amp; |", r"\!\[a\](b) \<c\> \&amp; \|"),
            ("https://a.example www.example.com", r"https\://a.example www\.example.com"),
            ("- a", r"\- a"),
            ("+ a", r"\+ a"),
            ("12. a", r"12\. a"),
            ("===", r"\==="),
            ("    a", "&#32;   a"),
            ("a\nb", r"a\\nb"),
        ] {
            assert_eq!(markdown_text(text), expected);
        }
    }

    #[test]
    fn names_and_numbers_in_markdown_get_no_backslash() {
        for text in ["fma_sweep", "größe_2", "e n=1, tile_x=-4", "-1.5 ms", "0.97 to 1.03", "error: 3 (of 4).", ""] {
            assert_eq!(markdown_text(text), text);
        }
    }

    #[test]
    fn each_table_escapes_its_cells_for_its_reader() {
        let rows = || [vec!["a|_b_\t".to_owned()]];
        assert!(markdown_table(&["name"], rows()).ends_with(r"| a\|\_b\_\\t |"));
        assert!(plain_table(&["name"], rows()).ends_with(r"a|_b_\t"));
    }
}

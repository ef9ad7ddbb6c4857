//! Splits text into lines and cells.

use super::decoding::damaged;
use crate::support::error::Result;
use crate::support::text::joined;
use csv::{ReaderBuilder, StringRecord};

/// What can stand between cells. The first that a file holds is its delimiter, as a comma may also be a decimal one.
pub const DELIMITERS: [char; 5] = [';', '\t', '|', ',', ' '];

/// Words in a cell that stand for a value, and so are no column's name.
const VALUE_WORDS: [&str; 7] = ["na", "n/a", "null", "none", "missing", "true", "false"];

/// A line that is no comment.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    pub text: &'a str,
}

impl Line<'_> {
    /// Whether none of its cells holds anything.
    pub fn is_empty(&self) -> bool {
        self.text.chars().all(|character| character == '"' || DELIMITERS.contains(&character))
    }

    /// Whether it has not even empty cells.
    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn starts_with_name(&self) -> bool {
        self.text.split(DELIMITERS).next().is_some_and(|cell| is_name(cell.trim_matches('"')))
    }
}

/// The lines, without comments and the spaces around them.
pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> + Clone {
    text.lines().zip(1..).filter_map(|(line, number)| {
        let line = line.trim_matches(' ');
        let before_comment = line.split_once(" # ").unwrap_or((line, "")).0;
        // Excel takes the delimiter from a first line such as `sep=;`.
        let is_hint = number == 1 && line.starts_with("sep=");
        (!is_hint && !is_comment(line)).then_some(Line { number, text: before_comment.trim_end_matches(' ') })
    })
}

/// A spreadsheet writes `#N/A` or `#DIV/0!` in place of a value, which must not be skipped.
fn is_comment(line: &str) -> bool {
    let Some(rest) = line.strip_prefix('#') else { return false };
    let word = rest.split(DELIMITERS).next().unwrap_or("");
    let is_capitals = !word.contains(char::is_lowercase) && word.contains(char::is_uppercase);
    let is_failed_formula = is_capitals && (word.ends_with(['!', '?']) || word.starts_with("N/") || word == "NV");
    !is_failed_formula
}

/// Whether a cell can only be a heading. A mistyped number, such as `1.O`, is not one.
pub fn is_name(cell: &str) -> bool {
    let is_value = cell.parse::<f64>().is_ok() || VALUE_WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word));
    cell.starts_with(|first: char| first.is_alphabetic() || first == '_') && !is_value
}

/// The delimiter of the lines below the headings; a space if each has one cell.
pub fn delimiter_of<'a>(lines: impl Iterator<Item = Line<'a>> + Clone) -> char {
    let body = lines.filter(|line| !line.is_empty()).skip_while(Line::starts_with_name);
    for delimiter in DELIMITERS {
        // A tab after a comma only aligns the columns.
        if body.clone().any(|line| line.text.contains(delimiter) && !line.text.contains(",\t")) {
            return delimiter;
        }
    }
    if body.clone().any(|line| line.text.contains(',')) { ',' } else { ' ' }
}

/// Calls `take` with the number and the cells of each line that is not empty, without its last empty cells.
pub fn for_each_row<'a>(
    lines: impl Iterator<Item = Line<'a>> + Clone,
    delimiter: char,
    mut take: impl FnMut(usize, &[&str]) -> Result<()>,
) -> Result<()> {
    let filled = lines.filter(|line| !line.is_empty());
    let mut table = String::new();
    for line in filled.clone() {
        if line.text.matches('"').count() % 2 == 1 {
            return Err(format!("line {}: a quotation mark is not closed", line.number).into());
        }
        // Any run of spaces is one delimiter.
        if delimiter == ' ' && line.text.contains("  ") {
            table += &joined(line.text.split_ascii_whitespace(), " ");
        } else {
            table += line.text;
        }
        table.push('\n');
    }
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter as u8).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(table.as_bytes());
    let mut record = StringRecord::new();
    for line in filled {
        reader.read_record(&mut record).map_err(damaged)?;
        let mut cells: Vec<&str> = record.iter().map(str::trim).collect();
        while cells.last() == Some(&"") {
            cells.pop();
        }
        take(line.number, &cells)?;
    }
    Ok(())
}

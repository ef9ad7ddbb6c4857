//! How cells are spelt in a file, so that spreadsheets keep numbers numbers and text text.

use super::header::Header;
use crate::support::numbers::is_plain_number;
use crate::support::text::decimal;

pub const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Spreadsheets keep 15 digits, and may round the last.
const SURVIVING_DIGITS: i32 = 14;
/// As Python and the spreadsheets of several languages save booleans.
const TRUE_WORDS: [&str; 7] = ["True", "TRUE", "WAHR", "VRAI", "VERDADERO", "VERO", "WAAR"];
const FALSE_WORDS: [&str; 6] = ["False", "FALSE", "FALSCH", "FAUX", "FALSO", "ONWAAR"];
/// What pandas, R, Excel and databases write for an empty cell.
pub const MISSING_WORDS: [&str; 6] = ["NaN", "nan", "NA", "<NA>", "#N/A", "NULL"];
/// pandas takes these for missing too, and saves them as an empty cell.
const EMPTIED_WORDS: [&str; 4] = ["None", "null", "N/A", "n/a"];

/// A dialect of CSV: the value of `--csv`.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Preset {
    /// Commas and decimal points
    #[default]
    Plain,
    /// The same with a byte order mark, which Excel needs to read UTF-8
    Excel,
    /// A byte order mark, semicolons and decimal commas
    ExcelEu,
}

/// In a locale with decimal commas 7.673 reads as 7673, and 7.6730 stays as it is.
fn looks_grouped(number: &str) -> bool {
    match number.split_once('.') {
        Some((whole, fraction)) => fraction.len() == 3 && whole.trim_start_matches('-').len() <= 3,
        None => false,
    }
}

/// Whether a spreadsheet would take the text for a formula, a number or a date.
fn needs_quote(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    if bare.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) {
        return true;
    }
    let may_be_in_number =
        |character: char| character.is_ascii_digit() || character.is_whitespace() || ".,:/-+eE%'".contains(character);
    let is_numeric = bare.contains(|character: char| character.is_ascii_digit()) && bare.chars().all(may_be_in_number);
    let is_version = bare.starts_with("0.") && bare.split('.').count() > 2;
    is_numeric && !is_version && !bare.starts_with(['e', 'E'])
}

/// The text without the `'` that kept a spreadsheet from interpreting it.
pub fn unquoted(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(text) if needs_quote(text) => text,
        _ => cell,
    }
}

/// The form in which axis cells are matched: spreadsheets translate booleans, and round numbers.
pub fn canonical(cell: &str) -> String {
    if MISSING_WORDS.contains(&cell) || EMPTIED_WORDS.contains(&cell) {
        return String::new();
    }
    if TRUE_WORDS.contains(&cell) {
        return "true".into();
    }
    if FALSE_WORDS.contains(&cell) {
        return "false".into();
    }
    if cell.contains('.')
        && is_plain_number(cell)
        && let Ok(number) = cell.parse()
    {
        return decimal(number, SURVIVING_DIGITS);
    }
    cell.into()
}

impl Preset {
    /// The preset nearest to a file with this separator, and with or without a byte order mark.
    pub(super) fn of_file(delimiter: u8, has_mark: bool) -> Self {
        if delimiter == b';' {
            Self::ExcelEu
        } else if has_mark {
            Self::Excel
        } else {
            Self::Plain
        }
    }

    pub(super) fn delimiter(self) -> u8 {
        if self == Self::ExcelEu { b';' } else { b',' }
    }

    pub(super) fn spell(self, cell: &str) -> String {
        if !is_plain_number(cell) {
            return if needs_quote(cell) { format!("'{cell}") } else { cell.into() };
        }
        let number = if looks_grouped(cell) { format!("{cell}0") } else { cell.into() };
        if self == Self::ExcelEu { number.replace('.', ",") } else { number }
    }

    /// The cell that [`Self::spell`] writes as `written`; none if it writes no cell so.
    pub(super) fn unspell(self, written: &str) -> Option<String> {
        if written.is_empty() {
            return Some(String::new());
        }
        let number = if self == Self::ExcelEu { written.replace(',', ".") } else { written.into() };
        let cell = match number.strip_suffix('0') {
            Some(unpadded) if looks_grouped(unpadded) && is_plain_number(unpadded) => unpadded,
            _ if is_plain_number(&number) => &number,
            _ => unquoted(written),
        };
        (self.spell(cell) == written).then(|| cell.into())
    }

    /// One whole line of a file.
    pub fn line<'a>(self, cells: impl IntoIterator<Item = &'a String>) -> Vec<u8> {
        let ending = if self == Self::Plain { csv::Terminator::Any(b'\n') } else { csv::Terminator::CRLF };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(self.delimiter())
            .terminator(ending)
            .buffer_capacity(1024)
            .from_writer(Vec::new());
        // Writing to memory cannot fail.
        let _ = writer.write_record(cells.into_iter().map(|cell| self.spell(cell)));
        writer.into_inner().unwrap_or_default()
    }

    /// The first line of a file.
    pub fn header_line(self, header: &Header) -> Vec<u8> {
        let mark = if self == Self::Plain { "" } else { BYTE_ORDER_MARK };
        [mark.as_bytes(), &self.line(header.names())].concat()
    }
}

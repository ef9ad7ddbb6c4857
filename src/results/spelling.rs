//! How cells are spelt in a file, so that spreadsheets keep numbers numbers and text text.

use super::{Header, Row};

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

fn all_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A number as the runner writes it. Any other spelling in a row is the user's text.
pub fn is_plain_number(cell: &str) -> bool {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "1"));
    all_digits(whole) && all_digits(fraction) && (whole == "0" || !whole.starts_with('0')) && !fraction.ends_with('0')
}

/// Whether a spreadsheet would take the text for a formula, a number or a date.
fn needs_quote(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_numeric = bare.contains(|character: char| character.is_ascii_digit())
        && bare.chars().all(|character| {
            character.is_ascii_digit() || character.is_whitespace() || ".,:/-+eE%'".contains(character)
        });
    let is_version = bare.split('.').count() > 2 && bare.starts_with("0.");
    bare.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
        || (is_numeric && !is_version && !bare.starts_with(['e', 'E']))
}

pub fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_quote(text)).unwrap_or(cell)
}

/// The form in which axis cells are matched: spreadsheets translate booleans, and round to 15 digits.
pub fn canonical(cell: &str) -> String {
    match cell {
        "TRUE" | "WAHR" | "VRAI" | "VERDADERO" | "VERO" | "WAAR" => "true".into(),
        "FALSE" | "FALSCH" | "FAUX" | "FALSO" | "ONWAAR" => "false".into(),
        _ if cell.contains('.') && is_plain_number(cell) => {
            cell.parse().map_or(cell.into(), |number| crate::support::text::decimal(number, 14))
        }
        _ => cell.into(),
    }
}

pub struct RowWriter(pub Preset);

impl RowWriter {
    fn spell(&self, cell: &str) -> String {
        if !is_plain_number(cell) {
            return if needs_quote(cell) { format!("'{cell}") } else { cell.into() };
        }
        // In the other locale 7.673 reads as 7673, and 7.6730 stays as it is.
        let looks_grouped = cell
            .split_once('.')
            .is_some_and(|(whole, fraction)| fraction.len() == 3 && whole.trim_start_matches('-').len() <= 3);
        let number = if looks_grouped { format!("{cell}0") } else { cell.into() };
        if self.0 == Preset::ExcelEu { number.replace('.', ",") } else { number }
    }

    fn line<'a>(&self, cells: impl Iterator<Item = &'a String>) -> Vec<u8> {
        let delimiter = if self.0 == Preset::ExcelEu { b';' } else { b',' };
        let ending = if self.0 == Preset::Plain { csv::Terminator::Any(b'\n') } else { csv::Terminator::CRLF };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(ending)
            .buffer_capacity(1024)
            .from_writer(Vec::new());
        // Writing to memory cannot fail.
        let _ = writer.write_record(cells.map(|cell| self.spell(cell)));
        writer.into_inner().unwrap_or_default()
    }

    pub fn header(&self, header: &Header) -> Vec<u8> {
        let mark = if self.0 == Preset::Plain { "" } else { "\u{feff}" };
        [mark.as_bytes(), &self.line(header.names().iter())].concat()
    }

    pub fn row(&self, row: &Row) -> Vec<u8> {
        self.line(row.cells.iter())
    }
}

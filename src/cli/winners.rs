//! Winners, in the format that a file's name asks for.

use super::outputs::{Format, csv_destination, deliver, write_csv};
use super::terminal::Terminal;
use crate::analysis::{self, Standings, Style, winner_rows};
use crate::results::Header;
use crate::support::error::Result;
use crate::support::text::joined;
use std::path::Path;

/// `header` is that of the rows. With no `out` they are printed.
pub fn write_winners(all: &[Standings], header: &Header, out: Option<&Path>, terminal: &Terminal) -> Result<()> {
    let render = |style| joined(all.iter().map(|standings| standings.render(style)), "\n\n");
    let text = match (out, out.and_then(Format::of)) {
        (Some(path), Some(Format::Csv)) => {
            let (header, rows) = winner_rows(all, header);
            return write_csv(csv_destination(path, terminal)?, header, &rows, terminal);
        }
        (_, Some(Format::Json)) => analysis::json(&winner_rows(all, header).1),
        (_, Some(Format::Markdown)) => render(Style::Markdown),
        _ => render(Style::Plain),
    };
    deliver(&text, out, terminal)
}

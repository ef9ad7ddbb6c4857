//! One self-contained HTML page of results, or their main chart as SVG.
//!
//! `page` writes the HTML, `choose` turns rows into the values of charts, and `draw` turns those into SVG.

mod choose;
mod draw;
mod markup;
mod page;
mod units;

pub use page::{page, pictured};

use crate::analysis::grouped;
use crate::results::{Column, Row};
use crate::support::error::{Error, Result};
use choose::{Dataset, main_charts};

/// The main chart of the first experiment that has one.
pub fn chart(rows: &[Row]) -> Result<String> {
    for rows in grouped(rows, |row| row.text(Column::Experiment)).values() {
        if let Some(dataset) = Dataset::of(rows) {
            return Ok(draw::svg(&main_charts(&dataset, draw::NARROW)));
        }
    }
    Err(Error::runtime("there is no `ok` row to chart"))
}

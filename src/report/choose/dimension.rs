//! The columns along which rows vary, and how their values are named in a chart.

use crate::analysis::grouped;
use crate::report::draw::short_number;
use crate::results::{Column, Row};
use crate::support::text::joined;
use indexmap::{IndexMap, IndexSet};

/// Cells under these headings explain themselves, so a label leaves the heading out.
const CLEAR_ALONE: [&str; 3] = [Column::Device.name(), Column::Unit.name(), Column::Test.name()];
const SEPARATOR: &str = " · ";

/// A column, with the values that it takes in some rows.
#[derive(Clone)]
pub struct Dimension<'a> {
    pub heading: &'a str,
    pub is_numeric: bool,
    /// Rising if they are numbers, else as they came.
    values: IndexSet<&'a str>,
}

fn number_in(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}

impl<'a> Dimension<'a> {
    pub fn of(heading: &'a str, rows: &[&'a Row]) -> Self {
        let mut values: IndexSet<&str> = rows.iter().map(|row| row.text_under(heading)).collect();
        let is_numeric = values.iter().all(|cell| number_in(cell).is_some());
        if is_numeric {
            values.sort_by(|a, b| number_in(a).unwrap_or(0.0).total_cmp(&number_in(b).unwrap_or(0.0)));
        }
        Self { heading, is_numeric, values }
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn is_device(&self) -> bool {
        self.heading == Column::Device.name()
    }

    pub fn varies_among(&self, rows: &[&Row]) -> bool {
        rows.windows(2).any(|pair| pair[0].text_under(self.heading) != pair[1].text_under(self.heading))
    }

    /// Which of at most `most` runs of neighbouring values a row lies in.
    pub fn bucket(&self, row: &Row, most: usize) -> usize {
        self.values.get_index_of(row.text_under(self.heading)).unwrap_or(0) / self.bucket_size(most)
    }

    /// The first value of each bucket.
    pub fn bucket_labels(&self, most: usize) -> Vec<String> {
        let mut labels = Vec::new();
        for cell in self.values.iter().step_by(self.bucket_size(most)) {
            match number_in(cell) {
                Some(number) if self.is_numeric => labels.push(short_number(number)),
                _ => labels.push(cell.to_string()),
            }
        }
        labels
    }

    fn bucket_size(&self, most: usize) -> usize {
        self.values.len().div_ceil(most)
    }
}

/// Names a series or a facet, such as `NVIDIA H100 tile=8`.
fn label(row: &Row, headings: &[&str]) -> String {
    let mut label = String::new();
    for (position, heading) in headings.iter().enumerate() {
        if position > 0 {
            label.push(' ');
        }
        if !CLEAR_ALONE.contains(heading) {
            label.push_str(heading);
            label.push('=');
        }
        label.push_str(row.text_under(heading));
    }
    label
}

/// The rows that agree under `headings`, by a label that says how.
pub fn by_label<'a>(rows: &[&'a Row], headings: &[&str]) -> IndexMap<String, Vec<&'a Row>> {
    grouped(rows.iter().copied(), |row| label(row, headings))
}

/// Names a group of bars, such as `64 · 8`. [`bar_axis_title`] says what the values are.
pub fn bar_label(row: &Row, headings: &[&str]) -> String {
    joined(headings.iter().map(|heading| row.text_under(heading)), SEPARATOR)
}

/// Such as `gflops, by size · tile`.
pub fn bar_axis_title(quantity: &str, headings: &[&str]) -> String {
    if headings.is_empty() { quantity.into() } else { format!("{quantity}, by {}", headings.join(SEPARATOR)) }
}

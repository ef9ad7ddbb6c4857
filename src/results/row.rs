//! One line of a file. Its cells are text in one form, whatever the file's: numbers are plain decimals.

use super::columns::{Column, Presence, RATIO_COLUMNS};
use super::header::{Header, MOVED_ASIDE};
use super::spelling::canonical;
use super::status::Status;
use super::value::{Cell, Cells, Sizing};
use crate::support::text::joined;

/// Stands between the parameters in the column `params`.
pub const PARAM_SEPARATOR: &str = "; ";

/// Stands between the lines in the column `verdict`.
pub const VERDICT_SEPARATOR: &str = " | ";

/// One point on one device, or one of its samples or source lines.
///
/// The runner's own cells are reached by [`Column`], and the user's axes and metrics by their heading.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub header: Header,
    pub cells: Vec<String>,
}

/// An experiment and the values of its axes, in a form that neither their order nor a spreadsheet changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PointKey {
    experiment: String,
    axes: Vec<(String, String)>,
}

/// A point on a device. A file of results has one row for each.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowKey {
    pub device: String,
    pub point: PointKey,
}

/// The two ends of a 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// Axes and their cells as `size=64 tile=8`.
pub fn describe_axes<N: AsRef<str>, V: AsRef<str>>(axes: impl IntoIterator<Item = (N, V)>) -> String {
    let text = joined(axes.into_iter().map(|(name, value)| format!("{}={}", name.as_ref(), value.as_ref())), " ");
    if text.is_empty() { "the only point".into() } else { text }
}

fn finite(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Row {
    pub fn empty(header: &Header) -> Self {
        Self { header: header.clone(), cells: vec![String::new(); header.names().len()] }
    }

    /// Empty if the file lacks the column.
    pub fn text(&self, column: Column) -> &str {
        self.header.position(column).map_or("", |position| &self.cells[position])
    }

    pub fn number(&self, column: Column) -> Option<f64> {
        finite(self.text(column))
    }

    /// Does nothing in a file that lacks the column, as `peak`'s lacks most.
    pub fn set(&mut self, column: Column, value: impl Into<Cell>) {
        if let Some(position) = self.header.position(column) {
            self.cells[position] = value.into().spelt_as(column.kind());
        }
    }

    pub fn set_all(&mut self, cells: &Cells) {
        for (column, cell) in cells.iter() {
            self.set(column, cell.clone());
        }
    }

    /// The cell under exactly this heading; empty if there is none.
    pub fn text_under(&self, heading: &str) -> &str {
        self.header.names().get_index_of(heading).map_or("", |position| &self.cells[position])
    }

    pub fn number_under(&self, heading: &str) -> Option<f64> {
        finite(self.text_under(heading))
    }

    pub fn set_under(&mut self, heading: &str, text: impl Into<String>) {
        if let Some(position) = self.header.names().get_index_of(heading) {
            self.cells[position] = text.into();
        }
    }

    pub fn set_pass_time(&mut self, pass: &str, milliseconds: f64) {
        self.set_under(&self.pass_heading(pass), Cell::from(milliseconds).spelt());
    }

    /// The name and the time of each named pass that ran.
    pub fn pass_times(&self) -> impl Iterator<Item = (&str, f64)> {
        let names = self.text(Column::Passes).split_whitespace();
        names.filter_map(|pass| Some((pass, self.number_under(&self.pass_heading(pass))?)))
    }

    fn pass_heading(&self, pass: &str) -> String {
        let moved_aside = format!("{MOVED_ASIDE}{pass}_ms");
        if self.header.names().contains(&moved_aside) { moved_aside } else { format!("{pass}_ms") }
    }

    pub fn has_note(&self, note: &str) -> bool {
        self.text(Column::Notes).contains(note)
    }

    pub fn remove_note(&mut self, note: &str) {
        if self.has_note(note) {
            let others = self.text(Column::Notes).split("; ").filter(|other| *other != note);
            self.set(Column::Notes, joined(others, "; "));
        }
    }

    pub fn add_note(&mut self, note: &str) {
        match self.text(Column::Notes) {
            "" => self.set(Column::Notes, note),
            notes if notes.contains(note) => {}
            notes => self.set(Column::Notes, format!("{notes}; {note}")),
        }
    }

    pub fn status(&self) -> Status {
        self.text(Column::Status).parse().unwrap_or(Status::Error)
    }

    pub fn is_ok(&self) -> bool {
        self.status() == Status::Ok
    }

    pub fn is_of_same_device(&self, other: &Self) -> bool {
        self.text(Column::Device) == other.text(Column::Device)
    }

    pub fn is_sized_automatically(&self) -> bool {
        self.text(Column::Sizing).parse() == Ok(Sizing::Auto)
    }

    /// The heading and the cell of each axis.
    pub fn axes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text(Column::Axes).split_whitespace().map(|name| (name, self.text_under(name)))
    }

    /// The name and the value of each parameter.
    pub fn params(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text(Column::Params).split(PARAM_SEPARATOR).filter_map(|param| param.split_once('='))
    }

    pub fn describe(&self) -> String {
        describe_axes(self.axes())
    }

    pub fn point_key(&self) -> PointKey {
        let mut axes: Vec<_> = self.axes().map(|(name, cell)| (name.to_owned(), canonical(cell))).collect();
        axes.sort();
        PointKey { experiment: self.text(Column::Experiment).into(), axes }
    }

    pub fn key(&self) -> RowKey {
        RowKey { device: self.text(Column::Device).into(), point: self.point_key() }
    }

    /// What times are divided by before they are compared: the invocations under `groups = "auto"`, else 1.
    pub fn time_divisor(&self) -> f64 {
        if self.is_sized_automatically() { self.number(Column::Invocations).unwrap_or(1.0) } else { 1.0 }
    }

    /// The median's interval, as shares of the median.
    pub fn relative_interval(&self) -> Interval {
        let share = |bound| Some(self.number(bound)? / self.number(Column::TimeMs)?);
        Interval { low: share(Column::TimeLowMs).unwrap_or(1.0), high: share(Column::TimeHighMs).unwrap_or(1.0) }
    }

    /// What a file of ratios has in common with this row. A metric that has the name of one of its columns stays out.
    pub fn as_ratio_row(&self, header: &Header) -> Self {
        let mut row = Self::empty(header);
        for &column in [Column::Experiment, Column::Device].iter().chain(RATIO_COLUMNS) {
            if column.definition().presence != Presence::RatiosFile {
                row.set(column, self.text(column));
            }
        }
        for (heading, cell) in self.axes() {
            row.set_under(heading, cell);
        }
        row
    }

    /// The same cells under another header. The runner's own follow their column, wherever it has moved.
    pub fn under(&self, header: &Header) -> Self {
        let mut moved = Self::empty(header);
        for (heading, cell) in self.header.names().iter().zip(&self.cells) {
            if cell.is_empty() {
                continue;
            }
            let may_have_moved =
                heading.starts_with(MOVED_ASIDE) || header.names().contains(&format!("{MOVED_ASIDE}{heading}"));
            let own = if may_have_moved { self.header.column_under(heading) } else { None };
            match own {
                Some(column) => moved.set(column, cell.as_str()),
                None => moved.set_under(heading, cell),
            }
        }
        moved
    }
}

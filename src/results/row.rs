//! One point on one device. Cells are text in one form, whatever the file's: numbers are plain decimals.

use crate::support::error::Kind;
use crate::support::text::joined;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Ok,
    Suspect,
    Wrong,
    Skipped,
    CompileError,
    Timeout,
    Crashed,
    Error,
}

impl Status {
    const ALL: [(Self, &str); 8] = [
        (Self::Ok, "ok"),
        (Self::Suspect, "suspect"),
        (Self::Wrong, "wrong"),
        (Self::Skipped, "skipped"),
        (Self::CompileError, "compile_error"),
        (Self::Timeout, "timeout"),
        (Self::Crashed, "crashed"),
        (Self::Error, "error"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, known)| name.eq_ignore_ascii_case(known)).map(|(status, _)| status)
    }

    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Ok | Self::Suspect | Self::Skipped)
    }
}

impl From<Kind> for Status {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Unsupported => Self::Skipped,
            Kind::Compile => Self::CompileError,
            Kind::Timeout => Self::Timeout,
            Kind::DeviceLost => Self::Crashed,
            Kind::Invalid | Kind::Runtime | Kind::Host | Kind::Disturbed | Kind::Interrupted | Kind::ClosedPipe => {
                Self::Error
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub names: Arc<IndexSet<String>>,
    /// Whether any of the runner's columns is written as `result.NAME`.
    has_renamed: bool,
}

impl Header {
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: IndexSet<String> = names.into_iter().map(Into::into).collect();
        Self { has_renamed: names.iter().any(|name| name.starts_with("result.")), names: Arc::new(names) }
    }

    /// Where the runner's own column `name` is.
    pub fn own(&self, name: &str) -> Option<usize> {
        self.has_renamed
            .then(|| self.names.get_index_of(&format!("result.{name}")))
            .flatten()
            .or_else(|| self.names.get_index_of(name))
    }

    pub fn empty_row(&self) -> Row {
        Row { header: self.clone(), cells: vec![String::new(); self.names.len()] }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub header: Header,
    pub cells: Vec<String>,
}

pub fn describe_axes<N: AsRef<str>, V: AsRef<str>>(axes: impl IntoIterator<Item = (N, V)>) -> String {
    let text = joined(axes.into_iter().map(|(name, value)| format!("{}={}", name.as_ref(), value.as_ref())), " ");
    if text.is_empty() { "the only point".into() } else { text }
}

fn finite(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Row {
    /// The cell under exactly this heading; empty if there is none.
    pub fn get(&self, column: &str) -> &str {
        self.header.names.get_index_of(column).map_or("", |position| &self.cells[position])
    }

    /// The cell of one of the runner's own columns, even if an axis or a metric took its name.
    pub fn own(&self, column: &str) -> &str {
        self.header.own(column).map_or("", |position| &self.cells[position])
    }

    pub fn number(&self, column: &str) -> Option<f64> {
        finite(self.get(column))
    }

    pub fn own_number(&self, column: &str) -> Option<f64> {
        finite(self.own(column))
    }

    pub fn set(&mut self, column: &str, cell: impl Into<String>) {
        if let Some(position) = self.header.names.get_index_of(column) {
            self.cells[position] = cell.into();
        }
    }

    pub fn set_own(&mut self, column: &str, cell: impl Into<String>) {
        if let Some(position) = self.header.own(column) {
            self.cells[position] = cell.into();
        }
    }

    pub fn add_note(&mut self, note: &str) {
        let notes = joined([self.get("notes"), note].into_iter().filter(|note| !note.is_empty()), "; ");
        self.set("notes", notes);
    }

    pub fn status(&self) -> Status {
        Status::named(self.get("status")).unwrap_or(Status::Error)
    }

    pub fn is_ok(&self) -> bool {
        self.status() == Status::Ok
    }

    pub fn axes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.get("axes").split_whitespace().map(|name| (name, self.get(name)))
    }

    pub fn describe(&self) -> String {
        describe_axes(self.axes())
    }

    /// The experiment and the axes, in a form that neither their order nor a spreadsheet changes.
    pub fn point_key(&self) -> String {
        let mut axes: Vec<_> =
            self.axes().map(|(name, cell)| format!("{name}\0{}", super::cells::canonical(cell))).collect();
        axes.sort();
        format!("{}\0{}", self.get("experiment"), axes.join("\0"))
    }

    pub fn key(&self) -> String {
        format!("{}\0{}", self.get("device"), self.point_key())
    }

    /// What times are divided by before they are compared: the invocations under `groups = "auto"`, else 1.
    pub fn time_divisor(&self) -> f64 {
        self.own_number("invocations").filter(|_| self.own("sizing") == "auto").unwrap_or(1.0)
    }

    /// The median's interval, as shares of the median.
    pub fn relative_interval(&self) -> (f64, f64) {
        let share =
            |column| self.own_number(column).zip(self.number("time_ms")).map_or(1.0, |(bound, time)| bound / time);
        (share("time_low_ms"), share("time_high_ms"))
    }

    /// The same cells under another header.
    pub fn under(&self, header: &Header) -> Self {
        Self { header: header.clone(), cells: header.names.iter().map(|name| self.get(name).to_owned()).collect() }
    }
}

//! What there is to say of one experiment on one device at the end. It keeps few rows, however many pass through.

use crate::analysis::{Goal, Question, RATES, Standings};
use crate::protocol::Outcome;
use crate::results::{Column, Row, Status, StatusCounts};
use crate::support::text::{duration, readable};

/// Far more than are shown, in case some turn out suspect.
const MOST_ROWS_KEPT: usize = 256;
/// Where there are problems, the configuration that loses least over them takes every row to find.
const MOST_ROWS_OF_PROBLEMS: usize = 20_000;
const MOST_PROBLEMS_OF_A_STATUS: u64 = 3;

/// The rows of one target, boiled down.
#[derive(Default)]
pub struct Summary {
    pub counts: StatusCounts,
    /// Every `ok` row in order if there are few, and else the best of them.
    pub ok_rows: Vec<Row>,
    /// The first rows of each other status.
    pub problems: Vec<Row>,
    has_dropped_rows: bool,
    first_diagnostic: Option<String>,
    invalid_points: u64,
}

/// A row's point and result in a few words.
pub fn headline(row: &Row) -> String {
    let mut parts = Vec::new();
    if !row.is_ok() {
        parts.push(row.status().name().to_owned());
    }
    if let Some(milliseconds) = row.number(Column::TimeMs) {
        parts.push(duration(milliseconds));
    }
    if let Some(nanoseconds) = row.number(Column::InvocationNs) {
        parts.push(format!("{} ns an invocation", readable(nanoseconds)));
    }
    for column in RATES {
        if let Some(rate) = row.number(column) {
            parts.push(format!("{} {}", readable(rate), column.unit()));
        }
    }
    format!("{}: {}", row.describe(), parts.join(", "))
}

impl Summary {
    pub fn add(&mut self, row: &Row) {
        let status = row.status();
        self.counts.add(status);
        if status == Status::Ok {
            self.ok_rows.push(row.clone());
        } else if self.counts.of(status) <= MOST_PROBLEMS_OF_A_STATUS {
            self.problems.push(row.clone());
        }
        let most = if row.text(Column::Problem).is_empty() { 2 * MOST_ROWS_KEPT } else { MOST_ROWS_OF_PROBLEMS };
        if self.ok_rows.len() >= most {
            self.has_dropped_rows = true;
            self.ok_rows = self.ranked();
            self.ok_rows.truncate(MOST_ROWS_KEPT);
        }
    }

    pub(super) fn note_diagnostic(&mut self, outcome: &Outcome) {
        if let Some(diagnostic) = &outcome.diagnostic {
            self.first_diagnostic.get_or_insert_with(|| diagnostic.clone());
            self.invalid_points += 1;
        }
    }

    /// Counts a row again that had another status when it was added.
    pub(super) fn recount(&mut self, row: &Row, was: Status) {
        let is_another = |kept: &Row| kept.text(Column::PointId) != row.text(Column::PointId);
        self.ok_rows.retain(is_another);
        self.problems.retain(is_another);
        self.counts.remove(was);
        self.add(row);
    }

    /// The `ok` rows that are kept, the best first.
    pub fn ranked(&self) -> Vec<Row> {
        let goal = Goal::default_for(self.ok_rows.iter());
        let mut rows = self.ok_rows.clone();
        rows.sort_by(|a, b| goal.order(a, b));
        rows
    }

    /// None if there were too many rows to keep those of every problem.
    pub fn standings(&self) -> Option<Standings<'_>> {
        if self.has_dropped_rows {
            return None;
        }
        Standings::of_each_sweep(&self.ok_rows, Question::default()).ok()?.pop()
    }

    /// The error for a terminal, if the experiment is at fault in every point that the device did not skip.
    pub fn invalidity(&self) -> Option<&str> {
        let tried = self.counts.matching(|status| status != Status::Skipped);
        if self.invalid_points == tried { self.first_diagnostic.as_deref() } else { None }
    }
}

//! All that became of one point, still typed.

use crate::device::ceilings::Ceiling;
use crate::results::{Cell, Cells, Column, PointId, Row, Status, VERDICT_SEPARATOR};
use crate::support::error::{Error, Kind};
use crate::support::text::joined;
use serde::{Deserialize, Serialize};

/// Leads the note of an audited point that has no counts.
pub const NOT_COUNTED_NOTE: &str = "timed, but not counted";
/// The note of an audited point that has counts, but none by line.
pub const NO_LINES_NOTE: &str = "the SPIR-V has no line numbers: compile it with -g";

/// A worker's answer for one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// None if the point was not tried, or the host was at fault: a resumed run tries it again.
    pub id: Option<PointId>,
    pub status: Status,
    pub reason: String,
    /// The message for a terminal, where the experiment itself is at fault.
    pub diagnostic: Option<String>,
    pub notes: Vec<String>,
    pub cells: Cells,
    /// The time of each named pass, by its name.
    pub pass_ms: Vec<(String, f64)>,
    pub metrics: Vec<(String, Cell)>,
    /// Every timed run, under `--samples`.
    pub samples: Vec<f64>,
    /// Whether the runner chose to restore the data before each run.
    pub is_timed_fresh: bool,
    /// The time of an empty dispatch, for a point that was timed.
    pub floor_ms: Option<f64>,
    /// An audit's findings as sentences, the largest loss first.
    pub verdict: Vec<String>,
    /// An audit's cells for each source line that ran; the supervisor adds the line's text.
    pub lines: Vec<Cells>,
    /// The ceilings whose roofs the point is clearly above. An audit measures them again.
    pub exceeded: Vec<Ceiling>,
    /// For a task that looks for races, unless it failed.
    pub races: Option<RaceCheck>,
}

/// What looking for races on shared memory found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RaceCheck {
    /// Nothing had to be run.
    NoSharedMemory,
    NoneFound,
    /// With the reason for the row.
    Found(String),
}

impl Outcome {
    /// A failure that says nothing of the point loses its id.
    pub fn failed(id: Option<PointId>, error: &Error) -> Self {
        Self {
            id: if error.is_transient() { None } else { id },
            status: error.kind().into(),
            reason: error.to_string(),
            diagnostic: (error.kind() == Kind::Invalid).then(|| error.render()),
            ..Self::default()
        }
    }

    /// Writes it into a row that so far says only which point it is.
    pub fn fill(&self, row: &mut Row) {
        row.set(Column::Status, self.status);
        row.set(Column::Reason, joined(self.reason.lines(), " "));
        row.set(Column::Notes, self.notes.join("; "));
        row.set(Column::PointId, self.id.as_ref().map_or(PointId::TRY_AGAIN, PointId::as_str));
        row.set(Column::Verdict, self.verdict.join(VERDICT_SEPARATOR));
        row.set_all(&self.cells);
        row.set(Column::Passes, joined(self.pass_ms.iter().map(|(pass, _)| pass), " "));
        for (pass, milliseconds) in &self.pass_ms {
            row.set_pass_time(pass, *milliseconds);
        }
        for (name, cell) in &self.metrics {
            row.set_under(name, cell.spelt());
        }
    }
}

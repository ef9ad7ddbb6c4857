//! What the supervisor and a worker say to each other, as lines of JSON.

use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::ExperimentFile;
use crate::results::{Cell, Cells, Column, PointId, Status};
use crate::support::error::{Error, Kind};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Leads each event, because drivers and layers write to standard output too.
pub const MARK: &str = "\u{1e}runner ";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub emit: Option<PathBuf>,
    pub dump: Option<PathBuf>,
    pub no_cache: bool,
    pub audit: bool,
    pub keep_samples: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub device: Device,
    pub sources: Vec<ExperimentFile>,
    pub options: Options,
    pub ceilings: Ceilings,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Effort {
    #[default]
    Full,
    /// A few short runs, enough to rank candidates.
    Coarse,
    /// Full, unless the first runs show that `column` will be worse than `value`.
    UnlessWorse { column: Column, value: f64 },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Task {
    /// A position in [`Setup::sources`].
    pub experiment: usize,
    pub index: u64,
    /// The `point_id` of an earlier row, which stands if the point still has that id.
    pub known_id: Option<String>,
    pub effort: Effort,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Open(Box<Setup>),
    Measure(Vec<Task>),
    /// Plans every point of the first source, and dispatches nothing.
    Check,
    /// Destroys all Vulkan objects, so that the validation layer sees that too.
    Close,
}

/// All that became of one point.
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
    /// The time of an empty dispatch, for a point that was timed.
    pub floor_ms: Option<f64>,
    /// An audit's findings as sentences, the largest loss first.
    pub verdict: Vec<String>,
    /// An audit's cells for each source line that ran; the supervisor adds the line's text.
    pub lines: Vec<Cells>,
}

impl Outcome {
    pub fn failed(id: Option<PointId>, error: &Error) -> Self {
        let diagnostic = (error.kind() == Kind::Invalid).then(|| error.render());
        Self { id, status: error.kind().into(), reason: error.to_string(), diagnostic, ..Self::default() }
    }
}

/// Leads the note of an audited point that has no counts.
pub const NOT_COUNTED_NOTE: &str = "timed, but not counted";
/// The note of an audited point that has counts, but none by line.
pub const NO_LINES_NOTE: &str = "the SPIR-V has no line numbers: compile it with -g";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    pub runnable: u64,
    pub skipped: u64,
    pub failed: u64,
    pub first_skip: Option<String>,
    /// The first few distinct errors, ready for a terminal.
    pub errors: Vec<String>,
    /// Whether the experiment is at fault, and not only a shader.
    pub is_invalid: bool,
    /// The tests of `runner peak` that an audit of these points needs.
    pub needed_tests: BTreeSet<Ceiling>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Devices {
        devices: Vec<Device>,
        warnings: Vec<String>,
    },
    /// The worker cannot go on. It is a mistake in usage if the flag is set.
    Failed(String, bool),
    /// Another runner has the device.
    Waiting,
    /// A sign of life while shaders compile.
    Preparing,
    /// The next task, with this `point_id`, goes on the device.
    Started(PointId),
    /// The next task is done; none if its earlier row stands.
    Finished(Option<Box<Outcome>>),
    Checked(Checked),
    /// The device is stuck, and this worker ends.
    Retired,
    Done,
}

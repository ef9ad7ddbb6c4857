//! What the supervisor and a worker say to each other, as lines of JSON.
//!
//! A worker greets with [`Event::Devices`], and then answers one [`Request`] at a time. Every event about a task
//! carries that task's number, so that an answer can never be given to another point.

mod outcome;

use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::ExperimentFile;
use crate::results::{Column, PointId};
use crate::support::error::{Error, Kind};
use crate::support::reads::FileRead;
pub use outcome::{NO_LINES_NOTE, NOT_COUNTED_NOTE, Outcome, RaceCheck};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

/// The first argument of a worker process. A second one turns the validation layer on.
pub const WORKER_ARGUMENT: &str = "--internal-worker";
/// Leads each event, because drivers and layers write to standard output too.
pub const MARK: &str = "\u{1e}runner ";
/// How often a worker says that it is alive, whatever else it does.
pub const HEARTBEAT: Duration = Duration::from_millis(500);

/// The flags of a run that a worker must know.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub emit: Option<PathBuf>,
    pub dump: Option<PathBuf>,
    /// Whether `dump` is for a page, which shows only pictures.
    pub dumps_only_pictures: bool,
    pub no_cache: bool,
    pub audit: bool,
    pub keep_samples: bool,
}

/// All that a worker's tasks have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub device: Device,
    pub sources: Vec<ExperimentFile>,
    pub options: Options,
    pub ceilings: Ceilings,
}

/// How carefully a point is timed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Effort {
    #[default]
    Full,
    /// A few short runs, enough to rank candidates.
    Coarse,
    /// Full, unless the first runs show that `column` will be worse than `value`.
    UnlessWorse { column: Column, value: f64 },
}

/// What a point is run for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    #[default]
    Measure,
    /// One traced run, with no timing. The answer is in [`Outcome::races`].
    FindRaces,
    /// Its pipelines are built, and nothing is dispatched. The driver's own figures are the [`Outcome::metrics`].
    Compile,
    /// It is B, and is timed in turns with another point.
    Duel(Duel),
}

/// The A that a point is held against, and how.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Duel {
    /// As in a [`Task`].
    pub experiment: usize,
    pub index: u64,
    pub terms: Terms,
    /// Whether each run starts from fresh data.
    pub from_fresh: bool,
}

/// When a duel ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// The change that matters, as a share.
    pub threshold: f64,
    pub max_time_s: f64,
    /// Decides which side goes first in each pair.
    pub seed: u64,
}

/// One point to measure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Task {
    /// A position in [`Setup::sources`].
    pub experiment: usize,
    /// The point's index in that experiment's space.
    pub index: u64,
    pub effort: Effort,
    pub purpose: Purpose,
}

/// The heading and the cell of each axis in a row.
pub type AxisCells = Vec<(String, String)>;

/// What became of each reference point, by its identity.
pub type LostReferences = BTreeMap<String, String>;

/// What the supervisor asks. The items of a list are numbered from `first`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Replaces the setup. It has no answer.
    Open(Box<Setup>),
    /// Names the reference points that took an earlier worker down, which no point is to run again. It has no answer.
    Avoid(LostReferences),
    Measure {
        first: usize,
        tasks: Vec<Task>,
    },
    /// Asks for the `point_id` that each of these points of the first source has now. Dispatches nothing.
    Identify {
        first: usize,
        points: Vec<AxisCells>,
    },
    /// Plans every point of the first source. Dispatches nothing.
    Check,
    /// Destroys all Vulkan objects, so that the validation layer sees that too.
    Close,
}

/// What a worker says.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// The greeting. A worker that found no device can still check.
    Devices(Result<Found, Failure>),
    Alive,
    /// Another runner has the device.
    Waiting,
    /// A sign of progress while shaders compile.
    Preparing,
    /// An audit begins a step that can take long.
    Began(Step),
    /// The files that planning has read since the last such event.
    Read(Vec<FileRead>),
    /// The task goes on the device, where each submission may take `timeout_s`.
    Started {
        task: usize,
        id: PointId,
        timeout_s: f64,
    },
    /// The reference point with this identity goes on the device; with none, it has come off and left the device whole.
    OnReference(Option<String>),
    Finished {
        task: usize,
        outcome: Box<Outcome>,
    },
    /// None for cells that name no point of the experiment.
    Identified {
        task: usize,
        id: Option<PointId>,
    },
    Checked(Checked),
    /// The request is answered in full.
    Done,
    /// The device is stuck, and this worker ends. A new one can go on with the next task.
    Retired,
    /// The worker cannot go on, and a new one would fare no better.
    Failed(Failure),
}

/// A step of an audit. It displays as the user is told of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
pub enum Step {
    #[strum(to_string = "compiling the shaders")]
    Compiling,
    #[strum(to_string = "compiling the counting copy")]
    CompilingCounting,
    #[strum(to_string = "compiling the tracing copy")]
    CompilingTracing,
    #[strum(to_string = "checking and timing")]
    Timing,
    #[strum(to_string = "counting")]
    Counting,
    #[strum(to_string = "tracing")]
    Tracing,
}

/// The devices of this machine.
#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    pub devices: Vec<Device>,
    /// Such as a driver that failed to load.
    pub warnings: Vec<String>,
}

/// An error that is not one point's.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub is_usage: bool,
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        Self { message: error.to_string(), is_usage: error.kind() == Kind::Invalid }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(if failure.is_usage { Kind::Invalid } else { Kind::Runtime }, failure.message)
    }
}

/// What `runner check` found.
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
    /// Whether points were left unchecked, because an error took long to reach.
    pub was_cut_short: bool,
    /// The ceilings that an audit of these points needs.
    pub needed_tests: BTreeSet<Ceiling>,
}

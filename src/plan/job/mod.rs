//! A point, ready for a device: plain data with nothing left to evaluate but the work counts.

mod launch;
mod resource;
mod section;

use crate::data::Color;
use crate::support::digest::{self, Digest};
use crate::support::encoding::{Encode, Encoder, encode_as_tags};
pub use launch::{Grid, INDIRECT_BYTES, Launch, PipelineKind, Program, Slot, product};
pub use resource::{Address, Image, MEMORIES, Memory, Part, Portion, Resource, ResourceKind};
pub use section::Section;

/// One step of a pass. A copy names its resources by their positions in the job.
#[derive(Clone)]
pub enum Action {
    Launch(Box<Launch>),
    Copy { from: usize, to: usize },
    Fill { target: Portion, value: FillValue },
}

/// What a pass fills a buffer or an image with.
#[derive(Clone, Copy, Debug)]
pub enum FillValue {
    Word(u32),
    Color(Color),
}

/// The bytes that a copy or a fill moves.
#[derive(Default)]
pub struct Transferred {
    pub read: u64,
    pub written: u64,
}

impl Action {
    pub fn launch(&self) -> Option<&Launch> {
        if let Self::Launch(launch) = self { Some(launch) } else { None }
    }

    /// Nothing for a launch.
    pub fn transferred(&self, resources: &[Resource]) -> Transferred {
        match self {
            Self::Launch(_) => Transferred::default(),
            Self::Copy { from, .. } => {
                let bytes = resources[*from].size_of(resources[*from].first_level());
                Transferred { read: bytes, written: bytes }
            }
            Self::Fill { target, .. } => {
                Transferred { read: 0, written: resources[target.position].size_of(target.part) }
            }
        }
    }
}

/// What lies between a dispatch and the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separation {
    Barrier,
    None,
    Submit,
}

encode_as_tags!(Separation { Barrier = 0, None = 1, Submit = 2 });

/// One `[kernel]` at a point, or one round of it if it is in a loop.
#[derive(Clone)]
pub struct Pass {
    /// Its position among the experiment's passes.
    pub position: usize,
    pub round: u64,
    /// Passes of one name are timed together.
    pub name: Option<String>,
    pub timed: bool,
    pub separation: Separation,
    pub repeat: u64,
    /// One for each dispatch, or a single one if all are alike.
    pub actions: Vec<Action>,
}

impl Pass {
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.actions.iter().filter_map(Action::launch)
    }

    /// How often each of its actions runs.
    pub fn times(&self) -> u64 {
        self.repeat / self.actions.len() as u64
    }
}

/// `[measure]` at a point.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub precision_pct: f64,
    pub min_samples: usize,
    pub max_time_s: f64,
    pub timeout_s: f64,
    pub auto_ms: f64,
    /// Whether the device's caches are emptied before each run.
    pub cold: bool,
    pub checks_bounds: bool,
    /// Whether robust buffer access is on.
    pub is_robust: bool,
    /// Whether it runs on a queue that cannot draw, where the device has one.
    pub on_compute_queue: bool,
}

/// What only opening a logical device can choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Opening {
    pub is_robust: bool,
    pub on_compute_queue: bool,
}

impl Settings {
    pub fn opening(&self) -> Opening {
        Opening { is_robust: self.is_robust, on_compute_queue: self.on_compute_queue }
    }
}

impl Encode for Settings {
    fn encode(&self, out: &mut Encoder) {
        let Self {
            precision_pct,
            min_samples,
            max_time_s,
            timeout_s,
            auto_ms,
            cold,
            checks_bounds,
            is_robust,
            on_compute_queue,
        } = self;
        out.put(&[precision_pct, max_time_s, timeout_s, auto_ms]).put(min_samples).put(cold);
        if !checks_bounds {
            out.put("no bounds");
        }
        if *is_robust {
            out.put("robust");
        }
        if *on_compute_queue {
            out.put("compute queue");
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            precision_pct: 0.5,
            min_samples: 3,
            max_time_s: 0.5,
            timeout_s: 10.0,
            auto_ms: 4.0,
            cold: false,
            checks_bounds: true,
            is_robust: false,
            on_compute_queue: false,
        }
    }
}

/// All that a device needs to run a point.
#[derive(Clone)]
pub struct Job {
    /// The experiment's resources in its order, then any private ones.
    pub resources: Vec<Resource>,
    pub passes: Vec<Pass>,
    pub settings: Settings,
    /// What its row should say of how it was built.
    pub notes: Vec<String>,
}

impl Job {
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.passes.iter().flat_map(Pass::launches)
    }

    /// Equal for launches that can share one pipeline, whichever jobs they are in.
    pub fn pipeline_key(&self, launch: &Launch) -> Digest {
        let key = launch.program.key();
        let opening = self.settings.opening();
        if opening == Opening::default() { key } else { digest::of(&(key, opening)) }
    }

    pub fn timed(&self) -> impl Iterator<Item = &Pass> {
        self.passes.iter().filter(|pass| pass.timed)
    }

    pub fn timed_launches(&self) -> impl Iterator<Item = &Launch> {
        self.timed().flat_map(Pass::launches)
    }

    /// The launch that a row describes: the first timed one with `groups = "auto"`, or else the first timed one.
    pub fn leading_launch(&self) -> Option<&Launch> {
        self.timed_launches().find(|launch| launch.grid == Grid::Auto).or(self.timed_launches().next())
    }

    /// Whether a timed pass has `groups = "auto"`.
    pub fn is_auto(&self) -> bool {
        self.timed_launches().any(|launch| launch.grid == Grid::Auto)
    }

    pub fn has_indirect_dispatch(&self) -> bool {
        self.launches().any(|launch| matches!(launch.grid, Grid::Indirect { .. }))
    }

    /// Whether any contents are asked to persist from run to run, which can take a later run elsewhere.
    pub fn persists(&self) -> bool {
        self.resources.iter().any(|resource| resource.written && resource.reset == Some(false))
    }

    pub fn working_set(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.in_working_set)
    }

    pub fn working_set_bytes(&self) -> u64 {
        self.working_set().map(Resource::working_bytes).sum()
    }

    /// For a name that the experiment has already checked.
    pub fn position_of(&self, resource: &str) -> usize {
        self.resources.iter().position(|known| known.name == resource).unwrap_or(0)
    }
}

//! All that the cause is decided from, as plain data.

use super::strain::Fault;
use crate::audit::occupancy::Occupancy;
use crate::audit::traffic::Traffic;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::device::costs::Cost;
use crate::measure::WorkingSet;
use crate::shader::{Chain, LineForecast, Location, Mix, Operation, Staging};

pub const NS_PER_MS: f64 = 1e6;

/// What one run does, and the device that it ran on.
pub struct Evidence<'a> {
    pub time_ms: f64,
    /// The time of an empty dispatch.
    pub floor_ms: f64,
    pub dispatches: f64,
    /// Without what the trace shows to be out of reach.
    pub working_set: WorkingSet,
    pub ceilings: &'a Ceilings,
    /// What will run, over all lanes that are active.
    pub mix: Mix,
    /// False if some code could not be followed, and is taken as it is written.
    pub is_forecast: bool,
    pub lines: Vec<LineWork>,
    pub traffic: &'a Traffic,
    /// One for each timed program.
    pub schedules: Vec<Schedule>,
    pub subgroup_width: f64,
    /// The largest reason for idle lanes.
    pub idling: Fault,
}

/// The work of one source line in one run. Idle lanes count, as they take up the same units.
#[derive(Clone, Debug, Default)]
pub struct LineWork {
    pub location: Option<Location>,
    pub all: Instructions,
    /// Without the idle lanes.
    pub active: Instructions,
    pub barriers: f64,
    pub indexed_bytes: f64,
    /// Whether it is in a loop that cannot be unrolled wholly, so that its accesses may not be joined.
    pub is_rolled: bool,
}

/// Machine instructions, one for each lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instructions {
    pub by_kind: Mix,
    /// Those among the integers' that need the multiplier.
    pub integer_multiplies: f64,
    /// An estimate of those that have no kind: addresses, tests, moves and the like.
    pub other: f64,
}

impl Instructions {
    pub fn add(&mut self, line: &LineForecast, lanes: f64) {
        self.by_kind.add(&line.instructions, lanes);
        self.integer_multiplies += line.integer_multiplies * lanes;
        self.other += line.other_instructions * lanes;
    }

    /// Those that the ceiling of a kind stands for.
    pub fn of_kind(&self, kind: Operation) -> f64 {
        if kind == Operation::Integer { self.integer_multiplies } else { self.by_kind[kind] }
    }

    pub fn issued(&self) -> f64 {
        use Operation::*;
        self.other + [Fp16, Fp32, Fp64, Integer, Transcendental].into_iter().map(|kind| self.by_kind[kind]).sum::<f64>()
    }
}

/// How the workgroups of one program are spread over the device, and what each must wait for.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub dispatches: f64,
    /// In each dispatch; 0 for a draw.
    pub groups: f64,
    /// In each workgroup.
    pub invocations: f64,
    /// The cores, and the workgroups that they hold together, where that is known.
    pub cores: Option<f64>,
    pub at_once: Option<f64>,
    pub occupancy: Option<Occupancy>,
    /// It can be known where the occupancy is not.
    pub most_groups_per_core: Option<f64>,
    /// One for each subgroup; and their share of all in the run.
    pub instructions: f64,
    pub work_share: f64,
    pub chain: Option<Chain>,
    /// Whether loaded data may choose where it reads shared memory.
    pub may_look_up: bool,
    pub staging: Option<Staging>,
    /// Those that a workgroup's busiest subgroup makes, whether or not they depend on each other.
    pub loads: f64,
    /// For each invocation.
    pub barriers: f64,
    /// Whether a barrier can follow the code in which the busiest subgroup leaves the others behind.
    pub waits_for_busiest: bool,
    /// The work of the busiest subgroup over that of the mean one.
    pub imbalance: f64,
    /// For each invocation, where the driver tells.
    pub spill_bytes: Option<u64>,
    /// The lanes of all the subgroups that entered the busiest block.
    pub busiest_block_lanes: f64,
}

impl Evidence<'_> {
    /// In milliseconds; nothing if it is not known, so that no strain rests on it.
    pub fn cost(&self, cost: Cost) -> f64 {
        self.ceilings.figure(&cost.key()).unwrap_or(0.0) / NS_PER_MS
    }

    /// The time for one operation or byte at a ceiling, likewise.
    pub fn at_ceiling(&self, ceiling: Ceiling) -> f64 {
        time_of_one(self.ceilings.get(ceiling))
    }

    /// The program that does most of the work.
    pub fn leading(&self) -> Option<&Schedule> {
        self.schedules.iter().max_by(|a, b| a.work_share.total_cmp(&b.work_share))
    }
}

/// In milliseconds, at so many billions a second.
pub fn time_of_one(rate: Option<f64>) -> f64 {
    rate.map_or(0.0, |rate| 1.0 / rate / NS_PER_MS)
}

impl Schedule {
    /// How many times over the device is filled with its workgroups; at least once for each dispatch.
    pub fn waves(&self) -> f64 {
        self.dispatches * self.at_once.map_or(1.0, |at_once| (self.groups / at_once).max(1.0))
    }

    /// The share of the cores' time in which they have a workgroup, if all take equally long.
    pub fn busy_cores(&self) -> f64 {
        match self.cores {
            Some(cores) if self.groups > 0.0 => self.groups / (cores * (self.groups / cores).ceil()),
            _ => 1.0,
        }
    }

    /// One subgroup alone is a serial computation, not a dispatch that came out too small.
    pub fn is_serial(&self, subgroup_width: f64) -> bool {
        self.groups * self.invocations <= subgroup_width
    }

    pub fn has_group_for_each_core(&self) -> bool {
        self.cores.is_none_or(|cores| self.groups >= cores)
    }

    /// The share of the invocations that the device could hold which it does hold.
    pub fn fill(&self) -> f64 {
        let resident = self.occupancy.map_or(1.0, |occupancy| occupancy.percent / 100.0);
        match self.at_once {
            Some(at_once) if self.groups > 0.0 => resident * (self.groups / at_once).min(1.0),
            _ => resident,
        }
    }
}

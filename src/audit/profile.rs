//! Turns block counts into counted work, and into lane use for each line.
//!
//! Time here is lane time: [`Mix::effort`] times the lanes of each subgroup that runs it, idle ones included.

use super::divergence::{ControlFlow, active_lanes, subgroup_width};
use crate::shader::Location;
use crate::shader::Mix;
use crate::shader::instrument::{Block, Visits};
use crate::shader::{Module, Specialisation};
use crate::support::digest::Digest;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Even a line of plain moves and tests takes a little time.
const LEAST_EFFORT: f64 = 0.05;
/// Of a line's blocks that waste the same, the one with the most lanes is shown. This weight only breaks that tie.
const TIE_BREAK: f64 = 1e-9;

/// A source line that ran. Each shader shows its most wasteful block of it: for `if (c) x();` that is the call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line {
    /// How many lanes ran that block, summed over the shaders that share the line.
    pub executions: f64,
    /// The share of active lanes in that block.
    pub lane_use: f64,
    /// Of all its blocks.
    pub time: f64,
    worst_waste: f64,
}

impl Line {
    pub fn idle_time(&self) -> f64 {
        self.time * (1.0 - self.lane_use)
    }

    /// Adds the same line of another shader.
    fn add(&mut self, other: Self) {
        self.time += other.time;
        self.executions += other.executions;
        self.lane_use += (other.lane_use - self.lane_use) * (other.time / self.time);
    }
}

/// A kind of control flow at which lanes can part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Construct {
    Branch,
    Loop,
}

/// A branch or a loop in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fork {
    /// None if the SPIR-V has no line numbers.
    pub location: Option<Location>,
    pub construct: Construct,
}

impl Fork {
    fn at(header: &Block) -> Self {
        Self {
            location: header.lines.iter().rev().find_map(|(location, _)| location.clone()),
            construct: if header.is_loop { Construct::Loop } else { Construct::Branch },
        }
    }
}

/// How often each block of one timed program was entered, in all its dispatches of one run.
pub struct ProgramCounts {
    /// That of the timed program.
    pub key: Digest,
    /// The one with lines, which was instrumented.
    pub module: Arc<Module>,
    pub values: Specialisation,
    /// The entry point's first block comes first.
    pub blocks: Vec<Block>,
    /// One for each block.
    pub visits: Vec<Visits>,
    pub subgroup_width: f64,
}

impl std::fmt::Debug for ProgramCounts {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("ProgramCounts").field("visits", &self.visits).finish_non_exhaustive()
    }
}

/// What one run of the instrumented shaders counted.
#[derive(Debug, Default)]
pub struct Profile {
    /// One for each distinct timed program.
    pub programs: Vec<ProgramCounts>,
    pub mix: Mix,
    pub lines: BTreeMap<Location, Line>,
    /// The time that is idle because lanes parted at each fork.
    pub diverged_time: BTreeMap<Fork, f64>,
    /// The time that is idle because subgroups start partly filled.
    pub unfilled_time: f64,
    /// The same in a draw, where helpers fill the subgroups along the edges of triangles.
    pub helper_time: f64,
    pub time: f64,
    useful_time: f64,
}

/// The lanes of one shader's subgroups.
#[derive(Clone, Copy)]
struct Subgroups {
    width: f64,
    /// The share that is active at the start.
    filled: f64,
}

impl Profile {
    /// The share of active lanes, weighted by work; none if nothing ran.
    pub fn lane_use(&self) -> Option<f64> {
        (self.time > 0.0).then(|| self.useful_time / self.time)
    }

    /// Adds one fragment shader. No size of a workgroup could fill its subgroups.
    pub fn add_drawn(&mut self, blocks: &[Block], visits: &[Visits], subgroup_size: f64) {
        let unfilled_time = std::mem::take(&mut self.unfilled_time);
        self.add(blocks, visits, subgroup_size);
        self.helper_time += std::mem::replace(&mut self.unfilled_time, unfilled_time);
    }

    /// Adds one compute shader, whose entry block comes first.
    pub fn add(&mut self, blocks: &[Block], visits: &[Visits], subgroup_size: f64) {
        let Some(entry) = visits.first() else { return };
        let width = subgroup_width(visits, subgroup_size);
        let subgroups = Subgroups { width, filled: active_lanes(entry) / width };
        let flow = ControlFlow::new(blocks, visits);
        let mut lines = BTreeMap::new();
        for (position, block) in blocks.iter().enumerate() {
            if visits[position].lanes > 0.0 {
                let fork = flow.divergent_header(position).map(|header| Fork::at(&blocks[header]));
                self.add_block(block, &visits[position], subgroups, fork, &mut lines);
            }
        }
        for (location, line) in lines {
            self.lines.entry(location).or_default().add(line);
        }
    }

    /// `fork` is where the block's missing lanes left. `lines` are those of its shader.
    fn add_block(
        &mut self,
        block: &Block,
        visits: &Visits,
        subgroups: Subgroups,
        fork: Option<Fork>,
        lines: &mut BTreeMap<Location, Line>,
    ) {
        let mut efforts = BTreeMap::new();
        for (location, mix) in &block.lines {
            self.mix.add(mix, visits.lanes);
            *efforts.entry(location).or_insert(LEAST_EFFORT) += mix.effort();
        }
        let lane_use = active_lanes(visits) / subgroups.width;
        for (location, effort) in efforts {
            let time = effort * visits.subgroups * subgroups.width;
            let diverged_time = time * (subgroups.filled - lane_use).max(0.0);
            self.time += time;
            self.useful_time += time * lane_use;
            self.unfilled_time += time * (1.0 - subgroups.filled);
            if let Some(fork) = &fork {
                *self.diverged_time.entry(fork.clone()).or_default() += diverged_time;
            }
            let Some(location) = location else { continue };
            let line = lines.entry(location.clone()).or_default();
            line.time += time;
            let waste = diverged_time + visits.lanes * TIE_BREAK;
            if waste > line.worst_waste {
                line.worst_waste = waste;
                line.executions = visits.lanes;
                line.lane_use = lane_use;
            }
        }
    }
}

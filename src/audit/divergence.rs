//! Finds the branch or loop at which a block's missing lanes left.

use crate::shader::instrument::{Block, Visits};

/// Lane counts that differ by less are the same.
const TOLERANCE: f64 = 0.01;

/// The mean number of lanes in the subgroups that entered a block.
pub fn active_lanes(visits: &Visits) -> f64 {
    visits.lanes / visits.subgroups.max(1.0)
}

/// The lanes of a subgroup, as a driver may choose wider ones than it reports.
pub fn subgroup_width(visits: &[Visits], reported: f64) -> f64 {
    let mut width = reported;
    for lanes in visits.iter().map(active_lanes) {
        if lanes > width + TOLERANCE {
            width = (lanes.ceil() as u64).next_power_of_two() as f64;
        }
    }
    width
}

/// The same for a compute shader whose driver may choose subgroups as narrow as `least`, and does not tell.
///
/// A workgroup then falls into more subgroups than the reported size can explain.
pub fn narrowed_width(entry: &Visits, reported: u32, least: u32) -> u32 {
    // The first subgroup of each workgroup is the busiest.
    let invocations = (entry.lanes / entry.busiest).round() as u32;
    let subgroups = (entry.subgroups / entry.busiest).round() as u32;
    let mut width = reported;
    while width >= least.max(1) {
        if invocations.div_ceil(width) == subgroups {
            return width;
        }
        width /= 2;
    }
    reported
}

/// The ways that control took through a shader's blocks, which go by their positions.
pub struct ControlFlow<'a> {
    blocks: &'a [Block],
    visits: &'a [Visits],
    /// The block that control comes from: a construct's header for its merge block, else the busiest way in.
    parents: Vec<Option<usize>>,
}

impl<'a> ControlFlow<'a> {
    pub fn new(blocks: &'a [Block], visits: &'a [Visits]) -> Self {
        let mut flow = Self { blocks, visits, parents: vec![None; blocks.len()] };
        for (position, block) in blocks.iter().enumerate() {
            if visits[position].lanes == 0.0 {
                continue;
            }
            // A branch to an earlier block only repeats a loop.
            let later = block.successors.iter().filter(|next| **next > position);
            for &next in later.chain(&block.callees) {
                if flow.is_better_parent(position, next) {
                    flow.parents[next] = Some(position);
                }
            }
            if let Some(merge) = block.merge {
                flow.parents[merge] = Some(position);
            }
        }
        flow
    }

    fn is_better_parent(&self, candidate: usize, child: usize) -> bool {
        let Some(known) = self.parents[child] else { return true };
        let is_header = self.blocks[known].merge == Some(child);
        !is_header && self.visits[known].lanes < self.visits[candidate].lanes
    }

    /// The header of the branch or loop at which `block` lost lanes; none if it has all that the shader began with.
    pub fn divergent_header(&self, block: usize) -> Option<usize> {
        let lanes = active_lanes(&self.visits[block]);
        let mut child = block;
        // Bounded, as malformed SPIR-V can make a block its own ancestor.
        for _ in 0..self.blocks.len() {
            let parent = self.parents[child]?;
            if active_lanes(&self.visits[parent]) > lanes + TOLERANCE {
                return Some(self.header_between(parent, child));
            }
            child = parent;
        }
        None
    }

    /// The header to blame for lanes that are in `parent` and not in `child`.
    fn header_between(&self, parent: usize, child: usize) -> usize {
        // A loop's header counts every round, so it has fewer lanes than the block before it if some leave early.
        if self.blocks[child].is_loop {
            return child;
        }
        self.loop_tested_by(parent).unwrap_or(parent)
    }

    /// A loop's test is a block of its own, right after the header, that may leave the loop.
    fn loop_tested_by(&self, test: usize) -> Option<usize> {
        let header = self.parents[test]?;
        let merge = self.blocks[header].merge?;
        let is_test = !self.blocks[test].is_loop && self.blocks[test].successors.contains(&merge);
        (self.blocks[header].is_loop && is_test).then_some(header)
    }
}

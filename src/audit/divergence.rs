//! Turns block counts into lane use for each line, and finds the branches that idle the lanes.

use crate::shader::Mix;
use crate::shader::instrument::{Block, Location, Visits};
use std::collections::BTreeMap;

/// Lane counts that differ by less are the same.
const TOLERANCE: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default)]
pub struct Line {
    /// By lanes, in the line's most wasteful block: for `if (c) x();` that is the call.
    pub executions: f64,
    pub lane_use: f64,
    /// Subgroup time, in units of [`Mix::effort`] times lanes, idle ones included.
    pub time: f64,
    worst_waste: f64,
}

#[derive(Debug, Default)]
pub struct Profile {
    pub mix: Mix,
    pub lines: BTreeMap<Location, Line>,
    /// Lane time that is idle because of a branch, or of a loop if the flag is set.
    pub waste: BTreeMap<(Option<Location>, bool), f64>,
    /// Lane time that is idle because subgroups start partly filled.
    pub unfilled: f64,
    pub time: f64,
    useful_time: f64,
}

fn active(visits: &Visits) -> f64 {
    visits.lanes / visits.subgroups.max(1.0)
}

impl Profile {
    pub fn lane_use(&self) -> Option<f64> {
        (self.time > 0.0).then(|| self.useful_time / self.time)
    }

    pub fn add(&mut self, blocks: &[Block], visits: &[Visits], subgroup_size: f64) {
        // A driver may choose wider subgroups than it reports.
        let width = visits.iter().map(active).fold(subgroup_size, |width, lanes| {
            if lanes > width + TOLERANCE { (lanes.ceil() as u64).next_power_of_two() as f64 } else { width }
        });
        let filled = active(&visits[0]);
        for ((block, visits), cause) in
            blocks.iter().zip(visits).zip(causes(blocks, visits)).filter(|((_, visits), _)| visits.lanes > 0.0)
        {
            let mut efforts = BTreeMap::new();
            for (location, mix) in &block.lines {
                self.mix.add(mix, visits.lanes);
                // Even a line of plain moves and tests takes a little time.
                *efforts.entry(location).or_insert(0.05) += mix.effort();
            }
            for (location, effort) in efforts {
                let (time, lane_use) = (effort * visits.subgroups * width, active(visits) / width);
                self.time += time;
                self.useful_time += time * lane_use;
                self.unfilled += time * (1.0 - filled / width);
                if let Some(cause) = cause {
                    let branch = &blocks[cause];
                    let place = branch.lines.iter().rev().find_map(|(location, _)| location.clone());
                    *self.waste.entry((place, branch.is_loop)).or_default() +=
                        time * (filled / width - lane_use).max(0.0);
                }
                let Some(location) = location else { continue };
                let line = self.lines.entry(location.clone()).or_default();
                let waste = time * (filled / width - lane_use).max(0.0) + visits.lanes * 1e-9;
                line.time += time;
                if waste > line.worst_waste {
                    *line = Line { executions: visits.lanes, lane_use, time: line.time, worst_waste: waste };
                }
            }
        }
    }
}

/// For each block, the branch or loop at which its missing lanes left.
fn causes(blocks: &[Block], visits: &[Visits]) -> Vec<Option<usize>> {
    // The block that control comes from: a construct's header for its merge block, else the busiest way in.
    let mut parents: Vec<Option<usize>> = vec![None; blocks.len()];
    for (position, block) in blocks.iter().enumerate().filter(|(position, _)| visits[*position].lanes > 0.0) {
        for &next in block.successors.iter().filter(|next| **next > position).chain(&block.callees) {
            if parents[next]
                .is_none_or(|known| blocks[known].merge != Some(next) && visits[known].lanes < visits[position].lanes)
            {
                parents[next] = Some(position);
            }
        }
        block.merge.into_iter().for_each(|merge| parents[merge] = Some(position));
    }
    let cause_of = |mut position: usize| {
        let lanes = active(&visits[position]);
        for _ in 0..blocks.len() {
            let parent = parents[position]?;
            if active(&visits[parent]) > lanes + TOLERANCE {
                // A loop's test is a block of its own, right after its header.
                let looped = [Some(position), Some(parent), parents[parent]].into_iter().flatten().find(|near| {
                    blocks[*near].is_loop
                        && (*near == position
                            || blocks[*near]
                                .merge
                                .is_some_and(|merge| *near == parent || blocks[parent].successors.contains(&merge)))
                });
                return looped.or(Some(parent));
            }
            position = parent;
        }
        None
    };
    (0..blocks.len()).map(cause_of).collect()
}

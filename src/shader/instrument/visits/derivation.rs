//! Chooses the blocks to probe, and works out the visits of all others from theirs.
//!
//! Each rule holds for subgroups as it does for lanes, given that lanes meet again at a merge block. That is why an
//! `else` is probed too: its lanes are what the `if` left over, but a subgroup may enter both.

use super::paths::{Construct, Paths};
use std::collections::HashMap;

/// So many times the visits of a block.
#[derive(Clone, Copy)]
struct Multiple {
    block: usize,
    times: u64,
}

impl Multiple {
    fn once(block: usize) -> Self {
        Self { block, times: 1 }
    }
}

/// Where the visits of each block come from.
pub struct Derivation {
    /// The blocks that need a probe, the entry point's first block first.
    pub probed: Vec<usize>,
    /// The others, each with what adds up to its visits, and after the blocks that this names.
    derived: Vec<(usize, Vec<Multiple>)>,
}

impl Derivation {
    pub fn of(paths: &Paths) -> Self {
        let rules = Rules::new(paths);
        let mut sums: Vec<_> = (0..paths.blocks.len()).map(|block| rules.sum_for(block)).collect();
        let mut missing: Vec<usize> = sums.iter().map(|sum| sum.as_ref().map_or(0, Vec::len)).collect();
        let mut dependants = vec![Vec::new(); sums.len()];
        for (block, sum) in sums.iter().enumerate() {
            for part in sum.iter().flatten() {
                dependants[part.block].push(block);
            }
        }
        let mut derivation = Self { probed: Vec::new(), derived: Vec::new() };
        let mut ready: Vec<usize> = (0..sums.len()).rev().filter(|block| missing[*block] == 0).collect();
        loop {
            while let Some(block) = ready.pop() {
                match sums[block].take() {
                    Some(sum) => derivation.derived.push((block, sum)),
                    None => derivation.probed.push(block),
                }
                for &dependant in &dependants[block] {
                    if missing[dependant] == 1 {
                        ready.push(dependant);
                    }
                    missing[dependant] = missing[dependant].saturating_sub(1);
                }
            }
            // The blocks of a loop that nothing ends wait for each other.
            let Some(waiting) = missing.iter().position(|count| *count > 0) else { return derivation };
            sums[waiting] = None;
            missing[waiting] = 0;
            ready.push(waiting);
        }
    }

    /// Fills in the other blocks of `counts`, which has those of the probed ones.
    pub fn complete(&self, counts: &mut [f64]) {
        for (block, sum) in &self.derived {
            counts[*block] = sum.iter().fold(0.0, |total, part| total + counts[part.block] * part.times as f64);
        }
    }
}

/// What the loops and selections of a shader say of their blocks.
struct Rules<'a> {
    paths: &'a Paths<'a>,
    /// The sums that a construct gives its header, its merge block or the block after its test.
    known: HashMap<usize, Vec<Multiple>>,
}

impl<'a> Rules<'a> {
    fn new(paths: &'a Paths) -> Self {
        let mut rules = Self { paths, known: HashMap::new() };
        for header in paths.reached() {
            let Some(merge) = paths.blocks[header].merge else { continue };
            let construct = paths.construct(header);
            if paths.blocks[header].is_loop {
                rules.add_loop(header, merge, &construct);
            } else if construct.is_closed {
                rules.add_arrivals(merge, Multiple::once(header));
            }
        }
        rules
    }

    /// A loop's header is visited for each round too, so its arrivals are not its visits.
    fn add_arrivals(&mut self, block: usize, arrivals: Multiple) {
        if !self.paths.blocks[block].is_loop {
            self.known.insert(block, vec![arrivals]);
        }
    }

    fn add_loop(&mut self, header: usize, merge: usize, construct: &Construct) {
        let paths = self.paths;
        let (back, outside): (Vec<usize>, Vec<usize>) =
            paths.predecessors[header].iter().partition(|block| construct.members.contains(block));
        let [before] = outside[..] else { return };
        if !self.passes_all_on(before) {
            return;
        }
        if construct.is_closed {
            self.add_arrivals(merge, Multiple::once(before));
        }
        if construct.is_closed
            && let Some(repeats) = paths.repeats[header]
            && let [test] = paths.predecessors[merge][..]
        {
            self.known.insert(header, vec![Multiple { block: before, times: repeats + 1 }]);
            for &next in &paths.successors[test] {
                if next != merge && paths.predecessors[next] == [test] {
                    self.add_arrivals(next, Multiple { block: before, times: repeats });
                }
            }
        } else if back.iter().all(|block| self.passes_all_on(*block)) {
            self.known.insert(header, back.into_iter().chain([before]).map(Multiple::once).collect());
        }
    }

    /// Whether all lanes that enter the block go on to one and the same.
    fn passes_all_on(&self, block: usize) -> bool {
        self.paths.successors[block].len() == 1 && !self.paths.loses_lanes[block]
    }

    /// None if the block needs a probe.
    fn sum_for(&self, block: usize) -> Option<Vec<Multiple>> {
        let paths = self.paths;
        if block == 0 {
            return None;
        }
        if !paths.is_reached[block] {
            return Some(Vec::new());
        }
        if let Some(sum) = self.known.get(&block) {
            return Some(sum.clone());
        }
        let callers = &paths.callers[block];
        match paths.predecessors[block][..] {
            [] if callers.iter().all(|caller| !paths.loses_lanes[*caller]) => {
                Some(callers.iter().copied().map(Multiple::once).collect())
            }
            [only] if self.passes_all_on(only) => Some(vec![Multiple::once(only)]),
            _ => None,
        }
    }
}

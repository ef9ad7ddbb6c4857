//! The ways that control can take through a shader's blocks, once constants have decided what they can.

use crate::shader::flow::Decisions;
use crate::shader::instrument::blocks::{Block, ControlFlow};
use std::collections::HashSet;

/// A graph of the blocks, which go by their positions. Only those that control can reach have edges.
pub struct Paths<'a> {
    pub blocks: &'a [Block],
    pub is_reached: Vec<bool>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// For a function's first block, the block of each call.
    pub callers: Vec<Vec<usize>>,
    /// Whether a lane may be discarded in the block, or in a function that it calls.
    pub loses_lanes: Vec<bool>,
    /// For a loop's header, how often its test lets it go on, where constants decide that.
    pub repeats: Vec<Option<u64>>,
}

/// The blocks from a header up to its merge block.
pub struct Construct {
    pub members: HashSet<usize>,
    /// Whether all lanes that enter get to the merge block, and not out by a return, a discard or an outer loop.
    pub is_closed: bool,
}

impl<'a> Paths<'a> {
    pub fn new(flow: &'a ControlFlow, decisions: &Decisions) -> Self {
        let count = flow.blocks.len();
        let mut paths = Self {
            blocks: &flow.blocks,
            is_reached: vec![false; count],
            successors: vec![Vec::new(); count],
            predecessors: vec![Vec::new(); count],
            callers: vec![Vec::new(); count],
            loses_lanes: vec![false; count],
            repeats: (0..count).map(|block| decisions.repeats.get(&flow.label(block)).copied()).collect(),
        };
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut paths.is_reached[block], true) {
                continue;
            }
            paths.successors[block] = possible_successors(flow, block, decisions);
            for &next in &paths.successors[block] {
                paths.predecessors[next].push(block);
                pending.push(next);
            }
            for &callee in &flow.blocks[block].callees {
                paths.callers[callee].push(block);
                pending.push(callee);
            }
        }
        paths.find_lost_lanes();
        paths
    }

    pub fn reached(&self) -> impl Iterator<Item = usize> {
        (0..self.blocks.len()).filter(|block| self.is_reached[*block])
    }

    /// Goes back from each discard to the start of its function, and on from there through the calls.
    fn find_lost_lanes(&mut self) {
        let mut pending: Vec<usize> = self.reached().filter(|block| self.blocks[*block].discards).collect();
        for &block in &pending {
            self.loses_lanes[block] = true;
        }
        let mut seen = HashSet::new();
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                for &caller in &self.callers[block] {
                    self.loses_lanes[caller] = true;
                }
                pending.extend(self.predecessors[block].iter().chain(&self.callers[block]));
            }
        }
    }

    /// A selection that is not closed may lack members.
    pub fn construct(&self, header: usize) -> Construct {
        let Block { merge, is_loop, .. } = self.blocks[header];
        let mut construct = Construct { members: HashSet::from([header]), is_closed: true };
        let mut pending = vec![header];
        while let Some(block) = pending.pop() {
            let successors = &self.successors[block];
            if successors.is_empty() || self.loses_lanes[block] || (!is_loop && successors.contains(&header)) {
                construct.is_closed = false;
                if !is_loop {
                    break;
                }
            }
            for &next in successors {
                if Some(next) != merge && construct.members.insert(next) {
                    pending.push(next);
                }
            }
        }
        construct
    }

    /// For each block, whether one invocation may enter it more than once.
    pub fn repeated(&self) -> Vec<bool> {
        let mut is_repeated = vec![false; self.blocks.len()];
        // Blocks of functions that may be called again.
        let mut pending = Vec::new();
        for block in self.reached() {
            if self.blocks[block].is_loop {
                for member in self.construct(block).members {
                    is_repeated[member] = true;
                    pending.extend(&self.blocks[member].callees);
                }
            }
            if self.callers[block].len() > 1 {
                pending.push(block);
            }
        }
        let mut seen = HashSet::new();
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                is_repeated[block] = true;
                pending.extend(self.successors[block].iter().chain(&self.blocks[block].callees));
            }
        }
        is_repeated
    }
}

/// Each only once.
fn possible_successors(flow: &ControlFlow, block: usize, decisions: &Decisions) -> Vec<usize> {
    let is_taken = |next: usize| decisions.branches.get(&(flow.label(block), flow.label(next))).copied();
    let mut successors = flow.blocks[block].successors.clone();
    if let Some(&only) = successors.iter().find(|next| is_taken(**next) == Some(true)) {
        return vec![only];
    }
    successors.retain(|next| is_taken(*next).is_none());
    successors.sort_unstable();
    successors.dedup();
    successors
}

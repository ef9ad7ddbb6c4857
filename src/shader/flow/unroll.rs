//! Walks short loops round by round, as a compiler unrolls them, to tell apart the elements that their counters index.
//!
//! This is a second walk, and all that is kept of it is how much of each instruction is needed. So places stay one
//! for each block, as a counting run has them, and nothing is lost if the second walk gives up.

use super::frame::Frame;
use super::outline::Outline;
use super::places::Arrival;
use super::rounds::rounds;
use super::walk::{Site, Walk};
use crate::shader::types::Resolver;
use rspirv::dr;
use rspirv::spirv::Word;
use std::collections::HashMap;
use std::ops::Range;

/// Twice what compilers unroll unasked.
const MOST_ROUNDS: u64 = 64;
/// A few milliseconds, as every point of a sweep pays it.
const MOST_EFFORT: usize = 1 << 19;

/// What walking short loops round by round has shown.
#[derive(Default)]
pub struct Unrolled {
    /// The places of those loops in the first walk.
    pub loops: Vec<usize>,
    copies: HashMap<Site, Copies>,
}

/// All the copies of one instruction.
#[derive(Default)]
struct Copies {
    count: f64,
    live: f64,
}

impl Unrolled {
    /// None if no loop is worth it, or if it would take too long.
    pub fn after<'a>(
        first: &Walk<'a>,
        module: &'a dr::Module,
        entry: Word,
        resolver: &mut Resolver<'a>,
    ) -> Option<Self> {
        let mut unrolled = Self::default();
        let mut plan = HashMap::new();
        for (&place, &site) in first.loop_sites.iter().filter(|(place, _)| first.indexing_loops.contains(place)) {
            if let Arrival::Loop { test: Some(test), .. } = first.places[place].arrival
                && test.is_only_exit
                && let Some(rounds @ 1..=MOST_ROUNDS) = rounds(&first.terms, test, place, &[])
            {
                unrolled.loops.push(place);
                plan.insert(site, rounds);
            }
        }
        if plan.is_empty() {
            return None;
        }
        let mut walk = Walk::new(module, entry, resolver);
        walk.rounds_to_walk = plan;
        walk.calls = first.calls.clone();
        walk.most_effort = MOST_EFFORT;
        let walk = walk.through(entry, resolver)?;
        let needed = walk.graph.behind(&walk.ends.effects);
        for deed in &walk.deeds {
            let Some(site) = deed.site() else { continue };
            // Counters and indices have turned into constants, which is no reason to call their arithmetic dead.
            let is_constant = deed.parts.iter().all(|part| walk.constant(*part).is_some());
            let copies = unrolled.copies.entry(site).or_default();
            copies.count += 1.0;
            copies.live += if is_constant { 1.0 } else { deed.live_share(&needed) };
        }
        Some(unrolled)
    }

    /// How much of an instruction is needed, as a mean over the rounds.
    pub fn live_share(&self, site: Option<Site>) -> Option<f64> {
        self.copies.get(&site?).map(|copies| copies.live / copies.count)
    }
}

impl<'a> Walk<'a> {
    /// Walks the loop whose blocks are at `positions` once for each round.
    pub fn unroll(
        &mut self,
        outline: &Outline<'a>,
        positions: Range<usize>,
        rounds: u64,
        frame: &mut Frame,
    ) -> Option<()> {
        let header = outline.blocks[positions.start].label_id()?;
        let merge = outline.blocks[positions.end].label_id()?;
        // A test that comes before the body is reached once more than the body.
        for round in 1..=rounds + 1 {
            self.enter_block(outline, positions.start, frame)?;
            frame.heads.insert(merge, self.head(true));
            // What the last round leaves for one that never comes, as in an exclusive scan, is nobody's lie. So it
            // stays as live as what that round was left.
            let last =
                if round == rounds { Some(self.open_loop(outline, positions.start, merge, false)?) } else { None };
            self.walk_instructions(outline.blocks[positions.start], frame)?;
            self.walk_blocks(outline, positions.start + 1..positions.end, frame)?;
            let (edge, goes_on) = match [header, merge].map(|label| frame.edges.get(&label).map(Vec::as_slice)) {
                [Some([edge]), None] => (edge, true),
                [None, Some([edge])] => (edge, false),
                _ => return None,
            };
            if let Some(last) = last {
                for (node, next) in self.carried_along(&last, edge)? {
                    self.graph.link(node, next);
                }
            }
            if !goes_on {
                return Some(());
            }
        }
        None
    }
}

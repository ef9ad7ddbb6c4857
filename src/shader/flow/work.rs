//! The work at each place of a module, parted into what reaches a store and what does not.

use super::graph::Marked;
use super::places::Place;
use super::terms::Terms;
use super::unroll::Unrolled;
use super::walk::{Deed, Walk};
use crate::shader::costs::Costs;
use crate::shader::location::Location;
use crate::shader::mix::{Mix, Operation};
use crate::shader::spirv::{self, word};
use rspirv::dr::{self, Instruction};
use rspirv::spirv::{Op, Word};
use std::collections::HashMap;

/// What a part of a uniform buffer or the result of an atomic moves at most.
const WIDEST_SCALAR_BYTES: f64 = 8.0;

/// A module's work, ready to be added up for any launch.
#[derive(Debug)]
pub struct Work {
    pub(super) places: Vec<Place>,
    pub(super) terms: Terms,
    pub(super) portions: Vec<Portion>,
    /// The places of the loops that were also walked round by round, in order.
    pub(super) unrolled_loops: Vec<usize>,
    /// The position of each block among a counting run's counters, by its label.
    pub(super) counters: HashMap<Word, usize>,
}

/// What one lane does on one line of one place.
#[derive(Debug, Default)]
pub struct Portion {
    pub place: usize,
    pub location: Option<Location>,
    /// At most so much reaches a store,
    pub live: Mix,
    /// and at least so much does not.
    pub dead: Mix,
    /// Nor does this, if it runs equally often in all rounds of the unrolled loops around it.
    pub dead_once_unrolled: Mix,
}

impl Work {
    pub(super) fn of(walk: Walk, unrolled: Unrolled, module: &dr::Module, entry: Word, mut costs: Costs) -> Self {
        let needed = walk.graph.behind(&walk.ends.effects);
        let mut portions = Vec::new();
        let source_of = |deed: &Deed| (deed.place, deed.line.map(|line| (word(line, 0), word(line, 1))));
        for deeds in walk.deeds.chunk_by(|a, b| source_of(a) == source_of(b)) {
            let location = deeds[0].line.and_then(|line| location(module, line));
            let mut portion = Portion { place: deeds[0].place, location, ..Portion::default() };
            for deed in deeds {
                let needs_data = deed.parts.iter().any(|part| walk.graph.term(*part).is_none());
                portion.add(deed, &costs.of(deed.instruction), &needed, &unrolled, needs_data);
            }
            if [portion.live, portion.dead, portion.dead_once_unrolled] != [Mix::default(); 3] {
                portions.push(portion);
            }
        }
        let blocks = spirv::reachable(module, entry).into_iter().flat_map(|function| &function.blocks);
        let counters = blocks.enumerate().filter_map(|(position, block)| Some((block.label_id()?, position))).collect();
        Self { places: walk.places, terms: walk.terms, portions, unrolled_loops: unrolled.loops, counters }
    }
}

impl Portion {
    fn add(&mut self, deed: &Deed, cost: &Mix, needed: &Marked, unrolled: &Unrolled, needs_data: bool) {
        let live_parts = deed.live_parts(needed);
        let opcode = deed.instruction.class.opcode;
        let share = deed.live_share(needed);
        let unrolled_share = unrolled.live_share(deed.site()).unwrap_or(share).min(share);
        self.live.add(cost, unrolled_share);
        self.dead_once_unrolled.add(cost, share - unrolled_share);
        self.dead.add(cost, 1.0 - share);
        // A declaration may count what has no cost here, such as a comparison or a load from a uniform buffer.
        let is_free = *cost == Mix::default();
        if (is_free && opcode == Op::Load) || cost[Operation::Atomic] > 0.0 {
            self.live[Operation::BufferLoad] += WIDEST_SCALAR_BYTES * live_parts;
        } else if is_free && needs_data && !deed.is_access() {
            self.live[Operation::Integer] += live_parts;
        }
    }
}

fn location(module: &dr::Module, line: &Instruction) -> Option<Location> {
    let name = module.debug_string_source.iter().find(|string| string.result_id == word(line, 0))?;
    Some(Location { file: spirv::string(name, 0)?.into(), line: word(line, 1)? })
}

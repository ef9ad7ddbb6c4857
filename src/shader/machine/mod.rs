//! What a good compiler leaves of a shader, and the longest chain of dependences through that.
//!
//! The shader is [`translate`]d into a [`program`] of scalar values. A [`selection`] finds the live values and fuses
//! them into instructions, each of which has a [`price`]. The counts of a run give each place its [`frequency`], and
//! the [`tally`] charges each value where it runs least often. Wherever this cannot tell, it counts less, never more.

mod chain;
mod frequency;
mod lookups;
mod price;
mod program;
mod selection;
mod span;
mod staging;
mod tally;
#[cfg(test)]
mod tests;
mod translate;

use super::costs::Costs;
use super::globals::Globals;
use super::instrument::{Block, Visits, file_names};
use super::location::Location;
use super::mix::{Mix, Operation};
use super::module::Module;
use super::spirv::{self, word};
use super::types::Specialisation;
pub use chain::{Chain, Latencies};
use frequency::Frequencies;
use lookups::Lookups;
use price::Price;
use program::{Code, Line, Program, Space};
use rspirv::dr;
use rspirv::spirv::{Op, Word};
use selection::Selection;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// The work whose amount depends on the launch: on the formats of its images, and on its subgroup size.
const SIZED_BY_LAUNCH: [Operation; 4] =
    [Operation::ImageLoad, Operation::ImageStore, Operation::MatrixFloat, Operation::MatrixInteger];

/// What one lane does on one line in one visit of a block, as a mean over the visits.
#[derive(Clone, Debug, Default)]
pub struct LineForecast {
    /// Its position among a counting run's blocks.
    pub block: usize,
    pub location: Option<Location>,
    /// What will surely run: without dead code, constants, repeats, and integer arithmetic that only makes addresses
    /// or tests. What can be hoisted out of a loop is spread over its rounds.
    pub mix: Mix,
    /// The fewest machine instructions that do the arithmetic in `mix`. A float division takes a transcendental one.
    pub instructions: Mix,
    /// The integer ones among those that multiply. Many devices do the others faster, or on another unit.
    pub integer_multiplies: f64,
    /// A fair guess at the other instructions: addresses, tests, conversions, loads, stores and branches.
    pub other_instructions: f64,
    /// Moved in an invocation's own arrays by an index that only the run decides.
    pub indexed_bytes: f64,
    /// Whether the innermost loop around it is one that no compiler can unroll wholly.
    pub is_rolled: bool,
}

/// A copy from a buffer to shared memory that a workgroup has to wait for.
#[derive(Clone, Debug)]
pub struct Staging {
    pub location: Option<Location>,
    /// How often one workgroup waits, for this copy and for any other.
    pub waits: f64,
}

/// A block's position, and a line in it.
type BlockLine = (usize, Option<Location>);

/// An entry point as a compiler would leave it.
pub struct Model {
    program: Program,
    selection: Selection,
    lookups: Lookups,
    files: HashMap<Word, Arc<str>>,
    /// The work as it is written, by the sizes that are assumed where no launch is known.
    written: BTreeMap<BlockLine, Mix>,
}

impl Model {
    /// None if the code cannot be followed.
    pub fn of(module: &Module, values: &Specialisation) -> Option<Self> {
        let parsed = spirv::parse(&module.code).ok()?;
        let entry = word(spirv::entry_point(&parsed, Some(&module.reflection.entry)).ok()?, 1)?;
        let globals = Globals::of(&parsed);
        let program = translate::translate(&parsed, entry, &globals, values)?;
        let selection = Selection::of(&program);
        let lookups = Lookups::of(&program);
        let mut model = Self { program, selection, lookups, files: file_names(&parsed), written: BTreeMap::new() };
        model.add_written(&parsed, entry, Costs::new(&parsed, &globals, values));
        Some(model)
    }

    fn add_written(&mut self, module: &dr::Module, entry: Word, mut costs: Costs) {
        let blocks = spirv::reachable(module, entry).into_iter().flat_map(|function| &function.blocks);
        for (position, block) in blocks.enumerate() {
            let mut location = None;
            for instruction in &block.instructions {
                if let (Op::Line, Some(file), Some(line)) =
                    (instruction.class.opcode, word(instruction, 0), word(instruction, 1))
                {
                    location = self.location(Some((file, line)));
                }
                self.written.entry((position, location.clone())).or_default().add(&costs.of(instruction), 1.0);
            }
        }
    }

    fn location(&self, line: Line) -> Option<Location> {
        let (file, line) = line?;
        Some(Location { file: self.files.get(&file)?.clone(), line })
    }

    /// One for each line of each block that ran.
    pub fn lines(&self, blocks: &[Block], visits: &[Visits]) -> Vec<LineForecast> {
        let counts: Vec<f64> = visits.iter().map(|visits| visits.subgroups).collect();
        let frequencies = Frequencies::new(&self.program, &counts);
        let mut prices: BTreeMap<BlockLine, Price> = BTreeMap::new();
        for ((block, line), price) in tally::by_line(&self.program, &self.selection, &frequencies) {
            prices.entry((block, self.location(line))).or_default().add(&price, 1.0 / counts[block]);
        }
        let rolled = self.program.rolled_blocks();
        let mut lines = Vec::new();
        for (key, counted) in counted_lines(blocks, visits) {
            let mut price = prices.remove(&key).unwrap_or_default();
            let assumed = self.written.get(&key).copied().unwrap_or_default();
            for operation in SIZED_BY_LAUNCH.into_iter().filter(|operation| assumed[*operation] > 0.0) {
                price.mix[operation] *= counted[operation] / assumed[operation];
                price.instructions[operation] *= counted[operation] / assumed[operation];
            }
            lines.push(LineForecast { is_rolled: rolled.contains(&key.0), ..LineForecast::new(key, &price) });
        }
        lines
    }

    /// How often a workgroup's busiest subgroup gets to each place.
    fn of_busiest(&self, visits: &[Visits]) -> Frequencies {
        let counts: Vec<f64> = visits.iter().map(|visits| visits.busiest).collect();
        Frequencies::new(&self.program, &counts)
    }

    /// The longest chain through one run of a workgroup's busiest subgroup. None if nothing ran.
    pub fn chain(&self, visits: &[Visits], latencies: &Latencies) -> Option<Chain> {
        if visits.first()?.busiest <= 0.0 {
            return None;
        }
        let frequencies = self.of_busiest(visits);
        let span = chain::longest(&self.program, &self.selection, &frequencies, latencies);
        Some(Chain::new(&span, self.location(span.chief_line())))
    }

    /// Whether loaded data chooses the place of any load from shared memory.
    pub fn looks_up(&self) -> bool {
        let is_shared = |id| matches!(self.program.value(id).code, Code::Load(Space::Shared(_)));
        self.selection.live().into_iter().any(|id| is_shared(id) && self.lookups.includes(id))
    }

    /// None if every such copy is overlapped with arithmetic, or there is none.
    pub fn staging(&self, visits: &[Visits]) -> Option<Staging> {
        let (line, waits) = staging::waits(&self.program, &self.selection, &self.lookups, &self.of_busiest(visits))?;
        Some(Staging { location: self.location(line), waits })
    }
}

impl LineForecast {
    fn new((block, location): BlockLine, price: &Price) -> Self {
        Self {
            block,
            location,
            mix: price.mix,
            instructions: price.instructions,
            integer_multiplies: price.integer_multiplies,
            other_instructions: price.other,
            indexed_bytes: price.indexed_bytes,
            is_rolled: false,
        }
    }

    /// For code that cannot be followed: the work as it is written, without its integer arithmetic.
    pub fn as_written(blocks: &[Block], visits: &[Visits]) -> Vec<Self> {
        let mut lines = Vec::new();
        for (key, mut counted) in counted_lines(blocks, visits) {
            counted[Operation::Integer] = 0.0;
            lines.push(Self::new(key, &Price::as_written(&counted)));
        }
        lines
    }
}

/// The work that is written on each line of each block that ran.
fn counted_lines(blocks: &[Block], visits: &[Visits]) -> BTreeMap<BlockLine, Mix> {
    let mut lines: BTreeMap<BlockLine, Mix> = BTreeMap::new();
    for (position, (block, visits)) in blocks.iter().zip(visits).enumerate() {
        if visits.subgroups > 0.0 {
            for (location, mix) in &block.lines {
                lines.entry((position, location.clone())).or_default().add(mix, 1.0);
            }
        }
    }
    lines
}

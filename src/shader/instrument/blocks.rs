//! Describes the basic blocks of a module: the work on each of their lines, and where they lead.

use crate::shader::costs::Costs;
use crate::shader::globals::Globals;
use crate::shader::location::Location;
use crate::shader::mix::Mix;
use crate::shader::spirv::{self, word};
use crate::shader::types::Specialisation;
use indexmap::IndexMap;
use rspirv::dr::{self, Instruction};
use rspirv::spirv::{Decoration, Op, Word};
use std::collections::HashMap;
use std::sync::Arc;

/// The launch that a module is instrumented for.
pub struct Target<'a> {
    pub values: &'a Specialisation,
    /// A free binding in set 0, for the counters.
    pub binding: u32,
    pub subgroup_size: u32,
    /// The invocations in a workgroup.
    pub invocations: u32,
    /// The size of a texel, by set and binding.
    pub texel_bytes: HashMap<(u32, u32), u64>,
}

/// A basic block. It names other blocks by their positions in the list that it is in.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// What one lane does here, line by line. SPIR-V without lines has the location `None`.
    pub lines: Vec<(Option<Location>, Mix)>,
    /// The blocks that it may branch to.
    pub successors: Vec<usize>,
    /// The first blocks of the functions that it calls.
    pub callees: Vec<usize>,
    /// Where the paths of its selection or loop meet again.
    pub merge: Option<usize>,
    pub is_loop: bool,
    /// Whether it discards the fragments that enter it.
    pub discards: bool,
}

impl Block {
    fn add_work(&mut self, location: &Option<Location>, work: Mix) {
        match self.lines.last_mut() {
            Some((last, mix)) if last == location => mix.add(&work, 1.0),
            _ => self.lines.push((location.clone(), work)),
        }
    }
}

/// The blocks that an entry point can reach, its own first block first.
pub struct ControlFlow {
    pub blocks: Vec<Block>,
    /// Each block's position, by its label.
    pub positions: IndexMap<Word, usize>,
}

impl ControlFlow {
    pub fn of(module: &dr::Module, entry: Word, globals: &Globals, target: &Target) -> Self {
        let mut describer = Describer {
            costs: costs_for(module, globals, target),
            files: file_names(module),
            positions: IndexMap::new(),
            first_blocks: HashMap::new(),
        };
        let mut reachable = Vec::new();
        for function in spirv::reachable(module, entry) {
            if let Some(id) = function.def_id()
                && !function.blocks.is_empty()
            {
                describer.first_blocks.insert(id, reachable.len());
            }
            for block in &function.blocks {
                if let Some(label) = block.label_id() {
                    describer.positions.insert(label, reachable.len());
                }
                reachable.push(block);
            }
        }
        let mut blocks = Vec::new();
        for block in reachable {
            blocks.push(describer.describe(block));
        }
        Self { blocks, positions: describer.positions }
    }

    /// The label of the block at `position`.
    pub fn label(&self, position: usize) -> Word {
        self.positions.get_index(position).map_or(0, |(label, _)| *label)
    }
}

fn costs_for<'a>(module: &'a dr::Module, globals: &'a Globals, target: &Target<'a>) -> Costs<'a> {
    let mut costs = Costs::new(module, globals, target.values);
    costs.subgroup_size = target.subgroup_size.into();
    costs.workgroup_size = target.invocations.into();
    for &id in globals.definitions.keys() {
        if let Some(set) = globals.number(id, Decoration::DescriptorSet)
            && let Some(binding) = globals.number(id, Decoration::Binding)
            && let Some(&bytes) = target.texel_bytes.get(&(set, binding))
        {
            costs.texel_bytes.insert(id, bytes);
        }
    }
    costs
}

/// The strings that an `OpLine` can name, by id.
pub fn file_names(module: &dr::Module) -> HashMap<Word, Arc<str>> {
    let mut names = HashMap::new();
    for instruction in &module.debug_string_source {
        if let Some(id) = instruction.result_id
            && let Some(name) = spirv::string(instruction, 0)
        {
            names.insert(id, name.into());
        }
    }
    names
}

/// What an `OpLine` says. `files` are the module's [`file_names`].
pub fn location_of(line: &Instruction, files: &HashMap<Word, Arc<str>>) -> Option<Location> {
    Some(Location { file: files.get(&word(line, 0)?)?.clone(), line: word(line, 1)? })
}

/// Whether the invocation ends there, or goes on only as a helper.
pub fn is_discard(instruction: &Instruction) -> bool {
    matches!(instruction.class.opcode, Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation)
}

struct Describer<'a> {
    costs: Costs<'a>,
    files: HashMap<Word, Arc<str>>,
    positions: IndexMap<Word, usize>,
    /// The position of each function's first block, by the function's id.
    first_blocks: HashMap<Word, usize>,
}

impl Describer<'_> {
    fn describe(&mut self, code: &dr::Block) -> Block {
        let mut block = Block::default();
        let mut location = None;
        for instruction in &code.instructions {
            match instruction.class.opcode {
                Op::Line => location = location_of(instruction, &self.files),
                opcode @ (Op::SelectionMerge | Op::LoopMerge) => {
                    block.merge = self.blocks_named_by(instruction).next();
                    block.is_loop = opcode == Op::LoopMerge;
                }
                Op::Branch | Op::BranchConditional | Op::Switch => {
                    block.successors.extend(self.blocks_named_by(instruction));
                }
                Op::FunctionCall => {
                    if let Some(&first) = word(instruction, 0).and_then(|callee| self.first_blocks.get(&callee)) {
                        block.callees.push(first);
                    }
                }
                _ => {}
            }
            block.discards |= is_discard(instruction);
            block.add_work(&location, self.costs.of(instruction));
        }
        block
    }

    fn blocks_named_by(&self, instruction: &Instruction) -> impl Iterator<Item = usize> {
        spirv::ids(instruction).filter_map(|id| self.positions.get(&id).copied())
    }
}

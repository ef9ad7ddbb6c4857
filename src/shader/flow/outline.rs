//! The order in which a function's blocks are walked, and what its loops write.

use crate::shader::spirv::{self, word};
use rspirv::dr::{self, Instruction};
use rspirv::spirv::{Op, Word};
use std::collections::{BTreeSet, HashMap, HashSet};

/// A function, ready to be walked.
pub struct Outline<'a> {
    pub parameters: &'a [Instruction],
    /// Each comes after all that branch to it, but for loops' back edges, and a construct's blocks are together.
    pub blocks: Vec<&'a dr::Block>,
    /// The pointer that each access chain starts from, in the end.
    origins: HashMap<Word, Word>,
}

/// What some blocks may change.
#[derive(Default)]
pub struct Writes {
    /// The ids of variables and of parameters that are pointers, among others.
    pub pointers: BTreeSet<Word>,
    pub calls: BTreeSet<Word>,
    /// How many instructions were looked at.
    pub instructions: usize,
}

impl<'a> Outline<'a> {
    pub fn of(function: &'a dr::Function) -> Self {
        let blocks = structured_order(function);
        let mut origins = HashMap::new();
        for instruction in blocks.iter().flat_map(|block| &block.instructions) {
            if derives_pointer(instruction.class.opcode)
                && let (Some(id), Some(base)) = (instruction.result_id, word(instruction, 0))
            {
                origins.insert(id, origins.get(&base).copied().unwrap_or(base));
            }
        }
        Self { parameters: &function.parameters, blocks, origins }
    }

    /// What the blocks from `start` up to the label `end` write.
    pub fn writes(&self, start: usize, end: Option<Word>) -> Writes {
        let mut writes = Writes::default();
        let blocks = self.blocks[start..].iter().take_while(|block| block.label_id() != end);
        for instruction in blocks.flat_map(|block| &block.instructions) {
            writes.instructions += 1;
            let written = match instruction.class.opcode {
                Op::Load => 0,
                Op::Store => 1,
                Op::FunctionCall => {
                    writes.calls.extend(word(instruction, 0));
                    usize::MAX
                }
                opcode if derives_pointer(opcode) || is_componentwise(opcode) => 0,
                _ => usize::MAX,
            };
            for id in spirv::ids(instruction).take(written) {
                writes.pointers.insert(self.origins.get(&id).copied().unwrap_or(id));
            }
        }
        writes
    }
}

fn derives_pointer(opcode: Op) -> bool {
    matches!(opcode, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject)
}

/// Whether each component of the result depends only on the same component of the operands.
pub fn is_componentwise(opcode: Op) -> bool {
    // SPIR-V numbers its conversions, arithmetic, comparisons and bit operations in runs.
    let runs = [
        (Op::ConvertFToU, Op::QuantizeToF16),
        (Op::SNegate, Op::MatrixTimesScalar),
        (Op::IsNan, Op::FUnordGreaterThanEqual),
        (Op::ShiftRightLogical, Op::BitCount),
    ];
    opcode == Op::Bitcast || runs.iter().any(|&(first, last)| (first as u32..=last as u32).contains(&(opcode as u32)))
}

/// The instruction that makes a block the head of a selection or a loop.
pub fn merge_of(block: &dr::Block) -> Option<&Instruction> {
    let mut last = block.instructions.iter().rev().take(3);
    last.find(|instruction| matches!(instruction.class.opcode, Op::SelectionMerge | Op::LoopMerge))
}

/// Reverse post-order, with merge blocks and then continue targets visited first so that they come last.
fn structured_order(function: &dr::Function) -> Vec<&dr::Block> {
    let by_label: HashMap<_, _> = function.blocks.iter().map(|block| (block.label_id(), block)).collect();
    let mut seen = HashSet::new();
    let mut order = Vec::new();
    let mut stack = Vec::new();
    if let Some(first) = function.blocks.first() {
        seen.insert(first.label_id());
        stack.push((first, successors(first).into_iter()));
    }
    while let Some((block, unvisited)) = stack.last_mut() {
        let Some(label) = unvisited.next() else {
            order.push(*block);
            stack.pop();
            continue;
        };
        if let Some(next) = by_label.get(&Some(label))
            && seen.insert(Some(label))
        {
            stack.push((next, successors(next).into_iter()));
        }
    }
    order.reverse();
    order
}

/// With the id of a branch's condition among them, which is no label.
fn successors(block: &dr::Block) -> Vec<Word> {
    merge_of(block).into_iter().chain(block.instructions.last()).flat_map(spirv::ids).collect()
}

//! Rewrites a module so that it counts the subgroups and lanes that enter each basic block.

use super::mix::{Counter, Mix};
use super::spirv::{self, Globals, word};
use super::types::Specialisation;
use super::{Module, reflect};
use crate::support::error::{Error, Result};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, FunctionControl, GroupOperation, MemoryModel, Op, Scope, SelectionControl,
    StorageClass, Word,
};
use std::collections::HashMap;
use std::sync::Arc;

/// Workgroups spread their counts over this many copies, as atomics on one address queue up.
const COPIES: usize = 32;
/// Subgroups and lanes, each a low and a high word.
const WORDS_PER_BLOCK: usize = 4;

/// A file and a line in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: Arc<str>,
    pub line: u32,
}

#[derive(Debug, Default)]
pub struct Block {
    /// What one lane does here, line by line. SPIR-V without lines has the location `None`.
    pub lines: Vec<(Option<Location>, Mix)>,
    /// Positions of the blocks that it may branch to.
    pub successors: Vec<usize>,
    /// The first blocks of the functions that it calls.
    pub callees: Vec<usize>,
    /// Where the paths of its selection or loop meet again.
    pub merge: Option<usize>,
    pub is_loop: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Visits {
    pub subgroups: f64,
    pub lanes: f64,
}

pub struct Instrumented {
    pub module: Arc<Module>,
    /// The entry point's first block comes first.
    pub blocks: Vec<Block>,
}

impl Instrumented {
    pub fn counter_bytes(&self) -> u64 {
        (self.blocks.len() * COPIES * WORDS_PER_BLOCK * 4) as u64
    }

    pub fn visits(&self, counters: &[u8]) -> Vec<Visits> {
        let mut visits = vec![Visits::default(); self.blocks.len()];
        for (position, pair) in counters.as_chunks::<8>().0.chunks_exact(2).enumerate() {
            let block = &mut visits[position % self.blocks.len()];
            block.subgroups += u64::from_le_bytes(pair[0]) as f64;
            block.lanes += u64::from_le_bytes(pair[1]) as f64;
        }
        visits
    }
}

pub struct Target<'a> {
    pub values: &'a Specialisation,
    /// A free binding in set 0, for the counters.
    pub binding: u32,
    pub subgroup_size: u32,
    /// The size of a texel, by set and binding.
    pub texel_bytes: HashMap<(u32, u32), u64>,
}

pub fn instrument(original: &Module, target: &Target) -> Result<Instrumented> {
    let mut module = spirv::parse(&original.code)?;
    let name = original.reflection.entry.as_str();
    let entry = word(reflect::entry_point(&module, Some(name))?, 1).unwrap_or(0);
    let globals = Globals::of(&module);
    let (blocks, positions) = describe(&module, entry, &globals, target);
    if blocks.is_empty() {
        return Err(spirv::malformed("the entry point has no code"));
    }
    module.entry_points.retain(|point| word(point, 1) == Some(entry));
    module.execution_modes.retain(|mode| word(mode, 0) == Some(entry));
    for mode in module.execution_modes.iter_mut().filter(|mode| spirv::ids(mode).count() > 1) {
        *mode = Instruction::new(Op::ExecutionModeId, None, None, std::mem::take(&mut mode.operands));
    }
    let mut builder = Builder::new_from_module(module);
    let failed = |cause| Error::runtime(format!("cannot add the counters: {cause}"));
    let (count, void, uint) =
        add_counting_function(&mut builder, &globals, blocks.len(), target.binding).map_err(failed)?;
    let calls: Vec<Instruction> = (0..blocks.len() as u32)
        .map(|position| {
            let operands = vec![Operand::IdRef(count), Operand::IdRef(builder.constant_bit32(uint, position))];
            Instruction::new(Op::FunctionCall, Some(void), Some(builder.id()), operands)
        })
        .collect();
    let mut module = builder.module();
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        let Some(&position) = block.label_id().and_then(|label| positions.get(&label)) else { continue };
        // A call adds no branch to this function, so its phis and its structure stay valid.
        let must_lead = |instruction: &Instruction| matches!(instruction.class.opcode, Op::Phi | Op::Variable);
        let after_leaders = block.instructions.iter().rposition(must_lead).map_or(0, |last| last + 1);
        block.instructions.insert(after_leaders, calls[position].clone());
    }
    let bytes: Vec<u8> = module.assemble().into_iter().flat_map(u32::to_le_bytes).collect();
    Ok(Instrumented { module: Arc::new(Module::new(&bytes, &[], Some(name), None)?), blocks })
}

fn describe(
    module: &dr::Module,
    entry: Word,
    globals: &Globals,
    target: &Target,
) -> (Vec<Block>, HashMap<Word, usize>) {
    let functions = spirv::reachable(module, entry);
    let all_blocks = || functions.iter().flat_map(|function| &function.blocks);
    let positions: HashMap<Word, usize> =
        all_blocks().enumerate().filter_map(|(position, block)| Some((block.label_id()?, position))).collect();
    let start_of =
        |function: &&dr::Function| Some((function.def_id()?, positions[&function.blocks.first()?.label_id()?]));
    let starts: HashMap<Word, usize> = functions.iter().filter_map(start_of).collect();
    let strings =
        module.debug_string_source.iter().filter_map(|text| Some((text.result_id?, spirv::string(text, 0)?.into())));
    let files: HashMap<Word, Arc<str>> = strings.collect();
    let mut counter = Counter::new(module, globals, target.values);
    counter.subgroup_size = target.subgroup_size.into();
    for &id in globals.definitions.keys() {
        let slot =
            globals.number((id, None), Decoration::DescriptorSet).zip(globals.number((id, None), Decoration::Binding));
        counter.texel_bytes.extend(slot.and_then(|slot| Some((id, *target.texel_bytes.get(&slot)?))));
    }
    let mut describe_block = |source: &dr::Block| {
        let (mut block, mut location) = (Block::default(), None);
        for instruction in &source.instructions {
            let labels = || spirv::ids(instruction).filter_map(|id| positions.get(&id).copied());
            match instruction.class.opcode {
                Op::Line => {
                    let file = word(instruction, 0).and_then(|file| files.get(&file).cloned());
                    location = file.zip(word(instruction, 1)).map(|(file, line)| Location { file, line });
                }
                Op::SelectionMerge | Op::LoopMerge => {
                    (block.merge, block.is_loop) = (labels().next(), instruction.class.opcode == Op::LoopMerge)
                }
                Op::Branch | Op::BranchConditional | Op::Switch => block.successors.extend(labels()),
                Op::FunctionCall => block.callees.extend(word(instruction, 0).and_then(|callee| starts.get(&callee))),
                _ => {}
            }
            if block.lines.last().is_none_or(|(last, _)| *last != location) {
                block.lines.push((location.clone(), Mix::default()));
            }
            block.lines.last_mut().into_iter().for_each(|(_, mix)| mix.add(&counter.count(instruction), 1.0));
        }
        block
    };
    (all_blocks().map(&mut describe_block).collect(), positions)
}

/// Adds `void count(uint block)`; returns its id, and those of `void` and `uint`.
fn add_counting_function(
    code: &mut Builder,
    globals: &Globals,
    blocks: usize,
    binding: u32,
) -> Result<(Word, Word, Word), dr::Error> {
    // Subgroup operations came with SPIR-V 1.3; from 1.4 an entry point lists every global that it uses.
    let version = code.version().unwrap_or((1, 0)).max((1, 3));
    code.set_version(version.0, version.1);
    code.capability(Capability::GroupNonUniform);
    code.capability(Capability::GroupNonUniformBallot);
    let memory_model = code.module_ref().memory_model.as_ref().and_then(|model| model.operands.get(1).cloned());
    let atomic_scope = if memory_model == Some(Operand::MemoryModel(MemoryModel::Vulkan)) {
        Scope::QueueFamily
    } else {
        Scope::Device
    };
    let (void, boolean, uint) = (code.type_void(), code.type_bool(), code.type_int(32, 0));
    let (uvec3, uvec4) = (code.type_vector(uint, 3), code.type_vector(uint, 4));
    let numbers =
        [0, 1, 2, 3, WORDS_PER_BLOCK as u32, COPIES as u32, blocks as u32, Scope::Subgroup as u32, atomic_scope as u32];
    let [zero, one, two, three, words_per_block, copies, blocks, subgroup, atomic_scope] =
        numbers.map(|value| code.constant_bit32(uint, value));
    let always = code.constant_true(boolean);

    let (array_id, block_id) = (code.id(), code.id());
    let array = code.type_runtime_array_id(Some(array_id), uint);
    let block = code.type_struct_id(Some(block_id), [array]);
    let block_pointer = code.type_pointer(None, StorageClass::StorageBuffer, block);
    let word_pointer = code.type_pointer(None, StorageClass::StorageBuffer, uint);
    let counters = code.variable(block_pointer, None, StorageClass::StorageBuffer, None);
    code.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
    code.decorate(block, Decoration::Block, []);
    code.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
    code.decorate(counters, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
    code.decorate(counters, Decoration::Binding, [Operand::LiteralBit32(binding)]);

    let listed: Vec<Word> = code.module_ref().entry_points.iter().flat_map(spirv::ids).collect();
    let declared = globals.built_in(BuiltIn::WorkgroupId).find(|(id, _)| listed.contains(id));
    let declared =
        declared.and_then(|(id, variable)| Some((id, word(globals.definition(variable.result_type).ok()?, 1)?)));
    let (workgroup_id, workgroup_type) = declared.unwrap_or_else(|| {
        let pointer = code.type_pointer(None, StorageClass::Input, uvec3);
        let variable = code.variable(pointer, None, StorageClass::Input, None);
        code.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::WorkgroupId)]);
        (variable, uvec3)
    });
    let added = [declared.is_none().then_some(workgroup_id), (version >= (1, 4)).then_some(counters)];
    for entry in &mut code.module_mut().entry_points {
        entry.operands.extend(added.into_iter().flatten().map(Operand::IdRef));
    }

    let signature = code.type_function(void, [uint]);
    let function = code.begin_function(void, None, FunctionControl::NONE, signature)?;
    let position = code.function_parameter(uint)?;
    let (elected_block, end_block) = (code.id(), code.id());
    code.begin_block(None)?;
    let ballot = code.group_non_uniform_ballot(uvec4, None, subgroup, always)?;
    let lanes = code.group_non_uniform_ballot_bit_count(uint, None, subgroup, GroupOperation::Reduce, ballot)?;
    let elected = code.group_non_uniform_elect(boolean, None, subgroup)?;
    code.selection_merge(end_block, SelectionControl::NONE)?;
    code.branch_conditional(elected, elected_block, end_block, [])?;

    code.begin_block(Some(elected_block))?;
    let mut group = code.load(workgroup_type, None, workgroup_id, None, [])?;
    if workgroup_type != uvec3 {
        group = code.bitcast(uvec3, None, group)?;
    }
    let group = code.composite_extract(uint, None, group, [0])?;
    let copy = code.u_mod(uint, None, group, copies)?;
    let first_of_copy = code.i_mul(uint, None, copy, blocks)?;
    let slot = code.i_add(uint, None, first_of_copy, position)?;
    let base = code.i_mul(uint, None, slot, words_per_block)?;
    let add_to_word = |code: &mut Builder, offset, amount| {
        let index = code.i_add(uint, None, base, offset)?;
        let pointer = code.access_chain(word_pointer, None, counters, [zero, index])?;
        code.atomic_i_add(uint, None, pointer, atomic_scope, zero, amount)
    };
    for (low, high, amount) in [(zero, one, one), (two, three, lanes)] {
        // Not every device has 64-bit atomics, so the one addition that wraps carries into a second word.
        let before = add_to_word(code, low, amount)?;
        let after = code.i_add(uint, None, before, amount)?;
        let wrapped = code.u_less_than(boolean, None, after, before)?;
        let (carry_block, next_block) = (code.id(), code.id());
        code.selection_merge(next_block, SelectionControl::NONE)?;
        code.branch_conditional(wrapped, carry_block, next_block, [])?;
        code.begin_block(Some(carry_block))?;
        add_to_word(code, high, one)?;
        code.branch(next_block)?;
        code.begin_block(Some(next_block))?;
    }
    code.branch(end_block)?;
    code.begin_block(Some(end_block))?;
    code.ret()?;
    code.end_function()?;
    Ok((function, void, uint))
}

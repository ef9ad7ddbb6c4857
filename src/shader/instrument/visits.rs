//! The probe that counts the subgroups and lanes that enter each basic block.
//!
//! Its buffer holds [`COPIES`] tables, each with two 64-bit counters for every block.

use super::blocks::{Block, ControlFlow, Target};
use super::entry_function;
use super::rewriter::{Built, Rewriter, VectorInput, WordBuffer};
use crate::shader::globals::Globals;
use crate::shader::module::Module;
use crate::shader::spirv;
use crate::support::error::{Error, Result};
use indexmap::IndexMap;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, FunctionControl, GroupOperation, Scope, StorageClass, Word};
use std::sync::Arc;

/// Each `SubgroupId` counts in a copy of its own. This many serve 1,024 invocations in subgroups of 4.
const SUBGROUP_IDS: u32 = 256;
/// Workgroups spread their counts over this many sets of copies, as atomics on one address queue up.
const SETS: u32 = 2;
const COPIES: u32 = SETS * SUBGROUP_IDS;
/// Subgroups and lanes, each a low and a high word.
const WORDS_PER_BLOCK: u32 = 4;
const SUBGROUPS_WORD: u32 = 0;
const LANES_WORD: u32 = 2;

/// How often a block was entered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visits {
    pub subgroups: f64,
    pub lanes: f64,
    /// The entries by that `SubgroupId` which entered most often, summed over workgroups.
    pub busiest: f64,
}

/// A module that counts the subgroups and lanes that enter each basic block.
pub struct Instrumented {
    pub module: Arc<Module>,
    /// The entry point's first block comes first.
    pub blocks: Vec<Block>,
}

impl Instrumented {
    /// The size of the buffer of zeros to bind for the counters.
    pub fn counter_bytes(&self) -> u64 {
        buffer_bytes(self.blocks.len())
    }

    /// The visits of each block, from that buffer after a run.
    pub fn visits(&self, counters: &[u8]) -> Vec<Visits> {
        read(counters, self.blocks.len())
    }
}

pub fn instrument(original: &Module, target: &Target) -> Result<Instrumented> {
    let module = spirv::parse(&original.code)?;
    let name = Some(original.reflection.entry.as_str());
    let entry = entry_function(&module, original)?;
    let globals = Globals::of(&module);
    let ControlFlow { blocks, positions } = ControlFlow::of(&module, entry, &globals, target);
    if blocks.is_empty() {
        return Err(spirv::malformed("the entry point has no code"));
    }
    let mut rewriter = Rewriter::new(module, entry, &globals);
    add_probe(&mut rewriter, &positions, blocks.len(), target.binding)
        .map_err(|cause| Error::runtime(format!("cannot add the counters: {cause}")))?;
    Ok(Instrumented { module: Arc::new(Module::new(&rewriter.finish(), &[], name, None)?), blocks })
}

fn buffer_bytes(blocks: usize) -> u64 {
    blocks as u64 * u64::from(COPIES * WORDS_PER_BLOCK) * size_of::<u32>() as u64
}

/// Sums the copies.
fn read(buffer: &[u8], blocks: usize) -> Vec<Visits> {
    let mut visits = vec![Visits::default(); blocks];
    let mut by_subgroup = vec![0.0; blocks * SUBGROUP_IDS as usize];
    let (counters, _) = buffer.as_chunks::<8>();
    let (pairs, _) = counters.as_chunks::<2>();
    for (slot, [subgroups, lanes]) in pairs.iter().enumerate() {
        let block = &mut visits[slot % blocks];
        let subgroups = u64::from_le_bytes(*subgroups) as f64;
        block.subgroups += subgroups;
        let own = &mut by_subgroup[slot % (blocks * SUBGROUP_IDS as usize)];
        *own += subgroups;
        block.busiest = block.busiest.max(*own);
        block.lanes += u64::from_le_bytes(*lanes) as f64;
    }
    visits
}

/// `positions` gives each block's place among the `blocks` of a table, by its label.
fn add_probe(rewriter: &mut Rewriter, positions: &IndexMap<Word, usize>, blocks: usize, binding: u32) -> Built<()> {
    rewriter.code.capability(Capability::GroupNonUniform);
    rewriter.code.capability(Capability::GroupNonUniformBallot);
    let counters = Counters {
        buffer: rewriter.add_buffer(binding),
        workgroup_id: rewriter.vector_input(BuiltIn::WorkgroupId),
        subgroup_id: subgroup_id(rewriter),
        blocks: blocks as u32,
    };
    let count = counters.add_function(rewriter)?;
    for (&label, &position) in positions {
        let position = rewriter.constant(position as u32);
        rewriter.call_on_entry(label, count, &[position]);
    }
    Ok(())
}

/// The entry point's own variable, or else a new one.
fn subgroup_id(rewriter: &mut Rewriter) -> Word {
    let listed: Vec<Word> = rewriter.code.module_ref().entry_points.iter().flat_map(spirv::ids).collect();
    if let Some((variable, _)) = rewriter.globals.built_in(BuiltIn::SubgroupId).find(|(id, _)| listed.contains(id)) {
        return variable;
    }
    let pointer = rewriter.code.type_pointer(None, StorageClass::Input, rewriter.uint);
    let variable = rewriter.code.variable(pointer, None, StorageClass::Input, None);
    rewriter.code.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::SubgroupId)]);
    for entry in &mut rewriter.code.module_mut().entry_points {
        entry.operands.push(Operand::IdRef(variable));
    }
    variable
}

/// Writes the code that keeps the counters.
struct Counters {
    buffer: WordBuffer,
    workgroup_id: VectorInput,
    subgroup_id: Word,
    blocks: u32,
}

impl Counters {
    /// Adds `void count(uint block)`, in which one lane counts for its whole subgroup.
    fn add_function(&self, rewriter: &mut Rewriter) -> Built<Word> {
        let uint = rewriter.uint;
        let void = rewriter.void;
        let one = rewriter.constant(1);
        let subgroup = rewriter.constant(Scope::Subgroup as u32);
        let code = &mut rewriter.code;
        let boolean = code.type_bool();
        let uvec4 = code.type_vector(uint, 4);
        let always = code.constant_true(boolean);
        let signature = code.type_function(void, [uint]);

        let function = code.begin_function(void, None, FunctionControl::NONE, signature)?;
        let block = code.function_parameter(uint)?;
        code.begin_block(None)?;
        let ballot = code.group_non_uniform_ballot(uvec4, None, subgroup, always)?;
        let lanes = code.group_non_uniform_ballot_bit_count(uint, None, subgroup, GroupOperation::Reduce, ballot)?;
        let elected = code.group_non_uniform_elect(boolean, None, subgroup)?;
        rewriter.when(elected, |rewriter| {
            let first_word = self.first_word_of(rewriter, block)?;
            self.add_to_counter(rewriter, first_word, SUBGROUPS_WORD, one)?;
            self.add_to_counter(rewriter, first_word, LANES_WORD, lanes)
        })?;
        rewriter.code.ret()?;
        rewriter.code.end_function()?;
        Ok(function)
    }

    /// Where the counters of `block` start, in this subgroup's copy.
    fn first_word_of(&self, rewriter: &mut Rewriter, block: Word) -> Built<Word> {
        let uint = rewriter.uint;
        let copies = rewriter.constant(COPIES);
        let blocks = rewriter.constant(self.blocks);
        let words_per_block = rewriter.constant(WORDS_PER_BLOCK);
        let subgroup = rewriter.code.load(uint, None, self.subgroup_id, None, [])?;
        let subgroup_ids = rewriter.constant(SUBGROUP_IDS);
        let workgroup = rewriter.load_component(&self.workgroup_id, 0)?;
        let first_of_set = rewriter.code.i_mul(uint, None, workgroup, subgroup_ids)?;
        let number = rewriter.code.i_add(uint, None, first_of_set, subgroup)?;
        let copy = rewriter.code.u_mod(uint, None, number, copies)?;
        let first_of_copy = rewriter.code.i_mul(uint, None, copy, blocks)?;
        let slot = rewriter.code.i_add(uint, None, first_of_copy, block)?;
        rewriter.code.i_mul(uint, None, slot, words_per_block)
    }

    /// Not every device has 64-bit atomics, so the one addition that wraps carries into a second word.
    fn add_to_counter(&self, rewriter: &mut Rewriter, first_word: Word, low_word: u32, amount: Word) -> Built<()> {
        let uint = rewriter.uint;
        let boolean = rewriter.code.type_bool();
        let before = self.add_to_word(rewriter, first_word, low_word, amount)?;
        let after = rewriter.code.i_add(uint, None, before, amount)?;
        let wrapped = rewriter.code.u_less_than(boolean, None, after, before)?;
        rewriter.when(wrapped, |rewriter| {
            let carry = rewriter.constant(1);
            self.add_to_word(rewriter, first_word, low_word + 1, carry)?;
            Ok(())
        })
    }

    /// Gives the value that the word had.
    fn add_to_word(&self, rewriter: &mut Rewriter, first_word: Word, offset: u32, amount: Word) -> Built<Word> {
        let uint = rewriter.uint;
        let offset = rewriter.constant(offset);
        let index = rewriter.code.i_add(uint, None, first_word, offset)?;
        rewriter.atomic_add(&self.buffer, index, amount)
    }
}

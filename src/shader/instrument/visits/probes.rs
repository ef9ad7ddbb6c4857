//! Writes the code that counts. A probe has no branch and touches only its invocation's own variables, so a driver
//! still unrolls the loops around it. One loop adds those variables to the buffer as the invocation ends.

use super::table::{COUNT_WORDS, SLOT_WORDS, SUBGROUP_IDS, Slots};
use crate::shader::instrument::blocks::{ControlFlow, is_discard};
use crate::shader::instrument::rewriter::{Built, Rewriter, ScalarInput, WordBuffer};
use crate::shader::options::Stage;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, FunctionControl, GroupOperation, LoopControl, Op, Scope, StorageClass, Word};

/// A driver compiles an array of up to so many words faster if it may keep them in registers. Far more would spill.
const MOST_IN_REGISTERS: u32 = 512;

/// What the probes are added to.
pub struct Subject<'a> {
    pub entry: Word,
    pub stage: Stage,
    pub flow: &'a ControlFlow,
    pub binding: u32,
}

pub fn add(rewriter: &mut Rewriter, subject: &Subject, slots: &Slots) -> Built<()> {
    rewriter.require(Capability::GroupNonUniform);
    rewriter.require(Capability::GroupNonUniformBallot);
    let buffer = rewriter.add_buffer(subject.binding);
    let identity = Identity::declare(rewriter, subject.stage);
    let probes = Probes::declare(rewriter, &buffer, &identity, slots);
    let start = rewriter.add_procedure(|rewriter| probes.start(rewriter))?;
    let flush = rewriter.add_procedure(|rewriter| probes.flush(rewriter))?;
    let tally = add_function_of_slot(rewriter, |rewriter, slot| probes.tally(rewriter, slot))?;
    let mark = add_function_of_slot(rewriter, |rewriter, slot| probes.mark(rewriter, slot))?;
    for (slot, block) in slots.blocks().enumerate() {
        let probe = if slot < slots.tallied.len() { tally } else { mark };
        let slot = rewriter.constant(slot as u32);
        rewriter.call_on_entry(subject.flow.label(block), probe, &[slot]);
    }
    call_before_discards(rewriter, flush);
    rewriter.replace_entry(&[start, subject.entry, flush])
}

/// Adds `void f(uint slot)`.
fn add_function_of_slot(rewriter: &mut Rewriter, body: impl FnOnce(&mut Rewriter, Word) -> Built<()>) -> Built<Word> {
    let signature = rewriter.code.type_function(rewriter.void, [rewriter.uint]);
    let function = rewriter.code.begin_function(rewriter.void, None, FunctionControl::NONE, signature)?;
    let slot = rewriter.code.function_parameter(rewriter.uint)?;
    rewriter.code.begin_block(None)?;
    body(rewriter, slot)?;
    rewriter.code.ret()?;
    rewriter.code.end_function()?;
    Ok(function)
}

/// A lane that is discarded writes nothing afterwards.
fn call_before_discards(rewriter: &mut Rewriter, procedure: Word) {
    let mut functions = std::mem::take(&mut rewriter.code.module_mut().functions);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        if let Some(position) = block.instructions.iter().position(is_discard) {
            let operands = vec![Operand::IdRef(procedure)];
            let call = Instruction::new(Op::FunctionCall, Some(rewriter.void), Some(rewriter.code.id()), operands);
            block.instructions.insert(position, call);
        }
    }
    rewriter.code.module_mut().functions = functions;
}

/// What a stage tells of an invocation.
enum Identity {
    SubgroupId(ScalarInput),
    /// The variable that says whether it is a helper.
    IsHelper(Word),
}

impl Identity {
    fn declare(rewriter: &mut Rewriter, stage: Stage) -> Self {
        if stage != Stage::Fragment {
            return Self::SubgroupId(rewriter.scalar_input(BuiltIn::SubgroupId));
        }
        let boolean = rewriter.code.type_bool();
        let (variable, _) = rewriter.input(BuiltIn::HelperInvocation, boolean);
        Self::IsHelper(variable)
    }
}

/// A private array of words.
#[derive(Clone, Copy)]
struct Words {
    variable: Word,
    ty: Word,
    /// What the flush indexes in its place, so that it need not be in memory itself.
    copy: Option<Word>,
}

impl Words {
    fn new(rewriter: &mut Rewriter, length: u32) -> Self {
        let is_short = length <= MOST_IN_REGISTERS;
        let length = rewriter.constant(length);
        // With an id of its own, as the shader's equal type may have a stride.
        let ty = rewriter.code.id();
        rewriter.code.type_array_id(Some(ty), rewriter.uint, length);
        Self { variable: rewriter.add_private(ty), ty, copy: is_short.then(|| rewriter.add_private(ty)) }
    }

    /// The same words, for reading by an index that is not constant.
    fn for_indexing(self, rewriter: &mut Rewriter) -> Built<Self> {
        let Some(copy) = self.copy else { return Ok(self) };
        let words = rewriter.code.load(self.ty, None, self.variable, None, [])?;
        rewriter.code.store(copy, words, None, [])?;
        Ok(Self { variable: copy, ..self })
    }

    fn pointer(self, rewriter: &mut Rewriter, index: Word) -> Built<Word> {
        let pointer = rewriter.code.type_pointer(None, StorageClass::Private, rewriter.uint);
        rewriter.code.access_chain(pointer, None, self.variable, [index])
    }

    fn load(self, rewriter: &mut Rewriter, index: Word) -> Built<Word> {
        let pointer = self.pointer(rewriter, index)?;
        rewriter.code.load(rewriter.uint, None, pointer, None, [])
    }

    /// Adds `amount` to a word, and gives the carry.
    fn add(self, rewriter: &mut Rewriter, index: Word, amount: Word) -> Built<Word> {
        let before = self.load(rewriter, index)?;
        let (sum, carry) = add_with_carry(rewriter, before, amount)?;
        let pointer = self.pointer(rewriter, index)?;
        rewriter.code.store(pointer, sum, None, [])?;
        Ok(carry)
    }
}

/// The variables of the probes.
struct Probes<'a> {
    buffer: &'a WordBuffer,
    identity: &'a Identity,
    boolean: Word,
    /// False in a helper invocation, and once the invocation has been flushed.
    is_counted: Word,
    /// Laid out as slots of the buffer, with one of zeros at the end.
    tallies: Words,
    tally_count: u32,
    /// A bit for each slot.
    marks: Words,
    slot_count: u32,
    /// The one that the flush has come to.
    next_slot: Word,
}

impl<'a> Probes<'a> {
    fn declare(rewriter: &mut Rewriter, buffer: &'a WordBuffer, identity: &'a Identity, slots: &Slots) -> Self {
        let boolean = rewriter.code.type_bool();
        let tally_count = slots.tallied.len() as u32;
        Self {
            buffer,
            identity,
            boolean,
            is_counted: rewriter.add_private(boolean),
            tallies: Words::new(rewriter, (tally_count + 1) * SLOT_WORDS),
            tally_count,
            marks: Words::new(rewriter, slots.count().div_ceil(u32::BITS)),
            slot_count: slots.count(),
            next_slot: rewriter.add_private(rewriter.uint),
        }
    }

    fn start(&self, rewriter: &mut Rewriter) -> Built<()> {
        let is_counted = match self.identity {
            Identity::SubgroupId(_) => rewriter.code.constant_true(self.boolean),
            Identity::IsHelper(variable) => {
                let is_helper = rewriter.code.load(self.boolean, None, *variable, None, [])?;
                rewriter.code.logical_not(self.boolean, None, is_helper)?
            }
        };
        rewriter.code.store(self.is_counted, is_counted, None, [])?;
        let last_slot = rewriter.constant(self.slot_count - 1);
        self.mark(rewriter, last_slot)
    }

    /// One visit by the lanes in which `is_there` holds, as subgroups and lanes. The first of them gets it whole, and
    /// all others get zeros.
    fn visit(&self, rewriter: &mut Rewriter, is_there: Word) -> Built<[Word; 2]> {
        let Rewriter { uint, .. } = *rewriter;
        let uvec4 = rewriter.vector(uint, 4);
        let [zero, one, subgroup] = [0, 1, Scope::Subgroup as u32].map(|value| rewriter.constant(value));
        let code = &mut rewriter.code;
        let ballot = code.group_non_uniform_ballot(uvec4, None, subgroup, is_there)?;
        let lanes = code.group_non_uniform_ballot_bit_count(uint, None, subgroup, GroupOperation::Reduce, ballot)?;
        let earlier =
            code.group_non_uniform_ballot_bit_count(uint, None, subgroup, GroupOperation::ExclusiveScan, ballot)?;
        let has_none_earlier = code.i_equal(self.boolean, None, earlier, zero)?;
        let is_first = code.logical_and(self.boolean, None, is_there, has_none_earlier)?;
        Ok([code.select(uint, None, is_first, one, zero)?, code.select(uint, None, is_first, lanes, zero)?])
    }

    fn tally(&self, rewriter: &mut Rewriter, slot: Word) -> Built<()> {
        let is_counted = rewriter.code.load(self.boolean, None, self.is_counted, None, [])?;
        for (low, amount) in COUNT_WORDS.into_iter().zip(self.visit(rewriter, is_counted)?) {
            let index = word_of(rewriter, slot, low)?;
            let carry = self.tallies.add(rewriter, index, amount)?;
            let index = word_of(rewriter, slot, low + 1)?;
            self.tallies.add(rewriter, index, carry)?;
        }
        Ok(())
    }

    /// The bit is not set yet, so adding it sets it.
    fn mark(&self, rewriter: &mut Rewriter, slot: Word) -> Built<()> {
        let (index, bit) = bit_of(rewriter, slot)?;
        self.marks.add(rewriter, index, bit).map(drop)
    }

    fn flush(&self, rewriter: &mut Rewriter) -> Built<()> {
        let indexed =
            Self { tallies: self.tallies.for_indexing(rewriter)?, marks: self.marks.for_indexing(rewriter)?, ..*self };
        let Rewriter { uint, .. } = *rewriter;
        let [zero, one, slot_count] = [0, 1, self.slot_count].map(|value| rewriter.constant(value));
        let [header, body, next, after] = [(); 4].map(|()| rewriter.code.id());
        rewriter.code.store(self.next_slot, zero, None, [])?;
        rewriter.code.branch(header)?;

        rewriter.code.begin_block(Some(header))?;
        let slot = rewriter.code.load(uint, None, self.next_slot, None, [])?;
        let is_left = rewriter.code.u_less_than(self.boolean, None, slot, slot_count)?;
        rewriter.code.loop_merge(after, next, LoopControl::DONT_UNROLL, [])?;
        rewriter.code.branch_conditional(is_left, body, after, [])?;

        rewriter.code.begin_block(Some(body))?;
        indexed.flush_slot(rewriter, slot)?;
        rewriter.code.branch(next)?;

        rewriter.code.begin_block(Some(next))?;
        let following = rewriter.code.i_add(uint, None, slot, one)?;
        rewriter.code.store(self.next_slot, following, None, [])?;
        rewriter.code.branch(header)?;

        rewriter.code.begin_block(Some(after))?;
        let never = rewriter.code.constant_false(self.boolean);
        rewriter.code.store(self.is_counted, never, None, [])
    }

    fn flush_slot(&self, rewriter: &mut Rewriter, slot: Word) -> Built<()> {
        let Rewriter { uint, .. } = *rewriter;
        let is_counted = rewriter.code.load(self.boolean, None, self.is_counted, None, [])?;
        let (index, bit) = bit_of(rewriter, slot)?;
        let marks = self.marks.load(rewriter, index)?;
        let mark = rewriter.code.bitwise_and(uint, None, marks, bit)?;
        let is_marked = is_not_zero(rewriter, mark)?;
        let is_there = rewriter.code.logical_and(self.boolean, None, is_marked, is_counted)?;
        let marked = self.visit(rewriter, is_there)?;

        let tally_count = rewriter.constant(self.tally_count);
        let is_tally = rewriter.code.u_less_than(self.boolean, None, slot, tally_count)?;
        let tally = rewriter.code.select(uint, None, is_tally, slot, tally_count)?;
        let shared_slot = self.in_own_table(rewriter, slot)?;
        rewriter.when(is_counted, |rewriter| {
            for (low, marked) in COUNT_WORDS.into_iter().zip(marked) {
                // A slot has a tally or a mark, so this sum cannot wrap.
                let tallied = self.tallied(rewriter, tally, low)?;
                let amount = rewriter.code.i_add(uint, None, tallied, marked)?;
                let high_amount = self.tallied(rewriter, tally, low + 1)?;
                let index = word_of(rewriter, shared_slot, low)?;
                self.add_to_count(rewriter, index, [amount, high_amount])?;
            }
            Ok(())
        })
    }

    fn tallied(&self, rewriter: &mut Rewriter, slot: Word, word: u32) -> Built<Word> {
        let index = word_of(rewriter, slot, word)?;
        self.tallies.load(rewriter, index)
    }

    /// The position of a slot in the whole buffer.
    fn in_own_table(&self, rewriter: &mut Rewriter, slot: Word) -> Built<Word> {
        let Identity::SubgroupId(input) = self.identity else { return Ok(slot) };
        let Rewriter { uint, .. } = *rewriter;
        let [tables, slot_count] = [SUBGROUP_IDS, self.slot_count].map(|value| rewriter.constant(value));
        let subgroup = rewriter.load_scalar(input)?;
        let table = rewriter.code.u_mod(uint, None, subgroup, tables)?;
        let first = rewriter.code.i_mul(uint, None, table, slot_count)?;
        rewriter.code.i_add(uint, None, first, slot)
    }

    /// Not every device has 64-bit atomics, so the one addition that wraps carries into the next word.
    fn add_to_count(&self, rewriter: &mut Rewriter, index: Word, [low, high]: [Word; 2]) -> Built<()> {
        let Rewriter { uint, .. } = *rewriter;
        let either = rewriter.code.bitwise_or(uint, None, low, high)?;
        let has_any = is_not_zero(rewriter, either)?;
        rewriter.when(has_any, |rewriter| {
            let before = rewriter.atomic_add(self.buffer, index, low)?;
            let (_, carry) = add_with_carry(rewriter, before, low)?;
            let high = rewriter.code.i_add(uint, None, high, carry)?;
            let has_high = is_not_zero(rewriter, high)?;
            rewriter.when(has_high, |rewriter| {
                let one = rewriter.constant(1);
                let index = rewriter.code.i_add(uint, None, index, one)?;
                rewriter.atomic_add(self.buffer, index, high).map(drop)
            })
        })
    }
}

/// The index of one word of a slot.
fn word_of(rewriter: &mut Rewriter, slot: Word, word: u32) -> Built<Word> {
    let [slot_words, word] = [SLOT_WORDS, word].map(|value| rewriter.constant(value));
    let first = rewriter.code.i_mul(rewriter.uint, None, slot, slot_words)?;
    rewriter.code.i_add(rewriter.uint, None, first, word)
}

/// The index of the word that holds a slot's mark, and the mask of that.
fn bit_of(rewriter: &mut Rewriter, slot: Word) -> Built<(Word, Word)> {
    let [one, bits] = [1, u32::BITS].map(|value| rewriter.constant(value));
    let index = rewriter.code.u_div(rewriter.uint, None, slot, bits)?;
    let shift = rewriter.code.u_mod(rewriter.uint, None, slot, bits)?;
    Ok((index, rewriter.code.shift_left_logical(rewriter.uint, None, one, shift)?))
}

fn add_with_carry(rewriter: &mut Rewriter, left: Word, right: Word) -> Built<(Word, Word)> {
    let boolean = rewriter.code.type_bool();
    let [zero, one] = [0, 1].map(|value| rewriter.constant(value));
    let sum = rewriter.code.i_add(rewriter.uint, None, left, right)?;
    let has_wrapped = rewriter.code.u_less_than(boolean, None, sum, left)?;
    Ok((sum, rewriter.code.select(rewriter.uint, None, has_wrapped, one, zero)?))
}

fn is_not_zero(rewriter: &mut Rewriter, value: Word) -> Built<Word> {
    let boolean = rewriter.code.type_bool();
    let zero = rewriter.constant(0);
    rewriter.code.i_not_equal(boolean, None, value, zero)
}

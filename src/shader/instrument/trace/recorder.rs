//! The functions through which a shader writes its log.
//!
//! The lanes that run an access together must find one row for it, though they have not all come the same way. So
//! each keeps a *token*: the number that its next request would have, above its own place in the subgroup. They take
//! the largest of their tokens. That names the request, and its number is past the last of each of them.

use super::Target;
use super::layout::{HEADER_RECORDS, LAST_NUMBER, POSITION_BITS, RECORD_WORDS};
use super::stamp::{Barrier, Stamp};
use crate::shader::instrument::rewriter::{Built, Rewriter, WordBuffer};
use rspirv::spirv::{BuiltIn, Capability, FunctionControl, GroupOperation, Scope, Word};

/// 2^32 over the golden ratio. Its multiples spread any arithmetic series of numbers over their high bits.
const SCATTER: u32 = 0x9e37_79b9;
/// Brings those bits down.
const SCATTER_SHIFT: u32 = 24;
const POSITION_MASK: u32 = (1 << POSITION_BITS) - 1;

/// The ids of the probe's functions.
pub struct Recorder {
    /// To be called before the shader's own entry point.
    pub start: Word,
    record: Word,
    workgroup_barrier: Word,
    subgroup_barrier: Word,
}

impl Recorder {
    pub fn new(rewriter: &mut Rewriter, target: &Target, stamp: Stamp) -> Built<Self> {
        rewriter.require(Capability::GroupNonUniform);
        rewriter.require(Capability::GroupNonUniformArithmetic);
        let state = State::new(rewriter, target);
        Ok(Self {
            start: state.add_start(rewriter)?,
            record: state.add_record(rewriter)?,
            workgroup_barrier: state.add_barrier(rewriter, stamp, Barrier::Workgroup)?,
            subgroup_barrier: state.add_barrier(rewriter, stamp, Barrier::Subgroup)?,
        })
    }

    /// Writes a call that logs an access of the site with `tag`, and two words about it.
    pub fn record(&self, rewriter: &mut Rewriter, tag: Word, low: Word, high: Word) -> Built<()> {
        rewriter.code.function_call(rewriter.void, None, self.record, [tag, low, high])?;
        Ok(())
    }

    /// Writes a call that counts a barrier.
    pub fn pass_barrier(&self, rewriter: &mut Rewriter, barrier: Barrier) -> Built<()> {
        let function = match barrier {
            Barrier::Workgroup => self.workgroup_barrier,
            Barrier::Subgroup => self.subgroup_barrier,
        };
        rewriter.code.function_call(rewriter.void, None, function, [])?;
        Ok(())
    }
}

/// The buffer, and the variables that each invocation keeps.
struct State {
    buffer: WordBuffer,
    record_type: Word,
    boolean: Word,
    invocations: u32,
    /// Whether its workgroup keeps a log.
    is_chosen: Word,
    /// Its record in the log's first row.
    column: Word,
    /// The header's record about the head and the tail.
    rows: Word,
    token: Word,
    /// The counts of barriers, in their places in a [`Stamp`].
    barriers: Word,
}

impl State {
    fn new(rewriter: &mut Rewriter, target: &Target) -> Self {
        let uint = rewriter.uint;
        let record_type = rewriter.vector(uint, RECORD_WORDS);
        let boolean = rewriter.code.type_bool();
        Self {
            buffer: rewriter.add_buffer_of(record_type, RECORD_WORDS, target.binding),
            record_type,
            boolean,
            invocations: target.invocations,
            is_chosen: rewriter.add_private(boolean),
            column: rewriter.add_private(uint),
            rows: rewriter.add_private(record_type),
            token: rewriter.add_private(uint),
            barriers: rewriter.add_private(uint),
        }
    }

    /// Adds the function that looks this workgroup up in the header, and writes the log's first row.
    fn add_start(&self, rewriter: &mut Rewriter) -> Built<Word> {
        let workgroup_id = rewriter.vector_input(BuiltIn::WorkgroupId);
        let local_index = rewriter.scalar_input(BuiltIn::LocalInvocationIndex);
        let position = rewriter.scalar_input(BuiltIn::SubgroupLocalInvocationId);
        let uint = rewriter.uint;
        let [zero, one, first_token, first_chosen] =
            [0, 1, 1 << POSITION_BITS, HEADER_RECORDS].map(|value| rewriter.constant(value));
        rewriter.add_procedure(|rewriter| {
            let grid = self.read(rewriter, zero)?;
            let [groups_x, groups_y, stratum_length] = components(rewriter, grid)?;
            let mut workgroup = rewriter.load_component(&workgroup_id, 2)?;
            for (axis, groups) in [(1, groups_y), (0, groups_x)] {
                let coordinate = rewriter.load_component(&workgroup_id, axis)?;
                let before = rewriter.code.i_mul(uint, None, workgroup, groups)?;
                workgroup = rewriter.code.i_add(uint, None, before, coordinate)?;
            }
            let stratum = rewriter.code.u_div(uint, None, workgroup, stratum_length)?;
            let index = rewriter.code.i_add(uint, None, first_chosen, stratum)?;
            let choice = self.read(rewriter, index)?;
            let [chosen, log] = components(rewriter, choice)?;
            let rows = self.read(rewriter, one)?;
            let local_index = rewriter.load_scalar(&local_index)?;
            let position = rewriter.load_scalar(&position)?;
            // A subgroup goes by its last invocation.
            let subgroup = largest_in_subgroup(rewriter, local_index)?;

            let code = &mut rewriter.code;
            let is_chosen = code.i_equal(self.boolean, None, chosen, workgroup)?;
            let column = code.i_add(uint, None, log, local_index)?;
            let token = code.i_add(uint, None, first_token, position)?;
            code.store(self.is_chosen, is_chosen, None, [])?;
            code.store(self.column, column, None, [])?;
            code.store(self.rows, rows, None, [])?;
            code.store(self.token, token, None, [])?;
            rewriter.when(is_chosen, |rewriter| self.write(rewriter, column, [subgroup, position, zero, zero]))
        })
    }

    /// Adds `void record(uint tag, uint low, uint high)`.
    fn add_record(&self, rewriter: &mut Rewriter) -> Built<Word> {
        let uint = rewriter.uint;
        let invocations = rewriter.constant(self.invocations);
        let code = &mut rewriter.code;
        let signature = code.type_function(rewriter.void, [uint; 3]);
        let function = code.begin_function(rewriter.void, None, FunctionControl::NONE, signature)?;
        let tag = code.function_parameter(uint)?;
        let low = code.function_parameter(uint)?;
        let high = code.function_parameter(uint)?;
        code.begin_block(None)?;
        let is_chosen = code.load(self.boolean, None, self.is_chosen, None, [])?;
        rewriter.when(is_chosen, |rewriter| {
            let token = self.take_token(rewriter)?;
            let row = self.row_of(rewriter, token, tag)?;
            let code = &mut rewriter.code;
            let column = code.load(uint, None, self.column, None, [])?;
            let rows_before = code.i_mul(uint, None, row, invocations)?;
            let index = code.i_add(uint, None, column, rows_before)?;
            let barriers = code.load(uint, None, self.barriers, None, [])?;
            let stamp = code.bitwise_or(uint, None, barriers, tag)?;
            self.write(rewriter, index, [token, stamp, low, high])
        })?;
        rewriter.code.ret()?;
        rewriter.code.end_function()?;
        Ok(function)
    }

    /// Gives the token of this request, and keeps that of the next.
    fn take_token(&self, rewriter: &mut Rewriter) -> Built<Word> {
        let uint = rewriter.uint;
        let [position_mask, number_mask, last, step, zero] =
            [POSITION_MASK, !POSITION_MASK, LAST_NUMBER << POSITION_BITS, 1 << POSITION_BITS, 0]
                .map(|value| rewriter.constant(value));
        let own = rewriter.code.load(uint, None, self.token, None, [])?;
        let token = largest_in_subgroup(rewriter, own)?;
        let code = &mut rewriter.code;
        let number = code.bitwise_and(uint, None, token, number_mask)?;
        let position = code.bitwise_and(uint, None, own, position_mask)?;
        let has_room = code.u_less_than(self.boolean, None, token, last)?;
        let step = code.select(uint, None, has_room, step, zero)?;
        let next_number = code.i_add(uint, None, number, step)?;
        let next = code.bitwise_or(uint, None, next_number, position)?;
        code.store(self.token, next, None, [])?;
        Ok(token)
    }

    /// The request's own row of the head, or else one of its site's rows of the tail.
    fn row_of(&self, rewriter: &mut Rewriter, token: Word, tag: Word) -> Built<Word> {
        let uint = rewriter.uint;
        let [one, position_bits, scatter, scatter_shift] =
            [1, POSITION_BITS, SCATTER, SCATTER_SHIFT].map(|value| rewriter.constant(value));
        let rows = rewriter.code.load(self.record_type, None, self.rows, None, [])?;
        let [head_rows, tail_mask, slot_bits] = components(rewriter, rows)?;
        let code = &mut rewriter.code;
        let number = code.shift_right_logical(uint, None, token, position_bits)?;
        let slots = code.shift_left_logical(uint, None, one, slot_bits)?;
        let slot_mask = code.i_sub(uint, None, slots, one)?;
        let scattered = code.i_mul(uint, None, number, scatter)?;
        let scattered = code.shift_right_logical(uint, None, scattered, scatter_shift)?;
        let slot = code.bitwise_and(uint, None, scattered, slot_mask)?;
        let first_slot = code.shift_left_logical(uint, None, tag, slot_bits)?;
        let slot = code.bitwise_or(uint, None, first_slot, slot)?;
        let slot = code.bitwise_and(uint, None, slot, tail_mask)?;
        let first_of_tail = code.i_add(uint, None, head_rows, one)?;
        let in_tail = code.i_add(uint, None, first_of_tail, slot)?;
        let is_in_head = code.u_less_than(self.boolean, None, number, first_of_tail)?;
        code.select(uint, None, is_in_head, number, in_tail)
    }

    /// Adds the function that counts a barrier.
    fn add_barrier(&self, rewriter: &mut Rewriter, stamp: Stamp, barrier: Barrier) -> Built<Word> {
        let uint = rewriter.uint;
        let field = stamp.field_of(barrier);
        let [mask, unit, zero] = [field.mask(), field.unit(), 0].map(|value| rewriter.constant(value));
        rewriter.add_procedure(|rewriter| {
            let before = rewriter.code.load(uint, None, self.barriers, None, [])?;
            let mut count = rewriter.code.bitwise_and(uint, None, before, mask)?;
            let others = rewriter.code.bitwise_xor(uint, None, before, count)?;
            if barrier == Barrier::Subgroup {
                // Some lanes may have met more in a branch. All must leave with a count that none of them has had.
                count = largest_in_subgroup(rewriter, count)?;
            }
            let code = &mut rewriter.code;
            let is_full = code.i_equal(self.boolean, None, count, mask)?;
            let step = code.select(uint, None, is_full, zero, unit)?;
            let count = code.i_add(uint, None, count, step)?;
            let after = code.bitwise_or(uint, None, others, count)?;
            code.store(self.barriers, after, None, [])
        })
    }

    fn read(&self, rewriter: &mut Rewriter, index: Word) -> Built<Word> {
        let pointer = rewriter.pointer_to(&self.buffer, index)?;
        rewriter.code.load(self.record_type, None, pointer, None, [])
    }

    fn write(&self, rewriter: &mut Rewriter, index: Word, words: [Word; RECORD_WORDS as usize]) -> Built<()> {
        let record = rewriter.code.composite_construct(self.record_type, None, words)?;
        let pointer = rewriter.pointer_to(&self.buffer, index)?;
        rewriter.code.store(pointer, record, None, [])
    }
}

/// The first components of a vector of `uint`.
pub fn components<const COUNT: usize>(rewriter: &mut Rewriter, vector: Word) -> Built<[Word; COUNT]> {
    let mut components = [0; COUNT];
    for (position, component) in (0..).zip(&mut components) {
        *component = rewriter.code.composite_extract(rewriter.uint, None, vector, [position])?;
    }
    Ok(components)
}

/// Over the active lanes.
fn largest_in_subgroup(rewriter: &mut Rewriter, value: Word) -> Built<Word> {
    let subgroup = rewriter.constant(Scope::Subgroup as u32);
    rewriter.code.group_non_uniform_u_max(rewriter.uint, None, subgroup, GroupOperation::Reduce, value, None)
}

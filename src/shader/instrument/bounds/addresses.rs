//! The code that holds an address against the job's buffers.

use super::report::{FIRST_SPAN_WORD, NO_BUFFER, Recorder};
use crate::shader::instrument::accesses::{LONGEST_WALK, Listing};
use crate::shader::instrument::rewriter::{Built, Rewriter};
use crate::shader::spirv::word;
use rspirv::spirv::{Capability, Op, Word};

/// The variables that hold one buffer's start and size.
struct SpanVariables {
    start: Word,
    bytes: Word,
}

/// Whether an access is within bounds, and the position of the buffer that it was meant for.
pub struct Placed {
    pub is_inside: Word,
    pub from: Word,
}

/// The job's buffers, as each invocation reads them from the report buffer when it starts.
pub struct AddressTable {
    pub ulong: Word,
    boolean: Word,
    spans: Vec<SpanVariables>,
    /// The function that reads them.
    pub read: Word,
}

impl AddressTable {
    pub fn new(rewriter: &mut Rewriter, recorder: &Recorder, buffers: usize) -> Built<Self> {
        rewriter.require(Capability::Int64);
        let ulong = rewriter.code.type_int(64, 0);
        let pair = rewriter.code.type_vector(rewriter.uint, 2);
        let mut spans = Vec::new();
        for _ in 0..buffers {
            spans.push(SpanVariables { start: rewriter.add_private(ulong), bytes: rewriter.add_private(ulong) });
        }
        let read = rewriter.add_procedure(|rewriter| {
            let variables = spans.iter().flat_map(|span| [span.start, span.bytes]);
            for (variable, first_word) in variables.zip((FIRST_SPAN_WORD..).step_by(2)) {
                let halves = [recorder.read_word(rewriter, first_word)?, recorder.read_word(rewriter, first_word + 1)?];
                let halves = rewriter.code.composite_construct(pair, None, halves)?;
                let value = rewriter.code.bitcast(ulong, None, halves)?;
                rewriter.code.store(variable, value, None, [])?;
            }
            Ok(())
        })?;
        Ok(Self { ulong, boolean: recorder.boolean, spans, read })
    }

    /// The `bytes` at `address` must lie in the buffer that `base` points into, so that an overrun does not pass by
    /// landing in the next. If `base` is in none, any will do. All three are 64-bit integers.
    pub fn place(&self, rewriter: &mut Rewriter, base: Word, address: Word, bytes: Word) -> Built<Placed> {
        let Self { ulong, boolean, .. } = *self;
        let nowhere = rewriter.constant(NO_BUFFER);
        let never = rewriter.code.i_not_equal(boolean, None, nowhere, nowhere)?;
        let mut from = nowhere;
        let mut is_in_any = never;
        let mut is_in_own = never;
        for (position, span) in self.spans.iter().enumerate() {
            let position = rewriter.constant(position as u32);
            let code = &mut rewriter.code;
            let start = code.load(ulong, None, span.start, None, [])?;
            let size = code.load(ulong, None, span.bytes, None, [])?;
            let offset = code.i_sub(ulong, None, address, start)?;
            let room = code.i_sub(ulong, None, size, offset)?;
            let starts_inside = code.u_less_than(boolean, None, offset, size)?;
            let has_room = code.u_less_than_equal(boolean, None, bytes, room)?;
            let is_inside = code.logical_and(boolean, None, starts_inside, has_room)?;
            // A pointer to a buffer's end belongs to it too.
            let base_offset = code.i_sub(ulong, None, base, start)?;
            let is_own = code.u_less_than_equal(boolean, None, base_offset, size)?;
            let is_both = code.logical_and(boolean, None, is_inside, is_own)?;
            is_in_any = code.logical_or(boolean, None, is_in_any, is_inside)?;
            is_in_own = code.logical_or(boolean, None, is_in_own, is_both)?;
            // Where one buffer ends and the next starts, the pointer is named for the next.
            let starts_here = code.u_less_than(boolean, None, base_offset, size)?;
            let is_unclaimed = code.i_equal(boolean, None, from, nowhere)?;
            let ends_here = code.logical_and(boolean, None, is_own, is_unclaimed)?;
            let names = code.logical_or(boolean, None, starts_here, ends_here)?;
            from = code.select(rewriter.uint, None, names, position, from)?;
        }
        let is_homeless = rewriter.code.i_equal(boolean, None, from, nowhere)?;
        Ok(Placed { is_inside: rewriter.code.select(boolean, None, is_homeless, is_in_any, is_in_own)?, from })
    }

    /// The address that `root` was reached from by adding to it, or else its own. Mistaking the offset for the base
    /// does no harm, as an offset is in no buffer.
    pub fn base_of(&self, rewriter: &mut Rewriter, root: Word, listing: &Listing) -> Built<Word> {
        let mut base = root;
        for _ in 0..LONGEST_WALK {
            let Some(definition) = listing.definition(base) else { break };
            let Some(operand) = word(definition, 0) else { break };
            let is_step = matches!(
                definition.class.opcode,
                Op::ConvertUToPtr | Op::ConvertPtrToU | Op::IAdd | Op::PtrAccessChain | Op::AccessChain | Op::Bitcast
            );
            let is_address = listing.type_of(operand).is_some_and(|ty| match ty.class.opcode {
                Op::TypeInt => word(ty, 0) == Some(u64::BITS),
                opcode => opcode == Op::TypePointer,
            });
            if !is_step || !is_address {
                break;
            }
            base = operand;
        }
        if listing.class_of(base).is_some() {
            return rewriter.code.convert_ptr_to_u(self.ulong, None, base);
        }
        // Arithmetic takes an integer with or without a sign.
        Ok(base)
    }
}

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

/// The values that describe a buffer which was searched for.
struct Found {
    start: Word,
    bytes: Word,
    position: Word,
}

#[derive(Clone, Copy)]
enum Side {
    Above,
    Below,
}

/// Whether an access is within bounds, and the position of the buffer that it was meant for.
pub struct Placed {
    pub is_inside: Word,
    pub from: Word,
}

/// The job's buffers, as each invocation reads them from the report buffer when it starts.
pub struct AddressTable {
    pub ulong: Word,
    uint: Word,
    boolean: Word,
    /// Constants of the type `ulong`.
    zero: Word,
    one: Word,
    spans: Vec<SpanVariables>,
    /// The function that reads them.
    pub read: Word,
}

impl AddressTable {
    pub fn new(rewriter: &mut Rewriter, recorder: &Recorder, buffers: usize) -> Built<Self> {
        rewriter.require(Capability::Int64);
        let ulong = rewriter.code.type_int(64, 0);
        let pair = rewriter.vector(rewriter.uint, 2);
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
        let zero = rewriter.code.constant_bit64(ulong, 0);
        let one = rewriter.code.constant_bit64(ulong, 1);
        Ok(Self { ulong, uint: rewriter.uint, boolean: recorder.boolean, zero, one, spans, read })
    }

    /// The `bytes` at `address` must lie in the buffer that `base` points into, so that an overrun does not pass by
    /// landing in the next. If `base` is in none, or at one's end, the buffer on either side will do. All three are
    /// 64-bit integers.
    ///
    /// The search depends on `base` alone, so that a driver makes it once for all accesses through one pointer.
    pub fn place(&self, rewriter: &mut Rewriter, base: Word, address: Word, bytes: Word) -> Built<Placed> {
        let Self { ulong, boolean, uint, .. } = *self;
        let nowhere = rewriter.constant(NO_BUFFER);
        let above = self.nearest(rewriter, base, Side::Above)?;
        let below = self.nearest(rewriter, base, Side::Below)?;
        let is_in_above = self.holds(rewriter, &above, address, bytes)?;
        let is_in_below = self.holds(rewriter, &below, address, bytes)?;
        let code = &mut rewriter.code;
        let into_above = code.i_sub(ulong, None, base, above.start)?;
        let is_at_home = code.u_less_than(boolean, None, into_above, above.bytes)?;
        let into_below = code.i_sub(ulong, None, base, below.start)?;
        let is_at_end = code.i_equal(boolean, None, into_below, below.bytes)?;
        let is_astray = code.logical_not(boolean, None, is_at_home)?;
        let allows_below = code.logical_or(boolean, None, is_astray, is_at_end)?;
        let is_in_below = code.logical_and(boolean, None, is_in_below, allows_below)?;
        let ended = code.select(uint, None, is_at_end, below.position, nowhere)?;
        Ok(Placed {
            is_inside: code.logical_or(boolean, None, is_in_above, is_in_below)?,
            from: code.select(uint, None, is_at_home, above.position, ended)?,
        })
    }

    /// The same for a pointer that is known to start in the buffer at `position`.
    pub fn place_in(&self, rewriter: &mut Rewriter, position: usize, address: Word, bytes: Word) -> Built<Placed> {
        let span = &self.spans[position];
        let home = Found {
            start: rewriter.code.load(self.ulong, None, span.start, None, [])?,
            bytes: rewriter.code.load(self.ulong, None, span.bytes, None, [])?,
            position: rewriter.constant(position as u32),
        };
        Ok(Placed { is_inside: self.holds(rewriter, &home, address, bytes)?, from: home.position })
    }

    /// Of the buffers with a byte on that side of `base`, the nearest; else any, or an empty one. The byte at `base`
    /// is above it.
    fn nearest(&self, rewriter: &mut Rewriter, base: Word, side: Side) -> Built<Found> {
        let Self { ulong, boolean, uint, zero, one, .. } = *self;
        let mut found = Found { start: zero, bytes: zero, position: rewriter.constant(NO_BUFFER) };
        let mut least = rewriter.code.i_sub(ulong, None, zero, one)?;
        for (position, span) in self.spans.iter().enumerate() {
            let position = rewriter.constant(position as u32);
            let code = &mut rewriter.code;
            let start = code.load(ulong, None, span.start, None, [])?;
            let bytes = code.load(ulong, None, span.bytes, None, [])?;
            let (lower, upper) = match side {
                Side::Above => (base, code.i_add(ulong, None, start, bytes)?),
                Side::Below => (start, base),
            };
            // This wraps for a buffer on the other side, which puts it far away.
            let distance = code.i_sub(ulong, None, upper, lower)?;
            let distance = code.i_sub(ulong, None, distance, one)?;
            let is_nearer = code.u_less_than(boolean, None, distance, least)?;
            least = code.select(ulong, None, is_nearer, distance, least)?;
            found = Found {
                start: code.select(ulong, None, is_nearer, start, found.start)?,
                bytes: code.select(ulong, None, is_nearer, bytes, found.bytes)?,
                position: code.select(uint, None, is_nearer, position, found.position)?,
            };
        }
        Ok(found)
    }

    fn holds(&self, rewriter: &mut Rewriter, buffer: &Found, address: Word, bytes: Word) -> Built<Word> {
        let Self { ulong, boolean, .. } = *self;
        let code = &mut rewriter.code;
        let offset = code.i_sub(ulong, None, address, buffer.start)?;
        let last_offset = code.i_sub(ulong, None, buffer.bytes, bytes)?;
        let is_large_enough = code.u_less_than_equal(boolean, None, bytes, buffer.bytes)?;
        let starts_in_time = code.u_less_than_equal(boolean, None, offset, last_offset)?;
        code.logical_and(boolean, None, is_large_enough, starts_in_time)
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

//! The code that works out what is recorded of one access.

use super::record::Space;
use super::recorder::components;
use super::sites::{Home, WatchedAccess};
use super::stamp::NO_SITE;
use crate::shader::instrument::accesses::{Integer, Length, Listing, Pointer};
use crate::shader::instrument::rewriter::{Built, Rewriter};
use crate::shader::spirv::{self, word};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

/// A stored value is hashed by this many of its parts at most. Two that differ only in later ones pass as equal.
const MOST_HASHED_PARTS: usize = 24;
/// The prime of the 32-bit FNV hash.
const HASH_FACTOR: u32 = 0x0100_0193;

/// Writes that code, right before the access.
pub struct Operands<'a> {
    pub listing: &'a Listing<'a>,
}

impl Operands<'_> {
    /// The two halves of an address; or an offset, and with it the choice of descriptor or the value that is stored.
    pub fn words(&self, rewriter: &mut Rewriter, watched: &WatchedAccess, access: &Instruction) -> Built<[Word; 2]> {
        let pointer = &watched.access.pointer;
        let second = match (watched.home, pointer.descriptor_step(), word(access, 1)) {
            (Home::Address, ..) => return halves(rewriter, pointer.id),
            (Home::Binding { .. }, Some(step), _) => as_uint(rewriter, step.index)?,
            (Home::Shared { .. }, _, Some(value)) if access.class.opcode == Op::Store => self.hash(rewriter, value)?,
            _ => rewriter.constant(0),
        };
        Ok([offset_of(rewriter, pointer)?, second])
    }

    /// `tag`, but not in a lane that throws a value from shared memory away. HLSL's compilers load on both sides of
    /// `?:`, which is no race of the author's.
    pub fn tag(&self, rewriter: &mut Rewriter, watched: &WatchedAccess, tag: u32) -> Built<Word> {
        let mut tag = rewriter.constant(tag);
        if watched.site.space == Space::Shared {
            let none = rewriter.constant(NO_SITE);
            for condition in &watched.access.conditions {
                let (if_true, if_false) = if condition.is_true { (tag, none) } else { (none, tag) };
                tag = rewriter.code.select(rewriter.uint, None, condition.id, if_true, if_false)?;
            }
        }
        Ok(tag)
    }

    /// For a single 32-bit number, this is its bits.
    fn hash(&self, rewriter: &mut Rewriter, value: Word) -> Built<Word> {
        let uint = rewriter.uint;
        let factor = rewriter.constant(HASH_FACTOR);
        let mut hash = rewriter.constant(0);
        let mut pending = Vec::from_iter(self.listing.type_of(value).map(|ty| (value, ty)));
        for _ in 0..MOST_HASHED_PARTS {
            let Some((value, ty)) = pending.pop() else { break };
            for (position, part) in self.parts_of(ty).into_iter().enumerate().rev() {
                let id = part.result_id.unwrap_or(0);
                pending.push((rewriter.code.composite_extract(id, None, value, [position as u32])?, part));
            }
            for bits in bits_of(rewriter, value, ty)? {
                let scaled = rewriter.code.i_mul(uint, None, hash, factor)?;
                hash = rewriter.code.i_add(uint, None, scaled, bits)?;
            }
        }
        Ok(hash)
    }

    /// The types of a composite's parts. An array's first element stands for it, as its length may be specialised.
    fn parts_of(&self, ty: &Instruction) -> Vec<&Instruction> {
        let mut parts: Vec<&Instruction> = spirv::ids(ty).filter_map(|id| self.listing.definition(id)).collect();
        match ty.class.opcode {
            Op::TypeVector | Op::TypeMatrix => parts = parts.repeat(word(ty, 1).unwrap_or(0) as usize),
            Op::TypeArray => parts.truncate(1),
            Op::TypeStruct => parts.truncate(MOST_HASHED_PARTS),
            _ => parts.clear(),
        }
        parts
    }
}

/// The words of a boolean or a number; none for any other type.
fn bits_of(rewriter: &mut Rewriter, value: Word, ty: &Instruction) -> Built<Vec<Word>> {
    let uint = rewriter.uint;
    let has_encoding = ty.operands.len() > 1;
    let bits = match (ty.class.opcode, word(ty, 0)) {
        _ if ty.result_id == Some(uint) => value,
        (Op::TypeBool, _) => {
            let [one, zero] = [1, 0].map(|bit| rewriter.constant(bit));
            rewriter.code.select(uint, None, value, one, zero)?
        }
        (Op::TypeInt | Op::TypeFloat, Some(64)) => return Ok(halves(rewriter, value)?.into()),
        (Op::TypeInt | Op::TypeFloat, Some(32)) => rewriter.code.bitcast(uint, None, value)?,
        (Op::TypeInt, _) => rewriter.code.u_convert(uint, None, value)?,
        (Op::TypeFloat, _) if !has_encoding => {
            let float = rewriter.code.type_float(32, None);
            let widened = rewriter.code.f_convert(float, None, value)?;
            rewriter.code.bitcast(uint, None, widened)?
        }
        _ => return Ok(Vec::new()),
    };
    Ok(vec![bits])
}

/// From the start of the buffer or the variable. No descriptor reaches past 32 bits.
fn offset_of(rewriter: &mut Rewriter, pointer: &Pointer) -> Built<Word> {
    let uint = rewriter.uint;
    let mut offset = rewriter.constant(pointer.offset as u32);
    for step in &pointer.steps {
        if !matches!(step.length, Length::Descriptors(_)) {
            let index = as_uint(rewriter, step.index)?;
            let stride = rewriter.constant(step.stride as u32);
            let bytes = rewriter.code.i_mul(uint, None, index, stride)?;
            offset = rewriter.code.i_add(uint, None, offset, bytes)?;
        }
    }
    Ok(offset)
}

fn as_uint(rewriter: &mut Rewriter, integer: Integer) -> Built<Word> {
    let uint = rewriter.uint;
    match (integer.scalar.size(), integer.scalar.is_signed()) {
        (4, false) => Ok(integer.id),
        (4, true) => rewriter.code.bitcast(uint, None, integer.id),
        (_, false) => rewriter.code.u_convert(uint, None, integer.id),
        (_, true) => rewriter.code.s_convert(uint, None, integer.id),
    }
}

/// Of an address or a 64-bit number, the low half first.
fn halves(rewriter: &mut Rewriter, value: Word) -> Built<[Word; 2]> {
    let pair_type = rewriter.vector(rewriter.uint, 2);
    let pair = rewriter.code.bitcast(pair_type, None, value)?;
    components(rewriter, pair)
}

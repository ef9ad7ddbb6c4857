//! Which bytes of what an access reads are looked at. Compilers load a whole vector for `v.xyz`.

use crate::shader::instrument::accesses::Listing;
use crate::shader::spirv::word;
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

/// A bit for each of the first 32 of its `bytes` that nothing takes from the result of `access`.
pub fn ignored_bytes(listing: &Listing, access: &Instruction, bytes: u32) -> u32 {
    let Some(result) = access.result_id else { return u32::MAX };
    let users = listing.users(result);
    if users.is_empty() {
        return u32::MAX;
    }
    let Some(count) = components(listing, result) else { return 0 };
    let mut taken = Vec::new();
    for &user in users {
        match components_taken(listing, listing.code[user].instruction, result) {
            Some(components) => taken.extend(components),
            None => return 0,
        }
    }
    let mut ignored = 0;
    for byte in 0..bytes.min(u32::BITS) {
        if !taken.contains(&(byte * count / bytes)) {
            ignored |= 1 << byte;
        }
    }
    ignored
}

/// None if the value is no vector.
fn components(listing: &Listing, value: Word) -> Option<u32> {
    let ty = listing.type_of(value)?;
    if ty.class.opcode == Op::TypeVector { word(ty, 1) } else { None }
}

/// None if `user` takes the whole `vector`.
fn components_taken(listing: &Listing, user: &Instruction, vector: Word) -> Option<Vec<u32>> {
    match user.class.opcode {
        Op::CompositeExtract => Some(vec![word(user, 1)?]),
        Op::VectorShuffle => {
            let (first, second) = (word(user, 0)?, word(user, 1)?);
            let in_first = components(listing, first)?;
            let mut taken = Vec::new();
            for operand in 2..user.operands.len() {
                let picked = word(user, operand)?;
                let (source, component) = if picked < in_first { (first, picked) } else { (second, picked - in_first) };
                if source == vector {
                    taken.push(component);
                }
            }
            Some(taken)
        }
        _ => None,
    }
}

//! Finds the conditions under which a loaded value is used at all.
//!
//! HLSL's compilers evaluate both sides of `?:`, `&&` and `||`, so a load that the source guards runs regardless.

use super::listing::Listing;
use super::pointer::LONGEST_WALK;
use crate::shader::spirv::{self, word};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

/// A boolean of the shader's, and the value that it must have.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub id: Word,
    pub is_true: bool,
}

/// What must hold for the result of the instruction at `load` to matter. Each is known before that instruction.
pub fn conditions(load: usize, listing: &Listing) -> Vec<Condition> {
    let mut conditions = Vec::new();
    let mut current = listing.code[load].instruction;
    for _ in 0..LONGEST_WALK {
        let Some(value) = current.result_id else { break };
        let users = listing.users(value);
        let Some(&user) = users.first() else { break };
        if users.iter().any(|other| *other != user) || listing.code[user].place.block != listing.code[load].place.block
        {
            break;
        }
        current = listing.code[user].instruction;
        if has_other_effects(current) {
            break;
        }
        if let Some(condition) = condition_on(value, current, listing)
            && listing.position_of(condition.id).is_none_or(|position| position < load)
        {
            conditions.push(condition);
        }
    }
    conditions
}

/// Whether an operand can reach more than the instruction's own result.
fn has_other_effects(instruction: &Instruction) -> bool {
    let name = instruction.class.opname;
    instruction.class.opcode == Op::FunctionCall
        || ["Atomic", "Group", "Subgroup"].iter().any(|kind| name.starts_with(kind))
}

/// The condition under which `user` takes notice of its operand `value`.
fn condition_on(value: Word, user: &Instruction, listing: &Listing) -> Option<Condition> {
    let first = word(user, 0)?;
    let is_second = word(user, 1) == Some(value);
    let is_third = word(user, 2) == Some(value);
    let is_true = match user.class.opcode {
        _ if first == value || is_second == is_third => return None,
        Op::Select => is_second,
        Op::LogicalAnd => true,
        Op::LogicalOr => false,
        _ => return None,
    };
    Some(Condition { id: single_boolean(first, listing)?, is_true })
}

/// `condition` itself, or the one boolean that it repeats as a vector.
fn single_boolean(condition: Word, listing: &Listing) -> Option<Word> {
    let definition = listing.definition(condition)?;
    let mut single = condition;
    if definition.class.opcode == Op::CompositeConstruct {
        single = word(definition, 0)?;
        if spirv::ids(definition).any(|component| component != single) {
            return None;
        }
    }
    (listing.type_of(single)?.class.opcode == Op::TypeBool).then_some(single)
}

//! Looks for a racing pair among the touches of one cell between two barriers, in linear time.

use super::touch::Touch;
use crate::shader::instrument::trace::AccessKind;
use std::collections::HashMap;

/// Witnesses of one role are kept so that at most two share an owner, and at most two a value. One owner and one value
/// then rule out four at most, so of five there is always one that differs in both.
const MOST_ALIKE: usize = 2;
const MOST_WITNESSES: usize = 2 * MOST_ALIKE + 1;

/// What a store leaves in memory.
#[derive(Clone, Copy, PartialEq)]
struct Value {
    address: u64,
    bytes: u32,
    bits: u32,
}

/// A touch that later ones are held against.
#[derive(Clone, Copy)]
struct Witness<'a> {
    touch: Touch<'a>,
    /// The subgroup or invocation that made it.
    owner: u32,
    /// What it stores; for a load, what its owner last stored there.
    value: Option<Value>,
}

impl Witness<'_> {
    /// Within one subgroup, `other` is the later.
    fn races_with(&self, other: &Self) -> bool {
        let agree = self.value.is_some() && self.value == other.value;
        let is_awaited = self.touch.role.is_exchanged && self.touch.subgroup == other.touch.subgroup;
        self.owner != other.owner && !agree && !is_awaited && self.touch.role.conflicts_with(other.touch.role)
    }

    fn adds_to(&self, witnesses: &[Self]) -> bool {
        let peers = || witnesses.iter().filter(|known| known.touch.role == self.touch.role);
        peers().count() < MOST_WITNESSES
            && peers().filter(|known| known.owner == self.owner).count() < MOST_ALIKE
            && peers().filter(|known| known.value == self.value).count() < MOST_ALIKE
            && !peers().any(|known| known.owner == self.owner && known.value == self.value)
    }
}

/// Each subgroup's touches must be in program order. They are left in another.
pub fn racing_pair<'a>(touches: &mut [Touch<'a>]) -> Option<[Touch<'a>; 2]> {
    let first = touches.first()?;
    let is_private = touches.iter().all(|touch| touch.lane.invocation == first.lane.invocation);
    if is_private || touches.iter().all(|touch| touch.role.kind == AccessKind::Load) {
        return None;
    }
    if let Some(pair) = pair_of_owners(touches, |touch| touch.subgroup) {
        return Some(pair);
    }
    let stretch = |touch: &Touch| (touch.subgroup, touch.lane.subgroup_barriers);
    touches.sort_by_key(stretch);
    let mut stretches = touches.chunk_by(|a, b| stretch(a) == stretch(b));
    stretches.find_map(|unordered| pair_of_owners(unordered, |touch| touch.lane.invocation))
}

fn pair_of_owners<'a>(touches: &[Touch<'a>], owner_of: fn(&Touch) -> u32) -> Option<[Touch<'a>; 2]> {
    let mut witnesses: Vec<Witness> = Vec::new();
    let mut last_stored = HashMap::new();
    for &touch in touches {
        let owner = owner_of(&touch);
        match touch.role.kind {
            AccessKind::Load => {}
            AccessKind::Store => {
                last_stored
                    .insert(owner, Value { address: touch.lane.address, bytes: touch.bytes, bits: touch.lane.stored });
            }
            AccessKind::Atomic => {
                last_stored.remove(&owner);
            }
        }
        let candidate = Witness { touch, owner, value: last_stored.get(&owner).copied() };
        if let Some(rival) = witnesses.iter().find(|known| known.races_with(&candidate)) {
            return Some([rival.touch, touch]);
        }
        if candidate.adds_to(&witnesses) {
            witnesses.push(candidate);
        }
    }
    None
}

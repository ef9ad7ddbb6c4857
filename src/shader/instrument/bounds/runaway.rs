//! Ends a loop that a suppressed load has made endless, such as a search that ran off its array.
//!
//! Only loops that loaded data can keep going get the extra exit, as it would stop a counted loop from unrolling.

use super::report::{MOST_ROUNDS_ASTRAY, Recorder};
use crate::shader::instrument::accesses::{Listing, chain_of};
use crate::shader::instrument::rewriter::{Built, Rewriter};
use crate::shader::instrument::splice::Place;
use crate::shader::spirv::{self, word};
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};
use std::collections::HashSet;

/// The loops that may depend on what the instructions at `loads` give, each by the place of its declaration.
pub fn loops_at_risk(listing: &Listing, loads: &HashSet<Place>) -> HashSet<Place> {
    let fed = values_fed_by(listing, loads);
    let mut at_risk = HashSet::new();
    // SPIR-V allows no return from the part of a loop that leads to its next round.
    let mut continuing = HashSet::new();
    for (position, listed) in listing.code.iter().enumerate() {
        if listed.instruction.class.opcode != Op::LoopMerge {
            continue;
        }
        let merge = word(listed.instruction, 0).unwrap_or(0);
        let inside = listing.code[position..].iter().take_while(|inner| inner.place.block != merge);
        let next_round = word(listed.instruction, 1);
        let rest = inside.clone().skip_while(|inner| Some(inner.place.block) != next_round);
        continuing.extend(rest.map(|inner| inner.place.block).filter(|block| *block != listed.place.block));
        let mut is_fed = false;
        let mut is_counted = false;
        for Branch { condition, instruction } in inside.filter_map(|inner| Branch::of(inner.instruction)) {
            let is_comparison = listing.definition(condition).is_some_and(|test| test.class.opname.contains("Than"));
            let leaves = spirv::ids(instruction).any(|target| target == merge);
            is_fed |= fed.contains(&condition);
            is_counted |= leaves && is_comparison && !fed.contains(&condition);
        }
        if is_fed && !is_counted && !continuing.contains(&listed.place.block) {
            at_risk.insert(listed.place);
        }
    }
    at_risk
}

struct Branch<'a> {
    condition: Word,
    instruction: &'a Instruction,
}

impl<'a> Branch<'a> {
    fn of(instruction: &'a Instruction) -> Option<Self> {
        match instruction.class.opcode {
            Op::BranchConditional | Op::Switch => Some(Self { condition: word(instruction, 0)?, instruction }),
            _ => None,
        }
    }
}

/// The values, variables and functions that the results of `loads` can reach, in whatever order the code runs.
fn values_fed_by(listing: &Listing, loads: &HashSet<Place>) -> HashSet<Word> {
    let loading = listing.code.iter().filter(|listed| loads.contains(&listed.place));
    let mut pending: Vec<Word> = loading.filter_map(|listed| listed.instruction.result_id).collect();
    let mut fed = HashSet::new();
    while let Some(value) = pending.pop() {
        if !fed.insert(value) {
            continue;
        }
        if listing.class_of(value).is_some() {
            pending.extend(listing.arguments(value));
        }
        for user in listing.users(value).iter().map(|user| &listing.code[*user]) {
            let instruction = user.instruction;
            let first = word(instruction, 0).unwrap_or(0);
            pending.extend(instruction.result_id);
            match instruction.class.opcode {
                Op::Store | Op::CopyMemory => pending.push(chain_of(first, listing).0),
                Op::ReturnValue => pending.push(user.function),
                Op::FunctionCall => {
                    let given = spirv::ids(instruction).skip(1).enumerate().filter(|(_, argument)| *argument == value);
                    pending.extend(given.filter_map(|(position, _)| listing.parameter(first, position)?.result_id));
                }
                _ => {}
            }
        }
    }
    fed
}

/// Counts a round if the invocation has loaded out of bounds, and leaves the function once there were too many.
pub fn add_exit(rewriter: &mut Rewriter, recorder: &Recorder) -> Built<()> {
    let uint = rewriter.uint;
    let one = rewriter.constant(1);
    let record = rewriter.code.load(recorder.record_type, None, recorder.load, None, [])?;
    let is_blank = recorder.is_blank(rewriter, record)?;
    let rounds = rewriter.code.load(uint, None, recorder.rounds_astray, None, [])?;
    let more = rewriter.code.i_add(uint, None, rounds, one)?;
    let rounds = rewriter.code.select(uint, None, is_blank, rounds, more)?;
    rewriter.code.store(recorder.rounds_astray, rounds, None, [])?;
    let most = rewriter.constant(MOST_ROUNDS_ASTRAY);
    let is_endless = rewriter.code.u_greater_than(recorder.boolean, None, rounds, most)?;
    rewriter.return_when(is_endless)
}

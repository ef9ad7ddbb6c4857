//! Finds the values that invocations hand to each other through subgroup operations.

use crate::shader::instrument::accesses::{Listing, chain_of};
use crate::shader::spirv::{self, word};
use rspirv::spirv::{Op, StorageClass, Word};
use std::collections::{HashMap, HashSet};

/// Every id that may go into a shuffle or a quad operation, by way of any variables and calls.
pub fn exchanged_values(listing: &Listing) -> HashSet<Word> {
    let mut pending = Vec::new();
    for listed in &listing.code {
        let name = listed.instruction.class.opname;
        if name.starts_with("GroupNonUniformShuffle") || name.starts_with("GroupNonUniformQuad") {
            pending.extend(word(listed.instruction, 1));
        }
    }
    let sources = if pending.is_empty() { HashMap::new() } else { sources_of_each(listing) };
    let mut found = HashSet::new();
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(sources.get(&id).into_iter().flatten());
        }
    }
    found
}

/// A variable comes from all that is stored in it, and a function from all that it returns.
fn sources_of_each(listing: &Listing) -> HashMap<Word, Vec<Word>> {
    let mut sources: HashMap<Word, Vec<Word>> = HashMap::new();
    let mut add = |target: Option<Word>, source: Option<Word>| {
        if let (Some(target), Some(source)) = (target, source) {
            sources.entry(target).or_default().push(source);
        }
    };
    for listed in &listing.code {
        let instruction = listed.instruction;
        let first = word(instruction, 0);
        let is_private =
            |pointer: &Word| matches!(listing.class_of(*pointer), Some(StorageClass::Function | StorageClass::Private));
        match instruction.class.opcode {
            Op::Store => {
                add(first.filter(is_private).map(|pointer| chain_of(pointer, listing).0), word(instruction, 1));
            }
            Op::ReturnValue => add(Some(listed.function), first),
            Op::FunctionCall => {
                add(instruction.result_id, first);
                for (position, argument) in spirv::ids(instruction).skip(1).enumerate() {
                    let parameter = listing.parameter(first.unwrap_or(0), position);
                    add(parameter.and_then(|parameter| parameter.result_id), Some(argument));
                }
            }
            _ => {
                for operand in spirv::ids(instruction) {
                    add(instruction.result_id, Some(operand));
                }
            }
        }
    }
    sources
}

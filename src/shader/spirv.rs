//! Parsing SPIR-V, and the questions that several modules ask of it.

use crate::support::error::{Error, Result};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, MAGIC_NUMBER, Op, Word};
use std::collections::{HashMap, HashSet};

const HEADER_WORDS: usize = 5;
const MOST_IDS: u32 = 4_194_303;

pub fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the SPIR-V is malformed: {cause}")).help("check it with spirv-val")
}

pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let words: Vec<u32> = chunks.iter().map(|chunk| u32::from_le_bytes(*chunk)).collect();
    match words.first() {
        _ if !rest.is_empty() || words.len() < HEADER_WORDS => Err(malformed("it is cut short")),
        Some(&MAGIC_NUMBER) => Ok(words),
        Some(first) if first.swap_bytes() == MAGIC_NUMBER => Ok(words.iter().map(|word| word.swap_bytes()).collect()),
        _ => Err(Error::invalid("this is not SPIR-V").help("a `.spv` file holds the binary form, not assembly text")),
    }
}

/// Parses a module without its non-semantic instructions, which rspirv cannot place.
pub fn parse(words: &[u32]) -> Result<dr::Module> {
    if words[3] > MOST_IDS {
        return Err(malformed("it has more ids than SPIR-V's limit of 4,194,303"));
    }
    let (mut kept, mut rest) = (words[..HEADER_WORDS].to_vec(), &words[HEADER_WORDS..]);
    let mut non_semantic = HashSet::<&Word>::new();
    while let Some(first) = rest.first() {
        let length = Some((first >> 16) as usize).filter(|&length| length > 0);
        let (instruction, after) =
            length.and_then(|length| rest.split_at_checked(length)).ok_or_else(|| malformed("it is cut short"))?;
        match (Op::from_u32(first & 0xffff), instruction) {
            (Some(Op::ExtInstImport), [_, id, name, ..]) if name.to_le_bytes() == *b"NonS" => non_semantic.extend([id]),
            (Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR), [_, _, _, set, ..]) if non_semantic.contains(set) => {}
            // rspirv cannot place this one either, but reads its operands as those of its twin.
            (Some(Op::ExecutionModeId), [_, operands @ ..]) => {
                kept.push(first & 0xffff_0000 | Op::ExecutionMode as u32);
                kept.extend(operands);
            }
            _ => kept.extend(instruction),
        }
        rest = after;
    }
    let parsed = crate::support::error::without_panic(|| dr::load_words(&kept))
        .ok_or_else(|| malformed("an instruction has the wrong operands"))?;
    parsed.map_err(|cause| malformed(cause.to_string().chars().take(200).collect::<String>()))
}

/// Operand `position` as an id or a literal number.
pub fn word(instruction: &Instruction, position: usize) -> Option<Word> {
    match instruction.operands.get(position)? {
        Operand::IdRef(word)
        | Operand::IdScope(word)
        | Operand::LiteralBit32(word)
        | Operand::LiteralExtInstInteger(word) => Some(*word),
        _ => None,
    }
}

pub fn string(instruction: &Instruction, position: usize) -> Option<&str> {
    if let Operand::LiteralString(text) = instruction.operands.get(position)? { Some(text) } else { None }
}

pub fn ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

/// The functions that `entry` can reach, itself first.
pub fn reachable(module: &dr::Module, entry: Word) -> Vec<&dr::Function> {
    let mut unvisited: HashMap<_, _> = module.functions.iter().map(|function| (function.def_id(), function)).collect();
    let (mut found, mut pending) = (Vec::new(), vec![entry]);
    while let Some(id) = pending.pop() {
        let Some(function) = unvisited.remove(&Some(id)) else { continue };
        let calls = function.all_inst_iter().filter(|instruction| instruction.class.opcode == Op::FunctionCall);
        pending.extend(calls.filter_map(|call| word(call, 0)));
        found.push(function);
    }
    found
}

/// An id, or a member of the struct with that id.
pub type Target = (Word, Option<u32>);

/// A module's types, constants and variables, with their names and decorations.
#[derive(Debug, Default)]
pub struct Globals {
    pub definitions: indexmap::IndexMap<Word, Instruction>,
    names: HashMap<Target, String>,
    decorations: HashMap<(Target, Decoration), Option<Operand>>,
}

impl Globals {
    pub fn of(module: &dr::Module) -> Self {
        let mut globals = Self::default();
        globals
            .definitions
            .extend(module.types_global_values.iter().filter_map(|global| Some((global.result_id?, global.clone()))));
        for instruction in module.debug_names.iter().chain(&module.annotations) {
            let of_member = matches!(instruction.class.opcode, Op::MemberName | Op::MemberDecorate);
            let target = (word(instruction, 0).unwrap_or(0), word(instruction, 1).filter(|_| of_member));
            match instruction.operands.get(1 + usize::from(of_member)..) {
                Some([Operand::LiteralString(name)]) if !name.is_empty() => {
                    drop(globals.names.insert(target, name.clone()))
                }
                Some([Operand::Decoration(decoration), rest @ ..]) => {
                    globals.decorations.insert((target, *decoration), rest.first().cloned());
                }
                _ => {}
            }
        }
        globals
    }

    pub fn definition(&self, id: Option<Word>) -> Result<&Instruction> {
        id.and_then(|id| self.definitions.get(&id)).ok_or_else(|| malformed("a type or constant is missing"))
    }

    pub fn name(&self, target: Target) -> Option<&str> {
        self.names.get(&target).map(String::as_str)
    }

    pub fn has(&self, target: Target, decoration: Decoration) -> bool {
        self.decorations.contains_key(&(target, decoration))
    }

    pub fn number(&self, target: Target, decoration: Decoration) -> Option<u32> {
        if let Some(Operand::LiteralBit32(number)) = self.decorations.get(&(target, decoration))? {
            Some(*number)
        } else {
            None
        }
    }

    pub fn built_in(&self, wanted: rspirv::spirv::BuiltIn) -> impl Iterator<Item = (Word, &Instruction)> {
        let decorated = move |id: Word| {
            self.decorations.get(&((id, None), Decoration::BuiltIn)) == Some(&Some(Operand::BuiltIn(wanted)))
        };
        self.definitions.iter().map(|(id, definition)| (*id, definition)).filter(move |(id, _)| decorated(*id))
    }
}

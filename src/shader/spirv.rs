//! Parsing SPIR-V, and the questions that several modules ask of it.

use super::options::Stage;
use crate::support::error::{Error, Result, unknown, without_panic};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{ExecutionModel, MAGIC_NUMBER, Op, SourceLanguage, StorageClass, Word};
use std::collections::{HashMap, HashSet};

const HEADER_WORDS: usize = 5;
/// The word of the header that every id is below.
const ID_BOUND: usize = 3;
/// SPIR-V's own limit. Drivers allocate for the bound, however few ids are used.
const MOST_IDS: u32 = 4_194_303;
/// An instruction's first word holds its opcode in these bits, and its length in the others.
const OPCODE_BITS: u32 = 0xffff;
/// The parser's error may quote a whole instruction.
const SHOWN_CHARACTERS: usize = 200;

pub fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the SPIR-V is malformed: {cause}")).help("check it with spirv-val")
}

/// The words of a module in either byte order.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(malformed("it is cut short"));
    }
    if chunks[0] == MAGIC_NUMBER.to_le_bytes() {
        Ok(chunks.iter().map(|chunk| u32::from_le_bytes(*chunk)).collect())
    } else if chunks[0] == MAGIC_NUMBER.to_be_bytes() {
        Ok(chunks.iter().map(|chunk| u32::from_be_bytes(*chunk)).collect())
    } else {
        Err(Error::invalid("this is not SPIR-V").help("a `.spv` file holds the binary form, not assembly text"))
    }
}

/// Parses what [`words`] gave, without its non-semantic instructions.
pub fn parse(words: &[u32]) -> Result<dr::Module> {
    if words[ID_BOUND] > MOST_IDS {
        return Err(malformed("it has more ids than SPIR-V's limit of 4,194,303"));
    }
    let words = without_what_rspirv_cannot_place(words)?;
    match without_panic(|| dr::load_words(&words)) {
        Some(Ok(module)) => Ok(module),
        Some(Err(cause)) => Err(malformed(cause.to_string().chars().take(SHOWN_CHARACTERS).collect::<String>())),
        None => Err(malformed("an instruction has the wrong operands")),
    }
}

fn without_what_rspirv_cannot_place(words: &[u32]) -> Result<Vec<u32>> {
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut kept = header.to_vec();
    let mut non_semantic_sets = HashSet::new();
    while let Some(first) = rest.first() {
        let length = (first >> 16) as usize;
        if length == 0 || length > rest.len() {
            return Err(malformed("it is cut short"));
        }
        let (instruction, after) = rest.split_at(length);
        match (Op::from_u32(first & OPCODE_BITS), instruction) {
            (Some(Op::ExtInstImport), [_, set, name, ..]) if name.to_le_bytes() == *b"NonS" => {
                non_semantic_sets.insert(*set);
            }
            (Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR), [_, _, _, set, ..])
                if non_semantic_sets.contains(set) => {}
            // rspirv reads its operands as those of its twin. `assemble` puts the opcode back.
            (Some(Op::ExecutionModeId), [_, operands @ ..]) => {
                kept.push(first & !OPCODE_BITS | Op::ExecutionMode as u32);
                kept.extend(operands);
            }
            _ => kept.extend(instruction),
        }
        rest = after;
    }
    Ok(kept)
}

/// Calls the source language unknown if it is one, such as Slang or WGSL, that older validators refuse a module for.
/// It means nothing to a driver.
pub fn hide_newer_language(words: &mut [u32]) {
    let mut start = HEADER_WORDS;
    while let Some(&[first, language]) = words.get(start..start + 2)
        && first >> 16 > 0
        && first & OPCODE_BITS != Op::Function as u32
    {
        if first & OPCODE_BITS == Op::Source as u32 && language > SourceLanguage::HLSL as u32 {
            words[start + 1] = SourceLanguage::Unknown as u32;
        }
        start += (first >> 16) as usize;
    }
}

/// The bytes of a module that [`parse`] gave.
pub fn assemble(mut module: dr::Module) -> Vec<u8> {
    for mode in &mut module.execution_modes {
        // Parsing turned each `OpExecutionModeId` into its twin.
        if ids(mode).count() > 1 {
            *mode = Instruction::new(Op::ExecutionModeId, None, None, std::mem::take(&mut mode.operands));
        }
    }
    module.assemble().into_iter().flat_map(u32::to_le_bytes).collect()
}

/// The names of a module's entry points of `stage`.
pub fn entry_names(binary: &[u8], stage: Stage) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in &parse(&words(binary)?)?.entry_points {
        if stage_of(entry) == Some(stage) {
            names.extend(string(entry, 2).map(String::from));
        }
    }
    Ok(names)
}

/// None for a stage that the runner has no use for.
pub fn stage_of(entry: &Instruction) -> Option<Stage> {
    match entry.operands.first()? {
        Operand::ExecutionModel(ExecutionModel::GLCompute) => Some(Stage::Compute),
        Operand::ExecutionModel(ExecutionModel::Fragment) => Some(Stage::Fragment),
        Operand::ExecutionModel(ExecutionModel::Vertex) => Some(Stage::Vertex),
        _ => None,
    }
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

/// Operand `position` as a literal string.
pub fn string(instruction: &Instruction, position: usize) -> Option<&str> {
    match instruction.operands.get(position)? {
        Operand::LiteralString(text) => Some(text),
        _ => None,
    }
}

/// The ids among the operands.
pub fn ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

/// The id of GLSL's set of extended instructions.
pub fn glsl_set(module: &dr::Module) -> Option<Word> {
    module.ext_inst_imports.iter().find(|import| string(import, 0) == Some("GLSL.std.450"))?.result_id
}

/// The storage class of a variable; none for any other instruction.
pub fn variable_class(definition: &Instruction) -> Option<StorageClass> {
    match (definition.class.opcode, definition.operands.first()) {
        (Op::Variable, Some(Operand::StorageClass(class))) => Some(*class),
        _ => None,
    }
}

/// The entry point called `name`. Without a name, it is `main` or the only one.
pub fn entry_point<'a>(module: &'a dr::Module, name: Option<&str>) -> Result<&'a Instruction> {
    if let (None, [only]) = (name, module.entry_points.as_slice()) {
        return Ok(only);
    }
    let name = name.unwrap_or("main");
    let name_of = |entry: &'a Instruction| string(entry, 2).unwrap_or("");
    match module.entry_points.iter().find(|entry| name_of(entry) == name) {
        Some(entry) => Ok(entry),
        None => Err(unknown("entry point", name, module.entry_points.iter().map(name_of))),
    }
}

/// The functions that `entry` can reach, itself first.
pub fn reachable(module: &dr::Module, entry: Word) -> Vec<&dr::Function> {
    let mut unvisited: HashMap<_, _> = module.functions.iter().map(|function| (function.def_id(), function)).collect();
    let mut found = Vec::new();
    let mut pending = vec![entry];
    while let Some(id) = pending.pop() {
        let Some(function) = unvisited.remove(&Some(id)) else { continue };
        let calls = function.all_inst_iter().filter(|instruction| instruction.class.opcode == Op::FunctionCall);
        pending.extend(calls.filter_map(|call| word(call, 0)));
        found.push(function);
    }
    found
}

//! The code that an entry point can reach, arranged for following values back and forth.

use crate::shader::globals::Globals;
use crate::shader::instrument::blocks::{file_names, location_of};
use crate::shader::instrument::splice::Place;
use crate::shader::location::Location;
use crate::shader::spirv::{self, word};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass, Word};
use std::collections::HashMap;

/// An instruction of a function.
pub struct Listed<'a> {
    pub instruction: &'a Instruction,
    pub place: Place,
    pub function: Word,
    pub location: Option<Location>,
    /// Whether it is in its function's first block, which runs before all others.
    pub leads_function: bool,
}

/// Instructions are named by their positions in [`Self::code`].
pub struct Listing<'a> {
    pub globals: &'a Globals,
    pub code: Vec<Listed<'a>>,
    definitions: HashMap<Word, usize>,
    users: HashMap<Word, Vec<usize>>,
    /// The parameters of each function, by its id.
    signatures: HashMap<Word, &'a [Instruction]>,
    /// Each parameter's function, and its position there.
    parameters: HashMap<Word, (Word, usize)>,
}

impl<'a> Listing<'a> {
    pub fn of(module: &'a dr::Module, entry: Word, globals: &'a Globals) -> Self {
        let mut listing = Self {
            globals,
            code: Vec::new(),
            definitions: HashMap::new(),
            users: HashMap::new(),
            signatures: HashMap::new(),
            parameters: HashMap::new(),
        };
        let files = file_names(module);
        for function in spirv::reachable(module, entry) {
            let id = function.def_id().unwrap_or(0);
            listing.signatures.insert(id, &function.parameters);
            for (position, parameter) in function.parameters.iter().enumerate() {
                listing.parameters.insert(parameter.result_id.unwrap_or(0), (id, position));
            }
            let mut location = None;
            for (number, block) in function.blocks.iter().enumerate() {
                for (position, instruction) in block.instructions.iter().enumerate() {
                    if instruction.class.opcode == Op::Line {
                        location = location_of(instruction, &files);
                    }
                    let place = Place { block: block.label_id().unwrap_or(0), position };
                    let location = location.clone();
                    listing.add(Listed { instruction, place, function: id, location, leads_function: number == 0 });
                }
            }
        }
        listing
    }

    fn add(&mut self, listed: Listed<'a>) {
        let position = self.code.len();
        if let Some(id) = listed.instruction.result_id {
            self.definitions.insert(id, position);
        }
        for id in spirv::ids(listed.instruction) {
            self.users.entry(id).or_default().push(position);
        }
        self.code.push(listed);
    }

    /// None for a global or a parameter.
    pub fn position_of(&self, id: Word) -> Option<usize> {
        self.definitions.get(&id).copied()
    }

    pub fn definition(&self, id: Word) -> Option<&'a Instruction> {
        if let Some(position) = self.position_of(id) {
            return Some(self.code[position].instruction);
        }
        match self.parameters.get(&id) {
            Some((function, position)) => self.parameter(*function, *position),
            None => self.globals.definitions.get(&id),
        }
    }

    /// The definition of what operand `position` names.
    pub fn operand(&self, instruction: &Instruction, position: usize) -> Option<&'a Instruction> {
        self.definition(word(instruction, position)?)
    }

    /// The definition of a value's type.
    pub fn type_of(&self, value: Word) -> Option<&'a Instruction> {
        self.definition(self.definition(value)?.result_type?)
    }

    /// None unless `value` is a pointer.
    pub fn class_of(&self, value: Word) -> Option<StorageClass> {
        match self.type_of(value)?.operands.first()? {
            Operand::StorageClass(class) => Some(*class),
            _ => None,
        }
    }

    /// An instruction is listed once for each operand that names `id`.
    pub fn users(&self, id: Word) -> &[usize] {
        self.users.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn parameter(&self, function: Word, position: usize) -> Option<&'a Instruction> {
        self.signatures.get(&function)?.get(position)
    }

    /// What the calls pass for a parameter.
    pub fn arguments(&self, parameter: Word) -> Vec<Word> {
        let Some(&(function, position)) = self.parameters.get(&parameter) else { return Vec::new() };
        self.users(function).iter().filter_map(|&call| word(self.code[call].instruction, position + 1)).collect()
    }
}

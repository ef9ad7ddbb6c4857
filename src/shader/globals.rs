//! What a module declares outside its functions.

use super::spirv::{malformed, word};
use crate::support::error::Result;
use indexmap::IndexMap;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, Word};
use std::collections::HashMap;

/// What a name or a decoration is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Id(Word),
    Member { of: Word, position: u32 },
}

impl From<Word> for Subject {
    fn from(id: Word) -> Self {
        Self::Id(id)
    }
}

/// A module's types, constants and variables, with their names and decorations.
#[derive(Debug, Default)]
pub struct Globals {
    pub definitions: IndexMap<Word, Instruction>,
    /// A constant has several if others were defined as equal to it. Its own comes first.
    names: HashMap<Subject, Vec<String>>,
    /// With the decoration's first operand, where it has one.
    decorations: HashMap<(Subject, Decoration), Option<Operand>>,
}

impl Globals {
    pub fn of(module: &dr::Module) -> Self {
        let mut globals = Self::default();
        for definition in &module.types_global_values {
            if let Some(id) = definition.result_id {
                globals.definitions.insert(id, definition.clone());
            }
        }
        for instruction in module.debug_names.iter().chain(&module.annotations) {
            globals.annotate(instruction);
        }
        globals
    }

    fn annotate(&mut self, instruction: &Instruction) {
        let (subject, said) = match (instruction.class.opcode, instruction.operands.as_slice()) {
            (Op::MemberName | Op::MemberDecorate, [Operand::IdRef(of), Operand::LiteralBit32(position), said @ ..]) => {
                (Subject::Member { of: *of, position: *position }, said)
            }
            (_, [Operand::IdRef(id), said @ ..]) => (Subject::Id(*id), said),
            _ => return,
        };
        match said {
            [Operand::LiteralString(name)] if !name.is_empty() => {
                self.names.entry(subject).or_default().push(name.clone());
            }
            [Operand::Decoration(decoration), operands @ ..] => {
                self.decorations.insert((subject, *decoration), operands.first().cloned());
            }
            _ => {}
        }
    }

    pub fn definition(&self, id: Option<Word>) -> Result<&Instruction> {
        id.and_then(|id| self.definitions.get(&id)).ok_or_else(|| malformed("a type or constant is missing"))
    }

    /// The type that a variable holds.
    pub fn pointee(&self, variable: &Instruction) -> Result<Option<Word>> {
        Ok(word(self.definition(variable.result_type)?, 1))
    }

    pub fn name(&self, subject: impl Into<Subject>) -> Option<&str> {
        self.names(subject).first().map(String::as_str)
    }

    pub fn names(&self, subject: impl Into<Subject>) -> &[String] {
        self.names.get(&subject.into()).map(Vec::as_slice).unwrap_or_default()
    }

    pub fn has(&self, subject: impl Into<Subject>, decoration: Decoration) -> bool {
        self.decorations.contains_key(&(subject.into(), decoration))
    }

    /// Whether anything has the decoration.
    pub fn any_has(&self, decoration: Decoration) -> bool {
        self.decorations.keys().any(|(_, given)| *given == decoration)
    }

    /// The number that a decoration gives, such as a binding or an offset.
    pub fn number(&self, subject: impl Into<Subject>, decoration: Decoration) -> Option<u32> {
        match self.operand(subject.into(), decoration)? {
            Operand::LiteralBit32(number) => Some(*number),
            _ => None,
        }
    }

    /// The variables and constants that are decorated as `wanted`.
    pub fn built_in(&self, wanted: BuiltIn) -> impl Iterator<Item = (Word, &Instruction)> {
        let all = self.definitions.iter().map(|(id, definition)| (*id, definition));
        all.filter(move |(id, _)| {
            self.operand(Subject::Id(*id), Decoration::BuiltIn) == Some(&Operand::BuiltIn(wanted))
        })
    }

    fn operand(&self, subject: Subject, decoration: Decoration) -> Option<&Operand> {
        self.decorations.get(&(subject, decoration))?.as_ref()
    }
}

//! How values split into the parts that are followed separately: components, members and elements.

use crate::shader::globals::{Globals, Subject};
use crate::shader::spirv::{self, word};
use crate::shader::types::Resolver;
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op, Word};
use std::collections::HashMap;

/// A value that would have more parts is followed as a whole. This holds a thread's tile of a matrix product.
const MOST_PARTS: usize = 256;

/// The parts of each of a module's types.
pub struct Splits<'a> {
    globals: &'a Globals,
    types: HashMap<Word, Split>,
}

#[derive(Clone)]
struct Split {
    parts: usize,
    /// The bits of a scalar, or of each component of a vector; else 0.
    width: u32,
    inner: Inner,
}

#[derive(Clone)]
enum Inner {
    /// One part stands for all that it holds.
    Whole,
    Elements {
        ty: Word,
        count: usize,
    },
    /// The parts of one element stand for those of all.
    Merged {
        ty: Word,
    },
    Members(Vec<Word>),
}

/// Where an index leads within a value.
pub struct Step {
    /// None within a value that is followed as a whole.
    pub ty: Option<Word>,
    /// The first part of each element that the index may mean.
    pub offsets: Vec<usize>,
    /// Whether those parts stand for that one element and nothing else.
    pub is_exact: bool,
}

impl<'a> Splits<'a> {
    pub fn of(resolver: &mut Resolver<'a>) -> Self {
        let mut splits = Self { globals: resolver.globals, types: HashMap::new() };
        for (&id, definition) in &splits.globals.definitions {
            if definition.result_type.is_none() {
                let split = splits.split(definition, resolver);
                splits.types.insert(id, split);
            }
        }
        splits
    }

    fn split(&self, definition: &Instruction, resolver: &mut Resolver) -> Split {
        let whole = |width| Split { parts: 1, width, inner: Inner::Whole };
        let (count, width) = match definition.class.opcode {
            Op::TypeBool => return whole(1),
            Op::TypeInt | Op::TypeFloat => return whole(word(definition, 0).unwrap_or(0)),
            Op::TypeStruct => {
                let members: Vec<Word> = spirv::ids(definition).collect();
                let parts = members.iter().map(|member| self.parts(Some(*member))).sum();
                if !(1..=MOST_PARTS * MOST_PARTS).contains(&parts) {
                    return whole(0);
                }
                return Split { parts, width: 0, inner: Inner::Members(members) };
            }
            Op::TypeVector => (word(definition, 1).map(u64::from), self.width(word(definition, 0))),
            Op::TypeMatrix => (word(definition, 1).map(u64::from), 0),
            Op::TypeArray => (resolver.bits(word(definition, 1)).ok(), 0),
            Op::TypeRuntimeArray => (None, 0),
            _ => return whole(0),
        };
        let ty = word(definition, 0).unwrap_or(0);
        let each = self.parts(Some(ty));
        match count {
            Some(count) if (1..=(MOST_PARTS / each) as u64).contains(&count) => {
                let count = count as usize;
                Split { parts: count * each, width, inner: Inner::Elements { ty, count } }
            }
            _ => Split { parts: each, width, inner: Inner::Merged { ty } },
        }
    }

    fn get(&self, ty: Option<Word>) -> Option<&Split> {
        self.types.get(&ty?)
    }

    /// At least 1.
    pub fn parts(&self, ty: Option<Word>) -> usize {
        self.get(ty).map_or(1, |split| split.parts)
    }

    /// The bits of a scalar, or of each component of a vector; else 0.
    pub fn width(&self, ty: Option<Word>) -> u32 {
        self.get(ty).map_or(0, |split| split.width)
    }

    /// The elements of a value that has a part or more for each of them.
    pub fn length(&self, ty: Option<Word>) -> Option<usize> {
        match self.get(ty)?.inner {
            Inner::Elements { count, .. } => Some(count),
            _ => None,
        }
    }

    /// `index` is none where it is not constant.
    pub fn step(&self, ty: Option<Word>, index: Option<u64>) -> Option<Step> {
        Some(match self.get(ty).map_or(&Inner::Whole, |split| &split.inner) {
            Inner::Whole => Step { ty: None, offsets: vec![0], is_exact: false },
            &Inner::Merged { ty } => Step { ty: Some(ty), offsets: vec![0], is_exact: false },
            &Inner::Elements { ty, count } => {
                let ty = Some(ty);
                let each = self.parts(ty);
                match index.filter(|index| *index < count as u64) {
                    Some(index) => Step { ty, offsets: vec![index as usize * each], is_exact: true },
                    None => Step { ty, offsets: (0..count).map(|index| index * each).collect(), is_exact: false },
                }
            }
            Inner::Members(members) => {
                let (before, after) = members.split_at_checked(usize::try_from(index?).ok()?)?;
                let offset = before.iter().map(|member| self.parts(Some(*member))).sum();
                Step { ty: Some(*after.first()?), offsets: vec![offset], is_exact: true }
            }
        })
    }

    /// How many bytes into a value in a block an index leads.
    pub fn byte_offset(&self, ty: Option<Word>, index: Option<u64>) -> Option<usize> {
        let index = u32::try_from(index?).ok()?;
        let offset = match self.globals.definition(ty).ok()?.class.opcode {
            Op::TypeStruct => self.globals.number(Subject::Member { of: ty?, position: index }, Decoration::Offset)?,
            Op::TypeArray => self.globals.number(ty?, Decoration::ArrayStride)?.checked_mul(index)?,
            Op::TypeVector => (self.width(ty) / 8).checked_mul(index)?,
            _ => return None,
        };
        Some(offset as usize)
    }
}

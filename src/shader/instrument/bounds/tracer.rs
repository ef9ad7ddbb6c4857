//! Follows an index back to the inputs of a launch.

use super::ranges::{Formulas, Term};
use crate::shader::instrument::accesses::{LONGEST_WALK, Listing, Origin, Pointer};
use crate::shader::spirv::{self, word};
use crate::shader::types::Resolver;
use rspirv::dr::Instruction;
use rspirv::spirv::{BuiltIn, Op, StorageClass, Word};
use std::collections::HashMap;

/// Works out [`Formulas`] for the values that it is asked about.
pub struct Tracer<'a, 'b> {
    listing: &'a Listing<'a>,
    resolver: &'a mut Resolver<'b>,
    pub formulas: Formulas,
    /// By their variables.
    built_ins: HashMap<Word, BuiltIn>,
    /// The position of each local variable's only store; none if it has more, or other uses than loads.
    only_stores: HashMap<Word, Option<usize>>,
    depth: usize,
}

impl<'a, 'b> Tracer<'a, 'b> {
    pub fn new(listing: &'a Listing<'a>, resolver: &'a mut Resolver<'b>) -> Self {
        use BuiltIn::*;
        let mut built_ins = HashMap::new();
        for built_in in [LocalInvocationId, LocalInvocationIndex, WorkgroupId, NumWorkgroups, GlobalInvocationId] {
            built_ins.extend(listing.globals.built_in(built_in).map(|(variable, _)| (variable, built_in)));
        }
        Self { listing, resolver, formulas: Formulas::default(), built_ins, only_stores: HashMap::new(), depth: 0 }
    }

    /// The position of the term that gives `id`.
    pub fn trace(&mut self, id: Word) -> Option<usize> {
        if let Some(known) = self.formulas.by_id.get(&id) {
            return *known;
        }
        if self.depth >= LONGEST_WALK {
            return None;
        }
        self.depth += 1;
        let term = self.term_of(id);
        self.depth -= 1;
        self.formulas.by_id.insert(id, term);
        term
    }

    fn term_of(&mut self, id: Word) -> Option<usize> {
        let listing = self.listing;
        let definition = listing.definition(id)?;
        let ty = listing.type_of(id)?;
        let opcode = definition.class.opcode;
        let term = match opcode {
            _ if ty.class.opcode != Op::TypeInt => return None,
            Op::Constant | Op::ConstantNull | Op::SpecConstant | Op::SpecConstantOp => {
                Term::Constant(self.resolver.constant(Some(id)).ok()?.try_into().ok()?)
            }
            _ if word(ty, 0) != Some(u32::BITS) => return None,
            Op::Bitcast | Op::CopyObject => return self.trace(word(definition, 0)?),
            Op::Load => match self.stored_value(id) {
                Some(value) => return self.trace(value),
                None => self.input(id)?,
            },
            Op::CompositeExtract => {
                let vector = listing.operand(definition, 0)?;
                let axis = word(definition, 1)? as usize;
                match vector.class.opcode {
                    Op::ConstantComposite | Op::SpecConstantComposite => return self.trace(word(vector, axis)?),
                    Op::Load => Term::BuiltIn(*self.built_ins.get(&word(vector, 0)?)?, axis),
                    _ => return None,
                }
            }
            // These two bound their result whatever their first operand is.
            Op::UMod | Op::BitwiseAnd => {
                let left = self.trace(word(definition, 0)?).unwrap_or_else(|| self.add(Term::Unknown));
                Term::Operation(opcode, left, self.trace(word(definition, 1)?)?)
            }
            _ if definition.operands.len() == 2 && spirv::ids(definition).count() == 2 => {
                Term::Operation(opcode, self.trace(word(definition, 0)?)?, self.trace(word(definition, 1)?)?)
            }
            _ => return None,
        };
        Some(self.add(term))
    }

    fn add(&mut self, term: Term) -> usize {
        self.formulas.terms.push(term);
        self.formulas.terms.len() - 1
    }

    /// What a load of a built-in or a push constant gives.
    fn input(&mut self, load: Word) -> Option<Term> {
        let listing = self.listing;
        if let Some(offset) = self.push_offset(load) {
            return Some(Term::Pushed(offset));
        }
        let pointer = listing.operand(listing.definition(load)?, 0)?;
        match pointer.class.opcode {
            Op::Variable => Some(Term::BuiltIn(*self.built_ins.get(&pointer.result_id?)?, 0)),
            Op::AccessChain | Op::InBoundsAccessChain => {
                let built_in = *self.built_ins.get(&word(pointer, 0)?)?;
                Some(Term::BuiltIn(built_in, self.constant(word(pointer, 1)?)? as usize))
            }
            _ => None,
        }
    }

    fn constant(&mut self, id: Word) -> Option<u32> {
        let position = self.trace(id)?;
        if let Term::Constant(value) = self.formulas.terms[position] { Some(value) } else { None }
    }

    /// Where in the push constants a value comes from, if it is used as it stands there.
    pub fn push_offset(&mut self, mut value: Word) -> Option<u64> {
        for _ in 0..LONGEST_WALK {
            let definition = self.listing.definition(value)?;
            value = match definition.class.opcode {
                Op::ConvertUToPtr | Op::Bitcast | Op::CopyObject => word(definition, 0)?,
                Op::Load => match self.stored_value(value) {
                    Some(stored) => stored,
                    None => return self.offset_in_push_constants(definition),
                },
                _ => return None,
            };
        }
        None
    }

    fn offset_in_push_constants(&mut self, load: &Instruction) -> Option<u64> {
        let pointer = word(load, 0)?;
        if self.listing.class_of(pointer)? != StorageClass::PushConstant {
            return None;
        }
        let pointer = Pointer::follow(pointer, self.listing, self.resolver).ok()?;
        if pointer.origin != Origin::PushConstants || pointer.is_inherited {
            return None;
        }
        let mut offset = pointer.offset;
        for step in &pointer.steps {
            offset = offset.checked_add(step.stride.checked_mul(self.constant(step.index.id)?.into())?)?;
        }
        Some(offset)
    }

    /// What `load` gets from a local variable that is written once, and surely before.
    fn stored_value(&mut self, load: Word) -> Option<Word> {
        let listing = self.listing;
        let position = listing.position_of(load)?;
        let loaded = &listing.code[position];
        let variable = word(loaded.instruction, 0)?;
        if spirv::variable_class(listing.definition(variable)?)? != StorageClass::Function {
            return None;
        }
        let store = (*self.only_stores.entry(variable).or_insert_with(|| only_store(variable, listing)))?;
        let stored = &listing.code[store];
        if store < position && (stored.leads_function || stored.place.block == loaded.place.block) {
            return word(stored.instruction, 1);
        }
        None
    }
}

fn only_store(variable: Word, listing: &Listing) -> Option<usize> {
    let opcode_at = |position: usize| listing.code[position].instruction.class.opcode;
    let mut others = listing.users(variable).iter().filter(|user| opcode_at(**user) != Op::Load);
    match (others.next(), others.next()) {
        (Some(&only), None) if opcode_at(only) == Op::Store => Some(only),
        _ => None,
    }
}

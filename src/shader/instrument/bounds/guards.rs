//! Puts the tests before each access, and keeps the access from happening where one fails.

use super::addresses::AddressTable;
use super::report::Recorder;
use super::runaway;
use super::verdicts::{OpenTest, Tester, Verdict};
use super::{Check, Checks, Need, Test};
use crate::shader::globals::Globals;
use crate::shader::instrument::accesses::{Access, Effect, Extent, LONGEST_WALK, Listing};
use crate::shader::instrument::rewriter::{Built, Rewriter};
use crate::shader::instrument::splice::Place;
use crate::shader::spirv::{self, word};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Capability, Op, StorageClass, Word};
use std::collections::HashMap;

/// What the copy is to check.
pub struct Probe<'a> {
    pub checks: &'a Checks,
    /// One for each check.
    pub needs: &'a [Need],
    pub listing: &'a Listing<'a>,
    pub entry: Word,
    pub binding: u32,
    /// How many spans the report buffer lists.
    pub buffers: usize,
}

/// An access with its open tests.
struct Guarded<'a> {
    access: &'a Access,
    tests: Vec<OpenTest>,
}

impl Probe<'_> {
    pub fn add_to(&self, rewriter: &mut Rewriter) -> Built<()> {
        let function_count = rewriter.code.module_ref().functions.len();
        let guarded = self.by_place();
        let all = || guarded.values().flatten();
        let loads = all().filter(|one| one.access.effect == Effect::Load).map(|one| one.access.place).collect();
        let loops_at_risk = runaway::loops_at_risk(self.listing, &loads);

        let recorder = Recorder::new(rewriter, self.binding);
        let hand_in = recorder.add_hand_in(rewriter)?;
        let mut table = None;
        let mut steps = Vec::new();
        if all().flat_map(|one| &one.tests).any(|open| open.test == Test::Address) {
            steps.push(table.insert(AddressTable::new(rewriter, &recorder, self.buffers)?).read);
        }
        steps.extend([self.entry, hand_in]);
        rewriter.replace_entry(&steps)?;

        let size_words = self.checks.size_words(self.buffers);
        let tester = Tester { listing: self.listing, recorder, table, size_words, inherited: HashMap::new() };
        let mut writer = Writer { tester, stand_ins: HashMap::new() };
        rewriter.rewrite(function_count, |rewriter, place, instruction| {
            if matches!(instruction.class.opcode, Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation) {
                rewriter.code.function_call(rewriter.void, None, hand_in, [])?;
            }
            if loops_at_risk.contains(&place) {
                runaway::add_exit(rewriter, &writer.tester.recorder)?;
            }
            match guarded.get(&place) {
                Some(accesses) => writer.guard(rewriter, accesses, instruction),
                None => rewriter.keep(instruction),
            }
        })
    }

    /// A call is listed even with no open test, as it must clear what an earlier call left for its parameters.
    fn by_place(&self) -> HashMap<Place, Vec<Guarded<'_>>> {
        let mut all: Vec<Guarded> =
            self.checks.accesses.iter().map(|access| Guarded { access, tests: Vec::new() }).collect();
        for (position, Check { access, test }) in self.checks.checks.iter().enumerate() {
            let Need { is_open, spare_bytes, home } = self.needs[position];
            if is_open {
                let number = self.checks.record_number(position);
                all[*access].tests.push(OpenTest { test: *test, number, spare_bytes, home });
            }
        }
        let mut by_place: HashMap<Place, Vec<Guarded>> = HashMap::new();
        for guarded in all {
            if !guarded.tests.is_empty() || matches!(guarded.access.effect, Effect::Pass(_)) {
                by_place.entry(guarded.access.place).or_default().push(guarded);
            }
        }
        by_place
    }
}

struct Writer<'a> {
    tester: Tester<'a>,
    /// What a suppressed access gives, by its type.
    stand_ins: HashMap<Word, Word>,
}

impl Writer<'_> {
    fn guard(&mut self, rewriter: &mut Rewriter, accesses: &[Guarded], mut instruction: Instruction) -> Built<()> {
        let mut all_hold = None;
        let mut is_redirected = instruction.class.opcode == Op::Load;
        for Guarded { access, tests } in accesses {
            let variable = self.variable_for(rewriter, access.effect)?;
            let mut indices = access.pointer.indices.clone();
            for open in tests {
                let Verdict { holds, record } = self.tester.test(rewriter, access, open, &mut indices)?;
                let is_well = self.holds_or_is_unused(rewriter, holds, access)?;
                self.tester.recorder.note(rewriter, variable, is_well, record)?;
                all_hold = Some(match all_hold {
                    Some(earlier) => rewriter.code.logical_and(self.tester.recorder.boolean, None, earlier, holds)?,
                    None => holds,
                });
                is_redirected &=
                    matches!(open.test, Test::Index(_)) || access.pointer.class == StorageClass::UniformConstant;
            }
            if is_redirected && matches!(access.extent, Extent::Pointee) {
                instruction.operands[0] = Operand::IdRef(self.tester.rebuilt(rewriter, &access.pointer, &indices)?);
            }
        }
        let all_hold = match all_hold {
            Some(all_hold) if instruction.class.opcode != Op::FunctionCall => all_hold,
            _ => return rewriter.keep(instruction),
        };
        let Some(ty) = instruction.result_type else { return rewriter.keep_when(all_hold, instruction, None) };
        let definition = rewriter.globals.definitions.get(&ty).ok_or(dr::Error::BlockNotFound)?;
        match definition.class.opcode {
            // A descriptor cannot be chosen by a branch, so the array's first serves.
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => rewriter.keep(instruction),
            Op::TypeInt | Op::TypeFloat | Op::TypeBool | Op::TypeVector if is_redirected => {
                self.load_or_zero(rewriter, all_hold, instruction, definition)
            }
            Op::TypePointer => {
                let pair = rewriter.vector(rewriter.uint, 2);
                let zeros = self.stand_in(rewriter, pair);
                let null = rewriter.code.bitcast(ty, None, zeros)?;
                rewriter.keep_when(all_hold, instruction, Some(null))
            }
            _ => {
                let stand_in = self.stand_in(rewriter, ty);
                rewriter.keep_when(all_hold, instruction, Some(stand_in))
            }
        }
    }

    /// The variable that takes the record of an access. That of a parameter is cleared first.
    fn variable_for(&mut self, rewriter: &mut Rewriter, effect: Effect) -> Built<Word> {
        match effect {
            Effect::Load => Ok(self.tester.recorder.load),
            Effect::Store => Ok(self.tester.recorder.store),
            Effect::Pass(parameter) => {
                let variable = self.tester.variable_of(rewriter, parameter);
                let blank = self.stand_in(rewriter, self.tester.recorder.record_type);
                rewriter.code.store(variable, blank, None, [])?;
                Ok(variable)
            }
        }
    }

    fn holds_or_is_unused(&self, rewriter: &mut Rewriter, mut holds: Word, access: &Access) -> Built<Word> {
        let boolean = self.tester.recorder.boolean;
        for condition in &access.conditions {
            let is_unused =
                if condition.is_true { rewriter.code.logical_not(boolean, None, condition.id)? } else { condition.id };
            holds = rewriter.code.logical_or(boolean, None, holds, is_unused)?;
        }
        Ok(holds)
    }

    /// The commonest access takes no branch: `load` reads the array's first element, and the result is dropped.
    fn load_or_zero(
        &mut self,
        rewriter: &mut Rewriter,
        holds: Word,
        mut load: Instruction,
        ty: &Instruction,
    ) -> Built<()> {
        let type_id = ty.result_id.unwrap_or(0);
        let loaded = rewriter.code.id();
        let result = load.result_id.replace(loaded);
        rewriter.keep(load)?;
        let mut condition = holds;
        if let (Op::TypeVector, Some(count)) = (ty.class.opcode, word(ty, 1)) {
            let booleans = rewriter.vector(self.tester.recorder.boolean, count);
            condition = rewriter.code.composite_construct(booleans, None, vec![holds; count as usize])?;
        }
        let zero = self.stand_in(rewriter, type_id);
        rewriter.code.select(type_id, result, condition, loaded, zero)?;
        Ok(())
    }

    /// Zeros, as robust access gives on most devices. SPIR-V has no constant for a struct that holds an address.
    fn stand_in(&mut self, rewriter: &mut Rewriter, ty: Word) -> Word {
        *self.stand_ins.entry(ty).or_insert_with(|| {
            let mut parts = Vec::new();
            add_parts(rewriter.globals, ty, 0, &mut parts);
            for capability in parts.iter().copied().filter_map(arithmetic_capability) {
                rewriter.require(capability);
            }
            if parts.iter().all(|part| part.class.opcode != Op::TypePointer) {
                return rewriter.code.constant_null(ty);
            }
            rewriter.undefined(ty)
        })
    }
}

/// Lists `ty` and all that it is made of, each once.
fn add_parts<'a>(globals: &'a Globals, ty: Word, depth: usize, parts: &mut Vec<&'a Instruction>) {
    let Some(definition) = globals.definitions.get(&ty) else { return };
    if depth > LONGEST_WALK || parts.contains(&definition) {
        return;
    }
    parts.push(definition);
    if definition.class.opcode != Op::TypePointer {
        for part in spirv::ids(definition) {
            add_parts(globals, part, depth + 1, parts);
        }
    }
}

/// A shader may only load, store and convert a small number without this, and a guard chooses between two.
fn arithmetic_capability(ty: &Instruction) -> Option<Capability> {
    match (ty.class.opcode, ty.operands.as_slice()) {
        (Op::TypeInt, [Operand::LiteralBit32(8), _]) => Some(Capability::Int8),
        (Op::TypeInt, [Operand::LiteralBit32(16), _]) => Some(Capability::Int16),
        (Op::TypeFloat, [Operand::LiteralBit32(16)]) => Some(Capability::Float16),
        _ => None,
    }
}

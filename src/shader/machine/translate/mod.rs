//! Turns SPIR-V into a [`Program`], in one pass that inlines, unrolls, folds and shares values as it goes.
//!
//! Every function here gives `None` for code that cannot be followed, or that would take too long.

mod algebra;
mod control;
mod floats;
mod loops;
mod memory;
mod operate;
mod pointer;
mod vectors;

use super::program::{Code, Detail, Facts, Id, Line, Mention, Number, OUTSIDE, Program, UNDEFINED, Value};
use crate::shader::costs::Costs;
use crate::shader::flow::{Outline, Splits};
use crate::shader::globals::Globals;
use crate::shader::mix::Mix;
use crate::shader::spirv::{self, word};
use crate::shader::types::{Resolver, Specialisation};
use loops::{Kept, Tests};
use pointer::Pointer;
use rspirv::dr::{self, Instruction};
use rspirv::spirv::{Decoration, Op, Word};
use std::collections::HashMap;
use std::rc::Rc;

/// In instructions. This many take a few tenths of a second.
const MOST_EFFORT: usize = 2 << 20;
/// So many cells or parts are copied in the time that an instruction takes.
const CELLS_PER_EFFORT: usize = 64;

/// The cell that holds the guard: the last branch that decides whether control gets here.
const GUARD: usize = 0;
/// The cells that hold the version of all that is reached by address, and of all images.
const ADDRESSED: usize = 1;
const IMAGES: usize = 2;

/// The scalars of a SPIR-V value.
type Parts = Rc<[Id]>;

/// What a SPIR-V id stands for.
#[derive(Clone)]
enum Meaning {
    Data { ty: Option<Word>, parts: Parts },
    Pointer(Rc<Pointer>),
}

/// An instruction or a block, with the number of the call that it is in.
type Site = (usize, Word);

struct Translator<'a> {
    globals: &'a Globals,
    splits: Splits<'a>,
    costs: Costs<'a>,
    functions: HashMap<Word, Rc<Outline<'a>>>,
    /// Each block's position among a counting run's, by its label.
    positions: HashMap<Word, usize>,
    /// The id of GLSL's set of extended instructions.
    glsl: Option<Word>,
    has_volatile: bool,
    meanings: HashMap<Word, Meaning>,
    program: Program,
    /// What each scalar of each variable and phi holds here, and the version of each memory.
    cells: Vec<Id>,
    /// Those of the versions of shared variables.
    shared_cells: Vec<usize>,
    place: usize,
    line: Line,
    /// The innermost loop that is not unrolled.
    scope: usize,
    /// Whether the instruction at hand forbids rearranging.
    is_precise: bool,
    depth: usize,
    /// The number of each call, and of the one at hand.
    calls: HashMap<Site, usize>,
    call_number: usize,
    kept: HashMap<Site, Kept>,
    tests: Tests,
    unrolls: bool,
    effort: usize,
}

/// A module that is too large to unroll is taken with its loops as they are.
pub fn translate(module: &dr::Module, entry: Word, globals: &Globals, values: &Specialisation) -> Option<Program> {
    let attempt = |unrolls| {
        let mut resolver = Resolver::new(globals, values);
        let costs = Costs::new(module, globals, values);
        let mut translator = Translator::new(module, entry, &mut resolver, costs, unrolls);
        for definition in globals.definitions.values().filter(|definition| definition.result_type.is_some()) {
            translator.define_global(definition, &mut resolver)?;
        }
        translator.call(entry, Vec::new(), None)?;
        Some(translator.program)
    };
    attempt(true).or_else(|| attempt(false))
}

impl<'a> Translator<'a> {
    fn new(module: &'a dr::Module, entry: Word, resolver: &mut Resolver<'a>, costs: Costs<'a>, unrolls: bool) -> Self {
        let reachable = spirv::reachable(module, entry);
        let outline = |function: &&'a dr::Function| Some((function.def_id()?, Rc::new(Outline::of(function))));
        let blocks = reachable.iter().flat_map(|function| &function.blocks).enumerate();
        Self {
            globals: resolver.globals,
            splits: Splits::of(resolver),
            costs,
            functions: reachable.iter().filter_map(outline).collect(),
            positions: blocks.filter_map(|(position, block)| Some((block.label_id()?, position))).collect(),
            glsl: spirv::glsl_set(module),
            has_volatile: resolver.globals.any_has(Decoration::Volatile),
            meanings: HashMap::new(),
            program: Program::new(),
            cells: vec![UNDEFINED; IMAGES + 1],
            shared_cells: Vec::new(),
            place: 0,
            line: None,
            scope: OUTSIDE,
            is_precise: false,
            depth: 0,
            calls: HashMap::new(),
            call_number: 0,
            kept: HashMap::new(),
            tests: Tests::default(),
            unrolls,
            effort: 0,
        }
    }

    fn define_global(&mut self, definition: &Instruction, resolver: &mut Resolver) -> Option<()> {
        let value = match definition.class.opcode {
            Op::Variable => return self.define_variable(definition),
            Op::UntypedVariableKHR => return None,
            Op::ConstantComposite | Op::SpecConstantComposite => return self.construct(definition),
            Op::Undef => UNDEFINED,
            Op::ConstantNull => self.constant(0),
            _ => match resolver.bits(definition.result_id) {
                Ok(bits) => self.constant(bits),
                Err(_) => {
                    let name = self.constant(definition.result_id?.into());
                    self.tuple(&[name])
                }
            },
        };
        self.define(definition, &[value])
    }

    fn spend(&mut self, effort: usize) -> Option<()> {
        self.effort += effort;
        (self.effort <= MOST_EFFORT).then_some(())
    }

    /// The value that is made so, which may be there already.
    fn make(&mut self, code: Code, number: Number, inputs: &[Id]) -> Id {
        let is_computed = !matches!(code, Code::Load(_) | Code::Choice);
        let mut facts = Facts { is_constant: is_computed, may_be_constant: is_computed, ..Facts::default() };
        for &input in inputs {
            facts.scope = facts.scope.max(self.program.open_scope(input));
            facts.is_constant &= self.program.facts(input).is_constant;
            facts.may_be_constant &= self.program.facts(input).may_be_constant;
        }
        self.insert(Value { code, number, inputs: inputs.to_vec(), pin: None }, facts)
    }

    /// A new value, which is made each time that control gets here.
    fn pin(&mut self, code: Code, inputs: &[Id]) -> Id {
        let value = Value { code, number: Number::NONE, inputs: inputs.to_vec(), pin: Some(self.program.values.len()) };
        self.insert(value, Facts { scope: self.scope, ..Facts::default() })
    }

    fn insert(&mut self, value: Value, facts: Facts) -> Id {
        let is_free = facts.is_constant || matches!(value.code, Code::Given | Code::Tuple | Code::Version);
        self.effort += 1 + value.inputs.len() / CELLS_PER_EFFORT;
        let entry = self.program.values.entry(value);
        let id = entry.index();
        entry.or_insert(facts);
        if !is_free {
            self.program.mentions.push(Mention { value: id, place: self.place, line: self.line });
        }
        id
    }

    fn constant(&mut self, bits: u64) -> Id {
        self.make(Code::Constant(bits), Number::NONE, &[])
    }

    fn tuple(&mut self, inputs: &[Id]) -> Id {
        self.make(Code::Tuple, Number::NONE, inputs)
    }

    /// Says that a value stands for one of `count` equal shares of `written`.
    fn weigh(&mut self, id: Id, written: &Mix, count: usize) -> Id {
        let mut share = Mix::default();
        share.add(written, 1.0 / count as f64);
        self.program.values[id].detail = Detail::Written(Box::new(share));
        id
    }

    /// Gives an instruction's result these parts.
    fn define(&mut self, instruction: &Instruction, parts: &[Id]) -> Option<()> {
        let parts = self.fitted(parts, self.splits.parts(instruction.result_type));
        self.spend(parts.len() / CELLS_PER_EFFORT)?;
        self.meanings.insert(instruction.result_id?, Meaning::Data { ty: instruction.result_type, parts });
        Some(())
    }

    /// `parts` if there are `count` of them, and else so many that stand for them all.
    fn fitted(&mut self, parts: &[Id], count: usize) -> Parts {
        match parts {
            _ if parts.len() == count => parts.into(),
            [only] => vec![*only; count].into(),
            _ => vec![self.make(Code::Opaque(Op::CompositeConstruct), Number::NONE, parts); count].into(),
        }
    }

    /// Those of the operand at `position`.
    fn parts(&mut self, instruction: &Instruction, position: usize) -> Option<Parts> {
        self.parts_of(word(instruction, position)?)
    }

    /// None for a pointer to a variable, which cannot be followed once it is treated as data.
    fn parts_of(&mut self, id: Word) -> Option<Parts> {
        match self.meanings.get(&id)?.clone() {
            Meaning::Data { parts, .. } => Some(parts),
            Meaning::Pointer(pointer) => match &*pointer {
                Pointer::Memory(spot) => Some([self.spot_as_value(spot)].into()),
                Pointer::Cells(_) => None,
            },
        }
    }

    fn scalar(&mut self, instruction: &Instruction, position: usize) -> Option<Id> {
        self.parts(instruction, position)?.first().copied()
    }

    fn type_of(&self, id: Option<Word>) -> Option<Word> {
        match self.meanings.get(&id?)? {
            Meaning::Data { ty, .. } => *ty,
            Meaning::Pointer(_) => None,
        }
    }

    /// The kind of a scalar, or of the scalars of a vector or a matrix.
    fn number(&self, mut ty: Option<Word>) -> Number {
        // A matrix, its column, and the scalar.
        for _ in 0..3 {
            let Ok(definition) = self.globals.definition(ty) else { break };
            match definition.class.opcode {
                Op::TypeVector | Op::TypeMatrix => ty = word(definition, 0),
                opcode => return Number { is_float: opcode == Op::TypeFloat, bits: self.splits.width(ty).min(64) },
            }
        }
        Number::NONE
    }
}

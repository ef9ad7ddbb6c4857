//! What each instruction within a block comes to.

use super::pointer::Pointer;
use super::{IMAGES, Meaning, Parts, Translator};
use crate::shader::flow::is_componentwise;
use crate::shader::machine::program::{Code, Id, Number, Space, UNDEFINED};
use crate::shader::mix::Operation;
use crate::shader::spirv::{self, word};
use rspirv::binary::Assemble;
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op};

/// The operands of an extended instruction start after its set and its number.
pub const FIRST_ARGUMENT: usize = 2;

impl Translator<'_> {
    pub(super) fn operate(&mut self, instruction: &Instruction) -> Option<()> {
        use Op::*;
        match instruction.class.opcode {
            Load => self.load(instruction)?,
            Store | CopyMemory => self.store(instruction)?,
            Line => self.line = Some((word(instruction, 0)?, word(instruction, 1)?)),
            Nop | NoLine | Phi | SelectionMerge | LoopMerge => {}
            Undef => self.define(instruction, &[UNDEFINED])?,
            Variable => self.define_variable(instruction)?,
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain | ImageTexelPointer => {
                self.access_chain(instruction)?;
            }
            CopyObject => {
                let meaning = self.meanings.get(&word(instruction, 0)?)?.clone();
                self.meanings.insert(instruction.result_id?, meaning);
            }
            CompositeConstruct | CopyLogical | SampledImage | Image => self.construct(instruction)?,
            CompositeExtract | CompositeInsert | VectorExtractDynamic | VectorInsertDynamic => {
                self.pick(instruction)?;
            }
            VectorShuffle => self.shuffle(instruction)?,
            FunctionCall => self.function_call(instruction)?,
            _ => {
                self.is_precise =
                    instruction.result_id.is_some_and(|id| self.globals.has(id, Decoration::NoContraction));
                match self.arithmetic(instruction) {
                    Some(parts) => self.define(instruction, &parts)?,
                    None => self.opaque(instruction)?,
                }
            }
        }
        Some(())
    }

    /// None for an instruction that is not taken apart into operations on scalars.
    fn arithmetic(&mut self, instruction: &Instruction) -> Option<Vec<Id>> {
        let opcode = instruction.class.opcode;
        let number = self.number(instruction.result_type);
        let function = match opcode {
            Op::ExtInst if word(instruction, 0) == self.glsl => Some(Glsl::from_u32(word(instruction, 1)?)?),
            Op::FmaKHR => Some(Glsl::Fma),
            _ => None,
        };
        let first = if function.is_some() && opcode == Op::ExtInst { FIRST_ARGUMENT } else { 0 };
        let source = self.number(self.type_of(word(instruction, first)));
        if number == Number::NONE || source == Number::NONE {
            return None;
        }
        let operands = (first..instruction.operands.len()).map(|position| self.parts(instruction, position));
        let operands: Vec<Parts> = operands.collect::<Option<_>>()?;
        let count = self.splits.parts(instruction.result_type);
        if let Some(parts) = self.across_components(opcode, function, number, &operands, count) {
            return Some(parts);
        }
        let fits = |parts: &Parts| parts.len() == count || (parts.len() == 1 && opcode != Op::Bitcast);
        if !operands.iter().all(fits) || !(is_componentwise(opcode) || function.is_some_and(works_by_component)) {
            return None;
        }
        let mut parts = Vec::new();
        for part in 0..count {
            let inputs: Vec<Id> = operands.iter().map(|operand| operand[part % operand.len()]).collect();
            let Some(function) = function else {
                parts.push(self.apply(opcode, number, source, &inputs));
                continue;
            };
            parts.push(self.expand(function, number, &inputs).unwrap_or_else(|| {
                let written = self.costs.of(instruction);
                let value = self.make(Code::Function(function), number, &inputs);
                self.weigh(value, &written, count)
            }));
        }
        Some(parts)
    }

    /// Any other instruction: all of its result depends on all of its operands. One that has no result is an effect.
    pub(super) fn opaque(&mut self, instruction: &Instruction) -> Option<()> {
        let opcode = instruction.class.opcode;
        let written = self.costs.of(instruction);
        let is_texel_access = written[Operation::ImageLoad] + written[Operation::ImageStore] > 0.0;
        let name = instruction.class.opname;
        let takes_address =
            ["Atomic", "CooperativeMatrixLoad", "CooperativeMatrixStore"].map(|it| name.starts_with(it));
        let mut inputs = vec![self.constant(instruction.result_type.unwrap_or(0).into())];
        let mut memory = is_texel_access.then_some((Space::Buffer, IMAGES));
        let mut variables = Vec::new();
        for (position, operand) in instruction.operands.iter().enumerate() {
            let is_address = position == 0 && takes_address.contains(&true);
            match operand.id_ref_any().and_then(|id| self.meanings.get(&id)).cloned() {
                None => inputs.extend(operand.assemble().into_iter().map(|literal| self.constant(literal.into()))),
                Some(Meaning::Data { parts, .. }) if is_texel_access && position == 1 => {
                    inputs.push(self.tuple(&parts));
                }
                Some(Meaning::Data { parts, .. }) if !is_address => inputs.extend(parts.iter()),
                Some(_) => match &*self.pointer(instruction, position)? {
                    Pointer::Memory(spot) => {
                        inputs.push(self.spot_as_value(spot));
                        memory = is_address.then_some((spot.space, spot.version));
                    }
                    Pointer::Cells(cells) => {
                        inputs.extend(self.read_cells(cells)?.iter());
                        variables.push(cells.clone());
                    }
                },
            }
        }
        let is_effect = instruction.result_id.is_none() || written[Operation::Atomic] > 0.0;
        let value = match memory {
            _ if is_effect => self.change(memory, &inputs, instruction),
            Some((space, version)) => {
                self.make(Code::Load(space), Number::NONE, &[&[self.cells[version]], &inputs[..]].concat())
            }
            None if opcode == Op::ReadClockKHR => self.pin(Code::Opaque(opcode), &inputs),
            None => self.unknown(instruction, &inputs),
        };
        self.weigh(value, &written, 1);
        for cells in variables {
            self.write_cells(&cells, &[value])?;
        }
        if instruction.result_id.is_none() {
            return Some(());
        }
        let count = self.splits.parts(instruction.result_type);
        let parts: Vec<Id> = (0..count).map(|part| self.make(Code::Part(part), Number::NONE, &[value])).collect();
        self.define(instruction, &parts)
    }

    /// An effect, which makes the memory that it touches new. A barrier does that to all of shared memory.
    fn change(&mut self, memory: Option<(Space, usize)>, inputs: &[Id], instruction: &Instruction) -> Id {
        let version = self.pin(Code::Version, &[]);
        match memory {
            Some((_, cell)) => self.cells[cell] = version,
            None => {
                for &cell in &self.shared_cells {
                    self.cells[cell] = version;
                }
            }
        }
        let written = self.costs.of(instruction);
        self.effect(memory.map_or(Space::Buffer, |(space, _)| space), inputs, &written)
    }

    fn unknown(&mut self, instruction: &Instruction, inputs: &[Id]) -> Id {
        let mut inputs = inputs.to_vec();
        // What lanes do together is not constant even if its operands are.
        if instruction.class.opname.contains("roup") || instruction.class.opname.starts_with("CooperativeMatrixMul") {
            inputs.push(self.make(Code::Load(Space::Constant), Number::NONE, &[UNDEFINED, UNDEFINED]));
        }
        self.make(Code::Opaque(instruction.class.opcode), self.number(instruction.result_type), &inputs)
    }

    pub(super) fn construct(&mut self, instruction: &Instruction) -> Option<()> {
        let mut parts = Vec::new();
        for id in spirv::ids(instruction) {
            parts.extend(self.parts_of(id)?.iter());
            self.spend(1)?;
        }
        self.define(instruction, &parts)
    }
}

fn works_by_component(function: Glsl) -> bool {
    use Glsl::*;
    let runs = [(Round, InverseSqrt), (FMin, Fma), (FindILsb, FindUMsb), (NMin, NClamp)];
    runs.iter().any(|&(first, last)| (first as u32..=last as u32).contains(&(function as u32)))
}

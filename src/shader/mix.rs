//! The work that each SPIR-V instruction stands for.

use super::layout::Shape;
use super::spirv::{Globals, word};
use super::types::{Resolver, Specialisation};
use crate::data::scalar::Scalar;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op, StorageClass, Word};
use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut};

/// A kind of thing that a shader does, as an audit counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, enum_map::Enum, strum::EnumIter)]
pub enum Operation {
    Fp16,
    Fp32,
    Fp64,
    Transcendental,
    Division,
    Integer,
    PackedDot,
    MatrixFloat,
    MatrixInteger,
    Atomic,
    Barrier,
    BufferLoad,
    BufferStore,
    ImageLoad,
    ImageStore,
    SharedLoad,
    SharedStore,
}

/// An amount of each kind of [`Operation`]: operations, or bytes for loads and stores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mix(pub [f64; 17]);

impl Index<Operation> for Mix {
    type Output = f64;
    fn index(&self, work: Operation) -> &f64 {
        &self.0[work as usize]
    }
}

impl IndexMut<Operation> for Mix {
    fn index_mut(&mut self, work: Operation) -> &mut f64 {
        &mut self.0[work as usize]
    }
}

impl Mix {
    pub fn add(&mut self, other: &Self, times: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(total, amount)| *total += amount * times);
    }

    pub fn flops(&self) -> f64 {
        self[Operation::Fp16] + self[Operation::Fp32] + self[Operation::Fp64] + self[Operation::MatrixFloat]
    }

    pub fn loaded(&self) -> f64 {
        self[Operation::BufferLoad] + self[Operation::ImageLoad]
    }

    pub fn stored(&self) -> f64 {
        self[Operation::BufferStore] + self[Operation::ImageStore]
    }

    /// A rough count of machine instructions, to weigh lines against each other.
    pub fn effort(&self) -> f64 {
        const WEIGHTS: [f64; 17] = [1., 1., 2., 4., 4., 1., 0.125, 0.1, 0.05, 8., 2., 1., 1., 1., 1., 0.5, 0.5];
        self.0.iter().zip(WEIGHTS).map(|(amount, weight)| amount * weight).sum()
    }
}

pub struct Counter<'a> {
    resolver: Resolver<'a>,
    /// The instruction that defines each id inside a function.
    locals: HashMap<Word, &'a Instruction>,
    glsl: Option<Word>,
    /// The size of a texel, by the image's variable.
    pub texel_bytes: HashMap<Word, u64>,
    /// The lanes that share one cooperative matrix.
    pub subgroup_size: f64,
}

impl<'a> Counter<'a> {
    pub fn new(module: &'a dr::Module, globals: &'a Globals, values: &'a Specialisation) -> Self {
        let instructions = module.functions.iter().flat_map(dr::Function::all_inst_iter);
        let glsl =
            module.ext_inst_imports.iter().find(|import| super::spirv::string(import, 0) == Some("GLSL.std.450"));
        Self {
            resolver: Resolver::new(globals, values),
            locals: instructions.filter_map(|instruction| Some((instruction.result_id?, instruction))).collect(),
            glsl: glsl.and_then(|import| import.result_id),
            texel_bytes: HashMap::new(),
            subgroup_size: 32.0,
        }
    }

    fn definition(&self, id: Option<Word>) -> Option<&'a Instruction> {
        self.locals.get(&id?).copied().or_else(|| self.resolver.globals.definition(id).ok())
    }

    fn type_of(&self, instruction: &Instruction, operand: usize) -> Option<Word> {
        self.definition(word(instruction, operand))?.result_type
    }

    /// A type's scalar, and how many of them one lane holds.
    fn components(&mut self, ty: Option<Word>) -> Option<(Scalar, f64)> {
        match self.resolver.resolve(ty).ok()?.shape {
            Shape::Scalar(scalar) => Some((scalar, 1.0)),
            Shape::Vector(scalar, count) => Some((scalar, count.into())),
            Shape::Matrix { scalar, columns, rows, .. } => Some((scalar, (columns * rows).into())),
            _ => {
                let tile = self.resolver.tile(ty).ok()??;
                let scalar = Scalar::named(tile.component).unwrap_or(Scalar::U8);
                Some((scalar, f64::from(tile.rows) * f64::from(tile.columns) / self.subgroup_size))
            }
        }
    }

    /// The global variable that a pointer or an image comes from.
    fn origin(&self, mut id: Option<Word>) -> Option<&'a Instruction> {
        for _ in 0..64 {
            match self.locals.get(&id?) {
                Some(local) => id = word(local, 0),
                None => return self.definition(id),
            }
        }
        None
    }

    fn access(&mut self, pointer: Option<Word>, ty: Option<Word>, is_store: bool, mix: &mut Mix) -> Option<()> {
        let globals = self.resolver.globals;
        let pointer_type = globals.definition(self.definition(pointer)?.result_type).ok()?;
        let (load, store) = match pointer_type.operands.first()? {
            Operand::StorageClass(StorageClass::Workgroup) => (Operation::SharedLoad, Operation::SharedStore),
            Operand::StorageClass(StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer) => {
                (Operation::BufferLoad, Operation::BufferStore)
            }
            // Before SPIR-V 1.3 storage buffers are in this class too, as `BufferBlock`s.
            Operand::StorageClass(StorageClass::Uniform) => {
                let pointee = word(globals.definition(self.origin(pointer)?.result_type).ok()?, 1);
                let blocks = [
                    pointee,
                    word(globals.definition(pointee).ok()?, 0)
                        .filter(|_| globals.definition(pointee).is_ok_and(|ty| ty.class.opcode != Op::TypeStruct)),
                ];
                blocks.into_iter().flatten().find(|block| globals.has((*block, None), Decoration::BufferBlock))?;
                (Operation::BufferLoad, Operation::BufferStore)
            }
            _ => return None,
        };
        let ty = ty.or(word(pointer_type, 1));
        let bytes = match self.components(ty) {
            Some((scalar, count)) => scalar.size() as f64 * count,
            None => self.resolver.resolve(ty).ok()?.payload as f64,
        };
        mix[if is_store { store } else { load }] += bytes;
        Some(())
    }

    /// What one lane does when it runs `instruction`.
    pub fn count(&mut self, instruction: &Instruction) -> Mix {
        let mut mix = Mix::default();
        self.count_memory(instruction, &mut mix);
        self.count_arithmetic(instruction, &mut mix);
        mix
    }

    fn count_memory(&mut self, instruction: &Instruction, mix: &mut Mix) -> Option<()> {
        let (first, name) = (word(instruction, 0), instruction.class.opname);
        match instruction.class.opcode {
            Op::Load | Op::CooperativeMatrixLoadKHR => self.access(first, instruction.result_type, false, mix)?,
            Op::Store | Op::CooperativeMatrixStoreKHR => self.access(first, self.type_of(instruction, 1), true, mix)?,
            Op::CopyMemory => {
                self.access(first, None, true, mix);
                self.access(word(instruction, 1), None, false, mix)?;
            }
            Op::ControlBarrier => mix[Operation::Barrier] = 1.0,
            _ if name.starts_with("Atomic") => mix[Operation::Atomic] = 1.0,
            opcode
                if ["ImageSample", "ImageFetch", "ImageRead", "ImageWrite", "ImageGather"]
                    .iter()
                    .any(|kind| name.starts_with(kind)) =>
            {
                let known = self.origin(first).and_then(|variable| self.texel_bytes.get(&variable.result_id?));
                let bytes = *known.or(self.texel_bytes.values().max()).unwrap_or(&4);
                mix[if opcode == Op::ImageWrite { Operation::ImageStore } else { Operation::ImageLoad }] = bytes as f64;
            }
            _ => {}
        }
        Some(())
    }

    fn count_arithmetic(&mut self, instruction: &Instruction, mix: &mut Mix) -> Option<()> {
        use Op::*;
        let opcode = instruction.class.opcode;
        if matches!(opcode, Load | Store | Variable | AccessChain | FunctionCall | Phi) {
            return None;
        }
        let (scalar, results) = self.components(instruction.result_type)?;
        let mut operand =
            |position| self.components(self.type_of(instruction, position)).map_or(1.0, |(_, count)| count);
        // Arithmetic, transcendental and division operations for each component of the result.
        let (arithmetic, transcendental, divisions) = match opcode {
            FAdd | FSub | FMul | VectorTimesScalar | MatrixTimesScalar | OuterProduct => (1.0, 0.0, 0.0),
            IAdd | ISub | IMul | SNegate | Not | BitwiseAnd | BitwiseOr | BitwiseXor | BitCount | BitReverse => {
                (1.0, 0.0, 0.0)
            }
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | BitFieldInsert | BitFieldSExtract
            | BitFieldUExtract => (1.0, 0.0, 0.0),
            GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformIAdd | GroupNonUniformIMul => (1.0, 0.0, 0.0),
            FDiv | FRem | FMod | SDiv | UDiv | SRem | SMod | UMod => (1.0, 0.0, 1.0),
            Dot | VectorTimesMatrix => (2.0 * operand(0) - 1.0, 0.0, 0.0),
            MatrixTimesVector => (2.0 * operand(1) - 1.0, 0.0, 0.0),
            MatrixTimesMatrix => (2.0 * (operand(0) * operand(1) / results).sqrt() - 1.0, 0.0, 0.0),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
                mix[Operation::PackedDot] += 2.0 * if operand(0) > 1.0 { operand(0) } else { 4.0 };
                return None;
            }
            CooperativeMatrixMulAddKHR => {
                let depth = self.resolver.tile(self.type_of(instruction, 0)).ok()??.columns;
                mix[if scalar.is_float() { Operation::MatrixFloat } else { Operation::MatrixInteger }] +=
                    2.0 * results * f64::from(depth);
                return None;
            }
            ExtInst if word(instruction, 0) == self.glsl => {
                let width = self.components(self.type_of(instruction, 2)).map_or(1.0, |(_, count)| count);
                let (arithmetic, transcendental) = extended(Glsl::from_u32(word(instruction, 1)?)?, width);
                (arithmetic, transcendental, 0.0)
            }
            _ => return None,
        };
        let unit = match scalar {
            Scalar::F16 | Scalar::Bf16 => Operation::Fp16,
            Scalar::F32 => Operation::Fp32,
            Scalar::F64 => Operation::Fp64,
            _ => Operation::Integer,
        };
        mix[unit] += arithmetic * results;
        mix[Operation::Transcendental] += transcendental * results;
        mix[Operation::Division] += divisions * results;
        Some(())
    }
}

/// Arithmetic and transcendental operations for each component of the result, by the function's definition.
fn extended(function: Glsl, width: f64) -> (f64, f64) {
    use Glsl::*;
    match function {
        Fma | FClamp | UClamp | SClamp | NClamp => (2.0, 0.0),
        FMix | Cross => (3.0, 0.0),
        Reflect => (4.0, 0.0),
        SmoothStep | Refract => (8.0, 0.0),
        Length => (2.0 * width - 1.0, 1.0),
        Distance => (3.0 * width - 1.0, 1.0),
        Normalize => (3.0 - 1.0 / width, 1.0 / width),
        Pow => (1.0, 2.0),
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => (0.0, 1.0),
        Exp | Log | Exp2 | Log2 | Sqrt | InverseSqrt => (0.0, 1.0),
        FMin | FMax | UMin | UMax | SMin | SMax | NMin | NMax | Step | Floor | Ceil | Round | RoundEven | Trunc
        | Fract => (1.0, 0.0),
        _ => (0.0, 0.0),
    }
}

/// What can be said of a module without running it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// One count for every instruction, as if each ran once.
    pub written: Mix,
    /// The work on the path that every invocation takes.
    pub certain: Mix,
    /// The floating-point instructions on that path.
    pub certain_instructions: u64,
    /// Whether anything is written that outlives the workgroup.
    pub has_effects: bool,
}

impl Facts {
    /// `functions` starts with the entry point.
    pub fn of(module: &dr::Module, functions: &[&dr::Function], globals: &Globals) -> Self {
        let defaults = Specialisation::new();
        let mut counter = Counter::new(module, globals, &defaults);
        let mut facts = Self::default();
        // The functions that every invocation calls, each counted once.
        let mut called: HashSet<Option<Word>> = functions.first().map(|entry| entry.def_id()).into_iter().collect();
        for function in functions {
            let mut next_certain =
                function.blocks.first().and_then(dr::Block::label_id).filter(|_| called.contains(&function.def_id()));
            for block in &function.blocks {
                let is_certain = next_certain.is_some() && block.label_id() == next_certain;
                let mut merge = None;
                for instruction in &block.instructions {
                    let mix = counter.count(instruction);
                    facts.written.add(&mix, 1.0);
                    match instruction.class.opcode {
                        Op::Return | Op::ReturnValue | Op::Kill | Op::TerminateInvocation => next_certain = None,
                        _ if !is_certain => {}
                        Op::SelectionMerge | Op::LoopMerge => merge = word(instruction, 0),
                        Op::Branch | Op::BranchConditional | Op::Switch => {
                            next_certain = merge.or(word(instruction, 0))
                        }
                        Op::FunctionCall => called.extend([word(instruction, 0)]),
                        _ => {
                            facts.certain.add(&mix, 1.0);
                            facts.certain_instructions += u64::from(mix.flops() > 0.0);
                        }
                    }
                    // An instruction from an extension that is not counted here may write too.
                    facts.has_effects |=
                        instruction.class.opcode != Op::Store && instruction.class.opname.contains("Store");
                }
            }
        }
        facts.has_effects |= facts.written.stored() + facts.written[Operation::Atomic] > 0.0;
        facts
    }
}

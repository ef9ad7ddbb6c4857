//! The work that each SPIR-V instruction stands for.

use super::globals::Globals;
use super::layout::Shape;
use super::mix::{Mix, Operation};
use super::spirv::{self, word};
use super::types::{Resolver, Specialisation};
use crate::data::scalar::Scalar;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op, Scope, StorageClass, Word};
use std::collections::HashMap;

/// The commonest size, for when no device is known.
pub const DEFAULT_SUBGROUP_SIZE: f64 = 32.0;
/// That of `rgba8` and `r32f`, for when no image is known.
pub const DEFAULT_TEXEL_BYTES: u64 = 4;
/// Bounds the search for a pointer's variable, as a damaged module can define a pointer by itself.
const LONGEST_POINTER_CHAIN: usize = 64;
/// A dot product of two scalars multiplies the four bytes of each.
const PACKED_COMPONENTS: f64 = 4.0;
/// How the names of the instructions that move texels start.
const TEXEL_ACCESSES: [&str; 5] = ["ImageSample", "ImageFetch", "ImageRead", "ImageWrite", "ImageGather"];

/// Tells what one lane does when it runs an instruction of a module.
pub struct Costs<'a> {
    resolver: Resolver<'a>,
    /// The instruction that defines each id inside a function.
    locals: HashMap<Word, &'a Instruction>,
    /// The id of GLSL's set of extended instructions.
    glsl: Option<Word>,
    /// The size of a texel, by the image's variable.
    pub texel_bytes: HashMap<Word, u64>,
    /// The lanes that share one cooperative matrix,
    pub subgroup_size: f64,
    /// and those that share one of a workgroup's scope. Left at a subgroup's, such work is counted too high.
    pub workgroup_size: f64,
}

/// The numbers that one lane holds of a value.
struct Components {
    scalar: Scalar,
    count: f64,
}

#[derive(Clone, Copy)]
enum Access {
    Load,
    Store,
}

/// The operations for each component of a result.
#[derive(Clone, Copy, Default)]
struct PerComponent {
    arithmetic: f64,
    transcendental: f64,
    divisions: f64,
}

fn arithmetic(count: f64) -> PerComponent {
    PerComponent { arithmetic: count, ..Default::default() }
}

/// The multiplications and additions of a dot product.
fn dot(length: f64) -> PerComponent {
    arithmetic(2.0 * length - 1.0)
}

impl<'a> Costs<'a> {
    pub fn new(module: &'a dr::Module, globals: &'a Globals, values: &'a Specialisation) -> Self {
        let instructions = module.functions.iter().flat_map(dr::Function::all_inst_iter);
        Self {
            resolver: Resolver::new(globals, values),
            locals: instructions.filter_map(|instruction| Some((instruction.result_id?, instruction))).collect(),
            glsl: spirv::glsl_set(module),
            texel_bytes: HashMap::new(),
            subgroup_size: DEFAULT_SUBGROUP_SIZE,
            workgroup_size: DEFAULT_SUBGROUP_SIZE,
        }
    }

    /// Nothing for an instruction that is not known, or whose types are missing.
    pub fn of(&mut self, instruction: &Instruction) -> Mix {
        let mut mix = Mix::default();
        self.add_memory(instruction, &mut mix);
        self.add_arithmetic(instruction, &mut mix);
        mix
    }

    fn add_memory(&mut self, instruction: &Instruction, mix: &mut Mix) {
        let first = word(instruction, 0);
        let name = instruction.class.opname;
        match instruction.class.opcode {
            Op::Load | Op::CooperativeMatrixLoadKHR => {
                self.add_access(Access::Load, first, instruction.result_type, mix);
            }
            Op::Store | Op::CooperativeMatrixStoreKHR => {
                self.add_access(Access::Store, first, self.operand_type(instruction, 1), mix);
            }
            Op::CopyMemory => {
                self.add_access(Access::Store, first, None, mix);
                self.add_access(Access::Load, word(instruction, 1), None, mix);
            }
            // A subgroup's lanes run together anyway, so their barrier costs next to nothing.
            Op::ControlBarrier
                if self.resolver.constant(first).is_ok_and(|scope| scope as u32 == Scope::Subgroup as u32) => {}
            Op::ControlBarrier => mix[Operation::Barrier] = 1.0,
            Op::ImageWrite => mix[Operation::ImageStore] = self.texel_bytes_of(first),
            _ if name.starts_with("Atomic") => mix[Operation::Atomic] = 1.0,
            _ if TEXEL_ACCESSES.iter().any(|start| name.starts_with(start)) => {
                mix[Operation::ImageLoad] = self.texel_bytes_of(first);
            }
            _ => {}
        }
    }

    /// Without a type `ty`, all that `pointer` points to is moved.
    fn add_access(&mut self, access: Access, pointer: Option<Word>, ty: Option<Word>, mix: &mut Mix) {
        let Some(pointer_type) = self.definition(pointer).and_then(|pointer| self.definition(pointer.result_type))
        else {
            return;
        };
        let Some(Operand::StorageClass(class)) = pointer_type.operands.first() else { return };
        let operation = match (class, access) {
            (StorageClass::Workgroup, Access::Load) => Operation::SharedLoad,
            (StorageClass::Workgroup, Access::Store) => Operation::SharedStore,
            _ if !self.is_in_storage_buffer(pointer, *class) => return,
            (_, Access::Load) => Operation::BufferLoad,
            (_, Access::Store) => Operation::BufferStore,
        };
        let ty = ty.or(word(pointer_type, 1));
        if let Some(Components { scalar, count }) = self.components(ty) {
            mix[operation] += scalar.size() as f64 * count;
        } else if let Ok(composite) = self.resolver.resolve(ty) {
            mix[operation] += composite.payload as f64;
        }
    }

    fn is_in_storage_buffer(&self, pointer: Option<Word>, class: StorageClass) -> bool {
        match class {
            StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => true,
            // Before SPIR-V 1.3 storage buffers are in this class too, as `BufferBlock`s.
            StorageClass::Uniform => {
                self.block_of(pointer).is_some_and(|block| self.resolver.globals.has(block, Decoration::BufferBlock))
            }
            _ => false,
        }
    }

    /// The type of the block that a pointer leads into, which may be one of an array of blocks.
    fn block_of(&self, pointer: Option<Word>) -> Option<Word> {
        let globals = self.resolver.globals;
        let pointee = globals.pointee(self.origin(pointer)?).ok()?;
        let definition = globals.definition(pointee).ok()?;
        if definition.class.opcode == Op::TypeStruct { pointee } else { word(definition, 0) }
    }

    /// An image that cannot be traced to its variable counts as the widest.
    fn texel_bytes_of(&self, image: Option<Word>) -> f64 {
        let known = self.origin(image).and_then(|variable| self.texel_bytes.get(&variable.result_id?));
        *known.or(self.texel_bytes.values().max()).unwrap_or(&DEFAULT_TEXEL_BYTES) as f64
    }

    fn add_arithmetic(&mut self, instruction: &Instruction, mix: &mut Mix) {
        use Op::*;
        let opcode = instruction.class.opcode;
        // These are most of a module, and are not worth looking up a type for.
        if matches!(opcode, Load | Store | Variable | AccessChain | FunctionCall | Phi) {
            return;
        }
        let Some(result) = self.components(instruction.result_type) else { return };
        match opcode {
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
                let width = self.operand_width(instruction, 0);
                mix[Operation::PackedDot] += 2.0 * if width > 1.0 { width } else { PACKED_COMPONENTS };
            }
            CooperativeMatrixMulAddKHR => {
                let Ok(Some(left)) = self.resolver.tile(self.operand_type(instruction, 0)) else { return };
                let unit = if result.scalar.is_float() { Operation::MatrixFloat } else { Operation::MatrixInteger };
                mix[unit] += 2.0 * result.count * f64::from(left.columns);
            }
            _ => {
                let Some(each) = self.per_component(instruction, result.count) else { return };
                mix[unit_of(result.scalar)] += each.arithmetic * result.count;
                mix[Operation::Transcendental] += each.transcendental * result.count;
                mix[Operation::Division] += each.divisions * result.count;
            }
        }
    }

    fn per_component(&mut self, instruction: &Instruction, results: f64) -> Option<PerComponent> {
        use Op::*;
        Some(match instruction.class.opcode {
            FAdd | FSub | FMul | VectorTimesScalar | MatrixTimesScalar | OuterProduct => arithmetic(1.0),
            FmaKHR => arithmetic(2.0),
            IAdd | ISub | IMul | SNegate => arithmetic(1.0),
            Not | BitwiseAnd | BitwiseOr | BitwiseXor | BitCount | BitReverse => arithmetic(1.0),
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => arithmetic(1.0),
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => arithmetic(1.0),
            GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformIAdd | GroupNonUniformIMul => arithmetic(1.0),
            FDiv | FRem | FMod | SDiv | UDiv | SRem | SMod | UMod => PerComponent { divisions: 1.0, ..arithmetic(1.0) },
            Dot | VectorTimesMatrix => dot(self.operand_width(instruction, 0)),
            MatrixTimesVector => dot(self.operand_width(instruction, 1)),
            // The operands have m·k and k·n components, and the result has m·n.
            MatrixTimesMatrix => {
                dot((self.operand_width(instruction, 0) * self.operand_width(instruction, 1) / results).sqrt())
            }
            ExtInst if word(instruction, 0) == self.glsl => {
                extended(Glsl::from_u32(word(instruction, 1)?)?, self.operand_width(instruction, 2))
            }
            _ => return None,
        })
    }

    fn definition(&self, id: Option<Word>) -> Option<&'a Instruction> {
        self.locals.get(&id?).copied().or_else(|| self.resolver.globals.definition(id).ok())
    }

    fn operand_type(&self, instruction: &Instruction, position: usize) -> Option<Word> {
        self.definition(word(instruction, position))?.result_type
    }

    /// The components of an operand.
    fn operand_width(&mut self, instruction: &Instruction, position: usize) -> f64 {
        self.components(self.operand_type(instruction, position)).map_or(1.0, |components| components.count)
    }

    /// None for a type that is not made of one kind of number.
    fn components(&mut self, ty: Option<Word>) -> Option<Components> {
        match self.resolver.resolve(ty).ok()?.shape {
            Shape::Scalar(scalar) => Some(Components { scalar, count: 1.0 }),
            Shape::Vector(scalar, count) => Some(Components { scalar, count: count.into() }),
            Shape::Matrix { scalar, columns, rows, .. } => Some(Components { scalar, count: (columns * rows).into() }),
            _ => {
                let tile = self.resolver.tile(ty).ok()??;
                // Only the 8-bit floats have no `Scalar`.
                let scalar = Scalar::named(tile.component).unwrap_or(Scalar::U8);
                let lanes = if tile.spans_subgroup { self.subgroup_size } else { self.workgroup_size };
                Some(Components { scalar, count: f64::from(tile.rows) * f64::from(tile.columns) / lanes })
            }
        }
    }

    /// The global variable that a pointer or an image comes from.
    fn origin(&self, mut id: Option<Word>) -> Option<&'a Instruction> {
        for _ in 0..LONGEST_POINTER_CHAIN {
            match self.locals.get(&id?) {
                Some(local) => id = word(local, 0),
                None => return self.definition(id),
            }
        }
        None
    }
}

fn unit_of(scalar: Scalar) -> Operation {
    match scalar {
        Scalar::F16 | Scalar::Bf16 => Operation::Fp16,
        Scalar::F32 => Operation::Fp32,
        Scalar::F64 => Operation::Fp64,
        _ => Operation::Integer,
    }
}

/// The cost of one of GLSL's functions by its definition, where its first argument has `width` components.
fn extended(function: Glsl, width: f64) -> PerComponent {
    use Glsl::*;
    let one_transcendental = PerComponent { transcendental: 1.0, ..Default::default() };
    match function {
        FMin | FMax | UMin | UMax | SMin | SMax | NMin | NMax => arithmetic(1.0),
        Step | Floor | Ceil | Round | RoundEven | Trunc | Fract => arithmetic(1.0),
        Fma | FClamp | UClamp | SClamp | NClamp => arithmetic(2.0),
        FMix | Cross => arithmetic(3.0),
        Reflect => arithmetic(4.0),
        SmoothStep | Refract => arithmetic(8.0),
        Length => PerComponent { transcendental: 1.0, ..dot(width) },
        Distance => PerComponent { transcendental: 1.0, ..arithmetic(3.0 * width - 1.0) },
        Normalize => PerComponent { transcendental: 1.0 / width, ..arithmetic(3.0 - 1.0 / width) },
        Pow => PerComponent { transcendental: 2.0, ..arithmetic(1.0) },
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => one_transcendental,
        Exp | Log | Exp2 | Log2 | Sqrt | InverseSqrt => one_transcendental,
        _ => PerComponent::default(),
    }
}

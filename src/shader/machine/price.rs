//! The operations and the machine instructions that one value takes.

use super::program::{Code, Detail, Id, Number, Program, Space};
use super::selection::Role;
use crate::shader::mix::{Mix, OPERATIONS_IN_AN_INSTRUCTION, Operation};
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

/// The most that one load or store moves for a lane.
const WIDEST_ACCESS_BYTES: f64 = 16.0;
/// An integer division takes about 20 instructions: these for the divisor's reciprocal, and these for the quotient,
/// of which no compiler can spare a multiplication for the estimate and one for its error.
const INTEGER_RECIPROCAL: f64 = 9.0;
const QUOTIENT: f64 = 11.0;
const QUOTIENT_MULTIPLIES: f64 = 2.0;
/// A multiplication or a division of 64 bits takes so many times the instructions of one of 32.
const WIDE_PRODUCT: f64 = 4.0;
/// The multiply-adds of two of Newton's steps, which a double's reciprocal or root needs at least.
const REFINEMENT: f64 = 4.0;
/// The polynomial behind an inverse trigonometric function.
const POLYNOMIAL: f64 = 12.0;
/// Five shuffles, and the operation between them.
const SUBGROUP_REDUCTION: f64 = 10.0;

/// What something takes for one lane. The fields are those of a [`super::LineForecast`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Price {
    pub mix: Mix,
    pub instructions: Mix,
    pub integer_multiplies: f64,
    pub other: f64,
    pub indexed_bytes: f64,
}

impl Price {
    pub fn add(&mut self, price: &Self, times: f64) {
        self.mix.add(&price.mix, times);
        self.instructions.add(&price.instructions, times);
        self.integer_multiplies += price.integer_multiplies * times;
        self.other += price.other * times;
        self.indexed_bytes += price.indexed_bytes * times;
    }

    /// With every operation fused and packed, and every access as wide as can be.
    pub fn as_written(mix: &Mix) -> Self {
        let mut price = Self { mix: *mix, ..Self::default() };
        for (operation, each) in OPERATIONS_IN_AN_INSTRUCTION {
            price.instructions[operation] = mix[operation] / each;
        }
        let bytes = mix.loaded() + mix.stored() + mix[Operation::SharedLoad] + mix[Operation::SharedStore];
        price.other = (bytes / WIDEST_ACCESS_BYTES).ceil() + mix[Operation::Atomic] + mix[Operation::Barrier];
        price
    }

    fn other(instructions: f64) -> Self {
        Self { other: instructions, ..Self::default() }
    }

    /// One operation, in one instruction or in half of a packed one.
    fn operation(number: Number) -> Self {
        let mut price = Self::default();
        price.mix[unit_of(number)] = 1.0;
        price.instructions[unit_of(number)] = if number.bits <= 16 { 0.5 } else { 1.0 };
        price
    }

    pub fn arithmetic_instructions(&self) -> f64 {
        OPERATIONS_IN_AN_INSTRUCTION.iter().map(|(operation, _)| self.instructions[*operation]).sum()
    }

    pub fn of(program: &Program, id: Id, role: Role) -> Self {
        let value = program.value(id);
        let facts = program.facts(id);
        let written = if let Detail::Written(mix) = &facts.detail { **mix } else { Mix::default() };
        let price = match (value.code, &facts.detail) {
            _ if facts.is_constant => Self::default(),
            (_, &Detail::Indexed { scratch_bytes, instructions }) => {
                Self { indexed_bytes: scratch_bytes, ..Self::other(instructions) }
            }
            (Code::Apply(operation), _) => Self::of_operation(program, id, operation, role),
            (Code::Function(function), _) => Self::of_function(program, id, function, &written),
            (Code::Reciprocal, _) => Self::of_reciprocal(value.number),
            (Code::Rotate, _) => Self::operation(value.number),
            (Code::Address | Code::Branch, _) => Self::other(1.0),
            // At a fixed address, it is an operand of the instructions that use it.
            (Code::Load(Space::Constant), _) if program.value(value.inputs[1]).code != Code::Address => Self::default(),
            (Code::Part(_), _) => Self { mix: written, ..Self::default() },
            (Code::Opaque(operation), _) if is_reduction(operation) => {
                Self { other: SUBGROUP_REDUCTION, ..Self::as_written(&written) }
            }
            (Code::Load(_) | Code::Effect(_) | Code::Opaque(_), _) if written == Mix::default() => Self::other(1.0),
            (Code::Load(_) | Code::Effect(_) | Code::Opaque(_), _) => Self::as_written(&written),
            _ => Self::default(),
        };
        if value.number.is_integer() && !role.is_work {
            return Self::other(price.other + price.arithmetic_instructions());
        }
        price
    }

    fn of_operation(program: &Program, id: Id, operation: Op, role: Role) -> Self {
        use Op::*;
        let number = program.value(id).number;
        let mut price = Self::operation(number);
        match operation {
            FNegate => return Self::default(),
            FMul if role.is_absorbed => price.instructions = Mix::default(),
            FAdd | FSub | FMul => {}
            _ if role.is_absorbed => return Self::default(),
            UDiv | SDiv if program.facts(program.operands(id)[1]).is_constant => {
                price.integer_multiplies = price.instructions[Operation::Integer];
                price.other = 1.0;
            }
            UDiv | SDiv => {
                price.mix[Operation::Division] = 1.0;
                price.instructions[Operation::Integer] = QUOTIENT_MULTIPLIES;
                price.integer_multiplies = QUOTIENT_MULTIPLIES;
                price.other = QUOTIENT - QUOTIENT_MULTIPLIES;
            }
            IAdd | ISub | IMul | SNegate | Not | BitwiseAnd | BitwiseOr | BitwiseXor | BitCount | BitReverse
            | ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | BitFieldInsert | BitFieldSExtract
            | BitFieldUExtract => {
                // However much an instruction does, the ceiling allows it two operations.
                price.mix[Operation::Integer] += f64::from(u8::from(role.absorbs.is_some()));
                if [Some(id), role.absorbs].into_iter().flatten().any(|id| multiplies(program, id)) {
                    price.integer_multiplies = price.instructions[Operation::Integer];
                }
            }
            _ => return Self::other(1.0),
        }
        if number.is_integer() && number.bits > 32 {
            let times = if price.integer_multiplies > 0.0 { WIDE_PRODUCT } else { 2.0 };
            price.other += (times - 1.0) * (price.other + price.arithmetic_instructions());
        }
        price
    }

    fn of_reciprocal(number: Number) -> Self {
        if number.is_integer() {
            return Self::other(INTEGER_RECIPROCAL * if number.bits > 32 { WIDE_PRODUCT } else { 1.0 });
        }
        // The other instruction scales a divisor that is too large or too small.
        let mut price = Self::other(1.0);
        price.mix[Operation::Division] = 1.0;
        price.instructions[Operation::Transcendental] = 1.0;
        price.refined(number)
    }

    fn refined(mut self, number: Number) -> Self {
        if number.bits > 32 {
            self.instructions[Operation::Fp64] += REFINEMENT;
            self.other += REFINEMENT;
        }
        self
    }

    fn of_function(program: &Program, id: Id, function: Glsl, written: &Mix) -> Self {
        use Glsl::*;
        let value = program.value(id);
        let price = Self::as_written(written);
        match function {
            // These modify an operand or a result of another instruction.
            FAbs => Self::default(),
            FClamp | NClamp
                if program.bits(value.inputs[1]) == Some(0) && program.facts(value.inputs[2]).is_constant =>
            {
                Self::default()
            }
            Sqrt | InverseSqrt | Exp2 | Log2 | Tanh => price.refined(value.number),
            Sin | Cos | Exp | Log => Self { other: 1.0, ..price },
            _ if written[Operation::Transcendental] > 0.0 => Self { other: POLYNOMIAL, ..price },
            SmoothStep => price,
            // Minima, maxima and roundings need not run where the multiply-adds do.
            _ => Self { mix: *written, ..Self::other(written[unit_of(value.number)].max(1.0)) },
        }
    }
}

fn unit_of(number: Number) -> Operation {
    match number.bits {
        _ if !number.is_float => Operation::Integer,
        ..=16 => Operation::Fp16,
        17..=32 => Operation::Fp32,
        _ => Operation::Fp64,
    }
}

/// A product that is a shift, or a shift and a sum, needs no multiplier.
fn multiplies(program: &Program, id: Id) -> bool {
    let Some((_, factor)) = program.pair(id, Op::IMul) else { return false };
    program.bits(factor).is_none_or(|bits| bits.count_ones() > 2 && !bits.wrapping_add(1).is_power_of_two())
}

fn is_reduction(operation: Op) -> bool {
    (Op::GroupNonUniformIAdd as u32..=Op::GroupNonUniformLogicalXor as u32).contains(&(operation as u32))
}

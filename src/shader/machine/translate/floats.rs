//! What compilers make of floating-point operations. Vulkan lets them rearrange all that is not `precise`.

use super::Translator;
use crate::shader::fold::signed;
use crate::shader::machine::program::{Code, Id, Number};
use crate::shader::mix::{Mix, Operation};
use half::f16;
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

/// Compilers multiply out a whole power up to this one.
const HIGHEST_MULTIPLIED_POWER: f64 = 8.0;

fn decoded(bits: u64, number: Number) -> f64 {
    match number.bits {
        16 => f16::from_bits(bits as u16).into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn encoded(value: f64, number: Number) -> u64 {
    match number.bits {
        16 => f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The bits of an operation on constants that takes or gives a float. `source` is the kind of the first operand.
pub fn folded(operation: Op, number: Number, source: Number, [first, second, _]: [u64; 3]) -> Option<u64> {
    let (left, right) = (decoded(first, source), decoded(second, source));
    let result = match operation {
        Op::ConvertFToU => return Some(left as u64),
        Op::ConvertFToS => return Some(left as i64 as u64),
        Op::ConvertUToF => first as f64,
        Op::ConvertSToF => signed(first, source.bits) as f64,
        Op::FConvert => left,
        Op::FNegate => -left,
        Op::FAdd => left + right,
        Op::FSub => left - right,
        Op::FMul => left * right,
        Op::FDiv => left / right,
        _ => return None,
    };
    Some(encoded(result, number))
}

impl Translator<'_> {
    fn float(&self, id: Id, number: Number) -> Option<f64> {
        Some(decoded(self.program.bits(id)?, number))
    }

    fn negated(&self, id: Id) -> Option<Id> {
        let value = self.program.value(id);
        if value.code == Code::Apply(Op::FNegate) { value.inputs.first().copied() } else { None }
    }

    /// A constant, if there is one, is on the right of a sum or a product.
    pub(super) fn simpler_float(&mut self, operation: Op, number: Number, left: Id, right: Id) -> Option<Id> {
        use Op::*;
        Some(match (operation, self.float(right, number)) {
            (VectorTimesScalar | MatrixTimesScalar, _) => self.binary(FMul, number, left, right),
            (FAdd | FSub, Some(0.0)) | (FMul, Some(1.0)) => left,
            (FMul, Some(0.0)) if !self.is_precise => right,
            (FMul, Some(-1.0)) => self.apply(FNegate, number, number, &[left]),
            (FSub, _) if self.float(left, number) == Some(0.0) => self.apply(FNegate, number, number, &[right]),
            (FSub, _) if left == right && !self.is_precise => self.constant(0),
            (FSub, Some(_)) => {
                let negative = self.apply(FNegate, number, number, &[right]);
                self.binary(FAdd, number, left, negative)
            }
            (FDiv, _) => {
                let reciprocal = self.reciprocal(number, right);
                self.binary(FMul, number, left, reciprocal)
            }
            (FMod | FRem, _) => {
                let quotient = self.binary(FDiv, number, left, right);
                let whole = self.make(Code::Function(Glsl::Floor), number, &[quotient]);
                let multiple = self.binary(FMul, number, whole, right);
                self.binary(FSub, number, left, multiple)
            }
            (FAdd | FMul, _) => return self.rearranged(operation, number, left, right),
            _ => return None,
        })
    }

    fn rearranged(&mut self, operation: Op, number: Number, left: Id, right: Id) -> Option<Id> {
        for (one, other) in [(left, right), (right, left)] {
            if let (Op::FAdd, Some(subtracted)) = (operation, self.negated(one)) {
                return Some(self.make(Code::Apply(Op::FSub), number, &[other, subtracted]));
            }
        }
        let (first, theirs) = self.program.pair(left, operation)?;
        if self.is_precise || !self.program.facts(theirs).is_constant || !self.program.facts(right).is_constant {
            return None;
        }
        let both = self.binary(operation, number, theirs, right);
        Some(self.binary(operation, number, first, both))
    }

    fn reciprocal(&mut self, number: Number, divisor: Id) -> Id {
        if let Some(known) = self.float(divisor, number) {
            return self.constant(encoded(known.recip(), number));
        }
        let value = self.program.value(divisor);
        match (value.code, &value.inputs[..]) {
            (Code::Function(Glsl::Sqrt), &[square]) => self.transcendental(Glsl::InverseSqrt, number, square),
            (Code::Reciprocal, &[original]) => original,
            _ => self.make(Code::Reciprocal, number, &[divisor]),
        }
    }

    pub(super) fn transcendental(&mut self, function: Glsl, number: Number, argument: Id) -> Id {
        let mut written = Mix::default();
        written[Operation::Transcendental] = 1.0;
        let value = self.make(Code::Function(function), number, &[argument]);
        self.weigh(value, &written, 1)
    }

    /// One of GLSL's functions as simpler operations, where machines have no instruction for it.
    pub(super) fn expand(&mut self, function: Glsl, number: Number, inputs: &[Id]) -> Option<Id> {
        Some(match (function, inputs) {
            (Glsl::Fma, &[left, right, added]) => {
                let product = self.binary(Op::FMul, number, left, right);
                self.binary(Op::FAdd, number, product, added)
            }
            (Glsl::FMix, &[from, to, share]) => {
                let span = self.binary(Op::FSub, number, to, from);
                return self.expand(Glsl::Fma, number, &[span, share, from]);
            }
            (Glsl::Pow, &[base, exponent]) => self.power(number, base, exponent),
            (Glsl::UMin | Glsl::UMax | Glsl::SMin | Glsl::SMax, &[left, right]) => {
                let known = [self.program.bits(left)?, self.program.bits(right)?];
                let is_less = match function {
                    Glsl::UMin | Glsl::UMax => known[0] < known[1],
                    _ => signed(known[0], number.bits) < signed(known[1], number.bits),
                };
                if is_less == matches!(function, Glsl::UMin | Glsl::SMin) { left } else { right }
            }
            _ => return None,
        })
    }

    fn power(&mut self, number: Number, base: Id, exponent: Id) -> Id {
        match self.float(exponent, number) {
            Some(0.5) => self.transcendental(Glsl::Sqrt, number, base),
            Some(whole @ 1.0..=HIGHEST_MULTIPLIED_POWER) if whole.fract() == 0.0 => {
                let mut result = base;
                for bit in (0..(whole as u32).ilog2()).rev() {
                    result = self.binary(Op::FMul, number, result, result);
                    if whole as u32 >> bit & 1 == 1 {
                        result = self.binary(Op::FMul, number, result, base);
                    }
                }
                result
            }
            _ => {
                let logarithm = self.transcendental(Glsl::Log2, number, base);
                let product = self.binary(Op::FMul, number, logarithm, exponent);
                self.transcendental(Glsl::Exp2, number, product)
            }
        }
    }
}

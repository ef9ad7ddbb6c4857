//! Makes an operation on scalars, as simple as a compiler would make it.

use super::Translator;
use crate::shader::fold::{fold, truncated};
use crate::shader::machine::program::{Code, Id, Number};
use rspirv::spirv::Op;

impl Translator<'_> {
    /// An operation whose operands are of the same kind as its result.
    pub(super) fn binary(&mut self, operation: Op, number: Number, left: Id, right: Id) -> Id {
        self.apply(operation, number, number, &[left, right])
    }

    /// `source` is the kind of the first operand.
    pub(super) fn apply(&mut self, operation: Op, number: Number, source: Number, inputs: &[Id]) -> Id {
        if number.bits == 1 && source.bits > 1 {
            if inputs.iter().all(|input| self.program.bits(*input).is_some()) {
                self.tests.folded.extend(inputs);
            } else {
                self.tests.may_fold |= inputs.iter().all(|input| self.program.facts(*input).may_be_constant);
            }
        }
        if let Some(bits) = self.folded(operation, number, source, inputs) {
            return self.constant(bits);
        }
        let mut inputs = inputs.to_vec();
        if is_commutative(operation) {
            inputs.sort_by_key(|input| (self.program.facts(*input).is_constant, *input));
        }
        let simpler = match (operation, &inputs[..]) {
            (Op::Bitcast, &[only]) => Some(only),
            (Op::Select, &[_, left, right]) if left == right => Some(left),
            (Op::Select, &[condition, left, right]) => {
                self.program.bits(condition).map(|holds| if holds == 0 { right } else { left })
            }
            (_, &[left, right]) if number.is_float => self.simpler_float(operation, number, left, right),
            (_, &[left, right]) => match self.program.bits(right) {
                Some(bits) => self.simpler_with_constant(operation, number, left, bits),
                None => self.simpler_integer(operation, number, left, right),
            },
            _ => None,
        };
        simpler.unwrap_or_else(|| self.make(Code::Apply(operation), number, &inputs))
    }

    fn folded(&self, operation: Op, number: Number, source: Number, inputs: &[Id]) -> Option<u64> {
        let mut operands = [0; 3];
        for (position, input) in inputs.iter().enumerate() {
            *operands.get_mut(position)? = self.program.bits(*input)?;
        }
        let bits = super::floats::folded(operation, number, source, operands);
        Some(truncated(bits.or(fold(operation, source.bits, operands).ok())?, number.bits))
    }

    fn by_constant(&mut self, operation: Op, number: Number, left: Id, bits: u64) -> Id {
        let right = self.constant(truncated(bits, number.bits));
        self.binary(operation, number, left, right)
    }

    fn simpler_with_constant(&mut self, operation: Op, number: Number, left: Id, bits: u64) -> Option<Id> {
        use Op::*;
        let ones = truncated(u64::MAX, number.bits);
        let earlier = self.program.with_constant(left, operation);
        Some(match (operation, earlier) {
            (IAdd | BitwiseOr | BitwiseXor | LogicalOr | ShiftRightLogical | ShiftRightArithmetic, _) if bits == 0 => {
                left
            }
            (IMul | UDiv | SDiv, _) if bits == 1 => left,
            (BitwiseAnd | LogicalAnd, _) if bits == ones => left,
            (IMul | BitwiseAnd | LogicalAnd, _) if bits == 0 => self.constant(0),
            (BitwiseOr | LogicalOr, _) if bits == ones => self.constant(ones),
            (ISub, _) => self.by_constant(IAdd, number, left, bits.wrapping_neg()),
            (ShiftLeftLogical, _) => self.by_constant(IMul, number, left, 1 << (bits & 63)),
            (UDiv, _) if bits.is_power_of_two() => {
                self.by_constant(ShiftRightLogical, number, left, bits.ilog2().into())
            }
            // The rounding towards zero is left out, as it is wherever a compiler knows the sign.
            (SDiv, _) if bits.is_power_of_two() => {
                self.by_constant(ShiftRightArithmetic, number, left, bits.ilog2().into())
            }
            (UMod | SMod | SRem, _) if bits.is_power_of_two() => self.by_constant(BitwiseAnd, number, left, bits - 1),
            (UMod | SMod | SRem, _) => {
                let right = self.constant(bits);
                self.remainder(operation, number, left, right)
            }
            (IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor, Some((first, theirs))) => {
                self.by_constant(operation, number, first, fold(operation, number.bits, [theirs, bits, 0]).ok()?)
            }
            (ShiftRightLogical, Some((first, theirs))) if theirs.saturating_add(bits) < number.bits.into() => {
                self.by_constant(operation, number, first, theirs + bits)
            }
            // A chain of multiply-adds by constants is one multiply-add.
            (IMul, _) => {
                let (product, added) = self.program.with_constant(left, IAdd)?;
                self.program.with_constant(product, IMul)?;
                let product = self.by_constant(IMul, number, product, bits);
                self.by_constant(IAdd, number, product, added.wrapping_mul(bits))
            }
            _ => return None,
        })
    }

    fn simpler_integer(&mut self, operation: Op, number: Number, left: Id, right: Id) -> Option<Id> {
        use Op::*;
        Some(match operation {
            ISub | BitwiseXor if left == right => self.constant(0),
            BitwiseAnd | BitwiseOr | LogicalAnd | LogicalOr if left == right => left,
            UMod | SMod | SRem => self.remainder(operation, number, left, right),
            // The divisor's share of the work can be done once for many divisions.
            UDiv | SDiv => {
                let reciprocal = self.make(Code::Reciprocal, number, &[right]);
                self.make(Code::Apply(operation), number, &[left, right, reciprocal])
            }
            IAdd | BitwiseOr | BitwiseXor => {
                let undone = (operation != BitwiseOr).then(|| self.repeated(operation, number, left, right)).flatten();
                return undone
                    .or_else(|| self.rotation(number, left, right))
                    .or_else(|| self.rotation(number, right, left));
            }
            _ => return None,
        })
    }

    /// Adding one value again and again is a multiplication, and an exclusive or undoes itself.
    fn repeated(&mut self, operation: Op, number: Number, left: Id, right: Id) -> Option<Id> {
        // The inputs are in order, so only the right one can be made of the left.
        if operation == Op::IAdd && left == right {
            return Some(self.by_constant(Op::IMul, number, left, 2));
        }
        if operation == Op::IAdd
            && let Some((first, times)) = self.program.with_constant(right, Op::IMul)
            && first == left
        {
            return Some(self.by_constant(Op::IMul, number, left, times.wrapping_add(1)));
        }
        match self.program.pair(right, Op::BitwiseXor)? {
            (first, other) | (other, first) if operation == Op::BitwiseXor && first == left => Some(other),
            _ => None,
        }
    }

    fn rotation(&mut self, number: Number, raised: Id, lowered: Id) -> Option<Id> {
        let (value, down) = self.program.pair(lowered, Op::ShiftRightLogical)?;
        let is_rotation = match self.program.with_constant(raised, Op::IMul) {
            Some((same, factor)) if same == value && factor.is_power_of_two() => {
                self.program.bits(down) == number.bits.checked_sub(factor.ilog2()).map(u64::from)
            }
            _ => self.program.pair(raised, Op::ShiftLeftLogical).is_some_and(|(same, _)| same == value),
        };
        is_rotation.then(|| self.make(Code::Rotate, number, &[value, down]))
    }

    /// It shares the quotient with a division of the same numbers.
    fn remainder(&mut self, operation: Op, number: Number, left: Id, right: Id) -> Id {
        let quotient = self.binary(if operation == Op::UMod { Op::UDiv } else { Op::SDiv }, number, left, right);
        let multiple = self.binary(Op::IMul, number, quotient, right);
        self.binary(Op::ISub, number, left, multiple)
    }
}

fn is_commutative(operation: Op) -> bool {
    use Op::*;
    matches!(operation, IAdd | IMul | FAdd | FMul | BitwiseAnd | BitwiseOr | BitwiseXor | LogicalAnd | LogicalOr)
}

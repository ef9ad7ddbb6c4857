//! SPIR-V's operations on integers and booleans whose values are known.

use rspirv::spirv::Op;

/// Why an operation has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unfolded {
    DividesByZero,
    Unsupported,
}

/// The low `width` bits.
pub fn truncated(bits: u64, width: u32) -> u64 {
    bits & (u64::MAX >> (64 - width.clamp(1, 64)))
}

/// The low `width` bits as a number in two's complement.
pub fn signed(bits: u64, width: u32) -> i64 {
    let unused = 64 - width.clamp(1, 64);
    ((bits << unused) as i64) >> unused
}

/// The result's bits, which the caller cuts to its type. The first operand has `width` bits, and those that an
/// operation lacks are 0. It is the operation that says whether bits are signed, not their type.
pub fn fold(operation: Op, width: u32, [first, second, third]: [u64; 3]) -> Result<u64, Unfolded> {
    let (a, b) = (truncated(first, width), truncated(second, width));
    let (signed_a, signed_b) = (signed(a, width), signed(b, width));
    if b == 0 && matches!(operation, Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem) {
        return Err(Unfolded::DividesByZero);
    }
    Ok(match operation {
        Op::UConvert | Op::Bitcast => a,
        Op::SConvert => signed_a as u64,
        Op::SNegate => a.wrapping_neg(),
        Op::Not => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a / b,
        Op::UMod => a % b,
        Op::SDiv => signed_a.wrapping_div(signed_b) as u64,
        Op::SRem => signed_a.wrapping_rem(signed_b) as u64,
        Op::SMod => modulo(signed_a, signed_b) as u64,
        Op::ShiftLeftLogical => a << (b & 63),
        Op::ShiftRightLogical => a >> (b & 63),
        Op::ShiftRightArithmetic => (signed_a >> (b & 63)) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::LogicalNot => (a == 0).into(),
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        Op::Select if a != 0 => second,
        Op::Select => third,
        _ if width == 32 => compare_floats(operation, f32::from_bits(a as u32), f32::from_bits(b as u32))?.into(),
        _ => return Err(Unfolded::Unsupported),
    })
}

/// The remainder with the sign of the divisor.
fn modulo(dividend: i64, divisor: i64) -> i64 {
    let remainder = dividend.wrapping_rem(divisor);
    if remainder != 0 && (remainder < 0) != (divisor < 0) { remainder + divisor } else { remainder }
}

fn compare_floats(operation: Op, a: f32, b: f32) -> Result<bool, Unfolded> {
    Ok(match operation {
        Op::FOrdEqual => a == b,
        Op::FUnordNotEqual => a != b,
        Op::FOrdLessThan => a < b,
        Op::FOrdLessThanEqual => a <= b,
        Op::FOrdGreaterThan => a > b,
        Op::FOrdGreaterThanEqual => a >= b,
        _ => return Err(Unfolded::Unsupported),
    })
}

//! The values that an index can take, where it is plain arithmetic on constants, push constants and invocation ids.

use rspirv::spirv::{BuiltIn, Op, Word};
use std::collections::HashMap;

/// What a launch tells its shader, apart from the contents of memory.
pub struct Inputs<'a> {
    pub push: &'a [u8],
    pub workgroup: [u32; 3],
    /// None where the count is not known yet.
    pub groups: Option<[u32; 3]>,
}

impl Inputs<'_> {
    /// `N` bytes of the push constants.
    pub fn pushed<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        self.push.get(usize::try_from(offset).ok()?..)?.first_chunk().copied()
    }
}

/// The least and the most that 32 bits can be, read without a sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub least: u32,
    pub most: u32,
}

impl Range {
    const ANY: Self = Self { least: 0, most: u32::MAX };

    fn exactly(value: u32) -> Self {
        Self { least: value, most: value }
    }

    fn below(count: u32) -> Self {
        Self { least: 0, most: count.wrapping_sub(1) }
    }

    /// None where the result may wrap, or the operation is not followed.
    fn combine(self, operation: Op, other: Self) -> Option<Self> {
        let has_no_sign = self.most <= i32::MAX as u32 && other.most <= i32::MAX as u32;
        let (least, most) = match operation {
            Op::IAdd => (self.least.checked_add(other.least)?, self.most.checked_add(other.most)?),
            Op::ISub => (self.least.checked_sub(other.most)?, self.most.checked_sub(other.least)?),
            Op::IMul => (self.least.checked_mul(other.least)?, self.most.checked_mul(other.most)?),
            Op::SDiv | Op::SMod | Op::SRem | Op::ShiftRightArithmetic if !has_no_sign => return None,
            Op::UDiv | Op::SDiv => (self.least.checked_div(other.most)?, self.most.checked_div(other.least)?),
            Op::UMod | Op::SMod | Op::SRem if other.least > 0 => (0, self.most.min(other.most - 1)),
            Op::BitwiseAnd => (0, self.most.min(other.most)),
            Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                (self.least.checked_shr(other.most)?, self.most.checked_shr(other.least)?)
            }
            Op::ShiftLeftLogical => {
                let factor = Self { least: 1u32.checked_shl(other.least)?, most: 1u32.checked_shl(other.most)? };
                return self.combine(Op::IMul, factor);
            }
            _ => return None,
        };
        Some(Self { least, most })
    }
}

/// A value, in terms of earlier ones by their positions.
#[derive(Clone, Copy)]
pub enum Term {
    Unknown,
    Constant(u32),
    /// The word at this offset of the push constants.
    Pushed(u64),
    BuiltIn(BuiltIn, usize),
    Operation(Op, usize, usize),
}

/// The indices of a module that could be put in terms of a launch's [`Inputs`].
#[derive(Default)]
pub struct Formulas {
    pub terms: Vec<Term>,
    /// None for a value that was looked at in vain.
    pub by_id: HashMap<Word, Option<usize>>,
}

/// What the formulas come to in one launch.
pub struct Ranges<'a> {
    formulas: &'a Formulas,
    ranges: Vec<Range>,
}

impl Ranges<'_> {
    /// None where nothing is known, not even that the value fits in 32 bits.
    pub fn of(&self, id: Word) -> Option<Range> {
        Some(self.ranges[(*self.formulas.by_id.get(&id)?)?])
    }
}

impl Formulas {
    pub fn evaluate(&self, inputs: &Inputs) -> Ranges<'_> {
        let mut ranges: Vec<Range> = Vec::with_capacity(self.terms.len());
        for term in &self.terms {
            let range = match *term {
                Term::Unknown => None,
                Term::Constant(value) => Some(Range::exactly(value)),
                Term::Pushed(offset) => inputs.pushed(offset).map(|bytes| Range::exactly(u32::from_le_bytes(bytes))),
                Term::BuiltIn(built_in, axis) => range_of_built_in(built_in, axis, inputs),
                Term::Operation(operation, left, right) => ranges[left].combine(operation, ranges[right]),
            };
            ranges.push(range.unwrap_or(Range::ANY));
        }
        Ranges { formulas: self, ranges }
    }
}

fn range_of_built_in(built_in: BuiltIn, axis: usize, inputs: &Inputs) -> Option<Range> {
    let size = *inputs.workgroup.get(axis)?;
    Some(match built_in {
        BuiltIn::LocalInvocationId => Range::below(size),
        BuiltIn::LocalInvocationIndex => {
            Range::below(size.checked_mul(inputs.workgroup[1])?.checked_mul(inputs.workgroup[2])?)
        }
        BuiltIn::WorkgroupId => Range::below(inputs.groups?[axis]),
        BuiltIn::NumWorkgroups => Range::exactly(inputs.groups?[axis]),
        BuiltIn::GlobalInvocationId => Range::below(inputs.groups?[axis].checked_mul(size)?),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// What a device computes; none where SPIR-V leaves that open.
    fn computed(operation: Op, left: u32, right: u32) -> Option<u32> {
        match operation {
            Op::IAdd => Some(left.wrapping_add(right)),
            Op::ISub => Some(left.wrapping_sub(right)),
            Op::IMul => Some(left.wrapping_mul(right)),
            Op::UDiv => left.checked_div(right),
            Op::UMod => left.checked_rem(right),
            Op::SDiv => (left as i32).checked_div(right as i32).map(i32::cast_unsigned),
            Op::SRem => (left as i32).checked_rem(right as i32).map(i32::cast_unsigned),
            Op::BitwiseAnd => Some(left & right),
            Op::ShiftLeftLogical => left.checked_shl(right),
            Op::ShiftRightLogical => left.checked_shr(right),
            _ => (left as i32).checked_shr(right).map(i32::cast_unsigned),
        }
    }

    /// A range, and a value in it.
    fn member() -> impl Strategy<Value = (Range, u32)> {
        let number = prop_oneof![0..40u32, 0..100_000u32, any::<u32>()];
        prop::array::uniform3(number).prop_map(|mut three| {
            three.sort_unstable();
            (Range { least: three[0], most: three[2] }, three[1])
        })
    }

    proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn a_range_holds_every_result((left_range, left) in member(), (right_range, right) in member()) {
            use Op::*;
            let shifts = [ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic];
            for operation in [IAdd, ISub, IMul, UDiv, UMod, SDiv, SRem, BitwiseAnd].into_iter().chain(shifts) {
                if let Some(range) = left_range.combine(operation, right_range) {
                    let result = computed(operation, left, right);
                    prop_assert!(result.is_some_and(|result| (range.least..=range.most).contains(&result)), "{operation:?}");
                }
            }
        }
    }
}

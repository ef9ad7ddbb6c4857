//! How many rounds a loop makes, where constants and push constants decide that.

use super::places::Test;
use super::terms::{Application, Formula, Given, Term, Terms};
use crate::shader::fold::{signed, truncated};
use rspirv::spirv::Op;

/// Enough for a counter that is halved or doubled. A longer loop must count in equal steps.
const MOST_FOLLOWED: u64 = 64;

/// One loop's test and counter, with the push constants of a launch.
struct Counter<'a> {
    terms: &'a Terms,
    push: &'a [u8],
    stays: Term,
    carried: Term,
}

/// How often the body of the loop at `place` runs, unless it is left by another way.
pub fn rounds(terms: &Terms, test: Test, place: usize, push: &[u8]) -> Option<u64> {
    let before_test = u64::from(test.is_last);
    if terms.in_first_round(test.stays, place, push)? == 0 {
        return Some(before_test);
    }
    let carried = terms.counter_in(test.stays, place)?;
    let Formula::Carried { first, next: Some(next), .. } = terms.formula(carried) else { return None };
    let counter = Counter { terms, push, stays: test.stays, carried };
    let first = terms.value(first, Given { push, counter: None })?;
    let mut value = first;
    for round in 1..=MOST_FOLLOWED {
        value = counter.value(next, value)?;
        if counter.value(test.stays, value)? == 0 {
            return Some(before_test + round);
        }
    }
    Some(before_test + counter.rounds_in_equal_steps(first, next)?)
}

impl Counter<'_> {
    fn value(&self, term: Term, counter: u64) -> Option<u64> {
        self.terms.value(term, Given { push: self.push, counter: Some((self.carried, counter)) })
    }

    /// Finds the first round that fails the test by bisection.
    fn rounds_in_equal_steps(&self, first: u64, next: Term) -> Option<u64> {
        let Formula::Apply(Application { operation, operands: [Some(left), Some(right), _], width, .. }) =
            self.terms.formula(next)
        else {
            return None;
        };
        let step = signed(self.terms.value(right, Given { push: self.push, counter: None })?, width);
        let step = match operation {
            Op::IAdd if left == self.carried => step,
            Op::ISub if left == self.carried => step.checked_neg()?,
            _ => return None,
        };
        if !self.test_is_an_ordering() {
            return None;
        }
        let stays = |round: u64| {
            let counter = truncated(first.wrapping_add_signed(step.wrapping_mul(round as i64)), width);
            Some(self.value(self.stays, counter)? != 0)
        };
        // Within half of the type's range, a counter passes its limit only once.
        let mut failed = (truncated(u64::MAX, width) / 2).checked_div(step.unsigned_abs())?;
        let mut passed = MOST_FOLLOWED;
        while passed < failed / 2 && stays(2 * passed)? {
            passed *= 2;
        }
        failed = failed.min(2 * passed);
        if failed <= passed || stays(failed)? {
            return None;
        }
        while failed - passed > 1 {
            let middle = passed.midpoint(failed);
            if stays(middle)? { passed = middle } else { failed = middle }
        }
        Some(failed)
    }

    fn test_is_an_ordering(&self) -> bool {
        let Formula::Apply(Application { operation, .. }) = self.terms.formula(self.stays) else { return false };
        (Op::UGreaterThan as u32..=Op::SLessThanEqual as u32).contains(&(operation as u32))
    }
}

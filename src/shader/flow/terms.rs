//! The values that need no data: constants, push constants, loop counters, and what is made of them.

use crate::shader::fold::{Unfolded, fold, truncated};
use rspirv::spirv::Op;

/// No loop's test or branch's condition that people write is longer, and this bounds the recursion.
const MOST_STEPS: u32 = 128;

/// A position in [`Terms`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term(u32);

/// How a term's bits are found.
#[derive(Clone, Copy, Debug)]
pub enum Formula {
    Constant(u64),
    Push {
        offset: usize,
        bytes: usize,
    },
    Apply(Application),
    /// A variable at the top of a round of the loop that starts at `place`.
    Carried {
        place: usize,
        first: Term,
        next: Option<Term>,
    },
}

/// An operation on terms.
#[derive(Clone, Copy, Debug)]
pub struct Application {
    pub operation: Op,
    pub operands: [Option<Term>; 3],
    /// In bits, of the first operand.
    pub width: u32,
    pub result_width: u32,
}

/// What is known when a term is worked out.
#[derive(Clone, Copy, Default)]
pub struct Given<'a> {
    pub push: &'a [u8],
    /// A carried term, and its value in some round.
    pub counter: Option<(Term, u64)>,
}

/// The formulas of one module.
#[derive(Debug, Default)]
pub struct Terms(Vec<Formula>);

impl Terms {
    pub fn add(&mut self, formula: Formula) -> Term {
        self.0.push(formula);
        Term(self.0.len() as u32 - 1)
    }

    pub fn formula(&self, term: Term) -> Formula {
        self.0[term.0 as usize]
    }

    /// The value, if the driver's compiler knows it too.
    pub fn constant(&self, term: Option<Term>) -> Option<u64> {
        match self.formula(term?) {
            Formula::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// None for an operation that cannot be folded. One on constants gives a constant.
    pub fn apply(&mut self, application: Application) -> Option<Term> {
        if fold(application.operation, application.width, [1; 3]) == Err(Unfolded::Unsupported) {
            return None;
        }
        let term = self.add(Formula::Apply(application));
        if application.operands.iter().all(|operand| operand.is_none() || self.constant(*operand).is_some()) {
            self.0[term.0 as usize] = Formula::Constant(self.value(term, Given::default())?);
        }
        Some(term)
    }

    /// An operation that gives a boolean, on operands of `width` bits.
    pub fn test(&mut self, operation: Op, width: u32, left: Option<Term>, right: Option<Term>) -> Option<Term> {
        self.apply(Application { operation, operands: [Some(left?), Some(right?), None], width, result_width: 1 })
    }

    pub fn not(&mut self, term: Option<Term>) -> Option<Term> {
        let operands = [Some(term?), None, None];
        self.apply(Application { operation: Op::LogicalNot, operands, width: 1, result_width: 1 })
    }

    /// Says what a carried term is in the following round.
    pub fn set_next(&mut self, carried: Term, term: Option<Term>) {
        if let Formula::Carried { next, .. } = &mut self.0[carried.0 as usize] {
            *next = term;
        }
    }

    pub fn value(&self, term: Term, given: Given) -> Option<u64> {
        self.value_within(term, given, &mut { MOST_STEPS })
    }

    fn value_within(&self, term: Term, given: Given, steps: &mut u32) -> Option<u64> {
        *steps = steps.checked_sub(1)?;
        match self.formula(term) {
            Formula::Constant(bits) => Some(bits),
            Formula::Push { offset, bytes } => {
                let mut bits = [0; 8];
                bits.get_mut(..bytes)?.copy_from_slice(given.push.get(offset..)?.get(..bytes)?);
                Some(u64::from_le_bytes(bits))
            }
            Formula::Carried { .. } => given.counter.filter(|(counter, _)| *counter == term).map(|(_, bits)| bits),
            Formula::Apply(Application { operation, operands, width, result_width }) => {
                let mut values = [0; 3];
                for (value, operand) in values.iter_mut().zip(operands.into_iter().flatten()) {
                    *value = self.value_within(operand, given, steps)?;
                }
                Some(truncated(fold(operation, width, values).ok()?, result_width))
            }
        }
    }

    /// The carried terms that `term` is made of, each with the place of its loop.
    pub fn counters(&self, term: Term) -> impl Iterator<Item = (Term, usize)> {
        let mut counters = Vec::new();
        let mut pending = vec![term];
        for _ in 0..MOST_STEPS {
            let Some(term) = pending.pop() else { break };
            match self.formula(term) {
                Formula::Carried { place, .. } => counters.push((term, place)),
                Formula::Apply(application) => pending.extend(application.operands.into_iter().flatten()),
                _ => {}
            }
        }
        counters.into_iter()
    }

    /// The first term in `test` that the loop at `place` carries.
    pub fn counter_in(&self, test: Term, place: usize) -> Option<Term> {
        self.counters(test).find(|(_, carrier)| *carrier == place).map(|(counter, _)| counter)
    }

    /// The value of `test` in the first round of the loop at `place`.
    pub fn in_first_round(&self, test: Term, place: usize, push: &[u8]) -> Option<u64> {
        let mut given = Given { push, counter: None };
        if let Some(counter) = self.counter_in(test, place)
            && let Formula::Carried { first, .. } = self.formula(counter)
        {
            given.counter = Some((counter, self.value(first, given)?));
        }
        self.value(test, given)
    }
}

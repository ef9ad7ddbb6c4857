//! Unrolls a loop by running it on its constants, or else keeps it and finds the variables that it changes.

use super::control::{Edge, Frame};
use super::{CELLS_PER_EFFORT, GUARD, Translator};
use crate::shader::machine::program::{Code, Detail, Id, Loop, Mark};
use crate::shader::spirv::word;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{LoopControl, Op, Word};
use std::collections::BTreeSet;
use std::ops::Range;

/// How far a loop is unrolled.
struct Limit {
    rounds: usize,
    effort: usize,
}

/// Four times Mesa's rounds, as NVIDIA's compiler goes further, and a loop that is wrongly kept accuses its arrays.
const UNASKED: Limit = Limit { rounds: 128, effort: 1 << 17 };
const ASKED: Limit = Limit { rounds: 4096, effort: 1 << 19 };
/// A counter's step is a sum of at most so many terms.
const LONGEST_STEP: usize = 8;

/// What is remembered of a loop that was not unrolled, as the loops around it go through it again.
#[derive(Clone, Default)]
pub struct Kept {
    /// The cells that a round changes.
    cells: BTreeSet<usize>,
    may_unroll: bool,
}

/// The comparisons in one round of the innermost loop that need no data.
#[derive(Clone, Default)]
pub struct Tests {
    /// The operands of those that were folded. While they change, the loop is getting somewhere.
    pub folded: Vec<Id>,
    /// Whether there was one that unrolling the loops around it would fold.
    pub may_fold: bool,
}

/// A loop, and how things stood before it.
struct Start {
    positions: Range<usize>,
    header: Word,
    merge: Word,
    control: LoopControl,
    cells: Vec<Id>,
    before: Vec<usize>,
    mark: Mark,
    returns: usize,
}

impl<'a> Translator<'a> {
    /// Translates the loop whose blocks are at `positions`.
    pub(super) fn repeat(
        &mut self,
        positions: Range<usize>,
        merge: &Instruction,
        edges: Vec<Edge>,
        frame: &mut Frame<'a>,
    ) -> Option<()> {
        let header = frame.outline.blocks[positions.start];
        let before: Vec<usize> = edges.iter().map(|edge| edge.way.from).collect();
        self.place = *before.first()?;
        self.join(edges)?;
        self.close_construct(header, frame);
        let Some(&Operand::LoopControl(control)) = merge.operands.get(2) else { return None };
        let start = Start {
            positions,
            header: header.label_id()?,
            merge: word(merge, 0)?,
            control,
            cells: self.cells.clone(),
            before,
            mark: self.program.mark(),
            returns: frame.returns.len(),
        };
        frame.open(start.merge, self.cells[GUARD]);
        let outer_tests = std::mem::take(&mut self.tests);
        let site = (self.call_number, start.header);
        let kept = match self.kept.remove(&site) {
            Some(kept) => Some(kept),
            None => self.unroll(&start, frame)?,
        };
        if let Some(mut kept) = kept {
            while !self.keep(&start, &mut kept, frame)? {}
            self.kept.insert(site, kept);
        }
        self.tests = outer_tests;
        Some(())
    }

    /// Gives the back edge, if control can get to it.
    fn round(&mut self, start: &Start, frame: &mut Frame<'a>) -> Option<Option<Edge>> {
        self.spend(self.cells.len() / CELLS_PER_EFFORT)?;
        self.instructions(frame.outline.blocks[start.positions.start], frame)?;
        self.follow(start.positions.start + 1..start.positions.end, frame)?;
        let mut edges = frame.edges.remove(&start.header).unwrap_or_default();
        (edges.len() <= 1).then(|| edges.pop())
    }

    /// Gives what was learnt if the loop is to be kept after all.
    fn unroll(&mut self, start: &Start, frame: &mut Frame<'a>) -> Option<Option<Kept>> {
        let mut kept = Kept::default();
        if start.control.contains(LoopControl::DONT_UNROLL) {
            return Some(Some(kept));
        }
        let limit = if start.control.contains(LoopControl::UNROLL) { ASKED } else { UNASKED };
        let most_effort = if self.unrolls { self.effort + limit.effort } else { 0 };
        let mut earlier_tests = Vec::new();
        let mut leaves_early = false;
        // A test that comes before the body is reached once more than the body.
        for _ in 0..=limit.rounds {
            self.enter(frame.outline.blocks[start.positions.start], frame)?;
            let Some(back) = self.round(start, frame)? else {
                // The counts do not tell in which round the data ends a loop, so its copies could not be weighed.
                kept.may_unroll = true;
                return Some(leaves_early.then_some(kept));
            };
            leaves_early |= frame.edges.contains_key(&start.merge) || frame.returns.len() > start.returns;
            kept.cells.extend(changed(&start.cells, &back.cells));
            self.cells = back.cells;
            let tests = std::mem::take(&mut self.tests);
            if tests.folded.is_empty() || tests.folded == earlier_tests {
                kept.may_unroll = tests.may_fold;
                break;
            }
            if self.effort > most_effort {
                kept.may_unroll = true;
                break;
            }
            earlier_tests = tests.folded;
        }
        Some(Some(kept))
    }

    /// Translates one round that stands for all. Tells whether it changed only the cells that it was expected to.
    fn keep(&mut self, start: &Start, kept: &mut Kept, frame: &mut Frame<'a>) -> Option<bool> {
        self.program.go_back_to(start.mark);
        frame.returns.truncate(start.returns);
        frame.edges.remove(&start.merge);
        self.cells.clone_from(&start.cells);
        let (parent, scope, first_value) = (self.scope, self.program.loops.len(), self.program.values.len());
        self.scope = scope;
        self.enter(frame.outline.blocks[start.positions.start], frame)?;
        self.program.loops.push(Loop {
            parent,
            before: start.before.clone(),
            header: self.place,
            may_unroll: kept.may_unroll,
            must_stay: start.control.contains(LoopControl::DONT_UNROLL),
            ..Loop::default()
        });
        kept.cells.insert(GUARD);
        for &cell in &kept.cells {
            let first = *self.cells.get(cell)?;
            let carried = self.pin(Code::Carried, &[first, self.cells[GUARD]]);
            self.program.values[carried].may_be_constant =
                self.program.loops[scope].may_unroll && self.program.facts(first).may_be_constant;
            self.cells[cell] = carried;
        }
        let top = self.cells.clone();
        let expected = kept.cells.len();
        if let Some(back) = self.round(start, frame)? {
            for &cell in &kept.cells {
                let next = *back.cells.get(cell)?;
                let is_counter = self.steps_evenly(top[cell], next);
                self.program.values[top[cell]].detail = Detail::Carried { next, is_counter };
            }
            kept.cells.extend(changed(&top, &back.cells));
            self.program.loops[scope].latch = Some(back.way.from);
        }
        self.program.loops[scope].values = first_value..self.program.values.len();
        self.program.loops[scope].is_closed = true;
        self.scope = parent;
        Some(kept.cells.len() == expected)
    }

    /// Whether `next` is `carried` plus, less or shifted by what the loop does not change.
    fn steps_evenly(&self, carried: Id, mut next: Id) -> bool {
        let is_fixed = |id: Id| self.program.open_scope(id) < self.scope;
        if self.program.with_constant(next, Op::IMul).is_some_and(|(left, by)| left == carried && by.is_power_of_two())
        {
            return true;
        }
        for _ in 0..LONGEST_STEP {
            let value = self.program.value(next);
            next = match (value.code, &value.inputs[..]) {
                _ if next == carried => return true,
                (Code::Apply(Op::IAdd), &[left, right]) if is_fixed(left) => right,
                (Code::Apply(Op::IAdd | Op::ISub), &[left, right]) if is_fixed(right) => left,
                (Code::Apply(Op::ShiftRightLogical | Op::ShiftRightArithmetic), &[left, right]) if is_fixed(right) => {
                    left
                }
                _ => return false,
            };
        }
        false
    }
}

fn changed(before: &[Id], after: &[Id]) -> impl Iterator<Item = usize> {
    (0..before.len().min(after.len())).filter(|cell| before[*cell] != after[*cell])
}

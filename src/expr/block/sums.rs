//! `sum(…)` for a block. The terms are always added in their order, so that the total is the scalar evaluator's.

use super::column::{Column, lane_of};
use super::compute;
use super::errors::Block;
use super::lanes::Lanes;
use crate::expr::estimate::{Bounds, least_steps};
use crate::expr::node::{Node, Sum};
use crate::expr::numbers::BLOCK_ELEMENTS;
use crate::expr::operators::{self, Operator};
use crate::expr::range::Range;
use crate::expr::rounding::{Precision, SumSizes};
use crate::expr::value::Value;

/// From here on a sum's terms make the lanes. What depends on `i` alone is then computed once for many of them.
const MANY_TERMS: u64 = 64;

/// What a sum needs of the evaluator. None stands for giving up.
pub trait Terms {
    fn eval(&mut self, node: &Node, lanes: &Lanes) -> Option<Block>;

    /// No lane has taken more steps than these.
    fn steps(&mut self) -> &mut u64;

    fn afford(&self, steps: u64) -> Option<()>;

    fn precision(&self) -> Option<Precision>;
}

/// Foresees the bounds that binding has made constant.
struct ConstantBounds;

impl Bounds for ConstantBounds {
    fn foresee(&mut self, bound: &Node, _: usize) -> Option<i128> {
        if let Node::Constant(value) = bound { value.integer().ok() } else { None }
    }
}

pub fn sum(evaluator: &mut impl Terms, sum: &Sum, lanes: &Lanes) -> Option<Block> {
    let start = evaluator.eval(&sum.start, lanes)?.values;
    let end = evaluator.eval(&sum.end, lanes)?.values;
    let step = evaluator.eval(&sum.step, lanes)?.values;
    let range_of = |lane| {
        let [start, end, step] = [&start, &end, &step].map(|bound| bound.get(lane).integer().ok());
        Range::new(start?, end?, step?).ok()
    };
    let is_one_range = [&start, &end, &step].iter().all(|bound| bound.lanes() == 1);
    let is_one_sum = is_one_range && (lanes.count == 1 || !lanes.matter_to(&sum.term, 1));
    let least_each = least_steps(&sum.term, 1, &mut ConstantBounds);
    let first_terms = range_of(0)?.remaining();
    evaluator.afford(least_each.saturating_mul(first_terms))?;
    if is_one_range && !is_one_sum && first_terms < MANY_TERMS.min(lanes.count as u64) {
        return side_by_side(evaluator, &sum.term, range_of(0)?, lanes);
    }

    let steps_before = *evaluator.steps();
    let mut most_steps = steps_before;
    let mut totals = Vec::new();
    let mut errors = Vec::new();
    for lane in 0..if is_one_sum { 1 } else { lanes.count } {
        *evaluator.steps() = steps_before;
        let range = range_of(lane)?;
        evaluator.afford(least_each.saturating_mul(range.remaining()))?;
        let total = of_one_lane(evaluator, &sum.term, range, lanes.only(lane))?;
        totals.push(total.value);
        errors.extend(evaluator.precision().map(|precision| total.sizes.error(&precision)));
        most_steps = most_steps.max(*evaluator.steps());
    }
    *evaluator.steps() = most_steps;
    Some(Block { values: Column::of(totals), errors })
}

/// One term after another, each for all lanes.
fn side_by_side(evaluator: &mut impl Terms, term: &Node, range: Range, lanes: &Lanes) -> Option<Block> {
    let precision = evaluator.precision();
    let mut inner = lanes.clone();
    let mut totals = Column::Integers(vec![0]);
    let mut sizes = Vec::new();
    for counter in range {
        inner.counters.push(vec![i64::try_from(counter).ok()?]);
        let terms = evaluator.eval(term, &inner)?;
        inner.counters.pop();
        totals = compute::binary(Operator::Add, &totals, &terms.values)?;
        if precision.is_some() && terms.values.is_inexact() {
            sizes.resize(lanes.count, SumSizes::default());
            let floats = terms.values.floats()?;
            for (lane, sizes) in sizes.iter_mut().enumerate() {
                sizes.add(*lane_of(&floats, lane), terms.error(lane));
            }
        }
    }
    let errors = precision.map(|precision| sizes.iter().map(|sizes| sizes.error(&precision)).collect());
    Some(Block { values: totals, errors: errors.unwrap_or_default() })
}

/// The sum of one lane, with a lane for each of its terms.
fn of_one_lane(evaluator: &mut impl Terms, term: &Node, mut range: Range, mut inner: Lanes) -> Option<Total> {
    let mut total = Total { value: Value::Int(0), sizes: SumSizes::default() };
    while range.remaining() > 0 {
        let counters = range.next_values(BLOCK_ELEMENTS)?;
        inner.count = counters.len();
        inner.counters.push(counters);
        let steps_before = *evaluator.steps();
        let Block { values, errors } = evaluator.eval(term, &inner)?;
        inner.counters.pop();
        let steps_of_others = (*evaluator.steps() - steps_before) * (inner.count as u64 - 1);
        evaluator.afford(steps_of_others)?;
        *evaluator.steps() += steps_of_others;
        total.add(&Block { values: values.spread(inner.count), errors })?;
    }
    Some(total)
}

struct Total {
    value: Value,
    sizes: SumSizes,
}

impl Total {
    fn add(&mut self, terms: &Block) -> Option<()> {
        match (&self.value, &terms.values) {
            (_, Column::Floats(floats)) | (Value::Float(_), Column::Mixed { floats, .. }) => {
                let mut total = self.value.number().ok()?;
                let mut sizes = self.sizes;
                for (lane, term) in floats.iter().enumerate() {
                    total += term;
                    sizes.add(*term, terms.error(lane));
                }
                *self = Self { value: Value::Float(total), sizes };
            }
            (&Value::Int(total), Column::Integers(integers)) if i64::try_from(total).is_ok() => {
                self.value = Value::Int(total + integers.iter().map(|term| i128::from(*term)).sum::<i128>());
            }
            (_, values) => {
                for lane in 0..values.lanes() {
                    let term = values.get(lane);
                    self.value = operators::binary(Operator::Add, &self.value, &term).ok()?;
                    if let Value::Float(term) = term {
                        self.sizes.add(term, terms.error(lane));
                    }
                }
            }
        }
        Some(())
    }
}

/// Roughly the steps that `node` takes for each element of a block.
pub fn steps_for_each_element(node: &Node) -> u64 {
    let mut steps = 1u64;
    for child in node.children() {
        steps = steps.saturating_add(steps_for_each_element(child));
    }
    let Node::Sum(sum) = node else { return steps };
    let two_elements = Lanes { count: 2, elements: vec![0, 1], counters: Vec::new() };
    if !two_elements.matter_to(node, 0) {
        return 1;
    }
    let terms = match [&sum.start, &sum.end, &sum.step].map(|bound| ConstantBounds.foresee(bound, 0)) {
        [Some(start), Some(end), Some(step)] => Range::new(start, end, step).map_or(0, |range| range.remaining()),
        _ => MANY_TERMS,
    };
    steps.saturating_mul(terms.max(1))
}

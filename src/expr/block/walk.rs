//! Walks a bound expression's tree once for many elements.
//!
//! It gives the values that the scalar evaluator would, or gives up: at any error, and where that might pass its limit.

use super::column::Column;
use super::compute;
use super::errors::{self, Block};
use super::lanes::Lanes;
use super::sums::{self, Terms};
use crate::expr::eval::{HEAVIEST_VALUE, MOST_STEPS};
use crate::expr::functions::Function;
use crate::expr::node::{Conditional, Link, Node, Operands};
use crate::expr::numbers::map_all;
use crate::expr::operators::{self, Operator};
use crate::expr::rounding::Precision;
use crate::expr::value::{Elements, Value};

/// The value of `node` for each of `indices`, with its errors if there is a `precision`.
pub fn evaluate(node: &Node, indices: &[i64], precision: Option<Precision>) -> Option<Block> {
    evaluate_within(node, indices, precision, MOST_STEPS)
}

pub fn evaluate_within(node: &Node, indices: &[i64], precision: Option<Precision>, limit: u64) -> Option<Block> {
    if indices.is_empty() {
        return None;
    }
    let lanes = Lanes { count: indices.len(), elements: indices.to_vec(), counters: Vec::new() };
    let Block { values, mut errors } = Walk { precision, steps: 0, limit }.eval(node, &lanes)?;
    if let [only] = errors[..] {
        errors.resize(lanes.count, only);
    }
    Some(Block { values: values.spread(lanes.count), errors })
}

struct Walk {
    precision: Option<Precision>,
    steps: u64,
    limit: u64,
}

impl Terms for Walk {
    fn eval(&mut self, node: &Node, lanes: &Lanes) -> Option<Block> {
        self.spend(1)?;
        // Each case has a function of its own, as a long chain of operators multiplies this one's stack frame.
        match node {
            Node::Constant(_) | Node::Element | Node::Counter(_) => leaf(node, lanes),
            Node::Negate(inner) => self.unary(inner, lanes, compute::negate),
            Node::Not(inner) => self.unary(inner, lanes, not),
            Node::Binary(operator, pair) => self.binary(*operator, pair, lanes),
            Node::And(pair) => self.right_where_left_is(true, pair, lanes),
            Node::Or(pair) => self.right_where_left_is(false, pair, lanes),
            Node::Index(pair) => self.index(pair, lanes),
            Node::If(choice) => self.choose(choice, lanes),
            Node::Sum(sum) => sums::sum(self, sum, lanes),
            Node::Compare(chain) => self.compare(&chain.first, &chain.links, lanes),
            Node::Call(function, arguments) => self.call(*function, arguments, lanes),
            Node::List(items) => self.list(items, lanes),
            Node::Name(_) | Node::Table(_) | Node::Format(_) | Node::Failed(_) => None,
        }
    }

    fn steps(&mut self) -> &mut u64 {
        &mut self.steps
    }

    fn afford(&self, steps: u64) -> Option<()> {
        (self.steps.saturating_add(steps) <= self.limit).then_some(())
    }

    fn precision(&self) -> Option<Precision> {
        self.precision
    }
}

impl Walk {
    fn spend(&mut self, steps: u64) -> Option<()> {
        self.steps += steps;
        self.afford(0)
    }

    fn with_errors(&self, values: Column, errors: impl FnOnce(&Column, &Precision) -> Option<Vec<f64>>) -> Block {
        let errors = self.precision.and_then(|precision| errors(&values, &precision));
        Block { values, errors: errors.unwrap_or_default() }
    }

    #[inline(never)]
    fn unary(&mut self, inner: &Node, lanes: &Lanes, compute: fn(&Column) -> Option<Column>) -> Option<Block> {
        let Block { values, errors } = self.eval(inner, lanes)?;
        Some(Block { values: compute(&values)?, errors })
    }

    #[inline(never)]
    fn binary(&mut self, operator: Operator, pair: &Operands, lanes: &Lanes) -> Option<Block> {
        let left = self.eval(&pair.left, lanes)?;
        let right = self.eval(&pair.right, lanes)?;
        let values = compute::binary(operator, &left.values, &right.values)?;
        Some(
            self.with_errors(values, |values, precision| {
                errors::of_binary(operator, [&left, &right], values, precision)
            }),
        )
    }

    /// Has `side` evaluate the lanes in which `mask` is set, and apart from them the others. A branch that is not
    /// taken is thus never evaluated.
    fn branch(
        &mut self,
        mask: &[bool],
        lanes: &Lanes,
        mut side: impl FnMut(&mut Self, bool, &Lanes) -> Option<Block>,
    ) -> Option<Block> {
        if !mask.contains(&!mask[0]) {
            return side(self, mask[0], lanes);
        }
        let steps_before = self.steps;
        let when_set = side(self, true, &lanes.picked(mask, true))?;
        let steps_when_set = std::mem::replace(&mut self.steps, steps_before);
        let when_clear = side(self, false, &lanes.picked(mask, false))?;
        self.steps = self.steps.max(steps_when_set);
        Some(Block::merged(mask, &when_set, &when_clear))
    }

    #[inline(never)]
    fn right_where_left_is(&mut self, truth: bool, pair: &Operands, lanes: &Lanes) -> Option<Block> {
        let left = self.eval(&pair.left, lanes)?;
        let mask = left.values.truths();
        self.branch(&mask, lanes, |walk, side, lanes| {
            if side == truth { walk.eval(&pair.right, lanes) } else { Some(left.picked(&mask, side)) }
        })
    }

    #[inline(never)]
    fn choose(&mut self, choice: &Conditional, lanes: &Lanes) -> Option<Block> {
        let condition = self.eval(&choice.condition, lanes)?;
        let mut chosen = self.branch(&condition.values.truths(), lanes, |walk, side, lanes| {
            walk.eval(if side { &choice.then } else { &choice.otherwise }, lanes)
        })?;
        if let Column::Bools(_) = condition.values {
            chosen.errors = errors::added(chosen.errors, &condition.errors);
        }
        Some(chosen)
    }

    #[inline(never)]
    fn compare(&mut self, first: &Node, links: &[Link], lanes: &Lanes) -> Option<Block> {
        let left = self.weighed(first, lanes)?;
        self.compare_with(&left, links, lanes)
    }

    fn compare_with(&mut self, left: &Block, links: &[Link], lanes: &Lanes) -> Option<Block> {
        let (link, later) = links.split_first()?;
        let right = self.weighed(&link.operand, lanes)?;
        let mask = compute::compare(link.comparison, &left.values, &right.values)?;
        if later.is_empty() {
            return Some(self.with_errors(Column::Bools(mask), |_, _| errors::of_comparison(left, &right)));
        }
        self.branch(&mask, lanes, |walk, holds, lanes| {
            if holds {
                walk.compare_with(&right.picked(&mask, true), later, lanes)
            } else {
                Some(Column::Bools(vec![false]).into())
            }
        })
    }

    #[inline(never)]
    fn index(&mut self, pair: &Operands, lanes: &Lanes) -> Option<Block> {
        let Node::Constant(target) = &pair.left else {
            let Block { values: targets, errors } = self.eval(&pair.left, lanes)?;
            let positions = self.eval(&pair.right, lanes)?.values;
            let values = compute::lane_by_lane(&[&targets, &positions], |pair| operators::index(&pair[0], &pair[1]))?;
            return Some(Block { values, errors });
        };
        let positions = self.eval(&pair.right, lanes)?.values;
        if let Value::Buffer(elements) = target {
            return self.gather(&**elements, positions);
        }
        compute::lane_by_lane(&[&positions], |position| operators::index(target, &position[0])).map(Block::from)
    }

    fn gather(&self, elements: &dyn Elements, positions: Column) -> Option<Block> {
        let mut indices = match positions {
            Column::Integers(indices) => indices,
            other => {
                let whole = compute::lane_by_lane(&[&other], |position| position[0].integer().map(Value::Int))?;
                whole.integers()?.into_owned()
            }
        };
        let count = i64::try_from(elements.count()).ok()?;
        if !are_inside(&indices, count) {
            let from_start = |index: i64| if index < 0 { index + count } else { index };
            indices = map_all(&indices, |index| Some(from_start(index)).filter(|index| (0..count).contains(index)))?;
        }
        let values = Column::gathered(elements, &indices).ok()?;
        Some(self.with_errors(values, |_, precision| elements.errors(&indices, precision)))
    }

    #[inline(never)]
    fn call(&mut self, function: Function, arguments: &[Node], lanes: &Lanes) -> Option<Block> {
        let arguments = self.items(arguments, lanes)?;
        let values = compute::call(function, &values_of(&arguments))?;
        Some(self.with_errors(values, |values, precision| errors::of_call(function, &arguments, values, precision)))
    }

    #[inline(never)]
    fn list(&mut self, items: &[Node], lanes: &Lanes) -> Option<Block> {
        let items = self.items(items, lanes)?;
        let values = compute::lane_by_lane(&values_of(&items), |items| Ok(Value::List(items.into())))?;
        Some(Block { values, errors: errors::largest(&items) })
    }

    fn weighed(&mut self, node: &Node, lanes: &Lanes) -> Option<Block> {
        let block = self.eval(node, lanes)?;
        self.spend(block.values.weight() as u64)?;
        Some(block)
    }

    fn items(&mut self, nodes: &[Node], lanes: &Lanes) -> Option<Vec<Block>> {
        let mut blocks = Vec::with_capacity(nodes.len());
        for node in nodes {
            blocks.push(self.weighed(node, lanes)?);
        }
        let weight: usize = blocks.iter().map(|block| block.values.weight()).sum();
        (weight <= HEAVIEST_VALUE).then_some(blocks)
    }
}

#[inline(never)]
fn leaf(node: &Node, lanes: &Lanes) -> Option<Block> {
    let values = match node {
        Node::Constant(value) => Column::same(value),
        Node::Counter(outward) => Column::Integers(lanes.counters.iter().nth_back(*outward)?.clone()),
        _ => Column::Integers(lanes.elements.clone()),
    };
    Some(values.into())
}

fn not(column: &Column) -> Option<Column> {
    Some(Column::Bools(column.truths().iter().map(|truth| !truth).collect()))
}

fn values_of(blocks: &[Block]) -> Vec<&Column> {
    blocks.iter().map(|block| &block.values).collect()
}

/// Gathers the signs of each index and of its distance from the end, which needs no branch.
fn are_inside(indices: &[i64], count: i64) -> bool {
    let mut signs = 0;
    for index in indices {
        signs |= index | (count - 1).wrapping_sub(*index);
    }
    signs >= 0
}

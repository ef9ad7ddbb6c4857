//! The fewest steps that an evaluation can take, found without doing it.
//!
//! This is never more than the evaluator spends on an evaluation that succeeds, so it refuses nothing that would pass.

use super::node::{Node, Sum};
use super::range::Range;

/// What the evaluator pays, at the least, for the weight of an argument, an item or an operand of a comparison.
const LEAST_WEIGHT: u64 = 1;

/// Tells the bounds of sums that are not reached yet.
pub trait Bounds {
    /// The value of `bound`, if it can be told without the innermost `unknown_counters` counters.
    fn foresee(&mut self, bound: &Node, unknown_counters: usize) -> Option<i128>;
}

/// The fewest steps of `node`, whatever values the innermost `unknown_counters` counters take.
pub fn least_steps(node: &Node, unknown_counters: usize, bounds: &mut dyn Bounds) -> u64 {
    Estimate { unknown_counters, bounds }.of(node)
}

struct Estimate<'a> {
    unknown_counters: usize,
    bounds: &'a mut dyn Bounds,
}

impl Estimate<'_> {
    fn of(&mut self, node: &Node) -> u64 {
        let operands = match node {
            Node::Constant(_) | Node::Name(_) | Node::Element | Node::Counter(_) | Node::Failed(_) => 0,
            Node::Negate(inner) | Node::Not(inner) => self.of(inner),
            Node::And(pair) | Node::Or(pair) => self.of(&pair.left),
            // The evaluator indexes a constant where it lies, and takes no step to fetch it.
            Node::Index(pair) if matches!(pair.left, Node::Constant(_)) => self.of(&pair.right),
            Node::Index(pair) | Node::Binary(_, pair) => self.of_all([&pair.left, &pair.right], 0),
            Node::If(choice) => {
                let cheaper_branch = self.of(&choice.then).min(self.of(&choice.otherwise));
                self.of(&choice.condition).saturating_add(cheaper_branch)
            }
            Node::Sum(sum) => self.of_sum(sum),
            Node::Compare(chain) => {
                // The first comparison may fail, which ends the chain.
                let second = chain.links.first().map(|link| &link.operand);
                self.of_all([&chain.first].into_iter().chain(second), LEAST_WEIGHT)
            }
            Node::Call(_, items) | Node::List(items) => self.of_all(items, LEAST_WEIGHT),
            Node::Table(entries) => self.of_all(entries.iter().map(|(_, value)| value), LEAST_WEIGHT),
            Node::Format(parts) => self.of_all(parts, 0),
        };
        operands.saturating_add(1)
    }

    fn of_all<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>, weight_of_each: u64) -> u64 {
        let mut total = 0u64;
        for node in nodes {
            total = total.saturating_add(self.of(node)).saturating_add(weight_of_each);
        }
        total
    }

    fn of_sum(&mut self, sum: &Sum) -> u64 {
        let of_bounds = self.of_all([&sum.start, &sum.end, &sum.step], 0);
        // A range that cannot be told may be empty.
        let Some(range) = self.range(sum) else { return of_bounds };
        let of_term = least_steps(&sum.term, self.unknown_counters + 1, self.bounds);
        of_term.saturating_mul(range.remaining()).saturating_add(of_bounds)
    }

    fn range(&mut self, sum: &Sum) -> Option<Range> {
        let start = self.bounds.foresee(&sum.start, self.unknown_counters)?;
        let end = self.bounds.foresee(&sum.end, self.unknown_counters)?;
        let step = self.bounds.foresee(&sum.step, self.unknown_counters)?;
        Range::new(start, end, step).ok()
    }
}

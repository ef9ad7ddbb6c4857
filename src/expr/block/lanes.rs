//! What differs between the lanes of a block: `i`, and the counters of sums.

use super::column::{lane_of, picked};
use crate::expr::node::Node;

/// The variables of an evaluation, each with a value for every lane or one for all.
#[derive(Clone)]
pub struct Lanes {
    /// Never zero.
    pub count: usize,
    pub elements: Vec<i64>,
    /// The innermost last.
    pub counters: Vec<Vec<i64>>,
}

impl Lanes {
    pub fn picked(&self, mask: &[bool], wanted: bool) -> Self {
        Self {
            count: mask.iter().filter(|is_set| **is_set == wanted).count(),
            elements: picked(&self.elements, mask, wanted),
            counters: self.counters.iter().map(|counter| picked(counter, mask, wanted)).collect(),
        }
    }

    pub fn only(&self, lane: usize) -> Self {
        Self {
            count: 1,
            elements: vec![*lane_of(&self.elements, lane)],
            counters: self.counters.iter().map(|counter| vec![*lane_of(counter, lane)]).collect(),
        }
    }

    /// Whether `node`, which lies within `depth` more sums, uses a variable that differs between the lanes.
    pub fn matter_to(&self, node: &Node, depth: usize) -> bool {
        match node {
            Node::Element => self.elements.len() > 1,
            Node::Counter(outward) if *outward >= depth => {
                self.counters.iter().nth_back(outward - depth).is_some_and(|counter| counter.len() > 1)
            }
            Node::Sum(sum) => {
                let bounds = [&sum.start, &sum.end, &sum.step];
                self.matter_to(&sum.term, depth + 1) || bounds.iter().any(|bound| self.matter_to(bound, depth))
            }
            _ => node.children().iter().any(|child| self.matter_to(child, depth)),
        }
    }
}

//! The tree of an expression, and its bytes in a `point_id`.

use super::functions::Function;
use super::operators::{Comparison, Operator};
use super::value::Value;
use crate::support::encoding::{Encode, Encoder};
use crate::support::error::Error;

/// An expression, or a part of one.
#[derive(Clone, Debug)]
pub enum Node {
    Constant(Value),
    Name(String),
    /// `i`, once an expression is bound to run per element.
    Element,
    /// The counter of an enclosing `sum`, counted from the innermost.
    Counter(usize),
    Negate(Box<Node>),
    Not(Box<Node>),
    Binary(Operator, Box<Operands>),
    And(Box<Operands>),
    Or(Box<Operands>),
    /// `left[right]`, and `left.right` with the key as text.
    Index(Box<Operands>),
    If(Box<Conditional>),
    Sum(Box<Sum>),
    Compare(Box<Chain>),
    Call(Function, Vec<Node>),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
    /// Parts that are joined as text.
    Format(Vec<Node>),
    Failed(Box<Failure>),
}

/// A part that could not be computed when it was bound. It may lie in a branch that is never taken.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What a `point_id` holds of the part.
    pub written: Node,
    /// Why it failed, which only the names that it was bound to could tell.
    pub error: Error,
}

/// The two sides of an operator.
#[derive(Clone, Debug)]
pub struct Operands {
    pub left: Node,
    pub right: Node,
}

impl Operands {
    pub fn boxed(left: Node, right: Node) -> Box<Self> {
        Box::new(Self { left, right })
    }
}

/// `then if condition else otherwise`.
#[derive(Clone, Debug)]
pub struct Conditional {
    pub condition: Node,
    pub then: Node,
    pub otherwise: Node,
}

/// `sum(term for counter in range(start, end, step))`; only the term sees the counter.
#[derive(Clone, Debug)]
pub struct Sum {
    pub term: Node,
    pub start: Node,
    pub end: Node,
    pub step: Node,
}

/// One comparison or several in a row, as in `0 <= x < n`.
#[derive(Clone, Debug)]
pub struct Chain {
    pub first: Node,
    pub links: Vec<Link>,
}

/// A comparison of the operand before it in a [`Chain`] with its own.
#[derive(Clone, Debug)]
pub struct Link {
    pub comparison: Comparison,
    pub operand: Node,
}

impl Node {
    pub fn children(&self) -> Vec<&Node> {
        match self {
            Self::Constant(_) | Self::Name(_) | Self::Element | Self::Counter(_) | Self::Failed(_) => Vec::new(),
            Self::Negate(inner) | Self::Not(inner) => vec![inner],
            Self::Binary(_, pair) | Self::And(pair) | Self::Or(pair) | Self::Index(pair) => {
                vec![&pair.left, &pair.right]
            }
            Self::If(choice) => vec![&choice.condition, &choice.then, &choice.otherwise],
            Self::Sum(sum) => vec![&sum.term, &sum.start, &sum.end, &sum.step],
            Self::Compare(chain) => {
                let mut operands = vec![&chain.first];
                operands.extend(chain.links.iter().map(|link| &link.operand));
                operands
            }
            Self::Call(_, items) | Self::List(items) | Self::Format(items) => items.iter().collect(),
            Self::Table(entries) => entries.iter().map(|(_, value)| value).collect(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Node> {
        match self {
            Self::Constant(_) | Self::Name(_) | Self::Element | Self::Counter(_) | Self::Failed(_) => Vec::new(),
            Self::Negate(inner) | Self::Not(inner) => vec![inner],
            Self::Binary(_, pair) | Self::And(pair) | Self::Or(pair) | Self::Index(pair) => {
                vec![&mut pair.left, &mut pair.right]
            }
            Self::If(choice) => vec![&mut choice.condition, &mut choice.then, &mut choice.otherwise],
            Self::Sum(sum) => vec![&mut sum.term, &mut sum.start, &mut sum.end, &mut sum.step],
            Self::Compare(chain) => {
                let mut operands = vec![&mut chain.first];
                operands.extend(chain.links.iter_mut().map(|link| &mut link.operand));
                operands
            }
            Self::Call(_, items) | Self::List(items) | Self::Format(items) => items.iter_mut().collect(),
            Self::Table(entries) => entries.iter_mut().map(|(_, value)| value).collect(),
        }
    }

    /// Makes each use of `name` the counter of the `sum` that lies `outward` sums further out than the innermost.
    pub fn capture_counter(&mut self, name: &str, outward: usize) {
        match self {
            Self::Name(used) if used == name => *self = Self::Counter(outward),
            Self::Sum(sum) => {
                sum.term.capture_counter(name, outward + 1);
                for bound in [&mut sum.start, &mut sum.end, &mut sum.step] {
                    bound.capture_counter(name, outward);
                }
            }
            _ => {
                for child in self.children_mut() {
                    child.capture_counter(name, outward);
                }
            }
        }
    }
}

impl Encode for Node {
    fn encode(&self, out: &mut Encoder) {
        match self {
            Self::Constant(value) => out.variant(0).put(value),
            Self::Name(name) => out.variant(1).put(name),
            Self::Element => out.variant(2),
            Self::Counter(outward) => out.variant(3).put(outward),
            Self::Negate(inner) => out.variant(4).put(&**inner),
            Self::Not(inner) => out.variant(5).put(&**inner),
            Self::Binary(operator, pair) => out.variant(6).put(operator).put(&[&pair.left, &pair.right]),
            Self::And(pair) => out.variant(7).put(&[&pair.left, &pair.right]),
            Self::Or(pair) => out.variant(8).put(&[&pair.left, &pair.right]),
            Self::Index(pair) => out.variant(9).put(&[&pair.left, &pair.right]),
            Self::If(choice) => out.variant(10).put(&[&choice.condition, &choice.then, &choice.otherwise]),
            Self::Sum(sum) => out.variant(11).put(&[&sum.term, &sum.start, &sum.end, &sum.step]),
            Self::Compare(chain) => {
                let comparisons: Vec<Comparison> = chain.links.iter().map(|link| link.comparison).collect();
                out.variant(12).put(&comparisons).put(&self.children())
            }
            Self::Call(function, arguments) => out.variant(13).put(function.name()).put(arguments),
            Self::List(items) => out.variant(14).put(items),
            Self::Table(entries) => {
                let keys: Vec<&String> = entries.iter().map(|(key, _)| key).collect();
                out.variant(15).put(&keys).put(&self.children())
            }
            Self::Format(parts) => out.variant(16).put(parts),
            Self::Failed(failure) => out.put(&failure.written),
        };
    }
}

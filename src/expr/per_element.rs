//! Expressions that run once for each element of a buffer, or for each repeat of a macro.

use super::block::{self, Block, Column};
use super::eval::Evaluator;
use super::names::{AllBound, Names};
use super::node::{Failure, Node};
use super::refusals::{self, Refusals, Task};
use super::rounding::Precision;
use super::value::Value;
use crate::support::digest::Digest;
use crate::support::encoding::{Encode, Encoder};
use crate::support::error::{Error, Place, Result};
use std::sync::Arc;

/// The name of an element's index.
pub const ELEMENT: &str = "i";

/// An expression of `i` alone, quick enough to run for every element of a large buffer.
#[derive(Clone, Debug)]
pub struct PerElement {
    node: Node,
    place: Place,
    refusals: Arc<Refusals>,
}

impl PerElement {
    pub(super) fn new(mut node: Node, names: &dyn Names, place: &Place, refusals: Arc<Refusals>) -> Self {
        bind(&mut node, names);
        Self { node, place: place.clone(), refusals }
    }

    /// The value with `i` at `index`.
    pub fn at(&self, index: u64) -> Result<Value> {
        if !self.refusals.is_empty() {
            return self.at_after_refusals(index);
        }
        // The hot path, which `recall_or` would slow by a copy of each value.
        Evaluator::new(&AllBound).element(&self.node, index).map_err(|error| self.refused(error, index))
    }

    /// The values with `i` at each of `indices`, or the error of the first that has none.
    ///
    /// With a `precision`, the block also says how far off a kernel that computes in it may be.
    pub fn block(&self, indices: &[i64], precision: Option<Precision>) -> Result<Block> {
        if !self.refusals.is_empty()
            && let Some(first) = indices.first()
        {
            // A block would pay for the whole limit again before it gave up.
            self.at(*first as u64)?;
        }
        if let Some(block) = block::evaluate(&self.node, indices, precision) {
            return Ok(block);
        }
        let mut values = Vec::with_capacity(indices.len());
        for index in indices {
            values.push(self.at(*index as u64)?);
        }
        Ok(Column::of(values).into())
    }

    /// A rough measure of the work for one element of a block.
    pub fn steps_for_each_element(&self) -> u64 {
        block::steps_for_each_element(&self.node)
    }

    /// The same for two bound expressions only if their values are: it takes in the contents of their buffers.
    pub fn identity(&self) -> Digest {
        let mut out = Encoder::default();
        identify_buffers(&self.node, out.put(&self.node));
        out.digest()
    }

    #[cold]
    fn refused(&self, error: Error, index: u64) -> Error {
        self.refusals.remember(|| self.key(Task::Element(index)), &error);
        self.blame(error, index)
    }

    #[cold]
    fn at_after_refusals(&self, index: u64) -> Result<Value> {
        // A failure at another point must not make each quick element of this one pay for a key and a lock.
        if let Ok(value) = Evaluator::brief(&AllBound).element(&self.node, index) {
            return Ok(value);
        }
        let key = || self.key(Task::Element(index));
        let value = self.refusals.recall_or(key, || Evaluator::new(&AllBound).element(&self.node, index));
        value.map_err(|error| self.blame(error, index))
    }

    fn key(&self, task: Task) -> Option<Digest> {
        refusals::key(task, &self.node, &AllBound)
    }

    /// Points an error at this expression and one of its elements.
    pub fn blame(&self, error: Error, index: u64) -> Error {
        error.context(format_args!("at i = {index}")).at(&self.place)
    }

    /// The text for each `i` below `count`, with `separator` after each. All share one allowance of work.
    pub fn repeated(&self, count: u64, separator: char) -> Result<String> {
        let key = || self.key(Task::Repeated { count, separator });
        let text = self.refusals.recall_or(key, || Evaluator::new(&AllBound).repeated(&self.node, count, separator));
        text.map_err(|error| error.at(&self.place))
    }
}

impl Encode for PerElement {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.node);
    }
}

fn identify_buffers(node: &Node, out: &mut Encoder) {
    if let Node::Constant(value) = node {
        value.identify_buffers(out);
    }
    for child in node.children() {
        identify_buffers(child, out);
    }
}

/// Replaces names by their values, and computes each part whose operands are all constant.
pub fn bind(node: &mut Node, names: &dyn Names) {
    match node {
        Node::Constant(_) | Node::Element | Node::Counter(_) => return,
        Node::Name(name) if name == ELEMENT => {
            *node = Node::Element;
            return;
        }
        _ => {}
    }
    let mut is_constant = true;
    for child in node.children_mut() {
        bind(child, names);
        is_constant &= matches!(child, Node::Constant(_));
    }
    if is_constant {
        *node = match Evaluator::new(names).eval(node) {
            // A constant could not say what rounding a buffer's floats have been through.
            Ok(Value::Float(_)) if reads_buffer(node) => return,
            Ok(value) => Node::Constant(value),
            Err(error) => Node::Failed(Box::new(Failure { written: node.clone(), error })),
        };
    }
}

fn reads_buffer(node: &Node) -> bool {
    matches!(node, Node::Index(pair) if matches!(pair.left, Node::Constant(Value::Buffer(_))))
}

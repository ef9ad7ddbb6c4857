//! Walks an expression's tree, within a bounded amount of work.

use super::estimate::{Bounds, least_steps};
use super::functions::Function;
use super::names::Names;
use super::node::{Chain, Node, Sum};
use super::operators::{self, Operator};
use super::range::Range;
use super::value::Value;
use crate::support::error::{Error, Result};
use std::fmt::Write;

/// A fraction of a second, so that no expression can hang the program. A node is a step, as is a unit of weight.
pub const MOST_STEPS: u64 = 10_000_000;

/// Too few steps to be worth saving.
const FEW_STEPS: u64 = 1000;

/// What one evaluation may spend on bounds ahead of their time. They may lie in branches that are never taken.
const MOST_STEPS_AHEAD: u64 = MOST_STEPS / 50;

/// An inner sum of fewer terms is not estimated, since it may start a million times and the estimate would dominate.
const TERMS_WORTH_AN_ESTIMATE: u64 = 8;

/// Parameters that each double a list would otherwise make one that takes for ever to print or to compare.
pub const HEAVIEST_VALUE: usize = 100_000;

/// The size of the largest shader source.
const LONGEST_TEXT: usize = 64 << 20;

/// One allowance of work, and the state of the evaluation that draws on it.
pub struct Evaluator<'a> {
    names: &'a dyn Names,
    /// The value of `i`, where it is known.
    element: Option<u64>,
    /// The counters of the enclosing sums, the innermost last; none for a sum that has not started.
    counters: Vec<Option<i128>>,
    steps: u64,
    limit: u64,
    /// What is left of [`MOST_STEPS_AHEAD`]. These steps do not count towards the limit.
    steps_ahead: u64,
}

impl<'a> Evaluator<'a> {
    pub fn new(names: &'a dyn Names) -> Self {
        Self::within(names, MOST_STEPS)
    }

    /// An evaluator that soon gives up, for a try whose failure proves nothing.
    pub fn brief(names: &'a dyn Names) -> Self {
        Self { steps_ahead: 0, ..Self::within(names, FEW_STEPS) }
    }

    pub fn within(names: &'a dyn Names, limit: u64) -> Self {
        Self { names, element: None, counters: Vec::new(), steps: 0, limit, steps_ahead: MOST_STEPS_AHEAD }
    }

    #[cfg(test)]
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The value of `node` with `i` at `index`.
    pub fn element(&mut self, node: &Node, index: u64) -> Result<Value> {
        self.element = Some(index);
        self.eval(node)
    }

    /// The text of `node` for each `i` below `count`, with `separator` after each.
    pub fn repeated(&mut self, node: &Node, count: u64, separator: char) -> Result<String> {
        let each = least_steps(node, 0, self);
        self.afford(each.saturating_mul(count))?;
        let mut text = String::new();
        for index in 0..count {
            append(&mut text, &self.element(node, index)?)?;
            text.push(separator);
        }
        Ok(text)
    }

    pub fn eval(&mut self, node: &Node) -> Result<Value> {
        self.spend(1)?;
        match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Element => known(self.element.map(i128::from)),
            Node::Counter(outward) => known(self.counters.iter().nth_back(*outward).copied().flatten()),
            Node::Name(name) => self.look_up(name),
            Node::Negate(inner) => operators::negate(&self.eval(inner)?),
            Node::Not(inner) => Ok(Value::Bool(!self.eval(inner)?.truth())),
            Node::Binary(operator, pair) => {
                operators::binary(*operator, &self.eval(&pair.left)?, &self.eval(&pair.right)?)
            }
            Node::And(pair) => {
                let left = self.eval(&pair.left)?;
                if left.truth() { self.eval(&pair.right) } else { Ok(left) }
            }
            Node::Or(pair) => {
                let left = self.eval(&pair.left)?;
                if left.truth() { Ok(left) } else { self.eval(&pair.right) }
            }
            Node::Index(pair) => match &pair.left {
                // Cloning a buffer's handle for each element would make all threads fight over its count.
                Node::Constant(target) => operators::index(target, &self.eval(&pair.right)?),
                target => operators::index(&self.eval(target)?, &self.eval(&pair.right)?),
            },
            Node::If(choice) => {
                let chosen = if self.eval(&choice.condition)?.truth() { &choice.then } else { &choice.otherwise };
                self.eval(chosen)
            }
            // These are kept out of line, as a long chain of operators multiplies this one's stack frame.
            Node::Sum(sum) => self.sum(sum),
            Node::Compare(chain) => self.compare(chain),
            Node::Call(function, arguments) => self.call(*function, arguments),
            Node::List(items) => self.list(items),
            Node::Table(entries) => self.table(entries),
            Node::Format(parts) => self.format(parts),
            Node::Failed(failure) => Err(failure.error.clone()),
        }
    }

    fn spend(&mut self, steps: u64) -> Result<()> {
        self.steps += steps;
        if self.steps > self.limit { Err(too_many_steps()) } else { Ok(()) }
    }

    /// Fails now if `steps` more would pass the limit.
    fn afford(&self, steps: u64) -> Result<()> {
        if self.steps.saturating_add(steps) > self.limit { Err(too_many_steps()) } else { Ok(()) }
    }

    #[inline(never)]
    fn look_up(&self, name: &str) -> Result<Value> {
        match self.names.get(name) {
            Some(value) => value,
            None => Err(format!("`{name}` has no value here").into()),
        }
    }

    #[inline(never)]
    fn sum(&mut self, sum: &Sum) -> Result<Value> {
        let start = self.eval(&sum.start)?.integer()?;
        let end = self.eval(&sum.end)?.integer()?;
        let step = self.eval(&sum.step)?.integer()?;
        let range = Range::new(start, end, step)?;
        let terms = range.remaining();
        if self.counters.is_empty() || terms >= TERMS_WORTH_AN_ESTIMATE {
            let each = least_steps(&sum.term, 1, self);
            self.afford(each.saturating_mul(terms))?;
        }
        let mut total = Value::Int(0);
        for counter in range {
            self.counters.push(Some(counter));
            let term = self.eval(&sum.term);
            self.counters.pop();
            total = operators::binary(Operator::Add, &total, &term?)?;
        }
        Ok(total)
    }

    #[inline(never)]
    fn compare(&mut self, chain: &Chain) -> Result<Value> {
        let mut left = self.weighed(&chain.first)?;
        for link in &chain.links {
            let right = self.weighed(&link.operand)?;
            if !operators::compare(link.comparison, &left, &right)? {
                return Ok(Value::Bool(false));
            }
            left = right;
        }
        Ok(Value::Bool(true))
    }

    #[inline(never)]
    fn call(&mut self, function: Function, arguments: &[Node]) -> Result<Value> {
        let arguments = self.items(arguments.iter())?;
        if let (Function::Sorted | Function::Cumsum, [Value::Buffer(elements)]) = (function, arguments.as_slice()) {
            // Binding has computed each such call that is the same for every element.
            if self.element.is_some() {
                let message = format!("`{}` needs the same buffer for every `i`", function.name());
                return Err(Error::invalid(message).help("call it on each buffer, and choose among the results"));
            }
            if !self.counters.is_empty() {
                self.spend(elements.count())?;
            }
        }
        function.call(&arguments, self.names)
    }

    #[inline(never)]
    fn list(&mut self, items: &[Node]) -> Result<Value> {
        Ok(Value::list(self.items(items.iter())?))
    }

    #[inline(never)]
    fn table(&mut self, entries: &[(String, Node)]) -> Result<Value> {
        let keys = entries.iter().map(|(key, _)| key.as_str());
        let values = self.items(entries.iter().map(|(_, value)| value))?;
        Ok(Value::table(keys.zip(values)))
    }

    #[inline(never)]
    fn format(&mut self, parts: &[Node]) -> Result<Value> {
        let mut text = String::new();
        for part in parts {
            append(&mut text, &self.eval(part)?)?;
        }
        Ok(text.as_str().into())
    }

    /// Evaluates a value that is about to be visited whole, and pays for that visit.
    fn weighed(&mut self, node: &Node) -> Result<Value> {
        let value = self.eval(node)?;
        self.spend(value.weight() as u64)?;
        Ok(value)
    }

    fn items<'n>(&mut self, nodes: impl ExactSizeIterator<Item = &'n Node>) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            values.push(self.weighed(node)?);
        }
        if values.iter().map(Value::weight).sum::<usize>() > HEAVIEST_VALUE {
            return Err(Error::invalid("the list is past the limit of 100,000 items").costly());
        }
        Ok(values)
    }
}

impl Bounds for Evaluator<'_> {
    fn foresee(&mut self, bound: &Node, unknown_counters: usize) -> Option<i128> {
        if let Node::Constant(value) = bound {
            return value.integer().ok();
        }
        if self.steps_ahead == 0 {
            return None;
        }
        let mut counters = self.counters.clone();
        counters.resize(counters.len() + unknown_counters, None);
        let mut ahead = Self { counters, steps: 0, limit: self.steps_ahead, steps_ahead: 0, ..*self };
        let value = ahead.eval(bound);
        self.steps_ahead = self.steps_ahead.saturating_sub(ahead.steps);
        value.ok()?.integer().ok()
    }
}

/// The value of `i` or of a counter, which only an evaluation ahead of its time can lack.
fn known(value: Option<i128>) -> Result<Value> {
    match value {
        Some(value) => Ok(Value::Int(value)),
        None => Err(not_known_yet()),
    }
}

#[cold]
fn not_known_yet() -> Error {
    Error::invalid("the value is not known yet")
}

fn append(text: &mut String, value: &Value) -> Result<()> {
    let _ = write!(text, "{value}");
    if text.len() > LONGEST_TEXT {
        return Err(Error::invalid("the text expands past the limit of 64 MiB").costly());
    }
    Ok(())
}

#[cold]
fn too_many_steps() -> Error {
    Error::invalid("the expression is past the limit of 10,000,000 steps of work").costly()
}

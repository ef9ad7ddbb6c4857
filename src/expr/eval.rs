//! Walks an expression's tree, within a bounded amount of work.

use super::functions::Function;
use super::names::Names;
use super::node::{Chain, Node, Sum};
use super::operators::{self, Operator};
use super::value::Value;
use crate::support::error::{Error, Result};
use std::fmt::Write;

/// A fraction of a second, so that no expression can hang the program. A node is a step, as is a unit of weight.
const MOST_STEPS: usize = 10_000_000;

/// Parameters that each double a list would otherwise make one that takes for ever to print or to compare.
const HEAVIEST_VALUE: usize = 100_000;

/// The size of the largest shader source.
const LONGEST_TEXT: usize = 64 << 20;

/// One allowance of work, and the state of the evaluation that draws on it.
pub struct Evaluator<'a> {
    names: &'a dyn Names,
    /// The value of `i`.
    element: i128,
    /// The counters of the enclosing sums, the innermost last.
    counters: Vec<i128>,
    steps: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(names: &'a dyn Names) -> Self {
        Self { names, element: 0, counters: Vec::new(), steps: 0 }
    }

    /// The value of `node` with `i` at `index`.
    pub fn element(&mut self, node: &Node, index: u64) -> Result<Value> {
        self.element = index.into();
        self.eval(node)
    }

    /// The text of `node` for each `i` below `count`, with `separator` after each.
    pub fn repeated(&mut self, node: &Node, count: u64, separator: char) -> Result<String> {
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
            Node::Element => Ok(Value::Int(self.element)),
            Node::Counter(outward) => Ok(Value::Int(self.counters[self.counters.len() - 1 - outward])),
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
            // These have functions of their own, as a long chain of operators multiplies this one's stack frame.
            Node::Sum(sum) => self.sum(sum),
            Node::Compare(chain) => self.compare(chain),
            Node::Call(function, arguments) => self.call(*function, arguments),
            Node::List(items) => self.list(items),
            Node::Table(entries) => self.table(entries),
            Node::Format(parts) => self.format(parts),
            Node::Failed(failure) => Err(failure.error.clone()),
        }
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MOST_STEPS { Err(too_many_steps()) } else { Ok(()) }
    }

    fn look_up(&self, name: &str) -> Result<Value> {
        match self.names.get(name) {
            Some(value) => value,
            None => Err(format!("`{name}` has no value here").into()),
        }
    }

    fn sum(&mut self, sum: &Sum) -> Result<Value> {
        let mut counter = self.eval(&sum.start)?.integer()?;
        let end = self.eval(&sum.end)?.integer()?;
        let step = self.eval(&sum.step)?.integer()?;
        if step == 0 {
            return Err("the step of `range` cannot be zero".into());
        }
        let mut total = Value::Int(0);
        while (step > 0 && counter < end) || (step < 0 && counter > end) {
            self.counters.push(counter);
            let term = self.eval(&sum.term);
            self.counters.pop();
            total = operators::binary(Operator::Add, &total, &term?)?;
            counter = counter.saturating_add(step);
        }
        Ok(total)
    }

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

    fn call(&mut self, function: Function, arguments: &[Node]) -> Result<Value> {
        function.call(&self.items(arguments.iter())?, self.names)
    }

    fn list(&mut self, items: &[Node]) -> Result<Value> {
        Ok(Value::list(self.items(items.iter())?))
    }

    fn table(&mut self, entries: &[(String, Node)]) -> Result<Value> {
        let keys = entries.iter().map(|(key, _)| key.as_str());
        let values = self.items(entries.iter().map(|(_, value)| value))?;
        Ok(Value::table(keys.zip(values)))
    }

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
        self.spend(value.weight())?;
        Ok(value)
    }

    fn items<'n>(&mut self, nodes: impl ExactSizeIterator<Item = &'n Node>) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            values.push(self.weighed(node)?);
        }
        if values.iter().map(Value::weight).sum::<usize>() > HEAVIEST_VALUE {
            return Err("the list is past the limit of 100,000 items".into());
        }
        Ok(values)
    }
}

fn append(text: &mut String, value: &Value) -> Result<()> {
    let _ = write!(text, "{value}");
    if text.len() > LONGEST_TEXT {
        return Err("the text expands past the limit of 64 MiB".into());
    }
    Ok(())
}

#[cold]
fn too_many_steps() -> Error {
    Error::invalid("the expression is past the limit of 10,000,000 steps of work").costly()
}

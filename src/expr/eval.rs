//! Walks an expression's tree, within a bounded amount of work.

use super::operators::{self, Operator};
use super::{Names, Node, Value};
use crate::support::error::{Error, Result};
use std::fmt::Write;

const MOST_STEPS: usize = 10_000_000;
const HEAVIEST_VALUE: usize = 100_000;
const LONGEST_TEXT: usize = 64 << 20;

pub struct Evaluator<'a> {
    names: &'a dyn Names,
    pub element: i128,
    counters: Vec<i128>,
    steps: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(names: &'a dyn Names) -> Self {
        Self { names, element: 0, counters: Vec::new(), steps: 0 }
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MOST_STEPS {
            return Err(Error::invalid("the expression is past the limit of 10,000,000 steps of work").costly());
        }
        Ok(())
    }

    pub fn eval(&mut self, node: &Node) -> Result<Value> {
        self.spend(1)?;
        match node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Element => Ok(Value::Int(self.element)),
            Node::Counter(outward) => Ok(Value::Int(self.counters[self.counters.len() - 1 - outward])),
            Node::Negate(inner) => operators::negate(&self.eval(inner)?),
            Node::Not(inner) => Ok(Value::Bool(!self.eval(inner)?.truth())),
            Node::Binary(operator, pair) => operators::binary(*operator, &self.eval(&pair[0])?, &self.eval(&pair[1])?),
            Node::And(pair) | Node::Or(pair) => {
                let left = self.eval(&pair[0])?;
                if left.truth() == matches!(node, Node::And(_)) { self.eval(&pair[1]) } else { Ok(left) }
            }
            Node::If(parts) => {
                let chosen = if self.eval(&parts[0])?.truth() { 1 } else { 2 };
                self.eval(&parts[chosen])
            }
            Node::Index(pair) => match &pair[0] {
                // Cloning a buffer's handle for each element would make all threads fight over its count.
                Node::Constant(target) => operators::index(target, &self.eval(&pair[1])?),
                target => operators::index(&self.eval(target)?, &self.eval(&pair[1])?),
            },
            _ => self.eval_compound(node),
        }
    }

    /// Kept apart from `eval`, whose stack frame a long chain of operators multiplies.
    fn eval_compound(&mut self, node: &Node) -> Result<Value> {
        match node {
            Node::Name(name) => {
                self.names.get(name).unwrap_or_else(|| Err(format!("`{name}` has no value here").into()))
            }
            Node::Compare(comparisons, operands) => {
                let mut left = self.weighed(&operands[0])?;
                for (comparison, operand) in comparisons.iter().zip(&operands[1..]) {
                    let right = self.weighed(operand)?;
                    if !operators::compare(*comparison, &left, &right)? {
                        return Ok(Value::Bool(false));
                    }
                    left = right;
                }
                Ok(Value::Bool(true))
            }
            Node::Call(name, arguments) => match (name.as_str(), self.all(arguments)?.as_slice()) {
                ("supports" | "address", [Value::Text(subject)]) => self.names.ask(name, subject),
                ("supports" | "address", [other]) => Err(other.mismatch("a name in quotes")),
                (_, arguments) => operators::call(name, arguments),
            },
            Node::List(items) => Ok(Value::list(self.all(items)?)),
            Node::Table(keys, values) => Ok(Value::table(keys.iter().map(String::as_str).zip(self.all(values)?))),
            Node::Format(parts) => {
                let mut text = String::new();
                parts.iter().try_for_each(|part| self.append(part, &mut text))?;
                Ok(text.as_str().into())
            }
            Node::Sum(parts) => self.sum(parts),
            simple => self.eval(simple),
        }
    }

    pub fn append(&mut self, node: &Node, text: &mut String) -> Result<()> {
        let _ = write!(text, "{}", self.eval(node)?);
        if text.len() > LONGEST_TEXT { Err("the text expands past the limit of 64 MiB".into()) } else { Ok(()) }
    }

    fn weighed(&mut self, node: &Node) -> Result<Value> {
        let value = self.eval(node)?;
        self.spend(value.weight()).map(|()| value)
    }

    fn all(&mut self, nodes: &[Node]) -> Result<Vec<Value>> {
        let values = nodes.iter().map(|node| self.weighed(node)).collect::<Result<Vec<_>>>()?;
        if values.iter().map(Value::weight).sum::<usize>() > HEAVIEST_VALUE {
            return Err("the list is past the limit of 100,000 items".into());
        }
        Ok(values)
    }

    fn sum(&mut self, [term, start, end, step]: &[Node; 4]) -> Result<Value> {
        let (mut counter, end, step) =
            (self.eval(start)?.integer()?, self.eval(end)?.integer()?, self.eval(step)?.integer()?);
        if step == 0 {
            return Err("the step of `range` cannot be zero".into());
        }
        let mut total = Value::Int(0);
        while if step > 0 { counter < end } else { counter > end } {
            self.counters.push(counter);
            let value = self.eval(term);
            self.counters.pop();
            total = operators::binary(Operator::Add, &total, &value?)?;
            counter = counter.saturating_add(step);
        }
        Ok(total)
    }
}

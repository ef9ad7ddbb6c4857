//! An expression as the rest of the program holds it.

use super::eval::Evaluator;
use super::functions::Function;
use super::names::Names;
use super::node::Node;
use super::parser;
use super::per_element::{ELEMENT, PerElement};
use super::refusals::{self, Refusals, Task};
use super::value::Value;
use crate::support::encoding::{Encode, Encoder};
use crate::support::error::{Place, Result};
use std::sync::Arc;

/// The names and functions in an expression, once for each use. Their order is part of a `point_id`.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub names: Vec<String>,
    functions: Vec<Function>,
    /// Each `name.key`.
    fields: Vec<(String, String)>,
}

impl Uses {
    fn collect(&mut self, node: &Node) {
        match node {
            Node::Name(name) => self.names.push(name.clone()),
            Node::Call(function, _) => self.functions.push(*function),
            Node::Index(operands) => {
                if let (Node::Name(name), Node::Constant(key @ Value::Text(_))) = (&operands.left, &operands.right) {
                    self.fields.push((name.clone(), key.to_string()));
                }
            }
            _ => {}
        }
        for child in node.children() {
            self.collect(child);
        }
    }
}

/// An expression that knows where it was written.
#[derive(Clone, Debug)]
pub struct Expr {
    node: Node,
    pub uses: Uses,
    pub place: Place,
    /// Shared with its clones, and with all that it is bound to.
    refusals: Arc<Refusals>,
}

impl Expr {
    fn new(node: Node, place: &Place) -> Self {
        let mut uses = Uses::default();
        uses.collect(&node);
        Self { node, uses, place: place.clone(), refusals: Arc::default() }
    }

    /// Parses text that is one expression.
    pub fn parse(text: &str, place: &Place) -> Result<Self> {
        let node = parser::expression(text).map_err(|error| error.at(place))?;
        Ok(Self::new(node, place))
    }

    /// Parses text with `${expression}` in it.
    pub fn template(text: &str, place: &Place) -> Result<Self> {
        let node = parser::template(text).map_err(|error| error.at(place))?;
        Ok(Self::new(node, place))
    }

    pub fn constant(value: Value, place: &Place) -> Self {
        Self::new(Node::Constant(value), place)
    }

    pub fn list(items: Vec<Expr>, place: &Place) -> Self {
        let items = items.into_iter().map(|item| item.node).collect();
        Self::new(Node::List(items), place)
    }

    pub fn table(entries: Vec<(String, Expr)>, place: &Place) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key, value.node)).collect();
        Self::new(Node::Table(entries), place)
    }

    pub fn uses_name(&self, name: &str) -> bool {
        self.uses.names.iter().any(|used| used == name)
    }

    pub fn uses_field(&self, name: &str, key: &str) -> bool {
        self.uses.fields.iter().any(|(used_name, used_key)| used_name == name && used_key == key)
    }

    pub fn calls(&self, function: &str) -> bool {
        self.uses.functions.iter().any(|used| used.name() == function)
    }

    /// The expression as written, without its TOML quotes.
    pub fn written(&self) -> &str {
        let text = self.place.file.text.get(self.place.span.clone()).unwrap_or("");
        for quote in ['"', '\''] {
            if let Some(opened) = text.strip_prefix(quote)
                && let Some(inner) = opened.strip_suffix(quote)
            {
                return inner;
            }
        }
        text
    }

    pub fn eval(&self, names: &dyn Names) -> Result<Value> {
        let key = || refusals::key(Task::Whole, &self.node, names);
        let value = self.refusals.recall_or(key, || Evaluator::new(names).eval(&self.node));
        value.map_err(|error| error.at(&self.place))
    }

    /// Evaluates and converts, blaming this expression's place if either fails.
    pub fn eval_as<T>(&self, names: &dyn Names, convert: impl FnOnce(&Value) -> Result<T>) -> Result<T> {
        convert(&self.eval(names)?).map_err(|error| error.at(&self.place))
    }

    /// The value as `${…}` would insert it.
    pub fn text(&self, names: &dyn Names) -> Result<String> {
        Ok(self.eval(names)?.to_string())
    }

    /// The value as a condition, which only a boolean or a number can be.
    pub fn truth(&self, names: &dyn Names) -> Result<bool> {
        self.eval_as(names, |value| match value {
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(value.truth()),
            other => Err(other.mismatch("true or false")),
        })
    }

    /// This expression with every name but `i` fixed at its value in `names`.
    pub fn per_element(&self, names: &dyn Names) -> Result<PerElement> {
        // Reports a parameter that failed to compute, which binding would pass over.
        for name in &self.uses.names {
            if name != ELEMENT
                && let Some(Err(error)) = names.get(name)
            {
                return Err(error);
            }
        }
        Ok(PerElement::new(self.node.clone(), names, &self.place, self.refusals.clone()))
    }
}

impl Encode for Expr {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.node);
    }
}

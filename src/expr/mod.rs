//! Expressions: a subset of Python's, and text with `${…}` in it.

mod eval;
mod operators;
mod parser;
#[cfg(test)]
mod tests;
mod value;

use crate::support::encoding::{Encode, Encoder};
use crate::support::error::{Error, Place, Result};
use eval::Evaluator;
pub use operators::{Operator, binary};
pub use parser::is_word_character;
pub use value::{Elements, Value};

/// What the names in an expression stand for.
pub trait Names: Sync {
    fn get(&self, name: &str) -> Option<Result<Value>>;

    /// Answers `supports(subject)` and `address(subject)`.
    fn ask(&self, function: &str, _subject: &str) -> Result<Value> {
        Err(format!("`{function}()` cannot be used here").into())
    }
}

impl Names for () {
    fn get(&self, _: &str) -> Option<Result<Value>> {
        None
    }
}

impl<S: AsRef<str> + Sync> Names for Vec<(S, Value)> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        self.iter().find(|(known, _)| known.as_ref() == name).map(|(_, value)| Ok(value.clone()))
    }
}

/// The first set of names hides the second.
pub struct Layered<'a>(pub &'a dyn Names, pub &'a dyn Names);

impl Names for Layered<'_> {
    fn get(&self, name: &str) -> Option<Result<Value>> {
        self.0.get(name).or_else(|| self.1.get(name))
    }

    fn ask(&self, function: &str, subject: &str) -> Result<Value> {
        self.0.ask(function, subject).or_else(|_| self.1.ask(function, subject))
    }
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_numeric())
        && word.chars().all(is_word_character)
        && !parser::KEYWORDS.contains(&word)
}

#[derive(Clone, Debug)]
enum Node {
    Constant(Value),
    Name(String),
    /// `i`, once an expression is bound to run per element.
    Element,
    /// The counter of an enclosing `sum`, counted from the innermost.
    Counter(usize),
    Negate(Box<Node>),
    Not(Box<Node>),
    Binary(Operator, Box<[Node; 2]>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    Index(Box<[Node; 2]>),
    If(Box<[Node; 3]>),
    /// The term, then the range's start, end and step.
    Sum(Box<[Node; 4]>),
    Compare(Vec<operators::Comparison>, Vec<Node>),
    Call(String, Vec<Node>),
    List(Vec<Node>),
    Table(Vec<String>, Vec<Node>),
    Format(Vec<Node>),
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
            Self::Binary(operator, pair) => out.variant(6).put(operator).put(&**pair),
            Self::And(pair) => out.variant(7).put(&**pair),
            Self::Or(pair) => out.variant(8).put(&**pair),
            Self::Index(pair) => out.variant(9).put(&**pair),
            Self::If(parts) => out.variant(10).put(&**parts),
            Self::Sum(parts) => out.variant(11).put(&**parts),
            Self::Compare(comparisons, operands) => out.variant(12).put(comparisons).put(operands),
            Self::Call(function, arguments) => out.variant(13).put(function).put(arguments),
            Self::List(items) => out.variant(14).put(items),
            Self::Table(keys, values) => out.variant(15).put(keys).put(values),
            Self::Format(parts) => out.variant(16).put(parts),
        };
    }
}

impl Node {
    fn children(&mut self) -> &mut [Node] {
        match self {
            Self::Constant(_) | Self::Name(_) | Self::Element | Self::Counter(_) => &mut [],
            Self::Negate(inner) | Self::Not(inner) => std::slice::from_mut(inner),
            Self::Binary(_, pair) | Self::And(pair) | Self::Or(pair) | Self::Index(pair) => &mut pair[..],
            Self::If(parts) => &mut parts[..],
            Self::Sum(parts) => &mut parts[..],
            Self::Compare(_, all) | Self::Call(_, all) | Self::List(all) | Self::Table(_, all) | Self::Format(all) => {
                all
            }
        }
    }

    fn capture(&mut self, counter: &str, outward: usize) {
        if matches!(self, Self::Name(name) if name == counter) {
            *self = Self::Counter(outward);
        }
        let is_sum = matches!(self, Self::Sum(_));
        for (position, child) in self.children().iter_mut().enumerate() {
            child.capture(counter, outward + usize::from(is_sum && position == 0));
        }
    }

    fn collect_uses(&mut self, uses: &mut Uses) {
        match self {
            Self::Name(name) => uses.names.push(name.clone()),
            Self::Call(name, _) => uses.functions.push(name.clone()),
            _ => {}
        }
        self.children().iter_mut().for_each(|child| child.collect_uses(uses));
    }

    /// Replaces names by their values and computes every part that is the same for all elements.
    fn bind(&mut self, names: &dyn Names) {
        if matches!(self, Self::Name(name) if name == "i") {
            *self = Self::Element;
        }
        self.children().iter_mut().for_each(|child| child.bind(names));
        let varies = matches!(self, Self::Element | Self::Counter(_));
        // A part that fails stays as it is: it may lie in a branch that is never taken.
        if !varies
            && self.children().iter().all(|child| matches!(child, Self::Constant(_)))
            && let Ok(value) = Evaluator::new(names).eval(self)
        {
            *self = Self::Constant(value);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Uses {
    pub names: Vec<String>,
    pub functions: Vec<String>,
}

/// An expression that knows where it was written.
#[derive(Clone, Debug)]
pub struct Expr {
    node: Node,
    pub uses: Uses,
    pub place: Place,
}

impl Expr {
    fn new(mut node: Node, place: &Place) -> Self {
        let mut uses = Uses::default();
        node.collect_uses(&mut uses);
        Self { node, uses, place: place.clone() }
    }

    pub fn parse(text: &str, place: &Place) -> Result<Self> {
        Ok(Self::new(parser::expression(text).map_err(|error| error.at(place))?, place))
    }

    pub fn template(text: &str, place: &Place) -> Result<Self> {
        Ok(Self::new(parser::template(text).map_err(|error| error.at(place))?, place))
    }

    pub fn constant(value: Value, place: &Place) -> Self {
        Self::new(Node::Constant(value), place)
    }

    pub fn list(items: Vec<Expr>, place: &Place) -> Self {
        Self::new(Node::List(items.into_iter().map(|item| item.node).collect()), place)
    }

    pub fn table(entries: Vec<(String, Expr)>, place: &Place) -> Self {
        let (keys, values) = entries.into_iter().map(|(key, value)| (key, value.node)).unzip();
        Self::new(Node::Table(keys, values), place)
    }

    pub fn uses_name(&self, name: &str) -> bool {
        self.uses.names.iter().any(|used| used == name)
    }

    pub fn calls(&self, function: &str) -> bool {
        self.uses.functions.iter().any(|used| used == function)
    }

    /// The expression as written, without its TOML quotes.
    pub fn written(&self) -> &str {
        let text = self.place.file.text.get(self.place.span.clone()).unwrap_or("");
        ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
    }

    pub fn eval(&self, names: &dyn Names) -> Result<Value> {
        Evaluator::new(names).eval(&self.node).map_err(|error| error.at(&self.place))
    }

    /// Evaluates and converts, blaming this expression's place if either fails.
    pub fn eval_as<T>(&self, names: &dyn Names, convert: impl FnOnce(&Value) -> Result<T>) -> Result<T> {
        convert(&self.eval(names)?).map_err(|error| error.at(&self.place))
    }

    pub fn text(&self, names: &dyn Names) -> Result<String> {
        Ok(self.eval(names)?.to_string())
    }

    pub fn truth(&self, names: &dyn Names) -> Result<bool> {
        self.eval_as(names, |value| {
            value.number().map(|number| number != 0.0).map_err(|_| value.mismatch("true or false"))
        })
    }

    pub fn per_element(&self, names: &dyn Names) -> Result<PerElement> {
        // Reports a parameter that failed to compute, which binding would pass over.
        for name in self.uses.names.iter().filter(|name| *name != "i") {
            names.get(name).transpose()?;
        }
        let mut node = self.node.clone();
        node.bind(names);
        Ok(PerElement { node, place: self.place.clone() })
    }
}

impl Encode for Expr {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.node);
    }
}

/// An expression of `i` alone, quick enough to run for every element of a large buffer.
#[derive(Clone, Debug)]
pub struct PerElement {
    node: Node,
    place: Place,
}

impl PerElement {
    pub fn at(&self, index: u64) -> Result<Value> {
        let mut evaluator = Evaluator::new(&());
        evaluator.element = index.into();
        evaluator.eval(&self.node).map_err(|error| self.blame(error, index))
    }

    pub fn blame(&self, error: Error, index: u64) -> Error {
        error.context(format_args!("at i = {index}")).at(&self.place)
    }

    /// The text for each `i` below `count`, with `separator` after each. All share one allowance of work.
    pub fn repeated(&self, count: u64, separator: char) -> Result<String> {
        let (mut evaluator, mut text) = (Evaluator::new(&()), String::new());
        for index in 0..count {
            evaluator.element = index.into();
            evaluator.append(&self.node, &mut text).map_err(|error| error.at(&self.place))?;
            text.push(separator);
        }
        Ok(text)
    }
}

impl Encode for PerElement {
    fn encode(&self, out: &mut Encoder) {
        out.put(&self.node);
    }
}

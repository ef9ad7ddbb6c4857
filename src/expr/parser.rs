//! A Pratt parser for a subset of Python's expressions.

use super::functions::Function;
use super::node::{Chain, Conditional, Link, Node, Operands, Sum};
use super::operators::{Comparison, Operator};
use super::scanner::Scanner;
use super::value::Value;
use crate::support::error::{Error, Result};
use crate::support::text::counted;

/// A chain of operators makes a tree as deep as it is long, and every walk of the tree recurses.
const MOST_NODES: usize = 1000;

/// The parser recurses at each level, and must not run out of stack.
const DEEPEST_NESTING: usize = 64;

/// Python's table of precedence, from the loosest binding to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Conditional,
    Or,
    And,
    Not,
    Compare,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Sign,
    Power,
}

impl Precedence {
    fn of(operator: Operator) -> Self {
        match operator {
            Operator::BitOr => Self::BitOr,
            Operator::BitXor => Self::BitXor,
            Operator::BitAnd => Self::BitAnd,
            Operator::ShiftLeft | Operator::ShiftRight => Self::Shift,
            Operator::Add | Operator::Subtract => Self::Sum,
            Operator::Multiply | Operator::Divide | Operator::FloorDivide | Operator::Modulo => Self::Product,
            Operator::Power => Self::Power,
        }
    }

    /// The loosest binding that can stand to the right of an operator of this precedence.
    fn of_right_operand(self) -> Self {
        match self {
            Self::Conditional => Self::Conditional,
            Self::Or => Self::And,
            Self::And | Self::Not => Self::Not,
            Self::Compare => Self::BitOr,
            Self::BitOr => Self::BitXor,
            Self::BitXor => Self::BitAnd,
            Self::BitAnd => Self::Shift,
            Self::Shift => Self::Sum,
            Self::Sum => Self::Product,
            // `**` groups from the right, and takes a sign there: `2 ** -1`.
            Self::Product | Self::Sign | Self::Power => Self::Sign,
        }
    }
}

/// What can follow an operand, and take it as its left side.
#[derive(Clone, Copy)]
enum Infix {
    Arithmetic(Operator),
    Compare(Comparison),
    And,
    Or,
    If,
}

impl Infix {
    fn precedence(self) -> Precedence {
        match self {
            Self::Arithmetic(operator) => Precedence::of(operator),
            Self::Compare(_) => Precedence::Compare,
            Self::And => Precedence::And,
            Self::Or => Precedence::Or,
            Self::If => Precedence::Conditional,
        }
    }
}

/// Longer symbols come before their prefixes.
const INFIXES: [(&str, Infix); 21] = [
    ("**", Infix::Arithmetic(Operator::Power)),
    ("//", Infix::Arithmetic(Operator::FloorDivide)),
    ("*", Infix::Arithmetic(Operator::Multiply)),
    ("/", Infix::Arithmetic(Operator::Divide)),
    ("%", Infix::Arithmetic(Operator::Modulo)),
    ("+", Infix::Arithmetic(Operator::Add)),
    ("-", Infix::Arithmetic(Operator::Subtract)),
    ("<<", Infix::Arithmetic(Operator::ShiftLeft)),
    (">>", Infix::Arithmetic(Operator::ShiftRight)),
    ("&", Infix::Arithmetic(Operator::BitAnd)),
    ("^", Infix::Arithmetic(Operator::BitXor)),
    ("|", Infix::Arithmetic(Operator::BitOr)),
    ("==", Infix::Compare(Comparison::Equal)),
    ("!=", Infix::Compare(Comparison::NotEqual)),
    ("<=", Infix::Compare(Comparison::LessOrEqual)),
    (">=", Infix::Compare(Comparison::GreaterOrEqual)),
    ("<", Infix::Compare(Comparison::Less)),
    (">", Infix::Compare(Comparison::Greater)),
    ("and", Infix::And),
    ("or", Infix::Or),
    ("if", Infix::If),
];

/// Text that is one expression.
pub fn expression(text: &str) -> Result<Node> {
    let mut parser = Parser::new(text);
    let node = parser.expression()?;
    if parser.scanner.rest().is_empty() { Ok(node) } else { Err(parser.scanner.expected("an operator")) }
}

/// Text with `${expression}` in it.
pub fn template(mut text: &str) -> Result<Node> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        let mut parser = Parser::new(after);
        parts.push(Node::Constant(before.into()));
        parts.push(parser.expression()?);
        let Some(rest) = parser.scanner.rest().strip_prefix('}') else {
            return Err(parser.scanner.expected("`}` to close `${`"));
        };
        text = rest;
    }
    parts.push(Node::Constant(text.into()));
    Ok(match parts.as_slice() {
        [plain] => plain.clone(),
        // A lone `${…}` keeps its value's type.
        [Node::Constant(Value::Text(before)), only, _] if before.is_empty() && text.is_empty() => only.clone(),
        _ => Node::Format(parts),
    })
}

fn integer(value: i128) -> Node {
    Node::Constant(Value::Int(value))
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    nodes: usize,
    /// How many expressions enclose the next one.
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Self { scanner: Scanner::new(text), nodes: 0, depth: 0 }
    }

    fn count_node(&mut self) -> Result<()> {
        self.nodes += 1;
        if self.nodes > MOST_NODES {
            let error = Error::invalid("the expression is past the limit of 1,000 nodes");
            return Err(error.help("split it into `[params]`"));
        }
        Ok(())
    }

    fn expression(&mut self) -> Result<Node> {
        self.binding(Precedence::Conditional)
    }

    /// Parses an expression whose operators bind at least as tightly as `loosest`.
    fn binding(&mut self, loosest: Precedence) -> Result<Node> {
        if self.depth > DEEPEST_NESTING {
            return Err("the expression is nested past the limit of 64 levels".into());
        }
        self.depth += 1;
        self.count_node()?;
        let mut left = self.operand(loosest)?;
        while let Some(infix) = self.eat_infix(loosest) {
            left = self.operation(left, infix)?;
            self.count_node()?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn next_infix(&self) -> Option<(&'static str, Infix)> {
        INFIXES.into_iter().find(|(token, _)| self.scanner.is_at(token))
    }

    fn eat_infix(&mut self, loosest: Precedence) -> Option<Infix> {
        let (token, infix) = self.next_infix()?;
        if infix.precedence() < loosest {
            return None;
        }
        self.scanner.eat(token);
        Some(infix)
    }

    /// Parses what follows `left` and `infix`.
    fn operation(&mut self, left: Node, infix: Infix) -> Result<Node> {
        let right = infix.precedence().of_right_operand();
        Ok(match infix {
            Infix::Arithmetic(operator) => Node::Binary(operator, Operands::boxed(left, self.binding(right)?)),
            Infix::And => Node::And(Operands::boxed(left, self.binding(right)?)),
            Infix::Or => Node::Or(Operands::boxed(left, self.binding(right)?)),
            Infix::Compare(comparison) => {
                let mut links = vec![Link { comparison, operand: self.binding(right)? }];
                while let Some((token, Infix::Compare(comparison))) = self.next_infix() {
                    self.scanner.eat(token);
                    links.push(Link { comparison, operand: self.binding(right)? });
                }
                Node::Compare(Box::new(Chain { first: left, links }))
            }
            Infix::If => {
                let condition = self.binding(Precedence::Or)?;
                self.scanner.require("else")?;
                Node::If(Box::new(Conditional { condition, then: left, otherwise: self.binding(right)? }))
            }
        })
    }

    fn operand(&mut self, loosest: Precedence) -> Result<Node> {
        if loosest <= Precedence::Not && self.scanner.eat("not") {
            return Ok(Node::Not(Box::new(self.binding(Precedence::Not)?)));
        }
        if self.scanner.eat("-") {
            return Ok(Node::Negate(Box::new(self.binding(Precedence::Sign)?)));
        }
        if self.scanner.eat("+") {
            return Ok(Node::Binary(Operator::Add, Operands::boxed(integer(0), self.binding(Precedence::Sign)?)));
        }
        let mut node = self.atom()?;
        while let Some(position) = self.subscript()? {
            self.count_node()?;
            node = Node::Index(Operands::boxed(node, position));
        }
        Ok(node)
    }

    /// Parses `[position]` or `.key`, if one is next.
    fn subscript(&mut self) -> Result<Option<Node>> {
        if self.scanner.eat("[") {
            let position = self.expression()?;
            self.scanner.require("]")?;
            return Ok(Some(position));
        }
        if self.scanner.eat(".") {
            return Ok(Some(Node::Constant(self.scanner.name()?.into())));
        }
        Ok(None)
    }

    fn atom(&mut self) -> Result<Node> {
        if let Some(value) = self.scanner.literal()? {
            return Ok(Node::Constant(value));
        }
        if self.scanner.eat("(") {
            let inner = self.expression()?;
            self.scanner.require(")")?;
            return Ok(inner);
        }
        if self.scanner.eat("[") {
            return Ok(Node::List(self.items("]")?));
        }
        let name = self.scanner.name()?;
        if !self.scanner.eat("(") {
            return Ok(Node::Name(name.into()));
        }
        if name == "sum" { self.sum() } else { self.call(Function::named(name)?) }
    }

    /// Parses expressions with commas between them, and then `close`.
    fn items(&mut self, close: &str) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        while !self.scanner.eat(close) {
            items.push(self.expression()?);
            if !self.scanner.eat(",") {
                self.scanner.require(close)?;
                break;
            }
        }
        Ok(items)
    }

    /// Parses what follows `function(`.
    fn call(&mut self, function: Function) -> Result<Node> {
        let arguments = self.items(")")?;
        let arity = function.arity();
        if !arity.contains(&arguments.len()) {
            let wanted = counted(*arity.start() as u64, "argument");
            return Err(format!("`{}` takes {wanted}, not {}", function.name(), arguments.len()).into());
        }
        Ok(Node::Call(function, arguments))
    }

    /// Parses what follows `sum(`.
    fn sum(&mut self) -> Result<Node> {
        let mut term = self.expression()?;
        self.scanner.require("for").map_err(|error| error.help("write `sum(EXPR for k in range(N))`"))?;
        let counter = self.scanner.name()?;
        for token in ["in", "range", "("] {
            self.scanner.require(token)?;
        }
        let bounds = self.items(")")?;
        self.scanner.require(")")?;
        term.capture_counter(counter, 0);
        let sum = match bounds.as_slice() {
            [end] => Sum { term, start: integer(0), end: end.clone(), step: integer(1) },
            [start, end] => Sum { term, start: start.clone(), end: end.clone(), step: integer(1) },
            [start, end, step] => Sum { term, start: start.clone(), end: end.clone(), step: step.clone() },
            _ => return Err("`range` takes one to three arguments".into()),
        };
        Ok(Node::Sum(Box::new(sum)))
    }
}

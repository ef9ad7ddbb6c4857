//! A Pratt parser for a subset of Python's expressions.

use super::operators::{Comparison, FUNCTIONS, Operator};
use super::{Node, Value};
use crate::support::error::{Error, Result, choose};

const MOST_NODES: usize = 1000;
const DEEPEST_NESTING: usize = 64;
pub const KEYWORDS: [&str; 11] = ["and", "or", "not", "if", "else", "for", "in", "true", "false", "True", "False"];

// Binding strengths, from Python's table of precedence.
const CONDITIONAL: u8 = 1;
const OR: u8 = 2;
const AND: u8 = 3;
const NOT: u8 = 4;
const COMPARE: u8 = 5;
const SIGN: u8 = 12;

/// Longer symbols come before their prefixes.
const OPERATORS: [(&str, Operator, u8); 12] = [
    ("**", Operator::Power, 13),
    ("//", Operator::FloorDivide, 11),
    ("*", Operator::Multiply, 11),
    ("/", Operator::Divide, 11),
    ("%", Operator::Modulo, 11),
    ("+", Operator::Add, 10),
    ("-", Operator::Subtract, 10),
    ("<<", Operator::ShiftLeft, 9),
    (">>", Operator::ShiftRight, 9),
    ("&", Operator::BitAnd, 8),
    ("^", Operator::BitXor, 7),
    ("|", Operator::BitOr, 6),
];

const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

pub fn expression(text: &str) -> Result<Node> {
    let mut parser = Parser { rest: text.trim_start(), nodes: 0, depth: 0 };
    let node = parser.expression(0)?;
    if parser.rest.is_empty() { Ok(node) } else { Err(parser.expected("an operator")) }
}

/// Text with `${expression}` in it.
pub fn template(mut text: &str) -> Result<Node> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        let mut parser = Parser { rest: after.trim_start(), nodes: 0, depth: 0 };
        parts.extend([Node::Constant(before.into()), parser.expression(0)?]);
        text = parser.rest.strip_prefix('}').ok_or_else(|| parser.expected("`}` to close `${`"))?;
    }
    let last = Node::Constant(text.into());
    Ok(match parts.as_slice() {
        [] => last,
        // A lone `${…}` keeps its value's type.
        [Node::Constant(before), only] if !before.truth() && text.is_empty() => only.clone(),
        _ => Node::Format(parts.into_iter().chain([last]).collect()),
    })
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

struct Parser<'a> {
    rest: &'a str,
    nodes: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, wanted: &str) -> Error {
        let found: String = self.rest.chars().take(20).collect();
        let found = if found.is_empty() { "the end of the expression".into() } else { format!("`{found}`") };
        let error = Error::invalid(format!("expected {wanted}, found {found}"));
        match self.rest.chars().next() {
            Some('&' | '|' | '!') => error.help("write `and`, `or` and `not`, as in Python"),
            Some('?') => error.help("write `a if condition else b`, as in Python"),
            Some('=') => error.help("compare with `==`"),
            Some('$') => error.help("this string is an expression already: write the name without `${…}`"),
            _ => error,
        }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn next_word(&self) -> &'a str {
        &self.rest[..self.rest.find(|character| !is_word_character(character)).unwrap_or(self.rest.len())]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found =
            if token.starts_with(is_word_character) { self.next_word() == token } else { self.rest.starts_with(token) };
        if found {
            self.advance(token.len());
        }
        found
    }

    fn require(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn name(&mut self) -> Result<String> {
        let word = self.next_word();
        if super::is_name(word) { Ok(self.advance(word.len()).into()) } else { Err(self.expected("a value or a name")) }
    }

    fn count_node(&mut self) -> Result<()> {
        self.nodes += 1;
        if self.nodes > MOST_NODES {
            return Err(
                Error::invalid("the expression is past the limit of 1,000 nodes").help("split it into `[params]`")
            );
        }
        Ok(())
    }

    /// Parses operators that bind at least as strongly as `least`.
    fn expression(&mut self, least: u8) -> Result<Node> {
        self.depth += 1;
        if self.depth > DEEPEST_NESTING + 1 {
            return Err("the expression is nested past the limit of 64 levels".into());
        }
        self.count_node()?;
        let mut left = self.operand(least)?;
        loop {
            let operator = OPERATORS.iter().find(|(symbol, ..)| self.rest.starts_with(symbol));
            left = if let Some(&(symbol, operator, strength)) = operator {
                if strength < least {
                    break;
                }
                self.advance(symbol.len());
                let right = self.expression(if operator == Operator::Power { SIGN } else { strength + 1 })?;
                Node::Binary(operator, Box::new([left, right]))
            } else if least <= COMPARE && COMPARISONS.iter().any(|(symbol, _)| self.rest.starts_with(symbol)) {
                let (mut comparisons, mut operands) = (Vec::new(), vec![left]);
                while let Some(&(_, comparison)) = COMPARISONS.iter().find(|(symbol, _)| self.eat(symbol)) {
                    comparisons.push(comparison);
                    operands.push(self.expression(COMPARE + 1)?);
                }
                Node::Compare(comparisons, operands)
            } else if least <= AND && self.eat("and") {
                Node::And(Box::new([left, self.expression(AND + 1)?]))
            } else if least <= OR && self.eat("or") {
                Node::Or(Box::new([left, self.expression(OR + 1)?]))
            } else if least <= CONDITIONAL && self.eat("if") {
                let condition = self.expression(OR)?;
                self.require("else")?;
                Node::If(Box::new([condition, left, self.expression(CONDITIONAL)?]))
            } else {
                break;
            };
            self.count_node()?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self, least: u8) -> Result<Node> {
        if least <= NOT && self.eat("not") {
            return Ok(Node::Not(Box::new(self.expression(NOT)?)));
        }
        if self.eat("-") {
            return Ok(Node::Negate(Box::new(self.expression(SIGN)?)));
        }
        if self.eat("+") {
            return Ok(Node::Binary(Operator::Add, Box::new([Node::Constant(Value::Int(0)), self.expression(SIGN)?])));
        }
        let mut node = self.atom()?;
        loop {
            let position = if self.eat("[") {
                let position = self.expression(0)?;
                self.require("]")?;
                position
            } else if self.eat(".") {
                Node::Constant(self.name()?.as_str().into())
            } else {
                return Ok(node);
            };
            self.count_node()?;
            node = Node::Index(Box::new([node, position]));
        }
    }

    fn atom(&mut self) -> Result<Node> {
        if self.rest.strip_prefix('.').unwrap_or(self.rest).starts_with(|first: char| first.is_ascii_digit()) {
            return self.number().map(Node::Constant);
        }
        if let Some(quote) = self.rest.chars().next().filter(|first| "'\"".contains(*first)) {
            let length = self.rest[1..].find(quote).ok_or_else(|| format!("the text has no closing {quote}"))?;
            return Ok(Node::Constant(self.advance(length + 2)[1..=length].into()));
        }
        if self.eat("(") {
            let inner = self.expression(0)?;
            return self.require(")").map(|()| inner);
        }
        if self.eat("[") {
            return self.items("]").map(Node::List);
        }
        for (word, value) in [("true", true), ("True", true), ("false", false), ("False", false)] {
            if self.eat(word) {
                return Ok(Node::Constant(Value::Bool(value)));
            }
        }
        let name = self.name()?;
        if !self.eat("(") {
            return Ok(Node::Name(name));
        }
        if name == "sum" {
            return self.sum();
        }
        let (fewest, most) = choose("function", &name, &FUNCTIONS)?;
        let arguments = self.items(")")?;
        if !(fewest..=most).contains(&arguments.len()) {
            let wanted = crate::support::text::counted(fewest as u64, "argument");
            return Err(format!("`{name}` takes {wanted}, not {}", arguments.len()).into());
        }
        Ok(Node::Call(name, arguments))
    }

    fn items(&mut self, close: &str) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.expression(0)?);
            if !self.eat(",") {
                self.require(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn sum(&mut self) -> Result<Node> {
        let mut term = self.expression(0)?;
        self.require("for").map_err(|error| error.help("write `sum(EXPR for k in range(N))`"))?;
        let counter = self.name()?;
        ["in", "range", "("].iter().try_for_each(|token| self.require(token))?;
        let bounds = self.items(")")?;
        self.require(")")?;
        term.capture(&counter, 0);
        let constant = |value| Node::Constant(Value::Int(value));
        let [start, end, step] = match bounds.as_slice() {
            [end] => [constant(0), end.clone(), constant(1)],
            [start, end] => [start.clone(), end.clone(), constant(1)],
            [start, end, step] => [start.clone(), end.clone(), step.clone()],
            _ => return Err("`range` takes one to three arguments".into()),
        };
        Ok(Node::Sum(Box::new([term, start, end, step])))
    }

    fn number(&mut self) -> Result<Value> {
        let radix = [("0x", 16), ("0b", 2), ("0o", 8)].into_iter().find(|(prefix, _)| self.rest.starts_with(prefix));
        let mut previous = ' ';
        let ends = |character: char| {
            let is_exponent_sign = radix.is_none() && "eE".contains(previous) && "+-".contains(character);
            previous = character;
            !(is_word_character(character) || character == '.' || is_exponent_sign)
        };
        let written = self.advance(self.rest.find(ends).unwrap_or(self.rest.len()));
        let digits = written.replace('_', "");
        let value = match radix {
            Some((prefix, radix)) => i128::from_str_radix(&digits[prefix.len()..], radix).ok().map(Value::Int),
            None if digits.contains(['.', 'e', 'E']) => digits.parse().ok().map(Value::Float),
            None => digits.parse().ok().map(Value::Int),
        };
        value.ok_or_else(|| format!("`{written:.50}` is not a number, or is past the limit of 128 bits").into())
    }
}

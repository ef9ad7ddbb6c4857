//! Expressions: a subset of Python's, and text with `${…}` in it.

mod eval;
mod expression;
mod functions;
mod names;
mod node;
mod operators;
mod parser;
mod per_element;
mod scanner;
#[cfg(test)]
mod tests;
mod value;

pub use expression::Expr;
pub use names::{Layered, Names};
pub use operators::{Operator, binary};
pub use per_element::PerElement;
pub use scanner::{is_name, is_word_character};
pub use value::{Elements, Value};

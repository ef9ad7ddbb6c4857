//! Expressions: a subset of Python's, and text with `${…}` in it.

mod estimate;
mod eval;
mod expression;
mod functions;
#[cfg(test)]
mod limit_tests;
mod names;
mod node;
mod operators;
mod parser;
mod per_element;
mod range;
mod refusals;
mod scanner;
#[cfg(test)]
mod tests;
mod value;
mod whole;

pub use expression::Expr;
pub use names::{Layered, Names};
pub use operators::{Operator, binary};
pub use per_element::PerElement;
pub use scanner::{is_name, is_word_character};
pub use value::{Elements, Value};

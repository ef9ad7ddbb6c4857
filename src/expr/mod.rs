//! Expressions: a subset of Python's, and text with `${…}` in it.

mod block;
mod estimate;
mod eval;
mod expression;
mod functions;
#[cfg(test)]
mod limit_tests;
mod names;
mod node;
mod numbers;
mod operators;
mod parser;
mod per_element;
mod range;
mod refusals;
mod rounding;
mod scanner;
#[cfg(test)]
mod tests;
mod value;
mod whole;

pub use block::{Block, Column};
pub use expression::Expr;
pub use names::{Layered, Names};
pub use numbers::{BLOCK_ELEMENTS, Numbers, indices_from, map_all};
pub use operators::{Operator, binary};
pub use per_element::PerElement;
pub use rounding::Precision;
pub use scanner::{is_name, is_word_character};
pub use value::{Elements, Value};
pub use whole::WholeResults;

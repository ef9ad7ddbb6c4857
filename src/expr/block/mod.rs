//! Evaluates a bound expression for a block of elements at once, in typed columns.

mod column;
mod compute;
mod errors;
mod lanes;
mod sums;
#[cfg(test)]
mod tests;
mod walk;

pub use column::Column;
pub use errors::Block;
pub use sums::steps_for_each_element;
pub use walk::evaluate;

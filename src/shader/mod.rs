//! From source text to SPIR-V, and what the SPIR-V says of itself.

mod compile;
pub mod instrument;
mod layout;
mod mix;
mod reflect;
mod source;
mod spirv;
#[cfg(test)]
mod tests;
mod types;

use crate::support::cache::Cost;
use crate::support::digest::{self, Digest};
use crate::support::error::Result;
pub use compile::Compiler;
pub use layout::{Member, Shape, Type};
pub use mix::{Mix, Operation};
pub use reflect::{Binding, Descriptor, Interface, Reflection, SpecConstant, View};
pub use source::{Language, MOST_REPEATS, Macro, Options, Request, ShaderSource, Stage};
pub use types::{Specialisation, Tile};

pub struct Module {
    /// What the driver is given.
    pub code: Vec<u32>,
    pub digest: Digest,
    pub reflection: Reflection,
    pub compile_ms: Cost,
}

impl Module {
    /// Reflects `named`, and runs `optimised` unless that is empty.
    pub fn new(named: &[u8], optimised: &[u8], entry: Option<&str>, compile_ms: Option<f64>) -> Result<Self> {
        let reflection = Reflection::new(&spirv::parse(&spirv::words(named)?)?, entry)?;
        let bytes = if optimised.is_empty() { named } else { optimised };
        Ok(Self {
            code: spirv::words(bytes)?,
            digest: digest::of_bytes(bytes),
            reflection,
            compile_ms: Cost::of(compile_ms),
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.code.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}

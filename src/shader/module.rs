//! A compiled shader.

use super::reflect::Reflection;
use super::spirv;
use crate::support::cache::Cost;
use crate::support::digest::{self, Digest};
use crate::support::error::Result;

/// SPIR-V, with what it says of itself.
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
        let reflection = Reflection::new(spirv::words(named)?, entry)?;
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

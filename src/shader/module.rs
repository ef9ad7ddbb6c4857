//! A compiled shader.

use super::reflect::Reflection;
use super::spirv;
use crate::support::cache::Cost;
use crate::support::digest::{self, Digest};
use crate::support::error::Result;

const GENERATOR_WORD: usize = 2;
/// The common tools, by their numbers in the registry of SPIR-V.
const GENERATORS: [(u32, &str); 8] = [
    (7, "spirv-as"),
    (8, "glslang"),
    (13, "shaderc"),
    (14, "dxc"),
    (23, "tint"),
    (27, "rust-gpu"),
    (28, "naga"),
    (40, "slang"),
];

/// SPIR-V, with what it says of itself.
pub struct Module {
    /// What the driver is given.
    pub code: Vec<u32>,
    pub digest: Digest,
    pub reflection: Reflection,
    pub compile_ms: Cost,
    /// The compiler's name and version, where the header does not tell.
    pub(super) made_by: Option<String>,
    /// What a row should say of the code that the compiler added.
    pub note: Option<String>,
}

impl Module {
    /// Reflects `named`, and runs `optimised` unless that is empty.
    pub fn new(named: &[u8], optimised: &[u8], entry: Option<&str>, compile_ms: Option<f64>) -> Result<Self> {
        let reflection = Reflection::new(spirv::words(named)?, entry)?;
        let bytes = if optimised.is_empty() { named } else { optimised };
        let mut code = spirv::words(bytes)?;
        spirv::hide_newer_language(&mut code);
        Ok(Self {
            code,
            digest: digest::of_bytes(bytes),
            reflection,
            compile_ms: Cost::of(compile_ms),
            made_by: None,
            note: None,
        })
    }

    /// The name and version of the tool that made it.
    pub fn compiler(&self) -> String {
        if let Some(compiler) = &self.made_by {
            return compiler.clone();
        }
        let generator = self.code.get(GENERATOR_WORD).copied().unwrap_or(0);
        let (tool, version) = (generator >> 16, generator & 0xffff);
        match GENERATORS.iter().find(|(number, _)| *number == tool) {
            Some((_, name)) => format!("{name} {version}"),
            None => format!("SPIR-V generator {tool} {version}"),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.code.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}

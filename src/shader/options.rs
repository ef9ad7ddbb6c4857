//! How a shader is to be compiled.

use crate::device::Version;
use crate::expr::PerElement;
use crate::support::encoding::{Encode, Encoder, encode_as_tags};

/// The most times that a macro's code may be repeated; a loop serves better long before.
pub const MOST_REPEATS: u64 = 1_000_000;

/// The place in a pipeline that a shader is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Compute,
    Fragment,
    Vertex,
}

encode_as_tags!(Stage { Compute = 0, Fragment = 1, Vertex = 2 });

/// A name that stands for `repeat` copies of some code, each of which knows its own index.
#[derive(Clone, Debug)]
pub struct Macro {
    pub name: String,
    pub code: PerElement,
    pub repeat: u64,
}

impl Encode for Macro {
    fn encode(&self, out: &mut Encoder) {
        let Self { name, code, repeat } = self;
        out.put(name).put(code).put(repeat);
    }
}

/// All that decides a module, besides its source and its includes.
#[derive(Clone, Debug)]
pub struct Options {
    pub stage: Stage,
    pub entry: Option<String>,
    pub defines: Vec<(String, String)>,
    pub macros: Vec<Macro>,
    pub workgroup: Option<[u32; 3]>,
    pub vulkan: Version,
    pub optimize: bool,
    /// Keep file names and line numbers in the SPIR-V.
    pub lines: bool,
}

impl Encode for Options {
    fn encode(&self, out: &mut Encoder) {
        let Self { stage, entry, defines, macros, workgroup, vulkan, optimize, lines } = self;
        out.put(stage).put(entry).put(defines).put(macros).put(workgroup).put(vulkan).put(optimize).put(lines);
    }
}

impl Options {
    /// Compiles the source as it is, for the oldest Vulkan that the runner supports.
    pub fn plain(stage: Stage) -> Self {
        Self {
            stage,
            entry: None,
            defines: Vec::new(),
            macros: Vec::new(),
            workgroup: None,
            vulkan: (1, 1),
            optimize: false,
            lines: false,
        }
    }
}

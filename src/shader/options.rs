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

/// What the experiment says in place of what the source does.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub workgroup: bool,
    /// The names of defines and macros.
    pub definitions: Vec<String>,
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        !self.workgroup && self.definitions.is_empty()
    }
}

/// Who clears workgroup memory before a WGSL shader starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zeroing {
    Nobody,
    Driver,
    Shader,
}

encode_as_tags!(Zeroing { Nobody = 0, Driver = 1, Shader = 2 });

/// The code that naga adds to WGSL to keep it safe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Safety {
    pub bounds_loops: bool,
    pub checks_division: bool,
    pub clamps_indices: bool,
    pub zeroing: Zeroing,
}

/// As naga has it.
impl Default for Safety {
    fn default() -> Self {
        Self { bounds_loops: true, checks_division: true, clamps_indices: false, zeroing: Zeroing::Shader }
    }
}

impl Encode for Safety {
    fn encode(&self, out: &mut Encoder) {
        let Self { bounds_loops, checks_division, clamps_indices, zeroing } = self;
        out.put(bounds_loops).put(checks_division).put(clamps_indices).put(zeroing);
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
    pub overrides: Overrides,
    /// `spec`, by name or id, for a language whose constants are compiled in.
    pub constants: Vec<(String, f64)>,
    pub safety: Safety,
}

impl Encode for Options {
    fn encode(&self, out: &mut Encoder) {
        let Self { stage, entry, defines, macros, workgroup, vulkan, optimize, lines, overrides, constants, safety } =
            self;
        out.put(stage).put(entry).put(defines).put(macros).put(workgroup).put(vulkan).put(optimize).put(lines);
        if !overrides.is_empty() {
            out.put("overrides").put(&overrides.workgroup).put(&overrides.definitions);
        }
        if !constants.is_empty() {
            out.put("constants").put(constants);
        }
        if *safety != Safety::default() {
            out.put("safety").put(safety);
        }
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
            overrides: Overrides::default(),
            constants: Vec::new(),
            safety: Safety::default(),
        }
    }

    /// The workgroup, if it replaces the source's own.
    pub fn forced_workgroup(&self) -> Option<[u32; 3]> {
        if self.overrides.workgroup { self.workgroup } else { None }
    }

    /// The newest SPIR-V that its version of Vulkan takes.
    pub fn spirv_version(&self) -> (u8, u8) {
        match self.vulkan {
            (1, 0) => (1, 0),
            (1, 1) => (1, 3),
            (1, 2) => (1, 5),
            _ => (1, 6),
        }
    }
}

//! What a language must provide, and what it is given.

use crate::data::scalar::Scalar;
use crate::shader::definitions::Definition;
use crate::shader::includes::Includes;
use crate::shader::options::{Options, Stage};
use crate::support::error::Result;
use std::fmt::Debug;
use std::path::PathBuf;

/// Turns one language into SPIR-V. Its caller does the caching, tracks the includes and gives the result its identity.
pub trait FrontEnd: Debug + Sync {
    /// As messages give it. No two front ends share a name, as it is part of a cache's key.
    fn name(&self) -> &'static str;

    fn recognises(&self, file: &Sample) -> bool;

    /// Whether its files are SPIR-V already, so that they are read as bytes and there is nothing to time or to cache.
    fn is_compiled(&self) -> bool {
        false
    }

    /// Whether `defines` and `macros` can change the shader.
    fn takes_definitions(&self) -> bool;

    /// Whether `spec` reaches it as [`Options::constants`], and [`Options::safety`] means anything to it.
    fn bakes_constants(&self) -> bool {
        false
    }

    /// The compiler's name and version, where the header of its SPIR-V does not tell. Fails if it is not installed.
    fn compiler(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Whether [`Options::lines`] can be asked for.
    fn can_keep_lines(&self) -> bool;

    /// `file_name` is in lower case, and is empty for code inside an experiment.
    fn outline(&self, file_name: &str, text: &str) -> Outline;

    /// Does what only the first compilation would have to, which is no cost of the user's shader.
    fn warm_up(&self) -> Result<()> {
        Ok(())
    }

    /// The text to compile, which is also what `--emit` writes.
    fn text(&self, unit: &Unit) -> Result<String>;

    /// The extension of a file for [`Self::text`]; none where there is no text.
    fn text_extension(&self, stage: Stage) -> Option<&'static str>;

    /// `text` is what [`Self::text`] gave for the same unit.
    fn compile(&self, unit: &Unit, text: &str) -> Result<Binaries>;

    /// What an experiment can choose before the shader is compiled. `text` is as for [`Self::compile`].
    fn choices(&self, _unit: &Unit, _text: &str) -> Result<Choices> {
        Ok(Choices::default())
    }

    /// The name in the SPIR-V of the entry point that [`Options::entry`] asks for.
    fn compiled_entry<'a>(&self, options: &'a Options) -> Option<&'a str> {
        options.entry.as_deref()
    }
}

/// A file whose language is not known yet.
pub struct Sample<'a> {
    /// In lower case, and without its folder.
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// Empty if the bytes are not text.
    pub text: &'a str,
}

/// What a shader's name and text tell before it is compiled.
pub struct Outline {
    pub stage: Option<Stage>,
    /// Whether [`Options::workgroup`] surely cannot change it.
    pub ignores_workgroup: bool,
}

/// What a source leaves open that its SPIR-V no longer shows.
#[derive(Default)]
pub struct Choices {
    /// Of the stage that was asked for.
    pub entries: Vec<String>,
    pub constants: Vec<BakedConstant>,
}

/// A constant that `spec` sets before compiling.
pub struct BakedConstant {
    pub name: String,
    /// None for a boolean.
    pub scalar: Option<Scalar>,
    pub has_default: bool,
    /// None where it has none, or computes it.
    pub default: Option<f64>,
    /// The axes of the workgroup whose size it is.
    pub workgroup_axes: Vec<usize>,
}

/// A shader as its author gave it, and where it stands.
#[derive(Debug)]
pub struct Code {
    pub path: PathBuf,
    pub first_line: usize,
    /// Empty if the language [is compiled](FrontEnd::is_compiled).
    pub text: String,
    /// Empty unless the language is compiled.
    pub binary: Vec<u8>,
}

/// All that one compilation may depend on.
pub struct Unit<'a> {
    pub code: &'a Code,
    pub options: &'a Options,
    /// The options' defines, workgroup size and macros.
    pub definitions: &'a [Definition],
    pub includes: &'a Includes<'a>,
}

/// The SPIR-V that a front end made.
#[derive(Default)]
pub struct Binaries {
    /// With the names that reflection needs.
    pub named: Vec<u8>,
    /// What the driver is given in its place; empty unless it was optimised.
    pub optimised: Vec<u8>,
    /// What a row should say of the code that the compiler added.
    pub note: Option<String>,
}

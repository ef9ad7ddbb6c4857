//! A shader's source, and a request to compile it.

use super::front_end::{self, Code, FrontEnd, Language, Sample};
use super::options::{Options, Stage};
use super::text::{LARGEST_SOURCE, without_comments, words};
use crate::support::digest::{self, Digest};
use crate::support::encoding::stable_digest;
use crate::support::error::{Error, Result};
use crate::support::files;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A shader as its file, or the experiment, holds it.
#[derive(Debug)]
pub struct ShaderSource {
    pub(super) code: Code,
    pub(super) digest: Digest,
    /// The language's name, if it is not the one that the source would be taken for.
    pub(super) forced_language: Option<&'static str>,
    pub(super) front_end: &'static dyn FrontEnd,
    /// The stage that the file's name or its text gives.
    pub stage: Option<Stage>,
    /// Whether it surely sets its own workgroup size, so that one compilation serves every size.
    pub ignores_workgroup: bool,
}

impl ShaderSource {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = files::read(path, LARGEST_SOURCE)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let text = files::decode(&bytes);
        let front_end =
            front_end::recognise(&Sample { name: &name, bytes: &bytes, text: text.as_deref().unwrap_or("") });
        let mut code = Code { path: path.into(), first_line: 1, text: String::new(), binary: Vec::new() };
        if front_end.is_compiled() {
            code.binary = bytes;
        } else {
            code.text = text.map_err(|error| error.context(path.display()))?;
        }
        Ok(Self::new(code, &name, front_end))
    }

    /// Code that stands at `first_line` of another file, such as an experiment.
    pub fn inline(text: String, path: &Path, first_line: usize) -> Self {
        Self::new(Code { path: path.into(), first_line, text, binary: Vec::new() }, "", front_end::DEFAULT)
    }

    fn new(code: Code, file_name: &str, front_end: &'static dyn FrontEnd) -> Self {
        let outline = front_end.outline(file_name, &code.text);
        Self {
            digest: if front_end.is_compiled() { digest::of_bytes(&code.binary) } else { stable_digest(&code.text) },
            code,
            front_end,
            forced_language: None,
            stage: outline.stage,
            ignores_workgroup: outline.ignores_workgroup,
        }
    }

    /// The same source, read as `language` if there is one.
    pub fn in_language(self, language: Option<Language>) -> Result<Self> {
        let Some(front_end) = language.map(Language::front_end) else { return Ok(self) };
        if self.front_end.is_compiled() {
            let error = Error::invalid(format!("{} is compiled already", self.code.path.display()));
            return Err(error.help("leave `language` out"));
        }
        if front_end.name() == self.front_end.name() {
            return Ok(self);
        }
        let name = self.code.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(Self { forced_language: Some(front_end.name()), ..Self::new(self.code, &name, front_end) })
    }

    pub fn is_in(&self, language: Language) -> bool {
        self.front_end.name() == language.front_end().name()
    }

    /// Whether `spec` must be given as [`Options::constants`].
    pub fn bakes_constants(&self) -> bool {
        self.front_end.bakes_constants()
    }

    /// Each name that a line of the source gives a whole number, as `#define` and WGSL's `const` do.
    pub fn defined_numbers(&self) -> Vec<(String, u64)> {
        let keyword = if self.is_in(Language::Wgsl) { "const " } else { "#define " };
        let mut numbers = Vec::new();
        for line in without_comments(&self.code.text).lines() {
            let Some(rest) = line.trim().strip_prefix(keyword) else { continue };
            let Some(name) = words(rest).next() else { continue };
            let value = rest[name.end()..].rsplit('=').next().unwrap_or("").trim().trim_end_matches([';', 'u', 'U']);
            if let Ok(number) = value.parse() {
                numbers.push((name.text.to_owned(), number));
            }
        }
        numbers
    }

    /// The file that it stands in.
    pub fn path(&self) -> &Path {
        &self.code.path
    }

    /// Refuses defines and macros where the language would ignore them.
    pub fn check_options(&self, options: &Options) -> Result<()> {
        let has_definitions = !options.defines.is_empty() || !options.macros.is_empty();
        if has_definitions && !self.front_end.takes_definitions() {
            let error = Error::invalid(format!("`defines` and `macros` cannot change {}", self.front_end.name()));
            return Err(error.help("use `spec`"));
        }
        Ok(())
    }
}

/// What is asked of the compiler.
#[derive(Clone, Debug)]
pub struct Request {
    pub source: Arc<ShaderSource>,
    /// The folders to search for includes.
    pub include: Vec<PathBuf>,
    pub options: Options,
}

impl Request {
    /// Covers all but the included files, whose contents are known only after compiling.
    pub fn key(&self) -> Digest {
        let ShaderSource { code, digest, front_end, .. } = &*self.source;
        let options = stable_digest(&self.options);
        digest::of(&(digest, front_end.name(), &code.path, code.first_line, &self.include, options))
    }

    /// The same, with file names and line numbers kept in the SPIR-V if the language can be asked for them.
    pub fn with_lines(&self) -> Self {
        let mut request = self.clone();
        request.options.lines = self.source.front_end.can_keep_lines();
        request
    }

    /// The extension of a file for the text that the compiler is given; none where there is no text.
    pub fn text_extension(&self) -> Option<&'static str> {
        self.source.front_end.text_extension(self.options.stage)
    }
}

/// The steps before the compiler, for a fuzzer to run alone.
#[cfg(any(test, fuzzing))]
impl Request {
    pub fn definitions(&self) -> Result<Vec<super::definitions::Definition>> {
        super::definitions::definitions(&self.options, &self.source.code.text)
    }

    /// The source as GLSL with `definitions`, and with the workgroup's layout if `add_layout`.
    pub fn text(&self, definitions: &[super::definitions::Definition], add_layout: bool) -> String {
        let layout = if add_layout { self.options.workgroup } else { None };
        front_end::glsl::assemble(&self.source.code, &self.options, definitions, layout)
    }
}

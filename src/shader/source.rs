//! What is asked of the compiler, and the text that it is given.

use crate::device::Version;
use crate::expr::{PerElement, is_word_character};
use crate::support::digest::{self, Digest};
use crate::support::encoding::{Encode, Encoder, encode_as_tags, stable_digest};
use crate::support::error::{Error, Result};
use crate::support::files;
use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const LARGEST_SOURCE: u64 = 64 << 20;
pub const MOST_REPEATS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Compute,
    Fragment,
    Vertex,
}

encode_as_tags!(Stage { Compute = 0, Fragment = 1, Vertex = 2 });

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Language {
    Glsl,
    Hlsl,
    SpirV,
}

/// A shader as its file, or the experiment, holds it.
#[derive(Debug)]
pub struct ShaderSource {
    pub path: PathBuf,
    pub first_line: usize,
    pub language: Language,
    pub text: String,
    pub binary: Vec<u8>,
    pub digest: Digest,
    /// The stage that the file's name or a `#pragma` gives.
    pub stage: Option<Stage>,
    /// Whether the text surely sets its own workgroup size, so that one compilation serves every size.
    pub ignores_workgroup: bool,
}

impl ShaderSource {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = files::read(path, LARGEST_SOURCE)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.ends_with(".spv") || bytes.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes()) {
            let empty = Self::inline(String::new(), path, 1);
            return Ok(Self { language: Language::SpirV, digest: digest::of_bytes(&bytes), binary: bytes, ..empty });
        }
        let mut source = Self::inline(files::decode(&bytes).map_err(|error| error.context(path.display()))?, path, 1);
        if name.ends_with(".hlsl") || (source.text.contains("[numthreads") && !source.text.contains("#version")) {
            source.language = Language::Hlsl;
        }
        source.stage = source.stage.or(name.split('.').skip(1).any(|part| part == "frag").then_some(Stage::Fragment));
        Ok(source)
    }

    pub fn inline(text: String, path: &Path, first_line: usize) -> Self {
        let code = without_comments(&text);
        let pragma = code.lines().find(|line| line.contains("pragma") && line.contains("shader_stage"));
        let unconditional = code.split("#if").next().unwrap_or("");
        Self {
            path: path.into(),
            first_line,
            language: Language::Glsl,
            digest: stable_digest(&text),
            binary: Vec::new(),
            stage: pragma.map(|line| if line.contains("fragment") { Stage::Fragment } else { Stage::Compute }),
            ignores_workgroup: unconditional.contains("local_size_")
                && !code.contains("WORKGROUP_")
                && !code.contains("include"),
            text,
        }
    }
}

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
    pub fn plain(stage: Stage) -> Self {
        let (defines, macros) = Default::default();
        Self { stage, entry: None, defines, macros, workgroup: None, vulkan: (1, 1), optimize: false, lines: false }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub source: Arc<ShaderSource>,
    pub include: Vec<PathBuf>,
    pub options: Options,
}

impl Request {
    /// Covers all but the included files, whose contents are known only after compiling.
    pub fn key(&self) -> Digest {
        let source = &self.source;
        let options = stable_digest(&self.options);
        digest::of(&(source.digest, source.language, &source.path, source.first_line, &self.include, options))
    }

    /// Each name with its one-line replacement. One line keeps the user's line numbers true.
    pub fn definitions(&self) -> Result<Vec<(String, String)>> {
        let options = &self.options;
        let one_line = |code: &str| without_comments(code).replace("\\\n", "").replace('\n', " ");
        let mut definitions: Vec<_> =
            options.defines.iter().map(|(name, value)| (name.clone(), one_line(value))).collect();
        for (axis, size) in ["X", "Y", "Z"].into_iter().zip(options.workgroup.into_iter().flatten()) {
            let name = format!("WORKGROUP_{axis}");
            if options.defines.iter().all(|(defined, _)| *defined != name) {
                definitions.push((name, size.to_string()));
            }
        }
        if let (Language::Glsl, Some(entry)) =
            (self.source.language, options.entry.as_ref().filter(|entry| *entry != "main"))
        {
            definitions.push((entry.clone(), "main".into()));
        }
        let mut total = 0;
        for Macro { name, code, repeat } in &options.macros {
            if code.at(0)?.to_string().lines().any(|line| line.trim_start().starts_with('#')) {
                let error = Error::invalid(format!("the macro `{name}` holds a preprocessor directive"));
                return Err(error.help("move the directive to the shader's source"));
            }
            definitions.push((name.clone(), one_line(&code.repeated(*repeat, '\n')?)));
            total += definitions.last().map_or(0, |(_, code)| code.len() as u64);
            check_size(total)?;
        }
        check_size(total.max(expanded_size(&self.source.text, &definitions)))?;
        Ok(definitions)
    }

    /// The source with `definitions`, and with the workgroup's layout if `add_layout`.
    pub fn text(&self, definitions: &[(String, String)], add_layout: bool) -> String {
        let source = &self.source;
        let is_version = |line: &str| {
            line.trim_start().strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with("version"))
        };
        let code = without_comments(&source.text);
        let version = code.lines().enumerate().find(|(_, line)| is_version(line));
        let mut text = match version {
            Some((_, line)) => format!("{}\n", line.trim()),
            None if source.language == Language::Glsl => "#version 460\n".into(),
            None => String::new(),
        };
        for (name, value) in definitions {
            let _ = writeln!(text, "#define {name} {value}");
        }
        if let (true, Some([x, y, z])) = (add_layout, self.options.workgroup) {
            let _ = writeln!(text, "layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;");
        }
        let _ = writeln!(text, "#line {}", source.first_line);
        for (number, line) in source.text.lines().enumerate() {
            match version {
                Some((position, directive)) if position == number => text += &line.replacen(directive.trim(), "", 1),
                _ => text += line,
            }
            text.push('\n');
        }
        text
    }
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > LARGEST_SOURCE {
        return Err(
            Error::invalid("the expanded source is past the limit of 64 MiB").help("lower `repeat`, and loop instead")
        );
    }
    Ok(())
}

/// The size of `text` once the preprocessor has replaced every name, found without replacing any.
fn expanded_size(text: &str, definitions: &[(String, String)]) -> u64 {
    fn measure<'a>(
        text: &'a str,
        pending: &mut HashMap<&'a str, &'a str>,
        sizes: &mut HashMap<&'a str, u64>,
        depth: u32,
    ) -> u64 {
        let mut size = text.len() as u64;
        for word in text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty()) {
            if !pending.is_empty()
                && let Some(code) = pending.remove(word)
            {
                let inner = if depth < 64 { measure(code, pending, sizes, depth + 1) } else { u64::MAX };
                sizes.insert(word, inner);
            }
            if !sizes.is_empty() {
                size = size.saturating_add(sizes.get(word).copied().unwrap_or(0));
            }
        }
        size
    }
    let mut pending =
        definitions.iter().map(|(name, code)| (name.split('(').next().unwrap_or(name), code.as_str())).collect();
    measure(text, &mut pending, &mut HashMap::new(), 0)
}

/// Keeps the line breaks, so that line numbers still hold.
pub fn without_comments(mut text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    while let Some(slash) = text.find('/') {
        let (before, rest) = text.split_at(slash);
        code += before;
        let length = match rest.get(..2) {
            Some("//") => rest.find('\n').unwrap_or(rest.len()),
            Some("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            _ => 1,
        };
        code.push(if length == 1 { '/' } else { ' ' });
        code.extend(rest[..length].matches('\n'));
        text = &rest[length..];
    }
    code + text
}

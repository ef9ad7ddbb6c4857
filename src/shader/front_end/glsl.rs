//! GLSL.

use super::entries::MAIN;
use super::glslang::{self, Invocation};
use super::preprocessor::{self, LOCAL_SIZE, Preamble};
use super::seam::{Binaries, Code, FrontEnd, Outline, Sample, Unit};
use super::shaderc_version;
use crate::expr::is_word_character;
use crate::shader::definitions::Definition;
use crate::shader::options::{Options, Stage};
use crate::support::error::{Result, unknown};
use std::collections::BTreeSet;

/// GLSL's only entry point is `main`, so another function is run by a `main` that calls it. The shader's own is renamed.
const REPLACED_MAIN: &str = "runner_replaced_main";

/// The front end for GLSL, which adds the `#version` and the workgroup size that a shader leaves out.
#[derive(Debug)]
pub struct Glsl;

impl FrontEnd for Glsl {
    fn name(&self) -> &'static str {
        "GLSL"
    }

    fn recognises(&self, file: &Sample) -> bool {
        file.text.contains("#version")
    }

    fn takes_definitions(&self) -> bool {
        true
    }

    fn compiler(&self) -> Result<Option<String>> {
        Ok(shaderc_version::name_and_version())
    }

    fn can_keep_lines(&self) -> bool {
        true
    }

    fn outline(&self, file_name: &str, text: &str) -> Outline {
        preprocessor::outline(file_name, text)
    }

    fn warm_up(&self) -> Result<()> {
        glslang::warm_up()
    }

    fn text(&self, unit: &Unit) -> Result<String> {
        let text = with_workgroup(unit)?;
        match unit.options.entry.as_deref() {
            None | Some(MAIN) => Ok(text),
            Some(entry) => {
                check_entry(unit, &text, entry)?;
                Ok(with_main_calling(entry, &text))
            }
        }
    }

    fn text_extension(&self, stage: Stage) -> Option<&'static str> {
        match stage {
            Stage::Compute => Some("comp"),
            Stage::Fragment => Some("frag"),
            Stage::Vertex => Some("vert"),
        }
    }

    fn compile(&self, unit: &Unit, text: &str) -> Result<Binaries> {
        let invocation = invocation(unit, text);
        invocation.binaries(invocation.named()?)
    }

    fn compiled_entry<'a>(&self, _options: &'a Options) -> Option<&'a str> {
        Some(MAIN)
    }
}

fn invocation<'a>(unit: &'a Unit, text: &'a str) -> Invocation<'a> {
    Invocation {
        unit,
        text,
        entry: MAIN,
        configure: |options| options.set_source_language(shaderc::SourceLanguage::GLSL),
    }
}

/// `code` with its definitions, and with a layout for `workgroup` if there is one.
pub fn assemble(code: &Code, options: &Options, definitions: &[Definition], workgroup: Option<[u32; 3]>) -> String {
    let layout = match workgroup {
        Some([x, y, z]) => format!("layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;\n"),
        None => String::new(),
    };
    Preamble { default_version: Some("#version 460"), definitions, declarations: &layout, options }.before(code)
}

/// The text, with a layout for the workgroup unless it has its own.
fn with_workgroup(unit: &Unit) -> Result<String> {
    let text = assemble(unit.code, unit.options, unit.definitions, unit.options.forced_workgroup());
    if unit.options.workgroup.is_none() || unit.options.overrides.workgroup || declares_workgroup(unit, &text)? {
        return Ok(text);
    }
    Ok(assemble(unit.code, unit.options, unit.definitions, unit.options.workgroup))
}

fn declares_workgroup(unit: &Unit, text: &str) -> Result<bool> {
    if !text.contains(LOCAL_SIZE) && !text.contains("include") {
        return Ok(false);
    }
    // Only the preprocessor knows whether a layout in an include or behind an `#if` counts.
    Ok(invocation(unit, text).preprocess()?.contains(LOCAL_SIZE))
}

/// Refuses a mistyped entry point here, as the compiler would blame a line that the user did not write.
fn check_entry(unit: &Unit, text: &str, entry: &str) -> Result<()> {
    let code = invocation(unit, text).preprocess()?;
    let known = possible_entries(&code);
    if known.contains(entry) {
        return Ok(());
    }
    Err(unknown("entry point", entry, known).context(unit.code.path.display()))
}

/// The functions of preprocessed code that take nothing and return nothing.
fn possible_entries(code: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for (before, after) in code.split('(').zip(code.split('(').skip(1)) {
        let mut backwards = before.split_whitespace().rev();
        if let Some(name) = backwards.next()
            && let Some(before_name) = backwards.next()
            && before_name.rsplit(|character| !is_word_character(character)).next() == Some("void")
            && let Some((parameters, _)) = after.split_once(')')
            && matches!(parameters.trim(), "" | "void")
        {
            names.insert(name);
        }
    }
    names
}

/// `text` is what [`assemble`] gave, so its first line is the `#version` and a `#line` comes before the user's code.
fn with_main_calling(entry: &str, text: &str) -> String {
    let (version, rest) = text.split_once('\n').unwrap_or_default();
    // glslang records no place for code on line 0, so an audit lists only lines that the user wrote.
    let main = format!("#undef {MAIN}\n#line 0\nvoid {MAIN}() {{ {entry}(); }}");
    format!("{version}\n#define {MAIN} {REPLACED_MAIN}\n{rest}\n{main}\n")
}

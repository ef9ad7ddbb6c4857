//! GLSL.

use super::glslang::{self, Invocation};
use super::preprocessor::{self, LOCAL_SIZE, Preamble};
use super::seam::{Binaries, Code, FrontEnd, Outline, Sample, Unit};
use crate::shader::definitions::Definition;
use crate::shader::options::Stage;
use crate::support::error::Result;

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
        let text = assemble(unit.code, unit.definitions, None);
        if unit.options.workgroup.is_none() || declares_workgroup(unit, &text)? {
            return Ok(text);
        }
        Ok(assemble(unit.code, unit.definitions, unit.options.workgroup))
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
}

fn invocation<'a>(unit: &'a Unit, text: &'a str) -> Invocation<'a> {
    Invocation { unit, text, configure: |options| options.set_source_language(shaderc::SourceLanguage::GLSL) }
}

/// `code` with its definitions, and with a layout for `workgroup` if there is one.
pub fn assemble(code: &Code, definitions: &[Definition], workgroup: Option<[u32; 3]>) -> String {
    let layout = match workgroup {
        Some([x, y, z]) => format!("layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;\n"),
        None => String::new(),
    };
    Preamble { default_version: Some("#version 460"), definitions, declarations: &layout }.before(code)
}

fn declares_workgroup(unit: &Unit, text: &str) -> Result<bool> {
    if !text.contains(LOCAL_SIZE) && !text.contains("include") {
        return Ok(false);
    }
    // Only the preprocessor knows whether a layout in an include or behind an `#if` counts.
    Ok(invocation(unit, text).preprocess()?.contains(LOCAL_SIZE))
}

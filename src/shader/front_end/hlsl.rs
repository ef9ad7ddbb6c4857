//! HLSL, as far as glslang reads it.

use super::entries::{self, MAIN};
use super::glslang::{self, Invocation};
use super::preprocessor::{self, Preamble};
use super::seam::{Binaries, Choices, FrontEnd, Outline, Sample, Unit};
use super::shaderc_version;
use crate::shader::module::Module;
use crate::shader::options::Stage;
use crate::shader::text::{after_sign, without_comments, words};
use crate::support::error::{Error, Kind, Result};
use shaderc::{CompileOptions, ResourceKind};

/// The bindings that the t, u and s registers start at, where they would collide.
pub const TEXTURE_BASE: u32 = 100;
pub const UNORDERED_BASE: u32 = 200;
pub const SAMPLER_BASE: u32 = 300;

/// The front end for `.hlsl` files, and for others that have `[numthreads]`.
#[derive(Debug)]
pub struct Hlsl;

impl FrontEnd for Hlsl {
    fn name(&self) -> &'static str {
        "HLSL"
    }

    fn recognises(&self, file: &Sample) -> bool {
        file.name.ends_with(".hlsl") || (file.text.contains("[numthreads") && !file.text.contains("#version"))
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
        let outline = preprocessor::outline(file_name, text);
        let code = without_comments(text);
        let only_draws =
            entries::marked(&code, Stage::Compute).is_empty() && !entries::marked(&code, Stage::Fragment).is_empty();
        Outline { stage: outline.stage.or(only_draws.then_some(Stage::Fragment)), ..outline }
    }

    fn warm_up(&self) -> Result<()> {
        glslang::warm_up()
    }

    fn text(&self, unit: &Unit) -> Result<String> {
        Ok(Preamble { default_version: None, definitions: unit.definitions, declarations: "", options: unit.options }
            .before(unit.code))
    }

    fn text_extension(&self, _stage: Stage) -> Option<&'static str> {
        Some("hlsl")
    }

    fn compile(&self, unit: &Unit, text: &str) -> Result<Binaries> {
        compile(unit, text).map_err(point_to_slang)
    }

    fn choices(&self, unit: &Unit, text: &str) -> Result<Choices> {
        Ok(Choices { entries: entries::marked(&preprocessed(unit, text)?, unit.options.stage), constants: Vec::new() })
    }
}

fn compile(unit: &Unit, text: &str) -> Result<Binaries> {
    // glslang compiles an empty shader, or fails without a word, if there is no such function.
    let code = preprocessed(unit, text)?;
    let named = unit.options.entry.as_deref().unwrap_or(MAIN);
    let is_there = words(&code).any(|word| word.text == named && after_sign(&code, word.end(), '(').is_some());
    let entry =
        &if is_there { named.into() } else { entries::choose(unit, &entries::marked(&code, unit.options.stage))? };
    let as_written = Invocation { unit, text, entry, configure: keep_registers };
    let named = as_written.named()?;
    if !shares_bindings(unit, &named)? {
        return as_written.binaries(named);
    }
    let shifted = Invocation { unit, text, entry, configure: shift_registers };
    shifted.binaries(shifted.named()?)
}

fn point_to_slang(error: Error) -> Error {
    if error.kind() != Kind::Compile || error.has_help() {
        return error;
    }
    error.help(
        "glslang reads only older HLSL: `language = \"slang\"` takes the rest, but for `template` declarations, \
         which need dxc and its .spv file",
    )
}

fn preprocessed(unit: &Unit, text: &str) -> Result<String> {
    Invocation { unit, text, entry: MAIN, configure: keep_registers }.preprocess()
}

pub fn shares_bindings(unit: &Unit, named: &[u8]) -> Result<bool> {
    match Module::new(named, &[], unit.options.entry.as_deref(), None) {
        Ok(module) => Ok(module.reflection.shares_bindings()),
        Err(error) => Err(error.context(unit.code.path.display())),
    }
}

fn keep_registers(options: &mut CompileOptions) {
    options.set_source_language(shaderc::SourceLanguage::HLSL);
    options.set_hlsl_offsets(true);
}

/// HLSL counts its b, t, u and s registers separately, where Vulkan has one range of bindings.
fn shift_registers(options: &mut CompileOptions) {
    keep_registers(options);
    options.set_hlsl_io_mapping(true);
    options.set_binding_base(ResourceKind::Texture, TEXTURE_BASE);
    options.set_binding_base(ResourceKind::UnorderedAccessView, UNORDERED_BASE);
    options.set_binding_base(ResourceKind::Sampler, SAMPLER_BASE);
}

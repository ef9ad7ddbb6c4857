//! HLSL, as far as glslang reads it.

use super::glslang::{self, Invocation};
use super::preprocessor::{self, Preamble};
use super::seam::{Binaries, FrontEnd, Outline, Sample, Unit};
use crate::shader::module::Module;
use crate::shader::options::Stage;
use crate::support::error::Result;
use shaderc::{CompileOptions, ResourceKind};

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
        Ok(Preamble { default_version: None, definitions: unit.definitions, declarations: "" }.before(unit.code))
    }

    fn text_extension(&self, _stage: Stage) -> Option<&'static str> {
        Some("hlsl")
    }

    fn compile(&self, unit: &Unit, text: &str) -> Result<Binaries> {
        let as_written = Invocation { unit, text, configure: keep_registers };
        let named = as_written.named()?;
        if !shares_bindings(unit, &named)? {
            return as_written.binaries(named);
        }
        let shifted = Invocation { unit, text, configure: shift_registers };
        shifted.binaries(shifted.named()?)
    }
}

fn shares_bindings(unit: &Unit, named: &[u8]) -> Result<bool> {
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
    options.set_binding_base(ResourceKind::Texture, 100);
    options.set_binding_base(ResourceKind::UnorderedAccessView, 200);
    options.set_binding_base(ResourceKind::Sampler, 300);
}

//! SPIR-V that another compiler made.

use super::resizing::resized;
use super::seam::{Binaries, Choices, FrontEnd, Outline, Sample, Unit};
use crate::shader::options::Stage;
use crate::shader::spirv;
use crate::support::error::{Kind, Result};
use rspirv::spirv::MAGIC_NUMBER;

/// Passes a `.spv` file on as it is.
#[derive(Debug)]
pub struct ReadySpirV;

impl FrontEnd for ReadySpirV {
    fn name(&self) -> &'static str {
        "compiled SPIR-V"
    }

    fn recognises(&self, file: &Sample) -> bool {
        file.name.ends_with(".spv") || file.bytes.starts_with(&MAGIC_NUMBER.to_le_bytes())
    }

    fn is_compiled(&self) -> bool {
        true
    }

    fn takes_definitions(&self) -> bool {
        false
    }

    fn can_keep_lines(&self) -> bool {
        false
    }

    fn outline(&self, _file_name: &str, _text: &str) -> Outline {
        Outline { stage: None, ignores_workgroup: true }
    }

    fn text(&self, _unit: &Unit) -> Result<String> {
        Ok(String::new())
    }

    fn text_extension(&self, _stage: Stage) -> Option<&'static str> {
        None
    }

    fn compile(&self, unit: &Unit, _text: &str) -> Result<Binaries> {
        let named = match unit.options.forced_workgroup() {
            Some(workgroup) => resized(&unit.code.binary, unit.options.entry.as_deref(), workgroup)
                .map_err(|error| error.context(unit.code.path.display()).with_kind(Kind::Compile))?,
            None => unit.code.binary.clone(),
        };
        Ok(Binaries { named, ..Binaries::default() })
    }

    fn choices(&self, unit: &Unit, _text: &str) -> Result<Choices> {
        let entries = spirv::entry_names(&unit.code.binary, unit.options.stage);
        Ok(Choices {
            entries: entries.map_err(|error| error.context(unit.code.path.display()))?,
            constants: Vec::new(),
        })
    }
}

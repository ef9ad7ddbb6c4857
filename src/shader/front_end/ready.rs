//! SPIR-V that another compiler made.

use super::seam::{Binaries, FrontEnd, Outline, Sample, Unit};
use crate::shader::options::Stage;
use crate::support::error::Result;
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
        Ok(Binaries { named: unit.code.binary.clone(), optimised: Vec::new() })
    }
}

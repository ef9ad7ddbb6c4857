//! The application's shaders, layouts and compute pipelines.

use crate::Result;
use crate::journal::name_of;
use crate::recording::Program;
use crate::sets::SetLayout;
use crate::usage::Usage;
use ash::vk;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Each by its handle. They are shared, as a pipeline outlives what it was made from.
#[derive(Default)]
pub struct Pipelines {
    pub modules: HashMap<vk::ShaderModule, Arc<Module>>,
    pub layouts: HashMap<vk::PipelineLayout, Layout>,
    pub compute: HashMap<vk::Pipeline, Arc<Pipeline>>,
}

pub struct Module {
    pub code: Vec<u8>,
    /// That of its file in the recording.
    pub name: String,
    pub label: OnceLock<String>,
}

impl Module {
    pub fn new(code: &[u8]) -> Self {
        Self { code: code.into(), name: name_of(code), label: OnceLock::new() }
    }
}

pub struct Layout {
    pub sets: Vec<Option<Arc<SetLayout>>>,
    /// The push constants that a compute shader may read.
    pub push: Range<usize>,
}

#[derive(Default)]
pub struct Pipeline {
    pub program: Arc<Program>,
    pub module: Option<Arc<Module>>,
    pub push: Range<usize>,
    pub has_descriptor_buffers: bool,
    pub label: OnceLock<String>,
    /// Worked out when a dispatch is first saved.
    pub usage: OnceLock<Result<Usage>>,
}

impl Pipeline {
    /// What the application calls it, or its shader.
    pub fn label(&self) -> Option<String> {
        self.label.get().or_else(|| self.module.as_ref()?.label.get()).cloned()
    }

    pub fn usage(&self) -> Result<&Usage> {
        let Some(module) = &self.module else {
            return Err("it is a shader object, or a pipeline that was made without SPIR-V".into());
        };
        self.usage.get_or_init(|| Usage::of(&module.code, &self.program.entry)).as_ref().map_err(String::clone)
    }
}

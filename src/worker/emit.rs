//! The files of `--emit`: what the compiler was given, and what it made.

use super::dump::file_stem;
use crate::experiment::Point;
use crate::plan::Job;
use crate::results::PointId;
use crate::shader::{Compiler, Module, Request};
use crate::support::error::Result;
use crate::support::files;
use crate::support::text::file_safe;
use crate::vulkan::Pipelines;
use indexmap::IndexSet;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Writes the shaders of one point. They are numbered in the order of their passes.
pub struct Emitter<'a> {
    folder: &'a Path,
    stem: String,
    compiler: &'a Compiler,
}

impl<'a> Emitter<'a> {
    pub fn new(folder: &'a Path, point: &Point, id: &PointId, compiler: &'a Compiler) -> Self {
        Self { folder, stem: file_stem(point, id.as_str()), compiler }
    }

    fn path(&self, position: usize, ending: &str) -> PathBuf {
        let number = if position == 0 { String::new() } else { format!("-{}", position + 1) };
        self.folder.join(format!("{}{number}{ending}", self.stem))
    }

    /// Writes nothing for ready SPIR-V, or where even expanding the source fails.
    pub fn write_source(&self, request: &Request, position: usize) -> Result<()> {
        let Some(extension) = request.text_extension() else { return Ok(()) };
        match self.compiler.expanded(request) {
            Ok(text) => files::write(&self.path(position, &format!(".{extension}")), text),
            Err(_) => Ok(()),
        }
    }

    pub fn write_job(&self, job: &Job) -> Result<()> {
        let mut written = HashSet::new();
        for launch in job.launches() {
            let position = written.len();
            if written.insert(launch.program.module.digest) {
                self.write_source(&launch.request, position)?;
                files::write(&self.path(position, ".spv"), launch.program.module.bytes())?;
            }
        }
        Ok(())
    }

    /// Writes what the driver gave for each distinct program. Devices may share a `point_id`, so it names its own.
    pub fn write_machine_code(&self, job: &Job, pipelines: &Pipelines, device: &str) -> Result<()> {
        let keys: IndexSet<_> = job.launches().map(|launch| job.pipeline_key(launch)).collect();
        for (position, key) in keys.iter().enumerate() {
            if let Some(code) = pipelines.get(key).and_then(|pipeline| pipeline.machine_code.as_ref()) {
                files::write(&self.path(position, &format!("-{}.isa", file_safe(device))), code)?;
            }
        }
        Ok(())
    }

    /// Writes instrumented shaders, with their `purpose` in their names.
    pub fn write_copies<'b>(&self, modules: impl Iterator<Item = &'b Arc<Module>>, purpose: &str) -> Result<()> {
        for (position, module) in modules.enumerate() {
            files::write(&self.path(position, &format!("-{purpose}.spv")), module.bytes())?;
        }
        Ok(())
    }
}

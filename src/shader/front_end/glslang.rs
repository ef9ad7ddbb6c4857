//! Runs glslang, through shaderc, for GLSL and HLSL.

use super::diagnostics;
use super::overriding::overridden;
use super::seam::{Binaries, Unit};
use crate::shader::options::Stage;
use crate::support::error::{Error, Result};
use crate::support::files;
use shaderc::{CompileOptions, IncludeType, Limit, ResolvedInclude, ShaderKind};
use std::path::Path;
use std::sync::OnceLock;

/// Past any device's limit. The plan checks the device's own, and skips a point where shaderc would fail.
const LARGEST_WORKGROUP_SIZE: i32 = 1 << 20;

/// One text, and how to compile it.
pub struct Invocation<'a> {
    pub unit: &'a Unit<'a>,
    pub text: &'a str,
    pub entry: &'a str,
    /// Sets the options that belong to the language.
    pub configure: fn(&mut CompileOptions),
}

impl Invocation<'_> {
    pub fn preprocess(&self) -> Result<String> {
        let output = compiler()?.preprocess(self.text, &self.file_name(), self.entry, Some(&self.options()?));
        Ok(output.map_err(compile_error)?.as_text())
    }

    /// Compiles without optimising.
    pub fn named(&self) -> Result<Vec<u8>> {
        self.compile(&self.options()?)
    }

    /// Adds the optimised binary if it is asked for. The optimiser strips the names that reflection needs, so it gets
    /// a compilation of its own.
    pub fn binaries(&self, named: Vec<u8>) -> Result<Binaries> {
        if !self.unit.options.optimize {
            return Ok(Binaries { named, ..Binaries::default() });
        }
        let mut options = self.options()?;
        options.set_optimization_level(shaderc::OptimizationLevel::Performance);
        Ok(Binaries { named, optimised: self.compile(&options)?, note: None })
    }

    fn compile(&self, options: &CompileOptions) -> Result<Vec<u8>> {
        let kind = match self.unit.options.stage {
            Stage::Compute => ShaderKind::Compute,
            Stage::Fragment => ShaderKind::Fragment,
            Stage::Vertex => ShaderKind::Vertex,
        };
        let output = compiler()?.compile_into_spirv(self.text, kind, &self.file_name(), self.entry, Some(options));
        Ok(output.map_err(compile_error)?.as_binary_u8().to_vec())
    }

    fn file_name(&self) -> String {
        self.unit.code.path.to_string_lossy().into()
    }

    fn options(&self) -> Result<CompileOptions<'_>> {
        let mut options = CompileOptions::new().map_err(compile_error)?;
        let (major, minor) = self.unit.options.vulkan;
        options.set_target_env(shaderc::TargetEnv::Vulkan, major << 22 | minor << 12);
        options.set_auto_bind_uniforms(true);
        options.set_suppress_warnings();
        options.set_limit(Limit::MaxComputeWorkGroupSizeX, LARGEST_WORKGROUP_SIZE);
        options.set_limit(Limit::MaxComputeWorkGroupSizeY, LARGEST_WORKGROUP_SIZE);
        options.set_limit(Limit::MaxComputeWorkGroupSizeZ, LARGEST_WORKGROUP_SIZE);
        if self.unit.options.lines {
            options.set_generate_debug_info();
        }
        let search = self.unit.includes.search();
        options.set_include_callback(move |name, kind, includer, depth| {
            let first_folder = match kind {
                IncludeType::Relative => Some(files::folder_of(Path::new(includer))),
                IncludeType::Standard => None,
            };
            let file = search.find(name, first_folder, depth).map_err(|error| error.to_string())?;
            let content = overridden(&file.text, self.unit.options);
            Ok(ResolvedInclude { resolved_name: file.path.to_string_lossy().into(), content })
        });
        (self.configure)(&mut options);
        Ok(options)
    }
}

pub fn warm_up() -> Result<()> {
    compiler()?;
    Ok(())
}

fn compiler() -> Result<&'static shaderc::Compiler> {
    static COMPILER: OnceLock<Option<shaderc::Compiler>> = OnceLock::new();
    COMPILER.get_or_init(start).as_ref().ok_or_else(|| Error::runtime("shaderc cannot start"))
}

/// The first compilation builds glslang's symbol tables, so an empty shader goes first.
fn start() -> Option<shaderc::Compiler> {
    let compiler = shaderc::Compiler::new().ok()?;
    let mut options = CompileOptions::new().ok()?;
    options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
    let _ =
        compiler.compile_into_spirv("#version 460\nvoid main() {}", ShaderKind::Compute, "", "main", Some(&options));
    Some(compiler)
}

fn compile_error(cause: shaderc::Error) -> Error {
    let log = match cause {
        shaderc::Error::CompilationError(_, log) => log,
        other => other.to_string(),
    };
    let mut lines: Vec<&str> =
        log.lines().filter(|line| !line.trim().is_empty() && !line.contains("compilation terminated")).collect();
    lines.dedup();
    let error = diagnostics::error(lines.into_iter().map(|line| line.replacen(" error: ", " ", 1)));
    if log.contains("Macro redefined") { error.help(diagnostics::HOW_TO_OVERRIDE) } else { error }
}

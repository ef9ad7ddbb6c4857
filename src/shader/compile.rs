//! Runs shaderc, with includes and the caches.

use super::Module;
use super::source::{LARGEST_SOURCE, Language, Request, ShaderSource, Stage};
use crate::support::cache::{DiskCache, Memo};
use crate::support::digest::Digest;
use crate::support::encoding::{Encoder, stable_digest};
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use shaderc::{CompileOptions, IncludeType, Limit, ResolvedInclude, ResourceKind, ShaderKind};
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

const DEEPEST_INCLUDE: usize = 64;

/// Each path that an `#include` tried, with the digest of what it found there.
type Probes = Vec<(PathBuf, Option<Digest>)>;

pub struct Compiled {
    /// Changes with the source, its options and its includes, but not with where they are stored.
    pub identity: Digest,
    pub module: Result<Arc<Module>>,
}

pub struct Compiler {
    shaderc: OnceLock<Option<shaderc::Compiler>>,
    sources: Memo<PathBuf, Result<Arc<ShaderSource>>>,
    included: Memo<PathBuf, Result<Arc<(String, Digest)>>>,
    modules: Memo<Digest, Arc<Compiled>>,
    pub disk: Option<DiskCache>,
}

impl Compiler {
    pub fn new(disk: Option<DiskCache>) -> Self {
        Self {
            shaderc: OnceLock::new(),
            sources: Memo::new(1024),
            included: Memo::new(1024),
            modules: Memo::new(128),
            disk,
        }
    }

    /// A file is read once, so that editing it cannot change a sweep half way.
    pub fn source(&self, path: PathBuf) -> Result<Arc<ShaderSource>> {
        self.sources.get(path.clone(), || ShaderSource::read(&path).map(Arc::new))
    }

    fn include(&self, path: &Path) -> Option<Result<Arc<(String, Digest)>>> {
        let read = || {
            files::read_text(path, LARGEST_SOURCE)
                .map(|text| (stable_digest(&text), text))
                .map(|(digest, text)| Arc::new((text, digest)))
        };
        files::exists(path).then(|| self.included.get(path.into(), read))
    }

    fn digest_of(&self, path: &Path) -> Option<Digest> {
        self.include(path).map(|found| found.map_or_else(|error| stable_digest(&error.to_string()), |file| file.1))
    }

    /// Compiles one of the runner's own shaders.
    pub fn built_in(&self, text: &str, stage: Stage) -> Result<Arc<Module>> {
        let source = Arc::new(ShaderSource::inline(text.into(), Path::new("built-in"), 1));
        self.compile(&Request { source, include: Vec::new(), options: super::Options::plain(stage) }).module.clone()
    }

    pub fn compile(&self, request: &Request) -> Arc<Compiled> {
        let key = request.key();
        self.modules.get(key, || {
            let probes = RefCell::default();
            let module = self.load_or_build(request, &key, &probes).map(Arc::new);
            let included: Vec<Digest> = probes.take().into_iter().filter_map(|(_, found)| found).collect();
            let identity = Encoder::default().put(&request.source.digest).put(&request.options).put(&included).digest();
            Arc::new(Compiled { identity, module })
        })
    }

    fn load_or_build(&self, request: &Request, key: &Digest, probes: &RefCell<Probes>) -> Result<Module> {
        let module = |named: &[u8], optimised: &[u8], compile_ms| {
            let module = Module::new(named, optimised, request.options.entry.as_deref(), compile_ms);
            module.map_err(|error| error.context(request.source.path.display()))
        };
        if request.source.language == Language::SpirV {
            return module(&request.source.binary, &[], None).map_err(|error| error.with_kind(Kind::Compile));
        }
        let stored = self.disk.as_ref().and_then(|disk| disk.get(key));
        if let Some((known, named, optimised)) = stored.as_deref().and_then(unpack)
            && known.iter().all(|(path, found)| self.digest_of(path) == *found)
        {
            probes.replace(known);
            return module(named, optimised, None);
        }
        let definitions = request.definitions()?;
        self.shaderc()?;
        let started = Instant::now();
        let text = self.expand(request, &definitions, probes)?;
        let mut shift_registers = false;
        let mut named = self.run(request, &text, probes, Mode::Compile { optimize: false, shift_registers })?;
        if request.source.language == Language::Hlsl && module(&named, &[], None)?.reflection.shares_bindings() {
            shift_registers = true;
            named = self.run(request, &text, probes, Mode::Compile { optimize: false, shift_registers })?;
        }
        // The optimiser strips the names that reflection needs, so it gets a compilation of its own.
        let optimise = || self.run(request, &text, probes, Mode::Compile { optimize: true, shift_registers });
        let optimised = request.options.optimize.then(optimise).transpose()?.unwrap_or_default();
        let compile_ms = started.elapsed().as_secs_f64() * 1e3;
        if let (Some(disk), Ok(header)) = (&self.disk, serde_json::to_vec(&(&*probes.borrow(), named.len()))) {
            disk.put(key, &[&header, &b"\n"[..], &named, &optimised].concat());
        }
        module(&named, &optimised, Some(compile_ms))
    }

    /// The text that the compiler is given, for `--emit`.
    pub fn expanded(&self, request: &Request) -> Result<String> {
        self.expand(request, &request.definitions()?, &RefCell::default())
    }

    fn expand(&self, request: &Request, definitions: &[(String, String)], probes: &RefCell<Probes>) -> Result<String> {
        let source = &request.source;
        if request.options.workgroup.is_none() || source.language != Language::Glsl {
            return Ok(request.text(definitions, false));
        }
        let text = request.text(definitions, false);
        // Only the preprocessor knows whether a layout in an include or behind an `#if` counts.
        let may_declare = text.contains("local_size_") || text.contains("include");
        let declares = may_declare
            && String::from_utf8_lossy(&self.run(request, &text, probes, Mode::Preprocess)?).contains("local_size_");
        Ok(if declares { text } else { request.text(definitions, true) })
    }

    /// The first compilation builds glslang's symbol tables, which is no cost of the user's shader.
    fn shaderc(&self) -> Result<&shaderc::Compiler> {
        let start = || {
            let (compiler, mut options) = (shaderc::Compiler::new().ok()?, CompileOptions::new().ok()?);
            options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
            let _ = compiler.compile_into_spirv(
                "#version 460\nvoid main() {}",
                ShaderKind::Compute,
                "",
                "main",
                Some(&options),
            );
            Some(compiler)
        };
        self.shaderc.get_or_init(start).as_ref().ok_or_else(|| Error::runtime("shaderc cannot start"))
    }

    fn run(&self, request: &Request, text: &str, probes: &RefCell<Probes>, mode: Mode) -> Result<Vec<u8>> {
        let included_bytes = Cell::new(0);
        let mut options = compile_options(request, mode).map_err(compile_error)?;
        options.set_include_callback(|name, kind, includer, depth| {
            if depth > DEEPEST_INCLUDE {
                return Err(
                    "includes are nested past the limit of 64 levels; guard a circular include with #ifndef".into()
                );
            }
            let beside = (kind == IncludeType::Relative).then(|| files::folder_of(Path::new(includer)));
            let folders = beside.into_iter().chain(request.include.iter().map(PathBuf::as_path));
            for path in folders.map(|folder| files::resolve(folder, name)) {
                let probe = (path.clone(), self.digest_of(&path));
                if !probes.borrow().contains(&probe) {
                    probes.borrow_mut().push(probe);
                }
                let Some(file) = self.include(&path).transpose().map_err(|error| error.to_string())? else { continue };
                // Even an empty file costs something, which bounds includes that multiply.
                included_bytes.set(included_bytes.get() + file.0.len().max(4096) as u64);
                if included_bytes.get() > LARGEST_SOURCE {
                    return Err("the expanded source is past the limit of 64 MiB".into());
                }
                return Ok(ResolvedInclude { resolved_name: path.to_string_lossy().into(), content: file.0.clone() });
            }
            Err(format!("cannot find {name}; add its folder to `include`"))
        });
        let kind = match request.options.stage {
            Stage::Compute => ShaderKind::Compute,
            Stage::Fragment => ShaderKind::Fragment,
            Stage::Vertex => ShaderKind::Vertex,
        };
        let (name, entry) = (request.source.path.to_string_lossy(), request.options.entry.as_deref().unwrap_or("main"));
        let shaderc = self.shaderc()?;
        let output = match mode {
            Mode::Preprocess => {
                shaderc.preprocess(text, &name, entry, Some(&options)).map(|text| text.as_text().into_bytes())
            }
            Mode::Compile { .. } => shaderc
                .compile_into_spirv(text, kind, &name, entry, Some(&options))
                .map(|code| code.as_binary_u8().to_vec()),
        };
        output.map_err(compile_error)
    }
}

#[derive(Clone, Copy)]
enum Mode {
    Preprocess,
    Compile { optimize: bool, shift_registers: bool },
}

fn compile_options<'a>(request: &Request, mode: Mode) -> shaderc::Result<CompileOptions<'a>> {
    let mut options = CompileOptions::new()?;
    let (major, minor) = request.options.vulkan;
    options.set_target_env(shaderc::TargetEnv::Vulkan, major << 22 | minor << 12);
    options.set_auto_bind_uniforms(true);
    options.set_suppress_warnings();
    // The plan checks the device's own limits, and skips where shaderc would fail.
    for limit in [Limit::MaxComputeWorkGroupSizeX, Limit::MaxComputeWorkGroupSizeY, Limit::MaxComputeWorkGroupSizeZ] {
        options.set_limit(limit, 1 << 20);
    }
    if request.source.language == Language::Hlsl {
        options.set_source_language(shaderc::SourceLanguage::HLSL);
        options.set_hlsl_offsets(true);
    }
    if request.options.lines {
        options.set_generate_debug_info();
    }
    if matches!(mode, Mode::Compile { optimize: true, .. }) {
        options.set_optimization_level(shaderc::OptimizationLevel::Performance);
    }
    // HLSL counts its b, t, u and s registers separately, where Vulkan has one range of bindings.
    if matches!(mode, Mode::Compile { shift_registers: true, .. }) {
        options.set_hlsl_io_mapping(true);
        for (kind, base) in
            [(ResourceKind::Texture, 100), (ResourceKind::UnorderedAccessView, 200), (ResourceKind::Sampler, 300)]
        {
            options.set_binding_base(kind, base);
        }
    }
    Ok(options)
}

fn compile_error(cause: shaderc::Error) -> Error {
    const SHOWN_LINES: usize = 3;
    let log = match cause {
        shaderc::Error::CompilationError(_, log) => log,
        other => other.to_string(),
    };
    let mut lines: Vec<&str> =
        log.lines().filter(|line| !line.trim().is_empty() && !line.contains("compilation terminated")).collect();
    lines.dedup();
    let shown = lines
        .iter()
        .take(SHOWN_LINES)
        .map(|line| line.replacen(" error: ", " ", 1).chars().take(600).collect::<String>());
    Error::new(Kind::Compile, crate::support::text::joined(shown, "; "))
}

fn unpack(stored: &[u8]) -> Option<(Probes, &[u8], &[u8])> {
    let (header, code) = stored.split_at(stored.iter().position(|&byte| byte == b'\n')? + 1);
    let (probes, named_length) = serde_json::from_slice(header).ok()?;
    let (named, optimised) = code.split_at_checked(named_length)?;
    Some((probes, named, optimised))
}

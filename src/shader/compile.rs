//! Compiles each request once, whatever its language: the caches, and the identity of a compilation.

use super::definitions::{Definition, definitions};
use super::front_end::{Binaries, Choices, Language, Unit};
use super::includes::{IncludeCache, Includes, Lookup};
use super::module::Module;
use super::options::{Options, Stage};
use super::overrides::{blame_constants, check_are_used};
use super::source::{Request, ShaderSource};
use crate::support::cache::{DiskCache, Memo};
use crate::support::digest::{self, Digest};
use crate::support::encoding::Encoder;
use crate::support::error::{Kind, Result};
use crate::support::reads::ReadLog;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

/// More files than an experiment names, so that none is read twice.
const REMEMBERED_SOURCES: usize = 1024;
/// Modules are large, and one that is forgotten is still in the cache on disk.
const REMEMBERED_MODULES: usize = 128;

/// What came of a request. Even a failure has an identity.
pub struct Compiled {
    /// Changes with the source, its options and its includes, but not with where they are stored.
    pub identity: Digest,
    pub module: Result<Arc<Module>>,
}

impl Compiled {
    fn new(request: &Request, lookups: &[Lookup], module: Result<Module>) -> Self {
        let included: Vec<Digest> = lookups.iter().filter_map(|lookup| lookup.found).collect();
        let mut identity = Encoder::default();
        identity.put(&request.source.digest).put(&request.options).put(&included);
        if let Some(language) = request.source.forced_language {
            identity.put(language);
        }
        Self { identity: identity.digest(), module: module.map(Arc::new) }
    }
}

/// Turns requests into modules, and remembers the files that it read and the modules that it made.
pub struct Compiler {
    sources: Memo<(PathBuf, Option<Language>), Result<Arc<ShaderSource>>>,
    included: IncludeCache,
    modules: Memo<Digest, Arc<Compiled>>,
    pub disk: Option<DiskCache>,
    pub reads: ReadLog,
}

impl Compiler {
    pub fn new(disk: Option<DiskCache>) -> Self {
        let reads = ReadLog::default();
        Self {
            sources: Memo::new(REMEMBERED_SOURCES),
            included: IncludeCache::new(reads.clone()),
            modules: Memo::new(REMEMBERED_MODULES),
            disk,
            reads,
        }
    }

    /// A file is read once, so that editing it cannot change a sweep half way.
    pub fn source(&self, path: PathBuf, language: Option<Language>) -> Result<Arc<ShaderSource>> {
        self.sources.get((path.clone(), language), || {
            let source = ShaderSource::read(&path)?.in_language(language)?;
            self.reads.record(&path, source.digest);
            Ok(Arc::new(source))
        })
    }

    /// Compiles one of the runner's own shaders.
    pub fn built_in(&self, text: &str, stage: Stage) -> Result<Arc<Module>> {
        let source = Arc::new(ShaderSource::inline(text.into(), Path::new("built-in"), 1));
        self.compile(&Request { source, include: Vec::new(), options: Options::plain(stage) }).module.clone()
    }

    pub fn compile(&self, request: &Request) -> Arc<Compiled> {
        let key = request.key();
        self.modules.get(key, || Arc::new(self.load_or_build(request, &key)))
    }

    /// The text that the compiler is given, for `--emit`.
    pub fn expanded(&self, request: &Request) -> Result<String> {
        let definitions = definitions(&request.options, &request.source.code.text)?;
        let includes = Includes::new(&self.included, &request.include);
        request.source.front_end.text(&unit(request, &definitions, &includes))
    }

    /// What the source leaves to an experiment, for `init`.
    pub fn choices(&self, request: &Request) -> Result<Choices> {
        let definitions = definitions(&request.options, &request.source.code.text)?;
        let includes = Includes::new(&self.included, &request.include);
        let unit = unit(request, &definitions, &includes);
        let front_end = request.source.front_end;
        front_end.choices(&unit, &front_end.text(&unit)?)
    }

    fn load_or_build(&self, request: &Request, key: &Digest) -> Compiled {
        let key = &match request.source.front_end.compiler() {
            Ok(compiler) => digest::of(&(key, compiler)),
            Err(error) => return Compiled::new(request, &[], Err(error)),
        };
        // What is compiled already is not worth a copy on disk.
        let disk = if request.source.front_end.is_compiled() { None } else { self.disk.as_ref() };
        if let Some(disk) = disk
            && let Some(entry) = CacheEntry::load(disk, key)
            && entry.lookups.iter().all(|lookup| self.included.is_current(lookup))
        {
            return Compiled::new(request, &entry.lookups, reflect(request, &entry.binaries, None));
        }
        let includes = Includes::new(&self.included, &request.include);
        let built = build(request, &includes);
        let lookups = includes.into_lookups();
        let Built { binaries, compile_ms } = match built {
            Ok(built) => built,
            Err(error) => return Compiled::new(request, &lookups, Err(error)),
        };
        let entry = CacheEntry { lookups, binaries };
        if let Some(disk) = disk {
            entry.store(disk, key);
        }
        Compiled::new(request, &entry.lookups, reflect(request, &entry.binaries, compile_ms))
    }
}

struct Built {
    binaries: Binaries,
    /// None where there was nothing to compile.
    compile_ms: Option<f64>,
}

fn unit<'a>(request: &'a Request, definitions: &'a [Definition], includes: &'a Includes<'a>) -> Unit<'a> {
    Unit { code: &request.source.code, options: &request.options, definitions, includes }
}

fn build(request: &Request, includes: &Includes) -> Result<Built> {
    let front_end = request.source.front_end;
    let definitions = definitions(&request.options, &request.source.code.text)?;
    let unit = unit(request, &definitions, includes);
    front_end.warm_up()?;
    let started = Instant::now();
    let binaries = front_end.compile(&unit, &front_end.text(&unit)?).map_err(|error| blame_constants(error, &unit))?;
    let compile_ms = if front_end.is_compiled() { None } else { Some(started.elapsed().as_secs_f64() * 1e3) };
    check_are_used(&unit)?;
    Ok(Built { binaries, compile_ms })
}

fn reflect(request: &Request, binaries: &Binaries, compile_ms: Option<f64>) -> Result<Module> {
    let source = &request.source;
    let entry = source.front_end.compiled_entry(&request.options);
    let module = Module::new(&binaries.named, &binaries.optimised, entry, compile_ms).map_err(|error| {
        let error = error.context(source.code.path.display());
        // No compiler has read a ready module, so this is where it fails as a shader does.
        if source.front_end.is_compiled() { error.with_kind(Kind::Compile) } else { error }
    })?;
    Ok(Module { made_by: source.front_end.compiler()?, note: binaries.note.clone(), ..module })
}

/// A compilation in the cache on disk, which holds while its lookups find what they found.
struct CacheEntry {
    lookups: Vec<Lookup>,
    binaries: Binaries,
}

/// The line of JSON that an entry starts with. The two binaries follow it.
#[derive(Serialize, Deserialize)]
struct CacheHeader {
    lookups: Vec<Lookup>,
    named_bytes: usize,
    note: Option<String>,
}

impl CacheEntry {
    fn load(disk: &DiskCache, key: &Digest) -> Option<Self> {
        let stored = disk.get(key)?;
        let (header, code) = stored.split_at(stored.iter().position(|&byte| byte == b'\n')? + 1);
        let header: CacheHeader = serde_json::from_slice(header).ok()?;
        let (named, optimised) = code.split_at_checked(header.named_bytes)?;
        let binaries = Binaries { named: named.into(), optimised: optimised.into(), note: header.note };
        Some(Self { lookups: header.lookups, binaries })
    }

    fn store(&self, disk: &DiskCache, key: &Digest) {
        let Binaries { named, optimised, note } = &self.binaries;
        let header = CacheHeader { lookups: self.lookups.clone(), named_bytes: named.len(), note: note.clone() };
        // JSON cannot hold a path that is not UTF-8; such a shader is compiled on every run.
        if let Ok(header) = serde_json::to_vec(&header) {
            disk.put(key, &[&header, &b"\n"[..], named, optimised].concat());
        }
    }
}

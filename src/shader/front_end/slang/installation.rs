//! Finds the user's Slang, and runs it.

use super::library::Library;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::platform::cause_of_death;
use std::env::consts::{DLL_EXTENSION, DLL_PREFIX, EXE_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

const VARIABLE: &str = "RUNNER_SLANG";
const HOW_TO_GET: &str = "install the Vulkan SDK, or put slangc from github.com/shader-slang/slang/releases on the PATH, \
                          or set RUNNER_SLANG to slangc or to Slang's library, which `pip install slangpy` brings";

/// A Slang that works.
pub struct Installation {
    pub version: String,
    means: Means,
}

enum Means {
    Program(PathBuf),
    Library(Library),
}

impl Installation {
    /// The one that this process uses.
    pub fn get() -> Result<&'static Self> {
        static FOUND: OnceLock<Result<Installation>> = OnceLock::new();
        FOUND.get_or_init(Self::find).as_ref().map_err(Clone::clone)
    }

    fn find() -> Result<Self> {
        if let Some(named) = std::env::var_os(VARIABLE).filter(|named| !named.is_empty()) {
            let path = Path::new(&named);
            let found = if path.is_dir() {
                Self::first_of(in_folder(path).into_iter().chain(in_folder(&path.join("bin"))))
            } else {
                Self::open(path)
            };
            return found.map_err(|error| Error::invalid(format!("{VARIABLE} is {}: {error}", path.display())));
        }
        let mut folders: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        folders.extend(std::env::var_os("VULKAN_SDK").map(|sdk| Path::new(&sdk).join("bin")));
        folders.retain(|folder| program_in(folder).is_file());
        Self::first_of(folders.iter().flat_map(|folder| in_folder(folder)))
    }

    fn first_of(candidates: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let mut failure = Error::unsupported("Slang was not found");
        for candidate in candidates {
            match Self::open(&candidate) {
                Ok(installation) => return Ok(installation),
                Err(error) => failure = error,
            }
        }
        Err(failure.help(HOW_TO_GET))
    }

    fn open(path: &Path) -> Result<Self> {
        if is_library(path) {
            let library = Library::load(path)?;
            return Ok(Self { version: library.version(), means: Means::Library(library) });
        }
        let output = run(path, &["-v".into()])?;
        let version = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
        if !output.status.success() || version.is_empty() || version.contains(char::is_whitespace) {
            return Err(Error::unsupported(format!("{} does not answer `-v` as slangc does", path.display())));
        }
        Ok(Self { version, means: Means::Program(path.into()) })
    }

    pub fn warm_up(&'static self) -> Result<()> {
        match &self.means {
            Means::Library(library) => library.warm_up(),
            Means::Program(_) => Ok(()),
        }
    }

    /// The SPIR-V, if there is any, and the log. `arguments` are slangc's, and `scratch` a folder to write in.
    pub fn compile(&'static self, arguments: &[String], scratch: &Path) -> Result<(Option<Vec<u8>>, String)> {
        let binary = scratch.join("compiled.spv");
        let arguments = [arguments, &["-o".into(), binary.to_string_lossy().into()]].concat();
        let program = match &self.means {
            Means::Library(library) => return library.compile(&arguments),
            Means::Program(program) => program,
        };
        let output = run(program, &arguments)?;
        let log = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Ok((None, format!("{log}\nslangc ended with {}", cause_of_death(output.status))));
        }
        Ok((Some(files::read(&binary, u64::MAX)?), log.into()))
    }
}

fn run(program: &Path, arguments: &[String]) -> Result<Output> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    output.map_err(|cause| Error::unsupported(format!("cannot run {}: {cause}", program.display())))
}

fn program_in(folder: &Path) -> PathBuf {
    folder.join(format!("slangc{EXE_SUFFIX}"))
}

/// Whether it has a library's extension, which a version may follow.
fn is_library(path: &Path) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().split('.').skip(1).any(|part| part == DLL_EXTENSION)
}

/// What may be Slang in a folder of programs. Its library comes first, as slangc takes half a second to start.
fn in_folder(folder: &Path) -> Vec<PathBuf> {
    // Not `libslang`, which is also the name of an unrelated library that most systems have.
    let stem = format!("{DLL_PREFIX}slang-compiler");
    let mut candidates = Vec::new();
    for libraries in [folder.to_owned(), folder.join("../lib")] {
        for entry in libraries.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&stem) && is_library(&entry.path()) {
                candidates.push(entry.path());
            }
        }
    }
    candidates.sort();
    candidates.extend(Some(program_in(folder)).filter(|program| program.is_file()));
    candidates
}

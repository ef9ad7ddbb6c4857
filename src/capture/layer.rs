//! Finds the layer's library, or builds it, and switches it on for one program.

use crate::supervisor::Observer;
use crate::support::digest;
use crate::support::error::{Error, Result};
use crate::support::files;
use include_dir::{Dir, include_dir};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const NAME: &str = "VK_LAYER_RUNNER_capture";

/// `cargo install` keeps only programs, so this one carries what it takes to build its layer.
static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/layer/src");
const LOCK: &str = include_str!("../../Cargo.lock");
const MANIFEST: &str = r#"[package]
name = "runner-layer"
version = "0.1.0"
edition = "2024"

[workspace]

[lib]
crate-type = ["cdylib"]

[dependencies]
ash = "0.38.0"
blake3 = "1.8"
rspirv = "0.13"
serde = { version = "1.0", features = ["derive", "rc"] }
serde_json = { version = "1.0", features = ["float_roundtrip"] }
"#;

fn file_name() -> String {
    format!("{DLL_PREFIX}runner_layer{DLL_SUFFIX}")
}

/// The one beside this program, or else one in the cache folder, which is built if need be.
pub fn library(observer: &dyn Observer) -> Result<PathBuf> {
    let program = std::env::current_exe().and_then(std::fs::canonicalize).unwrap_or_default();
    let beside = program.with_file_name(file_name());
    if beside.is_file() {
        return Ok(beside);
    }
    let sources = files::embedded(Path::new("src"), &SOURCES);
    let folder = files::cache_folder().join(format!("layer-{}", digest::hex(&digest::of(&sources)[..8])));
    let library = std::path::absolute(&folder).unwrap_or(folder).join(file_name());
    if !library.is_file() {
        observer.inform("building the capture layer with cargo; this takes a minute or two, once");
        build(&sources, &library)?;
    }
    Ok(library)
}

fn build(sources: &[(PathBuf, &[u8])], library: &Path) -> Result<()> {
    let folder = files::temporary_folder_in(files::folder_of(library), "build")?;
    let root = folder.path();
    for (path, contents) in sources {
        files::write(&root.join(path), contents)?;
    }
    files::write(&root.join("Cargo.toml"), MANIFEST)?;
    files::write(&root.join("Cargo.lock"), LOCK)?;
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--quiet", "--manifest-path"]).arg(root.join("Cargo.toml"));
    let built = cargo.arg("--target-dir").arg(root).stdin(Stdio::null()).output().map_err(|cause| {
        let error = Error::runtime(format!("the capture layer is not built yet, and cargo cannot be run: {cause}"));
        error.help(format!(
            "install Rust from https://rustup.rs and run this again, or put {} beside the runner",
            file_name()
        ))
    })?;
    if !built.status.success() {
        let log = String::from_utf8_lossy(&built.stderr);
        return Err(Error::runtime(format!("cargo could not build the capture layer:\n{}", log.trim_end())));
    }
    std::fs::rename(root.join("release").join(file_name()), library).map_err(|cause| Error::io("write", library, cause))
}

/// Puts the layer above any others, so that a validation layer sees what it adds. `folder` takes its manifest.
pub fn switch_on(command: &mut Command, library: &Path, folder: &Path) -> Result<()> {
    let manifest = serde_json::json!({
        "file_format_version": "1.1.2",
        "layer": {
            "name": NAME,
            "type": "GLOBAL",
            "library_path": library.to_string_lossy(),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "Records compute dispatches for runner capture",
        },
    });
    files::write(&folder.join("layer.json"), manifest.to_string())?;
    // The loader ignores the second where the first is set.
    let search = if std::env::var_os("VK_LAYER_PATH").is_some() { "VK_LAYER_PATH" } else { "VK_ADD_LAYER_PATH" };
    command.env(search, leading(folder.into(), search)?);
    command.env("VK_INSTANCE_LAYERS", leading(NAME.into(), "VK_INSTANCE_LAYERS")?);
    Ok(())
}

/// The list in `variable`, with `first` before it.
fn leading(first: PathBuf, variable: &str) -> Result<OsString> {
    let earlier = std::env::var_os(variable).unwrap_or_default();
    let others = std::env::split_paths(&earlier).filter(|other| !other.as_os_str().is_empty());
    std::env::join_paths([first].into_iter().chain(others))
        .map_err(|cause| Error::runtime(format!("{variable} cannot be set: {cause}")))
}

#[test]
fn the_carried_manifest_has_the_dependencies_of_the_real_one() {
    let real = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/layer/package/Cargo.toml")).unwrap();
    let [real, carried] = [&real, MANIFEST].map(|text| text.parse::<toml::Table>().unwrap());
    assert_eq!(real["dependencies"], carried["dependencies"]);
    assert_eq!(real["package"]["edition"], carried["package"]["edition"]);
}

//! Which shaderc this process has loaded. It has no call that tells, and a shared one can be upgraded under a built program.
#![allow(unsafe_code)]

use crate::support::digest;
use crate::support::text::joined;
use std::ffi::{CStr, c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What the feature `build-shaderc` builds: the sources inside the version of shaderc-sys that the manifest pins.
const BUNDLED: &str = "shaderc 2025.3";

/// Some later releases wrote this version into their file for pkg-config too, as it is the last with a date in their changes.
const STALE_VERSION: &str = "2023.8";

/// Such as `shaderc 2026.3.1`. None where the system cannot say which file was loaded.
pub fn name_and_version() -> Option<String> {
    static FOUND: LazyLock<Option<String>> = LazyLock::new(|| {
        let library = loaded_file()?;
        Some(describe(&library)? + &separate_parts(&library).unwrap_or_default())
    });
    if cfg!(feature = "build-shaderc") { Some(BUNDLED.into()) } else { FOUND.clone() }
}

/// By the file for pkg-config that is installed with it, or else by its contents, so that two builds never share a cache.
fn describe(library: &Path) -> Option<String> {
    let library = library.canonicalize().ok()?;
    let package = std::fs::read_to_string(library.with_file_name("pkgconfig").join("shaderc.pc")).unwrap_or_default();
    if let Some(version) = package.lines().find_map(|line| line.strip_prefix("Version:"))
        && !version.trim().starts_with(STALE_VERSION)
    {
        return Some(format!("shaderc {}", version.trim()));
    }
    let contents = std::fs::read(&library).ok()?;
    Some(format!("shaderc build {}", digest::hex(&digest::of_bytes(&contents)[..4])))
}

/// `glslang_version_t`.
#[repr(C)]
struct GlslangVersion {
    numbers: [c_int; 3],
    flavor: *const c_char,
}

/// Some distributions ship the compiler proper and the optimiser as libraries that are upgraded by themselves.
fn separate_parts(path: &Path) -> Option<String> {
    if !is_shared(path) {
        return None;
    }
    // SAFETY: the library is loaded already, so none of its code runs.
    let library = unsafe { libloading::Library::new(path) }.ok()?;
    let mut parts = String::new();
    // SAFETY: this is the type that `glslang_c_interface.h` gives it.
    if let Ok(get) = unsafe { library.get::<unsafe extern "C" fn(*mut GlslangVersion)>(b"glslang_get_version") } {
        let mut version = GlslangVersion { numbers: [0; 3], flavor: std::ptr::null() };
        // SAFETY: it only fills the structure in.
        unsafe { get(&mut version) };
        parts += &format!(" + glslang {}", joined(version.numbers, "."));
    }
    // SAFETY: this is the type that `libspirv.h` gives it.
    if let Ok(get) = unsafe { library.get::<unsafe extern "C" fn() -> *const c_char>(b"spvSoftwareVersionString") } {
        // SAFETY: it returns a constant C string.
        parts += &format!(" + SPIRV-Tools {}", unsafe { CStr::from_ptr(get()) }.to_string_lossy());
    }
    Some(parts)
}

fn is_shared(library: &Path) -> bool {
    library.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libshaderc"))
}

#[cfg(unix)]
fn loaded_file() -> Option<PathBuf> {
    use std::ffi::{OsStr, c_void};
    use std::os::unix::ffi::OsStrExt;

    let function = shaderc_sys::shaderc_compiler_initialize as *const c_void;
    // SAFETY: the structure holds only pointers, for which null is a value.
    let mut place: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: dladdr only compares the address, and writes to a structure of the type that it declares.
    if unsafe { libc::dladdr(function, &mut place) } == 0 || place.dli_fname.is_null() {
        return None;
    }
    // SAFETY: on success this is a C string of the loader's, and the library is never unloaded.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(place.dli_fname) }.to_bytes()));
    // For a static library the name is whatever this program was started by.
    if is_shared(path) { Some(path.into()) } else { std::env::current_exe().ok() }
}

#[cfg(not(unix))]
fn loaded_file() -> Option<PathBuf> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::files;

    #[test]
    fn a_library_is_known_by_its_package_or_else_by_its_contents() {
        let folder = tempfile::tempdir().unwrap();
        let library = folder.path().join("libshaderc.so.1");
        files::write(&library, "one").unwrap();
        let first = describe(&library).unwrap();
        files::write(&library, "another").unwrap();
        assert!(first.starts_with("shaderc build "));
        assert_ne!(describe(&library).unwrap(), first);

        files::write(&folder.path().join("pkgconfig/shaderc.pc"), "Name: shaderc\r\nVersion: 2031.4.1\r\n").unwrap();
        assert_eq!(describe(&library).unwrap(), "shaderc 2031.4.1");
        files::write(&folder.path().join("pkgconfig/shaderc.pc"), "Version: 2023.8.1").unwrap();
        assert!(describe(&library).unwrap().starts_with("shaderc build "));
    }

    #[test]
    fn a_newer_shaderc_sys_needs_its_version_looked_up() {
        let manifest: toml::Table = include_str!("../../../Cargo.toml").parse().unwrap();
        let pinned = manifest["dependencies"]["shaderc-sys"].as_str();
        assert_eq!(pinned, Some("=0.10.1"), "correct {BUNDLED} from that crate's build/shaderc/CHANGES");
    }
}

//! Reading and writing files, on disk or embedded in the binary.

use crate::support::error::{Error, Result};
use crate::support::text;
use include_dir::{Dir, include_dir};
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

/// Paths under this root name the files that ship inside the binary.
pub const SHIPPED_ROOT: &str = "<shipped>";

static SHIPPED: [(&str, Dir); 2] = [
    ("experiments", include_dir!("$CARGO_MANIFEST_DIR/experiments")),
    ("shaders", include_dir!("$CARGO_MANIFEST_DIR/shaders")),
];

/// Every shipped file by its path below [`SHIPPED_ROOT`], in order.
pub fn shipped() -> Vec<(PathBuf, &'static [u8])> {
    let mut files = Vec::new();
    for (root, folder) in &SHIPPED {
        collect_files(Path::new(root), folder, &mut files);
    }
    files.sort();
    files
}

/// Every file of a folder that is built into the program, by its path below `root`.
pub fn embedded(root: &Path, folder: &'static Dir) -> Vec<(PathBuf, &'static [u8])> {
    let mut files = Vec::new();
    collect_files(root, folder, &mut files);
    files
}

fn collect_files(root: &Path, folder: &'static Dir, files: &mut Vec<(PathBuf, &'static [u8])>) {
    for file in folder.files() {
        files.push((root.join(file.path()), file.contents()));
    }
    for inner in folder.dirs() {
        collect_files(root, inner, files);
    }
}

/// Joins a path as written in an experiment or an `#include`, with either kind of slash, to `folder`.
pub fn resolve(folder: &Path, written: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in folder.join(written.replace('\\', "/")).components() {
        match component {
            Component::CurDir => {}
            // Behind a symbolic link, `..` is not the folder that the path's text names.
            Component::ParentDir if path.file_name().is_some() && !path.is_symlink() => {
                path.pop();
            }
            _ => path.push(component),
        }
    }
    path
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Whether `path` is a file, on disk or shipped.
pub fn exists(path: &Path) -> bool {
    shipped_file(path).is_some() || path.is_file()
}

fn shipped_file(path: &Path) -> Option<&'static [u8]> {
    let path = path.strip_prefix(SHIPPED_ROOT).ok()?;
    for (root, folder) in &SHIPPED {
        if let Ok(inner) = path.strip_prefix(root) {
            return folder.get_file(inner).map(|file| file.contents());
        }
    }
    None
}

/// The bytes of a file, on disk or shipped; an error if there are more than `limit`.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    if let Some(bytes) = shipped_file(path) {
        return Ok(bytes.to_vec());
    }
    let failed = |cause| Error::io("read", path, cause);
    let file = File::open(path).map_err(failed)?;
    let mut bytes = Vec::new();
    // One byte more than the limit shows that a file is past it, and ends a stream that has no end.
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > limit {
        let message = format!("{} is larger than the limit of {}", path.display(), text::size(limit));
        return Err(Error::invalid(message).costly());
    }
    Ok(bytes)
}

pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    decode(&read(path, limit)?).map_err(|error| error.context(path.display()))
}

/// UTF-8, or UTF-16 with a byte order mark; lines end in `\n` afterwards.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let line_of = |offset: usize| 1 + text[..offset].matches('\n').count();
    if let Some(offset) = text.find('\0') {
        let error = Error::invalid(format!("line {} holds a NUL byte", line_of(offset)));
        return Err(error.help("remove it, or save the file as UTF-8 if it is UTF-16 with no byte order mark"));
    }
    if malformed {
        let line = line_of(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(Error::invalid(format!("line {line} is not valid UTF-8")).help("save the file as UTF-8"));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

pub fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|cause| Error::io("create the folder", folder, cause))
}

/// A new folder inside `parent`, which is deleted when it is dropped.
pub fn temporary_folder_in(parent: &Path, purpose: &str) -> Result<tempfile::TempDir> {
    create_folder(parent)?;
    let made = tempfile::Builder::new().prefix(&format!("{purpose}-")).tempdir_in(parent);
    made.map_err(|cause| Error::io("write to", parent, cause))
}

/// Replaces `path` in one step, so that a reader or a crash never sees half a file.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    let failed = |cause| Error::io("write", path, cause);
    if is_special(path) {
        let mut file = File::create(path).map_err(failed)?;
        return write(&mut file).map_err(failed);
    }
    let folder = folder_of(path);
    create_folder(folder)?;
    // Made by `create_new`, the file has the usual permissions, and not a temporary file's private ones.
    let mut temporary = tempfile::Builder::new().make_in(folder, |path| File::create_new(path)).map_err(failed)?;
    let mut buffered = BufWriter::new(temporary.as_file_mut());
    write(&mut buffered).map_err(failed)?;
    buffered.flush().map_err(failed)?;
    drop(buffered);
    temporary.persist(path).map_err(|cause| failed(cause.error))?;
    Ok(())
}

/// Writes a whole file in one step, as [`replace`] does.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |out| out.write_all(bytes.as_ref()))
}

/// A device or a pipe: written to, never moved or replaced.
pub fn is_special(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || path == Path::new("/dev/stdout")
        || path.metadata().is_ok_and(|found| !found.is_file())
}

/// Where runs keep what they share; `RUNNER_CACHE_DIR` moves it.
pub fn cache_folder() -> PathBuf {
    match std::env::var_os("RUNNER_CACHE_DIR") {
        Some(folder) => folder.into(),
        None => dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("shader-sweep"),
    }
}

/// Where runs leave what they have learnt of this machine's devices.
#[cfg(not(test))]
pub fn state_folder() -> PathBuf {
    cache_folder()
}

/// Each test has its own, and leaves the user's alone.
#[cfg(test)]
pub fn state_folder() -> PathBuf {
    thread_local!(static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap());
    FOLDER.with(|folder| folder.path().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_the_limit_is_a_costly_error() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("data");
        write(&path, "1234").unwrap();
        assert_eq!(read(&path, 4).unwrap(), b"1234");
        assert!(read(&path, 3).unwrap_err().is_costly());
    }
}

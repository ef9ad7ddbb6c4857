//! Reading and writing files, on disk or embedded in the binary.

use crate::support::error::{Error, Result};
use crate::support::text;
use include_dir::{Dir, include_dir};
use std::io::{Read, Write};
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
    let mut folders: Vec<_> = SHIPPED.iter().map(|(root, folder)| (Path::new(root), folder)).collect();
    while let Some((root, folder)) = folders.pop() {
        files.extend(folder.files().map(|file| (root.join(file.path()), file.contents())));
        folders.extend(folder.dirs().map(|inner| (root, inner)));
    }
    files.sort();
    files
}

/// Joins a path as written in an experiment or an `#include`, with either kind of slash, to `folder`.
pub fn resolve(folder: &Path, written: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in folder.join(written.replace('\\', "/")).components() {
        // Behind a symbolic link, `..` is not the folder that the path's text names.
        let can_go_up = || path.file_name().is_some() && !path.is_symlink();
        match component {
            Component::CurDir => {}
            Component::ParentDir if can_go_up() => drop(path.pop()),
            _ => path.push(component),
        }
    }
    path
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn exists(path: &Path) -> bool {
    shipped_file(path).is_some() || path.is_file()
}

fn shipped_file(path: &Path) -> Option<&'static [u8]> {
    let path = path.strip_prefix(SHIPPED_ROOT).ok()?;
    SHIPPED.iter().find_map(|(root, folder)| Some(folder.get_file(path.strip_prefix(root).ok()?)?.contents()))
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    if let Some(bytes) = shipped_file(path) {
        return Ok(bytes.to_vec());
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, cause))?;
    if bytes.len() as u64 > limit {
        return Err(format!("{} is larger than the limit of {}", path.display(), text::size(limit)).into());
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
        let line = line_of(text.find('\u{fffd}').unwrap_or(0));
        return Err(Error::invalid(format!("line {line} is not valid UTF-8")).help("save the file as UTF-8"));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

pub fn create_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|cause| Error::io("create the folder", folder, cause))
}

/// Replaces `path` in one step, so that a reader or a crash never sees half a file.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    let failed = |cause| Error::io("write", path, cause);
    if is_special(path) {
        return std::fs::File::create(path).and_then(|mut file| write(&mut file)).map_err(failed);
    }
    create_folder(folder_of(path))?;
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(folder_of(path), create).map_err(failed)?;
    let mut buffered = std::io::BufWriter::new(file.as_file_mut());
    write(&mut buffered).and_then(|()| buffered.flush()).map_err(failed)?;
    drop(buffered);
    file.persist(path).map(drop).map_err(|cause| failed(cause.error))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |out| out.write_all(bytes.as_ref()))
}

/// A device or a pipe: written to, never moved or replaced.
pub fn is_special(path: &Path) -> bool {
    path.starts_with("/dev/fd")
        || path == Path::new("/dev/stdout")
        || path.metadata().is_ok_and(|found| !found.is_file())
}

pub fn cache_folder() -> PathBuf {
    std::env::var_os("RUNNER_CACHE_DIR")
        .map(PathBuf::from)
        .unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("shader-sweep"))
}

//! Copies a shader and all that it imports to a folder of their own, which is all that Slang gets to see.
//!
//! Slang reads files by itself. This way each is read through [`Includes`](crate::shader::includes::Includes) first, so
//! that the caches know of it, and gets the experiment's definitions, which Slang does not hand on to an import.

use crate::shader::front_end::entries;
use crate::shader::front_end::overriding::overridden;
use crate::shader::front_end::preprocessor::directives;
use crate::shader::front_end::seam::Unit;
use crate::shader::text::{without_comments, words};
use crate::support::error::{Error, Kind, Result};
use crate::support::files;
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

const EXTENSION: &str = ".slang";
/// The keywords that a module's name follows.
const IMPORTING: [&str; 4] = ["import", "__import", "__include", "implementing"];

/// The copies, each at its own absolute path below one temporary folder.
pub struct Staged {
    folder: TempDir,
    /// Those that tell Slang where they are.
    pub arguments: Vec<String>,
    /// Whether any gives a workgroup size.
    pub has_threads: bool,
    /// The entry points of the unit's stage in the first file that has any.
    pub entries: Vec<String>,
}

impl Staged {
    /// `text` is what [`prepared`] made of the unit's code.
    pub fn new(unit: &Unit, text: &str) -> Result<Self> {
        let folder =
            tempfile::tempdir().map_err(|cause| blame_host(Error::io("write to", &std::env::temp_dir(), cause)))?;
        let mut staged = Self { folder, arguments: Vec::new(), has_threads: false, entries: Vec::new() };
        let main = staged.write(&with_known_extension(&unit.code.path), text, unit)?;
        staged.arguments.push(main.to_string_lossy().into());
        for folder in unit.includes.folders {
            let copy = staged.copy_of(folder)?;
            staged.arguments.extend(["-I".into(), copy.to_string_lossy().into()]);
        }
        let search = unit.includes.search();
        let mut seen = HashSet::from([main]);
        let mut pending = vec![(unit.code.path.clone(), named_files(text))];
        while let Some((importer, names)) = pending.pop() {
            for name in names {
                // One that is missing may be behind an `#if`, or be one of Slang's own.
                let Some(file) = search.find_any(&name, Some(files::folder_of(&importer)), 0)? else { continue };
                if seen.insert(staged.copy_of(&file.path)?) {
                    staged.write(&file.path, &prepared(unit, &file.text, &file.path, 1), unit)?;
                    pending.push((file.path.clone(), named_files(&file.text)));
                }
            }
        }
        Ok(staged)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A message without the temporary folder in its paths.
    pub fn in_users_terms(&self, log: &str) -> String {
        log.replace(&*self.folder().to_string_lossy(), "")
    }

    fn write(&mut self, original: &Path, text: &str, unit: &Unit) -> Result<PathBuf> {
        let copy = self.copy_of(original)?;
        files::write(&copy, text).map_err(blame_host)?;
        let code = without_comments(text);
        self.has_threads |= has_threads(&code);
        if self.entries.is_empty() {
            self.entries = entries::marked(&code, unit.options.stage);
        }
        Ok(copy)
    }

    fn copy_of(&self, original: &Path) -> Result<PathBuf> {
        let original = Path::new(".").join(original);
        let absolute = std::path::absolute(&original).map_err(|cause| Error::io("find", &original, cause))?;
        let mut below = PathBuf::new();
        for component in absolute.components() {
            match component {
                Component::Normal(name) => below.push(name),
                Component::ParentDir => drop(below.pop()),
                _ => {}
            }
        }
        Ok(self.folder().join(below))
    }
}

fn blame_host(error: Error) -> Error {
    error.with_kind(Kind::Host)
}

pub fn has_threads(code: &str) -> bool {
    words(code).any(|word| word.text.eq_ignore_ascii_case("numthreads") || word.text.starts_with("local_size_"))
}

/// Slang tells a file's language by its extension.
fn with_known_extension(path: &Path) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    if ![EXTENSION, ".hlsl"].iter().any(|extension| path.to_string_lossy().ends_with(extension)) {
        path.push(EXTENSION);
    }
    path.into()
}

/// A file's text after the experiment's definitions, with the place that it came from.
pub fn prepared(unit: &Unit, text: &str, path: &Path, first_line: usize) -> String {
    let definitions = directives(unit.definitions);
    let path = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let text = overridden(text, unit.options);
    format!(
        "#ifndef RUNNER_DEFINED\n#define RUNNER_DEFINED\n{definitions}#endif\n#line {first_line} \"{path}\"\n{text}\n"
    )
}

/// Every name of a file that the text may import or include.
fn named_files(text: &str) -> Vec<String> {
    let code = without_comments(text);
    let mut names = Vec::new();
    for word in words(&code) {
        let rest = code[word.end()..].trim_start();
        if word.text == "include" {
            names.extend(quoted(rest).map(String::from));
        } else if word.text == "define" {
            // `#include` may be given the macro.
            let value = rest.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
            names.extend(quoted(value.trim_start()).map(String::from));
        } else if IMPORTING.contains(&word.text) {
            let name = match quoted(rest) {
                Some(name) => name.trim_end_matches(EXTENSION).to_owned(),
                None => rest.split([';', '\n']).next().unwrap_or("").trim().replace('.', "/"),
            };
            // An underscore in a module's name may stand for a hyphen in its file's.
            names.extend([format!("{name}{EXTENSION}"), format!("{}{EXTENSION}", name.replace('_', "-"))]);
        }
    }
    names.dedup();
    names
}

/// What stands between the quotes or the angle brackets that `code` starts with.
fn quoted(code: &str) -> Option<&str> {
    let (name, _) = code.strip_prefix(['"', '<'])?.split_once(['"', '>', '\n'])?;
    Some(name)
}

#[test]
fn every_way_of_naming_a_file_is_seen() {
    let text = "#include \"a.h\"\n # include <b/c.h>\nimport d.e_f;\n__include \"g.slang\";\n// import h;\n__exported import i ;\n#define J \"j.h\"";
    assert_eq!(named_files(text), ["a.h", "b/c.h", "d/e_f.slang", "d/e-f.slang", "g.slang", "i.slang", "j.h"]);
}

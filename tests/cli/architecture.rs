//! The source is laid out as `docs/architecture.md` says.

use crate::sandbox::ROOT;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A file of the program, with its text up to its tests.
struct SourceFile {
    /// Its module's path, such as `["supervisor", "ledger"]`.
    module: Vec<String>,
    code: String,
}

fn is_test(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("tests"))
}

/// Every file and folder below `src/`, but for tests.
fn source_paths() -> Vec<PathBuf> {
    let root = Path::new(ROOT).join("src");
    let mut paths = Vec::new();
    let mut folders = vec![root.clone()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if is_test(&path) {
                continue;
            }
            paths.push(path.strip_prefix(&root).unwrap().to_owned());
            if path.is_dir() {
                folders.push(path);
            }
        }
    }
    paths
}

fn source_files() -> Vec<SourceFile> {
    let mut files = Vec::new();
    for path in source_paths() {
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let text = std::fs::read_to_string(Path::new(ROOT).join("src").join(&path)).unwrap();
        let module = path.with_extension("").iter().map(|part| part.to_string_lossy().into_owned()).collect();
        files.push(SourceFile { module, code: text.split("#[cfg(test)]\nmod tests {").next().unwrap().into() });
    }
    assert!(files.len() > 100);
    files
}

fn architecture() -> String {
    std::fs::read_to_string(format!("{ROOT}/docs/architecture.md")).unwrap()
}

/// The table's folders from top to bottom.
fn layers() -> Vec<String> {
    let mut layers = Vec::new();
    for line in architecture().lines() {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        if cells.len() == 5 && ["supervisor", "worker", "both"].iter().any(|process| cells[2].starts_with(process)) {
            layers.push(cells[1].trim_matches('`').to_owned());
        }
    }
    layers
}

/// The names that follow `prefix` in the code, as in `prefix::name` and `prefix::{one, two}`.
fn names_after(prefix: &str, code: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for rest in code.split(prefix).skip(1) {
        let listed = match rest.strip_prefix('{') {
            Some(group) => group.split('}').next().unwrap().split(',').collect(),
            None => vec![rest],
        };
        for item in listed {
            names.insert(item.trim_start().chars().take_while(|next| next.is_alphanumeric() || *next == '_').collect());
        }
    }
    names
}

#[test]
fn the_manual_names_every_folder_and_its_process() {
    let layers = layers();
    let page = architecture();
    for path in source_paths().iter().filter(|path| path.extension().is_none()) {
        let name = path.to_string_lossy().replace('\\', "/");
        let is_named = if name.contains('/') { page.contains(&format!("`{name}`")) } else { layers.contains(&name) };
        assert!(is_named, "{name}");
    }
}

#[test]
fn a_folder_imports_only_those_below_it() {
    let layers = layers();
    for file in source_files() {
        let Some(own) = layers.iter().position(|layer| *layer == file.module[0]) else { continue };
        let imported = names_after("crate::", &file.code);
        for above in &layers[..own] {
            assert!(!imported.contains(above), "{} imports {above}", file.module.join("/"));
        }
    }
}

#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let mut imports = BTreeMap::<Vec<String>, BTreeSet<String>>::new();
    for file in source_files() {
        for depth in 1..file.module.len() {
            let folder = &file.module[..depth];
            let mut siblings = names_after(&format!("crate::{}::", folder.join("::")), &file.code);
            let is_face = file.module.last().is_some_and(|name| name == "mod");
            if depth + usize::from(is_face) == file.module.len() - 1 {
                siblings.extend(names_after("super::", &file.code));
            }
            siblings.remove(&file.module[depth]);
            imports.entry(file.module[..=depth].to_vec()).or_default().extend(siblings);
        }
    }
    // What is left once everything that imports nothing has been taken away, again and again, lies on a circle.
    loop {
        let left: BTreeSet<Vec<String>> = imports.keys().cloned().collect();
        imports.retain(|module, siblings| {
            let folder = &module[..module.len() - 1];
            siblings.iter().any(|sibling| left.contains(&[folder, std::slice::from_ref(sibling)].concat()))
        });
        if imports.len() == left.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{:?}", imports.keys());
}

#[test]
fn each_public_type_has_a_sentence() {
    let mut bare = Vec::new();
    for file in source_files() {
        let mut is_described = false;
        for line in file.code.lines() {
            let item = line.strip_prefix("pub ").or(line.strip_prefix("pub(super) ")).unwrap_or("");
            if ["struct ", "enum ", "trait ", "type "].iter().any(|keyword| item.starts_with(keyword)) && !is_described
            {
                bare.push(format!("{}: {line}", file.module.join("/")));
            }
            is_described = line.starts_with("///") || (is_described && !line.is_empty() && !line.starts_with("pub"));
        }
    }
    assert!(bare.is_empty(), "{bare:#?}");
}

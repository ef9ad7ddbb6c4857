//! An experiment and all that it reads, as a git revision has them.
//!
//! The revision is written to a temporary folder through an index of its own, so the repository does not change.

use crate::support::error::{Error, Result};
use crate::support::files;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// The mode of a submodule in git's index.
const SUBMODULE: &str = "160000";
/// These would run the user's hooks, leave files out, or write into the repository.
const SETTINGS: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false"];

/// A copy of a working tree at one revision, in the same place among links to its surroundings.
pub struct Checkout {
    /// Stands for the root of the file system.
    mirror: PathBuf,
    root: PathBuf,
    name: String,
    pub experiment: PathBuf,
    _folder: TempDir,
}

impl Checkout {
    pub fn new(experiment: &Path, revision: &str) -> Result<Self> {
        let experiment = experiment.canonicalize().map_err(|cause| Error::io("read", experiment, cause))?;
        let beside = files::folder_of(&experiment);
        let root = git(beside, None, &["rev-parse", "--show-toplevel"]).map_err(|error| {
            error.context(experiment.display()).help("--rev needs the experiment in a git repository")
        })?;
        let root = Path::new(root.trim_end()).canonicalize().map_err(|cause| Error::io("read", beside, cause))?;
        let commit = git(
            &root,
            None,
            &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")],
        )
        .map_err(|_| {
            Error::invalid(format!("git knows no revision `{revision}`"))
                .help("a shallow clone may need `git fetch` first")
        })?;

        let folder = tempfile::tempdir().map_err(|cause| Error::io("write to", &std::env::temp_dir(), cause))?;
        let temporary = folder.path().canonicalize().map_err(|cause| Error::io("read", folder.path(), cause))?;
        let mirror = temporary.join("tree");
        let checkout =
            Self { experiment: inside(&mirror, &experiment), mirror, root, name: revision.into(), _folder: folder };
        checkout.write_tree(&checkout.root, commit.trim_end(), &temporary.join("index"))?;
        files::create_folder(files::folder_of(&checkout.experiment))?;
        let mut namesakes = checkout.namesakes(commit.trim_end())?;
        namesakes.remove(&experiment);
        for path in &namesakes {
            files::create_folder(files::folder_of(&inside(&checkout.mirror, path)))?;
        }
        checkout.link_the_rest(experiment.ancestors().last().unwrap_or(&experiment), &namesakes);
        Ok(checkout)
    }

    fn write_tree(&self, repository: &Path, commit: &str, index: &Path) -> Result<()> {
        let prefix = format!("--prefix={}/", inside(&self.mirror, repository).display());
        git(repository, Some(index), &["read-tree", commit])?;
        git(repository, Some(index), &["checkout-index", "--all", "--force", &prefix])?;
        for entry in git(repository, Some(index), &["ls-files", "--stage", "-z"])?.split('\0') {
            let Some((facts, path)) = entry.split_once('\t') else { continue };
            if let [SUBMODULE, commit, _] = facts.split(' ').collect::<Vec<_>>()[..]
                && repository.join(path).join(".git").exists()
            {
                self.write_tree(&repository.join(path), commit, index).map_err(|error| error.context(path))?;
            }
        }
        Ok(())
    }

    /// The new files whose names the revision has elsewhere. One may have moved, or hide the old one from an `#include`.
    fn namesakes(&self, commit: &str) -> Result<HashSet<PathBuf>> {
        let old = git(&self.root, None, &["ls-tree", "-r", "--name-only", "-z", commit])?;
        let old_names: HashSet<&OsStr> = old.split('\0').filter_map(|path| Path::new(path).file_name()).collect();
        let mut namesakes = HashSet::new();
        for path in
            git(&self.root, None, &["ls-files", "--cached", "--others", "--exclude-standard", "-z"])?.split('\0')
        {
            let path = self.root.join(path);
            let copy = inside(&self.mirror, &path);
            let has_room = copy.ancestors().skip(1).all(|folder| !folder.is_file() && !folder.is_symlink());
            if has_room && !copy.exists() && path.file_name().is_some_and(|name| old_names.contains(name)) {
                namesakes.insert(path);
            }
        }
        Ok(namesakes)
    }

    /// Data that git ignores, and folders beside the repository, are there for A as they are for B.
    fn link_the_rest(&self, folder: &Path, withheld: &HashSet<PathBuf>) {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let (original, copy) = (entry.path(), inside(&self.mirror, &entry.path()));
            match copy.symlink_metadata() {
                Ok(found) if found.is_dir() => self.link_the_rest(&original, withheld),
                Err(_) if !withheld.contains(&original) => link(&original, &copy),
                _ => {}
            }
        }
    }

    /// The file of the working tree that a path in the copy leads to, if the revision lacks its own.
    pub fn borrowed(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        (path.starts_with(&self.mirror) && !real.starts_with(&self.mirror)).then_some(real)
    }

    /// `text` with the paths in the copy as git would write them: `HEAD~1:shaders/blur.comp`.
    pub fn with_own_names(&self, text: &str) -> String {
        let prefix = format!("{}{}", inside(&self.mirror, &self.root).display(), std::path::MAIN_SEPARATOR);
        text.replace(&prefix, &format!("{}:", self.name))
    }
}

fn inside(mirror: &Path, absolute: &Path) -> PathBuf {
    let mut path = mirror.to_path_buf();
    path.extend(absolute.components().filter(|component| matches!(component, Component::Normal(_))));
    path
}

/// A link that cannot be made shows as a missing file, if anything reads it.
#[cfg(unix)]
fn link(original: &Path, link: &Path) {
    let _ = std::os::unix::fs::symlink(original, link);
}

#[cfg(windows)]
fn link(original: &Path, link: &Path) {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let _ = if original.is_dir() { symlink_dir(original, link) } else { symlink_file(original, link) };
}

/// What git prints in `folder`, with `index` in place of the repository's own.
fn git(folder: &Path, index: Option<&Path>, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    // A hook is given these, for a folder that may not be this one.
    command.current_dir(folder).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    if let Some(index) = index {
        command.env("GIT_INDEX_FILE", index);
    }
    for setting in SETTINGS {
        command.args(["-c", setting]);
    }
    let output = command.args(arguments).output();
    let output = output.map_err(|cause| Error::runtime(format!("cannot run git: {cause}")).help("install it"))?;
    if !output.status.success() {
        return Err(Error::invalid(format!("git says: {}", String::from_utf8_lossy(&output.stderr).trim_end())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

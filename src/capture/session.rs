//! One program under capture, from its start to its experiments.

use super::journals::Recording;
use super::output::{self, Listed};
use super::recording::{FOLDER_VARIABLE, FORMAT, FORMAT_VARIABLE, LIMIT_VARIABLE, SKIP_VARIABLE};
use super::store::Store;
use super::{kernels, layer};
use crate::supervisor::Observer;
use crate::support::error::{Error, Result};
use crate::support::{files, platform};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use tempfile::TempDir;

/// Held while the program runs, so that the experiments find room on a disk that it has filled.
const RESERVE_FILE: &str = "reserve";
const RESERVED_BYTES: usize = 4 << 20;

/// The arguments of `capture`.
pub struct Request {
    pub folder: PathBuf,
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub skipped_submissions: u64,
    pub most_kernels: Option<usize>,
    pub most_bytes: u64,
}

/// A program that has ended, with its recording.
pub struct Session<'a> {
    request: &'a Request,
    /// Inside the output's folder, so that its files can be moved there.
    recording: TempDir,
    pub status: ExitStatus,
}

impl<'a> Session<'a> {
    pub fn run(request: &'a Request, observer: &dyn Observer) -> Result<Self> {
        let library = layer::library(observer)?;
        let folder = std::path::absolute(&request.folder).map_err(|cause| Error::io("find", &request.folder, cause))?;
        let recording = files::temporary_folder_in(&folder, "recording")?;
        let reserve = recording.path().join(RESERVE_FILE);
        let _ = std::fs::write(&reserve, vec![0; RESERVED_BYTES]);

        let mut command = Command::new(&request.program);
        command.args(&request.arguments).env(FORMAT_VARIABLE, FORMAT).env(FOLDER_VARIABLE, recording.path());
        command.env(SKIP_VARIABLE, request.skipped_submissions.to_string());
        command.env(LIMIT_VARIABLE, request.most_bytes.to_string());
        // The output's path may hold a separator of the loader's lists.
        let manifests = files::temporary_folder_in(&std::env::temp_dir(), "runner-layer")?;
        layer::switch_on(&mut command, &library, manifests.path())?;
        let status = platform::run_in_foreground(&mut command).map_err(|cause| {
            let error = Error::invalid(format!("cannot run {}: {cause}", request.program.display()));
            error.help("name the program after `--`, as you would in a shell")
        })?;
        let _ = std::fs::remove_file(reserve);
        Ok(Self { request, recording, status })
    }

    /// Writes the experiments. The most costly kernel comes first.
    pub fn write(self, observer: &dyn Observer) -> Result<Vec<Listed>> {
        let recording = Recording::read(self.recording.path())?;
        let mut store = Store::new(self.recording.path(), &self.request.folder);
        let mut kernels = kernels::of(&recording, &store);
        if kernels.is_empty() {
            observer.warn(&format!("no kernel was captured: {}", recording.why_empty()));
        }
        kernels.truncate(self.request.most_kernels.unwrap_or(usize::MAX));
        let application = Path::new(&self.request.program).file_name().unwrap_or_default().to_string_lossy();
        Ok(output::write_all(&kernels, &application, &mut store))
    }
}

//! Writes one device's part of the recording.

use crate::Result;
use crate::gpu::Gpu;
use crate::pipelines::Pipeline;
use crate::recording::*;
use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The data that this process has saved, for all its devices.
static SAVED_BYTES: AtomicU64 = AtomicU64::new(0);

/// An open journal, with what the runner asked for.
pub struct Journal {
    folder: PathBuf,
    file: File,
    /// Unique among the recording's journals.
    name: String,
    pub skipped_submissions: u64,
    pub most_bytes: u64,
    numbers: HashMap<Launch, usize>,
    has_ended: bool,
}

fn folder() -> Option<PathBuf> {
    std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from)
}

fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok()?.parse().ok()
}

pub fn mark_instance() {
    if let Some(folder) = folder() {
        let _ = File::create(folder.join(INSTANCE_FILE));
    }
}

/// The journal itself may be what cannot be written.
#[expect(clippy::disallowed_methods, reason = "the layer is in the application's process, with no `cli` to tell")]
pub fn warn(reason: &str) {
    let _ = writeln!(std::io::stderr(), "runner capture: the recording ends here, and the program goes on: {reason}");
}

pub fn name_of(contents: &[u8]) -> String {
    blake3::hash(contents).to_hex()[..32].into()
}

fn cannot_write(folder: &Path) -> impl Fn(std::io::Error) -> String {
    move |cause| format!("cannot write to {}: {cause}", folder.display())
}

impl Journal {
    pub fn open(gpu: &Gpu) -> Result<Self> {
        let folder = folder().ok_or("this layer is for `runner capture` to switch on")?;
        if std::env::var(FORMAT_VARIABLE).ok().as_deref() != Some(FORMAT) {
            return Err("the layer beside the runner is of another version; build it again, or delete it".into());
        }
        let mut number = 0;
        let (name, file) = loop {
            let name = format!("{}-{number}", std::process::id());
            match File::create_new(folder.join(&name).with_extension(JOURNAL_EXTENSION)) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => number += 1,
                created => break (name, created.map_err(cannot_write(&folder))?),
            }
        };
        let mut journal = Self {
            folder,
            file,
            name,
            skipped_submissions: number_in(SKIP_VARIABLE).unwrap_or(0),
            most_bytes: number_in(LIMIT_VARIABLE).unwrap_or(u64::MAX),
            numbers: HashMap::new(),
            has_ended: false,
        };
        journal.write(&Event::Device { name: gpu.name.clone(), is_software: gpu.is_software })?;
        Ok(journal)
    }

    /// Unbuffered, so that a crash loses nothing.
    pub fn write(&mut self, event: &Event) -> Result<()> {
        let mut line = serde_json::to_vec(event).map_err(|cause| cause.to_string())?;
        line.push(b'\n');
        self.file.write_all(&line).map_err(cannot_write(&self.folder))
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub fn end(&mut self, reason: &str) {
        self.has_ended = true;
        warn(reason);
        let _ = self.write(&Event::Ended { reason: reason.into() });
    }

    /// Writes the launch and its code, the first time.
    pub fn number_of(&mut self, launch: &Launch, pipeline: &Pipeline) -> Result<usize> {
        if let Some(number) = self.numbers.get(launch) {
            return Ok(*number);
        }
        if let Some(module) = &pipeline.module {
            self.save(&module.name, &module.code)?;
        }
        self.write(&Event::Launch { launch: launch.clone(), label: pipeline.label() })?;
        let number = self.numbers.len();
        self.numbers.insert(launch.clone(), number);
        Ok(number)
    }

    /// Saves each of the `contents` under its name, or none of them if they would pass the limit.
    pub fn save_within_limit(&mut self, contents: &HashMap<String, &[u8]>) -> Result<bool> {
        let new = contents.iter().filter(|(name, _)| !self.folder.join(name).exists());
        let new_bytes: u64 = new.map(|(_, bytes)| bytes.len() as u64).sum();
        if SAVED_BYTES.load(Relaxed) + new_bytes > self.most_bytes {
            return Ok(false);
        }
        SAVED_BYTES.fetch_add(new_bytes, Relaxed);
        for (name, bytes) in contents {
            self.save(name, bytes)?;
        }
        Ok(true)
    }

    /// A file appears only when it is whole, as other processes take it for theirs too.
    fn save(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        if path.exists() {
            return Ok(());
        }
        let partial = self.folder.join(&self.name).with_extension("partial");
        let saved = std::fs::write(&partial, contents).and_then(|()| std::fs::rename(&partial, path));
        if saved.is_err() {
            let _ = std::fs::remove_file(&partial);
        }
        saved.map_err(cannot_write(&self.folder))
    }
}

//! Reads a recording.

use super::recording::{Event, INSTANCE_FILE, JOURNAL_EXTENSION, Launch, Snapshot};
use crate::support::error::{Error, Result};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// What the layer left, for all devices and processes.
#[derive(Default)]
pub struct Recording {
    pub has_instance: bool,
    pub journals: Vec<Journal>,
}

/// What it saw on one device.
#[derive(Default)]
pub struct Journal {
    pub device: String,
    pub is_software: bool,
    pub launches: Vec<Seen>,
    pub has_skipped: bool,
    /// Why the layer gave up, if it did.
    pub ending: Option<String>,
}

/// A launch, with all that became known of it.
pub struct Seen {
    pub launch: Launch,
    pub label: Option<String>,
    pub dispatches: u64,
    /// Of those that were timed.
    pub times_ms: Vec<f64>,
    pub snapshot: Option<Snapshot>,
    /// The time of the dispatch in it.
    pub saved_ms: Option<f64>,
    pub refusal: Option<String>,
}

impl Journal {
    pub fn add(&mut self, event: Event) {
        match event {
            Event::Device { name, is_software } => {
                self.device = name;
                self.is_software = is_software;
            }
            Event::Launch { launch, label } => {
                let seen = Seen {
                    launch,
                    label,
                    dispatches: 0,
                    times_ms: Vec::new(),
                    snapshot: None,
                    saved_ms: None,
                    refusal: None,
                };
                self.launches.push(seen);
            }
            Event::Finished(dispatches) => {
                for dispatch in dispatches {
                    if let Some(seen) = self.launches.get_mut(dispatch.launch) {
                        seen.dispatches += 1;
                        seen.times_ms.extend(dispatch.ms);
                    }
                }
            }
            Event::Saved { launch, ms, snapshot } => {
                if let Some(seen) = self.launches.get_mut(launch) {
                    seen.snapshot = Some(snapshot);
                    seen.saved_ms = ms;
                }
            }
            Event::Refused { launch, reason } => {
                if let Some(seen) = self.launches.get_mut(launch) {
                    seen.refusal = Some(reason);
                }
            }
            Event::Skipped => self.has_skipped = true,
            Event::Ended { reason } => self.ending = Some(reason),
        }
    }

    /// A crash or a full disk can leave the last line unfinished. All before it stands.
    fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
        let mut journal = Self::default();
        for line in BufReader::new(file).split(b'\n') {
            let line = line.map_err(|cause| Error::io("read", path, cause))?;
            match serde_json::from_slice(&line) {
                Ok(event) => journal.add(event),
                Err(_) => {
                    journal.ending = Some("the layer could not write all that it saw".into());
                    break;
                }
            }
        }
        Ok(journal)
    }
}

impl Recording {
    pub fn read(folder: &Path) -> Result<Self> {
        let failed = |cause| Error::io("read", folder, cause);
        let mut paths = Vec::new();
        for entry in std::fs::read_dir(folder).map_err(failed)? {
            paths.push(entry.map_err(failed)?.path());
        }
        paths.retain(|path| path.extension().is_some_and(|extension| extension == JOURNAL_EXTENSION));
        paths.sort();
        let journals = paths.iter().map(|path| Journal::read(path)).collect::<Result<_>>()?;
        Ok(Self { has_instance: folder.join(INSTANCE_FILE).exists(), journals })
    }

    /// For a recording without dispatches.
    pub fn why_empty(&self) -> String {
        if let Some(ending) = self.journals.iter().find_map(|journal| journal.ending.as_ref()) {
            return format!("the recording ended early, as {ending}");
        }
        if self.journals.iter().any(|journal| journal.has_skipped) {
            return "--skip left out every submission that had a dispatch; lower it".into();
        }
        if !self.journals.is_empty() {
            return "the program created a Vulkan device, but no compute dispatch was seen to finish there. Draws are not \
                    captured, nor work that the program ended without waiting for".into();
        }
        if self.has_instance {
            return "the program started Vulkan, but created no device. It may have found none that it likes: llama.cpp, for \
                    one, takes a CPU's only under GGML_VK_VISIBLE_DEVICES=0"
                .into();
        }
        let mut reason = "the layer was never loaded. The program may use no Vulkan, load a driver without the Vulkan \
                          loader, be built for another processor, run in a sandbox or as another user, or hand its work to a \
                          process that was running before"
            .to_owned();
        for variable in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_LAYERS_DISABLE"] {
            if std::env::var_os(variable).is_some() {
                reason += &format!(". {variable} is set, under which some programs get no layers: try without it");
            }
        }
        reason
    }
}

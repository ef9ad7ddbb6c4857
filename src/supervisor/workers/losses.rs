//! Spaces lost devices out. A reset takes the system a while, and Windows stops the machine at the sixth in a minute.

use super::connection::Launcher;
use crate::supervisor::observer::Observer;
use crate::support::error::Result;
use crate::support::files;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const PAUSE: Duration = Duration::from_secs(5);
const MOST_IN_A_MINUTE: usize = 3;
/// With a second to spare, as the system's clock for this is not ours.
const MINUTE: Duration = Duration::from_secs(61);
/// Short enough for Ctrl-C to feel immediate.
const NAP: Duration = Duration::from_millis(50);
const LARGEST_FILE: u64 = 4096;

/// When a GPU of this machine was lost. The system counts over all programs, so runners tell each other in a file.
#[derive(Default)]
pub struct Losses(BTreeSet<SystemTime>);

fn path() -> PathBuf {
    files::state_folder().join("lost-devices.json")
}

impl Losses {
    pub fn note(&mut self, launcher: &dyn Launcher) {
        let now = launcher.time_of_day();
        self.catch_up(now);
        self.0.insert(now);
        // Without the file this runner still keeps to its own count.
        let _ = files::replace(&path(), |out| Ok(serde_json::to_writer(out, &self.0)?));
    }

    /// Returns once one more loss would do no harm.
    pub fn wait(&mut self, launcher: &dyn Launcher, observer: &dyn Observer) -> Result<()> {
        let now = launcher.time_of_day();
        self.catch_up(now);
        let after_pause = self.0.last().map(|last| *last + PAUSE);
        let after_minute = self.0.iter().nth_back(MOST_IN_A_MINUTE - 1).map(|earliest| *earliest + MINUTE);
        let Some(mut left) = after_pause.max(after_minute).and_then(|end| end.duration_since(now).ok()) else {
            return Ok(());
        };
        let seconds = left.as_secs_f64().ceil();
        if after_minute > after_pause {
            observer
                .warn(&format!("a device was lost {MOST_IN_A_MINUTE} times within a minute: pausing for {seconds} s"));
        } else if !left.is_zero() {
            observer.inform(&format!("a device was lost: pausing for {seconds} s"));
        }
        while !left.is_zero() {
            observer.check_interrupt()?;
            launcher.sleep(left.min(NAP));
            left = left.saturating_sub(NAP);
        }
        Ok(())
    }

    /// Takes in the losses of other runners, and keeps those of the last minute.
    fn catch_up(&mut self, now: SystemTime) {
        let text = files::read_text(&path(), LARGEST_FILE).unwrap_or_default();
        self.0.extend(serde_json::from_str::<Vec<SystemTime>>(&text).unwrap_or_default());
        self.0.retain(|time| now.duration_since(*time).is_ok_and(|age| age < MINUTE));
    }
}

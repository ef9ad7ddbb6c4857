//! Spaces lost devices out. A reset takes the system a while, and Windows stops the machine at the sixth in a minute.

use crate::support::files;
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const PAUSE: Duration = Duration::from_secs(5);
const MOST_IN_A_MINUTE: usize = 3;
/// With a second to spare, as the system's clock for this is not ours.
const MINUTE: Duration = Duration::from_secs(61);
const LARGEST_FILE: u64 = 4096;

/// When a GPU of this machine was lost. The system counts over all programs, so runners tell each other in a file.
#[derive(Default)]
pub struct Losses(BTreeSet<SystemTime>);

/// A rest that is due. It displays as the user is told of it.
pub struct Pause {
    pub length: Duration,
    is_for_the_minute: bool,
}

impl fmt::Display for Pause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let often =
            if self.is_for_the_minute { format!(" {MOST_IN_A_MINUTE} times within a minute") } else { String::new() };
        write!(out, "a device was lost{often}: pausing for {} s", self.length.as_secs_f64().ceil())
    }
}

fn path() -> PathBuf {
    files::state_folder().join("lost-devices.json")
}

impl Losses {
    pub fn note(&mut self, now: SystemTime) {
        self.catch_up(now);
        self.0.insert(now);
        // Without the file this runner still keeps to its own count.
        let _ = files::replace(&path(), |out| Ok(serde_json::to_writer(out, &self.0)?));
    }

    /// How long it is until one more loss would do no harm; none if it is so now.
    pub fn pause(&mut self, now: SystemTime) -> Option<Pause> {
        self.catch_up(now);
        let after_pause = self.0.last().map(|last| *last + PAUSE);
        let after_minute = self.0.iter().nth_back(MOST_IN_A_MINUTE - 1).map(|earliest| *earliest + MINUTE);
        let length = after_pause.max(after_minute)?.duration_since(now).ok()?;
        (!length.is_zero()).then_some(Pause { length, is_for_the_minute: after_minute > after_pause })
    }

    /// Takes in the losses of other runners, and keeps those of the last minute.
    fn catch_up(&mut self, now: SystemTime) {
        let text = files::read_text(&path(), LARGEST_FILE).unwrap_or_default();
        self.0.extend(serde_json::from_str::<Vec<SystemTime>>(&text).unwrap_or_default());
        self.0.retain(|time| now.duration_since(*time).is_ok_and(|age| age < MINUTE));
    }
}

//! What the user sees: data on standard output, and progress and warnings on standard error.

use crate::support::error::{Error, Kind, Result};
use crate::support::text::printable;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub static QUIET: AtomicBool = AtomicBool::new(false);
/// Set while standard output carries CSV, which a summary must stay out of.
pub static STDOUT_IS_TAKEN: AtomicBool = AtomicBool::new(false);
pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::Relaxed) { Err(Error::new(Kind::Interrupted, "interrupted")) } else { Ok(()) }
}

/// Prints a command's result.
pub fn print(text: &str) -> Result<()> {
    writeln!(std::io::stdout(), "{text}").map_err(|cause| {
        let kind = if cause.kind() == std::io::ErrorKind::BrokenPipe { Kind::ClosedPipe } else { Kind::Runtime };
        Error::new(kind, format!("cannot write to standard output: {cause}"))
    })
}

/// Prints what a run found. Losing it is no reason to stop measuring.
pub fn summarise(text: &str) {
    if STDOUT_IS_TAKEN.load(Ordering::Relaxed) && !QUIET.load(Ordering::Relaxed) {
        stderr(text);
    } else if !QUIET.load(Ordering::Relaxed) {
        let _ = print(text);
    }
}

pub fn stderr(text: &str) {
    let write = || drop(writeln!(std::io::stderr(), "{text}"));
    BAR.lock().ok().and_then(|bar| bar.clone()).map_or_else(write, |bar| bar.suspend(write));
}

pub fn warn(text: &str) {
    stderr(&format!("warning: {}", printable(text)));
}

pub fn inform(text: &str) {
    if !QUIET.load(Ordering::Relaxed) {
        stderr(&printable(text));
    }
}

/// A bar with an ETA on a terminal, and plain lines elsewhere.
pub struct Progress {
    bar: Option<ProgressBar>,
    done: u64,
    total: u64,
}

impl Progress {
    pub fn start(title: &str, total: u64) -> Self {
        inform(&format!("{title}: {}", crate::support::text::counted(total, "point")));
        let on_terminal = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let bar = (on_terminal && !QUIET.load(Ordering::Relaxed)).then(|| {
            let style = ProgressStyle::with_template("{bar:24} {pos}/{len}  ETA {eta}  {wide_msg}");
            let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.enable_steady_tick(Duration::from_millis(500));
            bar
        });
        BAR.lock().into_iter().for_each(|mut shared| shared.clone_from(&bar));
        Self { bar, done: 0, total }
    }

    pub fn step(&mut self, what: &str) {
        const MOST_LINES: u64 = 500;
        self.done += 1;
        match &self.bar {
            Some(bar) => {
                bar.set_message(printable(what));
                bar.inc(1);
            }
            None if self.done.is_multiple_of(self.total.div_ceil(MOST_LINES).max(1)) => {
                inform(&format!("[{}/{}] {what}", self.done, self.total))
            }
            None => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        BAR.lock().into_iter().for_each(|mut shared| *shared = None);
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

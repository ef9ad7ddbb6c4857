//! What the user sees: data on standard output, and progress and warnings on standard error.
#![expect(clippy::disallowed_methods, reason = "this is the one place that prints")]

use crate::supervisor::Observer;
use crate::support::error::{Error, Kind, Result};
use crate::support::text::printable;
use indicatif::{ProgressBar, ProgressStyle};
use std::cell::{Cell, RefCell};
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Where there is no bar, progress takes no more lines than this.
const MOST_PROGRESS_LINES: u64 = 500;
const BAR_TICK: Duration = Duration::from_millis(500);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Standard output and standard error.
#[derive(Default)]
pub struct Terminal {
    is_quiet: Cell<bool>,
    /// Set while standard output carries CSV, which a summary must stay out of.
    is_stdout_taken: Cell<bool>,
    progress: RefCell<Option<Progress>>,
}

/// A bar with an ETA on a terminal, and plain lines elsewhere.
struct Progress {
    bar: Option<ProgressBar>,
    done: u64,
    total: u64,
}

impl Terminal {
    /// From here on Ctrl-C ends a run in good order, and not the process at once.
    pub fn start_run(&self, is_quiet: bool) {
        self.is_quiet.set(is_quiet);
        let _ = ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed));
    }

    /// Gives standard output to a CSV. Summaries go to standard error from here on.
    pub fn take_stdout(&self) -> Box<dyn Write> {
        self.is_stdout_taken.set(true);
        Box::new(std::io::stdout())
    }

    pub fn is_stdout_taken(&self) -> bool {
        self.is_stdout_taken.get()
    }

    /// Prints a command's result.
    pub fn print(&self, text: &str) -> Result<()> {
        self.print_bytes(format!("{text}\n").as_bytes())
    }

    /// The same, but on standard error if a CSV has standard output.
    pub fn answer(&self, text: &str) -> Result<()> {
        if self.is_stdout_taken() {
            self.print_error(text);
            return Ok(());
        }
        self.print(text)
    }

    pub fn print_bytes(&self, bytes: &[u8]) -> Result<()> {
        std::io::stdout().write_all(bytes).map_err(|cause| {
            let kind = if cause.kind() == std::io::ErrorKind::BrokenPipe { Kind::ClosedPipe } else { Kind::Runtime };
            Error::new(kind, format!("cannot write to standard output: {cause}"))
        })
    }

    /// Prints what a run found. Losing it is no reason to stop measuring.
    pub fn summarise(&self, text: &str) {
        if self.is_quiet.get() {
            return;
        }
        if self.is_stdout_taken() {
            self.print_error(text);
        } else {
            let _ = self.print(text);
        }
    }

    /// Prints text that is already fit for a terminal to standard error.
    pub fn print_error(&self, text: &str) {
        let write = || drop(writeln!(std::io::stderr(), "{text}"));
        match &*self.progress.borrow() {
            Some(Progress { bar: Some(bar), .. }) => bar.suspend(write),
            _ => write(),
        }
    }
}

fn new_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:24} {pos}/{len}  ETA {eta}  {wide_msg}");
    let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.enable_steady_tick(BAR_TICK);
    bar
}

impl Progress {
    /// Returns the line to print, if one is due.
    fn step(&mut self, what: &str) -> Option<String> {
        self.done += 1;
        if let Some(bar) = &self.bar {
            bar.set_message(printable(what));
            bar.inc(1);
            return None;
        }
        let is_due = self.done.is_multiple_of(self.total.div_ceil(MOST_PROGRESS_LINES).max(1));
        is_due.then(|| format!("[{}/{}] {what}", self.done, self.total))
    }
}

impl Observer for Terminal {
    fn warn(&self, text: &str) {
        self.print_error(&format!("warning: {}", printable(text)));
    }

    fn inform(&self, text: &str) {
        if !self.is_quiet.get() {
            self.print_error(&printable(text));
        }
    }

    fn start_progress(&self, total: u64) {
        let can_draw = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let bar = if can_draw && !self.is_quiet.get() { Some(new_bar(total)) } else { None };
        self.progress.replace(Some(Progress { bar, done: 0, total }));
    }

    fn step(&self, what: &str) {
        let line = self.progress.borrow_mut().as_mut().and_then(|progress| progress.step(what));
        if let Some(line) = line {
            self.inform(&line);
        }
    }

    fn show_activity(&self, what: &str) {
        if let Some(Progress { bar: Some(bar), .. }) = &*self.progress.borrow() {
            bar.set_message(format!("{what}…"));
        }
    }

    fn report_activity(&self, what: &str) {
        let line = match &*self.progress.borrow() {
            Some(Progress { bar: Some(_), .. }) => return,
            Some(Progress { done, total, .. }) if done < total => format!("[{}/{total}] still {what}", done + 1),
            _ => format!("still {what}"),
        };
        self.inform(&line);
    }

    fn end_progress(&self) {
        if let Some(Progress { bar: Some(bar), .. }) = self.progress.take() {
            bar.finish_and_clear();
        }
    }

    fn is_interrupted(&self) -> bool {
        INTERRUPTED.load(Ordering::Relaxed)
    }
}

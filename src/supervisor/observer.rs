//! How the supervisor reaches the user. It prints nothing itself.

use crate::support::error::{Error, Kind, Result};
use crate::support::text::counted;

/// Whoever watches a run: the terminal, or a test.
pub trait Observer {
    fn warn(&self, text: &str);
    /// Something that `--quiet` leaves out.
    fn inform(&self, text: &str);
    fn start_progress(&self, total: u64);
    fn step(&self, what: &str);
    /// What is being done now, for a display that can be overwritten.
    fn show_activity(&self, what: &str);
    /// Says it in a line, where there is no such display: it has taken a while.
    fn report_activity(&self, what: &str);
    fn end_progress(&self);
    fn is_interrupted(&self) -> bool;

    fn check_interrupt(&self) -> Result<()> {
        if self.is_interrupted() { Err(Error::new(Kind::Interrupted, "interrupted")) } else { Ok(()) }
    }
}

/// For trying something whose failure is no news.
pub struct Unobserved;

impl Observer for Unobserved {
    fn warn(&self, _: &str) {}
    fn inform(&self, _: &str) {}
    fn start_progress(&self, _: u64) {}
    fn step(&self, _: &str) {}
    fn show_activity(&self, _: &str) {}
    fn report_activity(&self, _: &str) {}
    fn end_progress(&self) {}

    fn is_interrupted(&self) -> bool {
        false
    }
}

/// Progress through a number of points, shown until this is dropped.
pub struct Progress<'a>(&'a dyn Observer);

impl<'a> Progress<'a> {
    pub fn start(observer: &'a dyn Observer, title: &str, total: u64) -> Self {
        Self::with_revisits(observer, title, total, 0)
    }

    /// Each visit to a point after its first is a step too.
    pub fn with_revisits(observer: &'a dyn Observer, title: &str, points: u64, revisits: u64) -> Self {
        observer.inform(&format!("{title}: {}", counted(points, "point")));
        observer.start_progress(points + revisits);
        Self(observer)
    }

    pub fn step(&self, what: &str) {
        self.0.step(what);
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.0.end_progress();
    }
}

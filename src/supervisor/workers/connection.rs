//! The seam between the supervisor and its workers: real processes, or a script in tests.

use crate::protocol::{Event, Request};
use crate::support::error::Result;
use std::time::{Duration, Instant, SystemTime};

/// Where new workers come from.
pub trait Launcher {
    fn launch(&self) -> Result<Box<dyn Connection>>;

    /// Whether its workers run under the validation layer.
    fn validates(&self) -> bool;

    fn now(&self) -> Instant;

    /// For times that other processes must understand.
    fn time_of_day(&self) -> SystemTime;

    fn sleep(&self, duration: Duration);
}

/// One worker. Dropping it kills the worker.
pub trait Connection {
    /// Never blocks. A worker that cannot be written to is dead, which [`Self::listen`] will report.
    fn send(&mut self, request: &Request) -> Result<()>;

    /// Waits only briefly.
    fn listen(&mut self) -> Heard;
}

/// What came from a worker.
#[derive(Debug)]
pub enum Heard {
    Event(Event),
    /// A line that is marked as an event, with why it is none.
    Unreadable(String),
    /// What a driver, a layer or a dying worker printed.
    Output(String),
    /// Nothing came for so long.
    Nothing(Duration),
    Death(Death),
}

/// How a worker's process ended.
#[derive(Debug)]
pub struct Death {
    pub cause: String,
    /// Whether something outside ended it, so that it says nothing of the point.
    pub is_from_outside: bool,
}

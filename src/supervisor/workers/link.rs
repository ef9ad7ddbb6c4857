//! Listens to one worker, and decides when it is lost.

use super::connection::{Connection, Death, Heard};
use crate::protocol::{Event, Request, Step};
use crate::supervisor::observer::Observer;
use crate::support::error::Result;
use std::time::Duration;

/// How long a driver may take to start, or to compile one shader.
pub const LONGEST_BUILD: Duration = Duration::from_secs(600);
/// A heartbeat can be this late on a busy machine.
const LATEST_HEARTBEAT: Duration = Duration::from_secs(3);
/// How long a worker with no point on the device may miss its heartbeats.
const LONGEST_IDLE_SILENCE: Duration = Duration::from_secs(15);
/// Runners that share a device wait briefly all the time, which is not worth a line.
const WAIT_WORTH_SAYING: Duration = Duration::from_secs(1);
/// A step that has taken this long gets a line, so that a log does not seem stuck.
const STEP_WORTH_SAYING: Duration = Duration::from_secs(3);
const LONGEST_LAST_WORDS: usize = 300;

/// What a worker is doing, which decides how long it may take.
#[derive(Clone, Copy, Debug)]
pub enum Phase {
    /// Starting, or compiling. Each step has [`LONGEST_BUILD`].
    Building,
    /// Checking any number of points.
    Checking,
    /// The worker times its own submissions, and a check of large buffers may take any time.
    Running { timeout_s: f64 },
}

/// Why a worker can no longer be used.
#[derive(Debug)]
pub enum Loss {
    Died(Death),
    /// It sent no heartbeat for so long, as a process that is stopped does.
    Silent(Duration),
    /// It is alive, but one step of building outlasted [`LONGEST_BUILD`].
    Stalled,
    /// It said something that cannot be read, or that does not fit what it was asked.
    Confused(String),
}

/// The next thing of substance that a worker said, or that it never will.
pub type Reply = std::result::Result<Event, Loss>;

/// A connection to a worker, with what it has shown of itself.
pub struct Link {
    connection: Box<dyn Connection>,
    last_words: Option<String>,
    has_said_why_it_waits: bool,
    /// The step that the worker is in, until it is reported or over.
    unreported: Option<Activity>,
}

struct Activity {
    step: Step,
    lasted: Duration,
}

impl Link {
    pub fn new(connection: Box<dyn Connection>) -> Self {
        Self { connection, last_words: None, has_said_why_it_waits: false, unreported: None }
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        self.connection.send(request)
    }

    /// Passes on what drivers print, and takes in signs of life. Fails only on Ctrl-C.
    pub fn reply(&mut self, phase: Phase, observer: &dyn Observer) -> Result<Reply> {
        let mut since_heard = Duration::ZERO;
        let mut since_progress = Duration::ZERO;
        let mut is_waiting = false;
        loop {
            match self.connection.listen() {
                Heard::Nothing(duration) => {
                    since_heard += duration;
                    since_progress += duration;
                    self.prolong_activity(duration, observer);
                }
                Heard::Event(Event::Alive) => since_heard = Duration::ZERO,
                Heard::Event(event @ (Event::Waiting | Event::Preparing)) => {
                    is_waiting = matches!(event, Event::Waiting);
                    since_heard = Duration::ZERO;
                    since_progress = Duration::ZERO;
                }
                Heard::Event(Event::Began(step)) => self.begin_activity(step, observer),
                Heard::Event(event) => {
                    if !matches!(event, Event::Read(_)) {
                        self.unreported = None;
                    }
                    return Ok(Ok(event));
                }
                Heard::Output(text) => self.pass_on(&text, observer),
                Heard::Unreadable(cause) => return Ok(Err(Loss::Confused(cause))),
                Heard::Death(death) => {
                    observer.check_interrupt()?;
                    return Ok(Err(Loss::Died(self.with_last_words(death))));
                }
            }
            observer.check_interrupt()?;
            if since_heard > longest_silence(phase) {
                return Ok(Err(Loss::Silent(since_heard)));
            }
            if is_waiting && since_progress >= WAIT_WORTH_SAYING && !self.has_said_why_it_waits {
                self.has_said_why_it_waits = true;
                observer.warn("waiting for another runner on this machine, which is using the same device");
            }
            if !is_waiting && matches!(phase, Phase::Building) && since_progress > LONGEST_BUILD {
                return Ok(Err(Loss::Stalled));
            }
        }
    }

    fn begin_activity(&mut self, step: Step, observer: &dyn Observer) {
        // The points of a batch each begin the same step of compiling.
        if self.unreported.as_ref().is_none_or(|activity| activity.step != step) {
            self.unreported = Some(Activity { step, lasted: Duration::ZERO });
            observer.show_activity(&step.to_string());
        }
    }

    fn prolong_activity(&mut self, duration: Duration, observer: &dyn Observer) {
        let Some(activity) = &mut self.unreported else { return };
        activity.lasted += duration;
        if activity.lasted >= STEP_WORTH_SAYING {
            observer.report_activity(&activity.step.to_string());
            self.unreported = None;
        }
    }

    fn pass_on(&mut self, text: &str, observer: &dyn Observer) {
        // Mesa says this of every software device, which the results label anyway.
        if !text.contains("not a conformant") {
            observer.inform(text);
            self.last_words = Some(text.chars().take(LONGEST_LAST_WORDS).collect());
        }
    }

    fn with_last_words(&mut self, death: Death) -> Death {
        match self.last_words.take() {
            Some(words) => Death { cause: format!("{} ({words})", death.cause), ..death },
            None => death,
        }
    }
}

fn longest_silence(phase: Phase) -> Duration {
    match phase {
        Phase::Running { timeout_s } => Duration::from_secs_f64(timeout_s) + LATEST_HEARTBEAT,
        Phase::Building | Phase::Checking => LONGEST_IDLE_SILENCE,
    }
}

impl Loss {
    pub fn unexpected(event: &Event) -> Self {
        Self::Confused(format!("it said {:.100} out of turn", format!("{event:?}")))
    }

    /// Whether the machine is at fault, and not what the worker was given.
    pub fn is_hosts_fault(&self) -> bool {
        match self {
            Self::Died(death) => death.is_from_outside,
            Self::Silent(_) | Self::Confused(_) => true,
            Self::Stalled => false,
        }
    }
}

/// Completes a sentence that starts with "the worker".
impl std::fmt::Display for Loss {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Died(death) => write!(out, "died of {}", death.cause),
            Self::Silent(duration) => write!(out, "was stopped, or silent for {} s", duration.as_secs()),
            Self::Stalled => write!(out, "took over {} s for one step", LONGEST_BUILD.as_secs()),
            Self::Confused(cause) => write!(out, "gave an answer that cannot be used ({cause})"),
        }
    }
}

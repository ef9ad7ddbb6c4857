//! The supervisor: gets every task an outcome, however often the workers die.

use super::process::{Heard, Worker};
use crate::cli::terminal;
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::experiment::ExperimentFile;
use crate::protocol::{Checked, Event, Options, Outcome, Request, Setup, Task};
use crate::results::{PointId, Status};
use crate::support::error::{Error, Kind, Result};
use std::time::Duration;

/// After so many points in a row have killed their worker, the device is given up.
const MOST_DEATHS_IN_A_ROW: usize = 10;
/// How long a driver may take to start, or to compile one shader.
const PATIENCE: Duration = Duration::from_secs(600);

/// The devices found, and the worker that found them, which goes on to serve the first.
pub struct Workers {
    pub devices: Vec<Device>,
    spare: Option<Worker>,
    validate: bool,
}

/// The devices, and the loader's warnings.
type Found = (Vec<Device>, Vec<String>);

/// A new worker with the devices that it found, or with why it found none.
fn start(validate: bool) -> Result<(Worker, Result<Found>)> {
    let mut worker = Worker::start(validate)?;
    let found = match worker.listen(Some(PATIENCE))? {
        Heard::Event(Event::Devices { devices, warnings }) => Ok((devices, warnings)),
        Heard::Event(Event::Failed(message, is_usage)) => {
            Err(Error::new(if is_usage { Kind::Invalid } else { Kind::Runtime }, message))
        }
        Heard::Death(cause) => Err(Error::runtime(format!("a Vulkan driver crashed on loading, with {cause}"))
            .help("list only the good ones in VK_DRIVER_FILES")),
        _ => Err(Error::runtime("a Vulkan driver hangs on loading").help("list only the good ones in VK_DRIVER_FILES")),
    };
    Ok((worker, found))
}

impl Workers {
    pub fn find(selectors: &[String], validate: bool) -> Result<Self> {
        let (worker, found) = start(validate)?;
        let (devices, warnings) = found?;
        warnings.iter().for_each(|warning| terminal::warn(&format!("Vulkan loader: {warning}")));
        Ok(Self { devices: crate::device::select(&devices, selectors)?, spare: Some(worker), validate })
    }

    /// For checking on a machine without Vulkan.
    pub fn generic() -> Self {
        Self { devices: vec![Device::generic()], spare: None, validate: false }
    }

    pub fn session(
        &mut self,
        device: &Device,
        sources: Vec<ExperimentFile>,
        options: Options,
        ceilings: Ceilings,
    ) -> Session {
        let setup = Setup { device: device.clone(), sources, options, ceilings };
        Session {
            setup,
            validate: self.validate,
            spare: self.spare.take(),
            worker: None,
            is_fresh: true,
            deaths_in_a_row: 0,
            given_up: None,
            has_waited: false,
        }
    }
}

pub struct Session {
    setup: Setup,
    validate: bool,
    spare: Option<Worker>,
    worker: Option<Worker>,
    /// Whether nothing has run in this worker that could have damaged it.
    is_fresh: bool,
    deaths_in_a_row: usize,
    given_up: Option<String>,
    has_waited: bool,
}

/// Receives a task's position and its outcome; none if its earlier row stands.
pub type Sink<'a> = dyn FnMut(usize, Option<Outcome>) -> Result<()> + 'a;

enum Ending {
    /// Every task is done, or the worker left in good order.
    Orderly,
    /// The worker died, with the id of the point that was on the device.
    Death { running: Option<PointId>, error: Error },
}

impl Session {
    fn worker(&mut self) -> Result<&mut Worker> {
        let worker = match self.worker.take() {
            Some(worker) => worker,
            None => {
                let mut worker =
                    self.spare.take().map_or_else(|| start(self.validate).map(|(worker, _)| worker), Ok)?;
                worker.send(&Request::Open(Box::new(self.setup.clone())));
                self.is_fresh = true;
                worker
            }
        };
        Ok(self.worker.insert(worker))
    }

    /// How many points are compiled ahead together. On a CPU device that takes turns with the timing anyway.
    pub fn window(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        (if self.setup.device.is_cpu() { 4 * cores } else { 16 * cores }).min(256)
    }

    pub fn check(&mut self) -> Result<Checked> {
        let worker = self.worker()?;
        worker.send(&Request::Check);
        match worker.listen(None)? {
            Heard::Event(Event::Checked(checked)) => Ok(checked),
            Heard::Event(Event::Failed(message, _)) => Err(Error::invalid(message)),
            Heard::Death(cause) => {
                Err(Error::runtime(format!("the shader compiler crashed with {cause}")).help("a run names the point"))
            }
            _ => Err(Error::runtime("the worker gave no answer")),
        }
    }

    /// Gives `sink` exactly one answer for each task, in order.
    pub fn measure(&mut self, tasks: &[Task], sink: &mut Sink) -> Result<()> {
        // The tasks before `suspects_end` were in flight at a death, and are retried singly.
        let (mut next, mut suspects_end) = (0, 0);
        while next < tasks.len() {
            terminal::check_interrupt()?;
            if let Some(reason) = &self.given_up {
                sink(next, Some(Outcome::failed(None, &Error::runtime(reason))))?;
                next += 1;
                continue;
            }
            self.worker()?;
            let end = if next < suspects_end { next + 1 } else { tasks.len().min(next + self.window()) };
            let was_alone = self.is_fresh && end == next + 1;
            let Ending::Death { running, error } = self.exchange(&tasks[..end], &mut next, sink)? else { continue };
            self.worker = None;
            if was_alone && next < end {
                // A point that dies before it has an id gets one that no resumed run will match.
                let outcome = Outcome::failed(running, &error);
                self.count(&outcome);
                sink(next, Some(outcome))?;
                next += 1;
            } else {
                suspects_end = suspects_end.max(if running.is_some() { next + 1 } else { end });
            }
        }
        Ok(())
    }

    fn count(&mut self, outcome: &Outcome) {
        match outcome.status {
            Status::Crashed | Status::Timeout => self.deaths_in_a_row += 1,
            Status::Ok | Status::Suspect | Status::Wrong => self.deaths_in_a_row = 0,
            _ => {}
        }
        if self.deaths_in_a_row >= MOST_DEATHS_IN_A_ROW {
            self.given_up = Some(format!(
                "not tried: the device was given up after {MOST_DEATHS_IN_A_ROW} crashes or timeouts in a row; --resume goes on from here"
            ));
        }
    }

    fn exchange(&mut self, tasks: &[Task], next: &mut usize, sink: &mut Sink) -> Result<Ending> {
        self.worker()?.send(&Request::Measure(tasks[*next..].to_vec()));
        let (mut running, mut patience) = (None, Some(PATIENCE));
        loop {
            let error = match self.worker()?.listen(patience)? {
                Heard::Event(event) => {
                    // The worker times its own submissions, and a check of large buffers may take any time.
                    patience = Some(PATIENCE).filter(|_| !matches!(event, Event::Waiting | Event::Started(_)));
                    match event {
                        Event::Waiting if !std::mem::replace(&mut self.has_waited, true) => {
                            terminal::inform(&format!("waiting for another runner to leave {}", self.setup.device.name))
                        }
                        Event::Started(id) => (running, self.is_fresh) = (Some(id), false),
                        Event::Finished(outcome) => {
                            outcome.iter().for_each(|outcome| self.count(outcome));
                            sink(*next, outcome.map(|outcome| *outcome))?;
                            (running, *next) = (None, *next + 1);
                            terminal::check_interrupt()?;
                        }
                        Event::Done => return Ok(Ending::Orderly),
                        Event::Failed(message, _) => {
                            (self.given_up, self.worker) =
                                (Some(format!("not tried, as the device does not work: {message}")), None);
                            return Ok(Ending::Orderly);
                        }
                        Event::Retired => {
                            self.worker = None;
                            return Ok(Ending::Orderly);
                        }
                        _ => {}
                    }
                    continue;
                }
                Heard::Death(cause) if running.is_some() => {
                    Error::new(Kind::DeviceLost, format!("the worker died of {cause} while the point ran"))
                        .help("look for an access out of bounds, or through a bad address")
                }
                Heard::Death(cause) => Error::new(
                    Kind::DeviceLost,
                    format!("the shader compiler or the driver died of {cause} while building the point"),
                )
                .help("check the shader with --emit and spirv-val"),
                Heard::Silence => {
                    Error::new(Kind::Timeout, format!("building the point took over {} s", PATIENCE.as_secs()))
                        .help("make the shader smaller")
                }
            };
            return Ok(Ending::Death { running, error });
        }
    }

    /// Under `--validate`, has the worker destroy its objects, and fails on any message about that.
    pub fn close(self) -> Result<()> {
        let Some(mut worker) = self.worker.filter(|_| self.validate) else { return Ok(()) };
        worker.send(&Request::Close);
        match worker.listen(Some(PATIENCE))? {
            Heard::Event(Event::Failed(message, _)) => Err(Error::runtime(message)),
            Heard::Death(cause) => Err(Error::runtime(format!("the worker died of {cause} while closing the device"))),
            _ => Ok(()),
        }
    }
}

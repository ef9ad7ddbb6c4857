//! One setup on one device, served by as many workers in a row as it takes.

use super::casualty::Casualty;
use super::edits::Edits;
use super::link::{Link, Loss, Phase, Reply};
use super::pool::Workers;
use crate::device::Device;
use crate::experiment::ExperimentFile;
use crate::protocol::{AxisCells, Checked, Event, LostReferences, Outcome, Purpose, Request, Setup, Task};
use crate::results::{PointId, Status};
use crate::supervisor::observer::Observer;
use crate::support::error::{Error, Kind, Result};
use std::ops::Range;
use std::time::Instant;

/// After so many points in a row have killed their worker, the device is given up.
const MOST_DEATHS_IN_A_ROW: usize = 10;
/// Bounds the memory of the shaders and pipelines that wait for their turn.
const LARGEST_WINDOW: usize = 256;
/// One worker that is killed as it starts is no reason to give a device up.
const STARTING_ATTEMPTS: usize = 3;

/// Receives a task's position and its outcome.
pub type Sink<'a> = dyn FnMut(usize, Outcome) -> Result<()> + 'a;

/// Gets every task exactly one answer, in order, however often the workers die.
pub struct Session<'a, 'w> {
    workers: &'a mut Workers<'w>,
    setup: Setup,
    link: Option<Link>,
    /// Whether nothing has run in this worker that could have damaged it.
    is_fresh: bool,
    deaths_in_a_row: usize,
    /// Why no more points are tried, once that is so.
    given_up: Option<String>,
    /// The identity of the reference point that is on the device.
    on_reference: Option<String>,
    lost_references: LostReferences,
}

/// How far a list of tasks has come.
#[derive(Default)]
struct Cursor {
    next: usize,
    /// The tasks before this were in flight when a worker was lost, and are tried singly.
    suspects_end: usize,
}

impl Cursor {
    fn window(&self, total: usize, size: usize) -> Range<usize> {
        let size = if self.next < self.suspects_end { 1 } else { size };
        self.next..total.min(self.next + size)
    }
}

impl<'a, 'w> Session<'a, 'w> {
    pub fn new(workers: &'a mut Workers<'w>, setup: Setup) -> Self {
        let lost_references = LostReferences::new();
        Self {
            workers,
            setup,
            link: None,
            is_fresh: true,
            deaths_in_a_row: 0,
            given_up: None,
            on_reference: None,
            lost_references,
        }
    }

    pub fn observer(&self) -> &'w dyn Observer {
        self.workers.observer
    }

    pub fn device(&self) -> &Device {
        &self.setup.device
    }

    /// Has later tasks be about these experiments, in the same worker.
    pub fn change_sources(&mut self, sources: Vec<ExperimentFile>) -> Result<()> {
        self.setup.sources = sources;
        match &mut self.link {
            Some(link) => link.send(&Request::Open(Box::new(self.setup.clone()))),
            None => Ok(()),
        }
    }

    pub fn now(&self) -> Instant {
        self.workers.now()
    }

    /// How many points are compiled ahead together. On a CPU device that takes turns with the timing anyway.
    pub fn window(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let for_each_core = if self.setup.device.is_cpu() { 4 } else { 16 };
        (for_each_core * cores).min(LARGEST_WINDOW)
    }

    fn link(&mut self) -> Result<&mut Link> {
        let link = match self.link.take() {
            Some(link) => link,
            None => self.start_worker()?,
        };
        Ok(self.link.insert(link))
    }

    fn start_worker(&mut self) -> Result<Link> {
        let mut attempts = 1;
        let mut link = loop {
            match self.workers.take() {
                Err(error) if error.kind() != Kind::Interrupted && attempts < STARTING_ATTEMPTS => attempts += 1,
                taken => break taken?,
            }
        };
        link.send(&Request::Open(Box::new(self.setup.clone())))?;
        link.send(&Request::Avoid(self.lost_references.clone()))?;
        self.is_fresh = true;
        self.on_reference = None;
        Ok(link)
    }

    fn reply(&mut self, phase: Phase) -> Result<Reply> {
        let observer = self.observer();
        loop {
            match self.link()?.reply(phase, observer)? {
                Ok(Event::Read(reads)) => self.edits().take_in(reads, observer),
                Ok(Event::OnReference(identity)) => self.on_reference = identity,
                reply => return Ok(reply),
            }
        }
    }

    fn edits(&mut self) -> &mut Edits {
        let experiment = self.setup.sources.first().map(|source| source.path.clone());
        self.workers.edits.entry(experiment.unwrap_or_default()).or_default()
    }

    pub fn check(&mut self) -> Result<Checked> {
        self.link()?.send(&Request::Check)?;
        let error = match self.reply(Phase::Checking)? {
            Ok(Event::Checked(checked)) => return Ok(checked),
            Ok(Event::Failed(failure)) => Error::invalid(failure.message),
            Ok(other) => Error::runtime(format!("the worker {}", Loss::unexpected(&other))),
            Err(Loss::Died(death)) if !death.is_from_outside => {
                Error::runtime(format!("the shader compiler crashed with {}", death.cause))
                    .help("a run names the point")
            }
            Err(loss) => Error::runtime(format!("the worker {loss}")),
        };
        self.link = None;
        Err(error)
    }

    /// The id that each point has now. It is none if the experiment lacks the point, or the compiler dies of it.
    pub fn identify(&mut self, points: &[AxisCells]) -> Result<Vec<Option<PointId>>> {
        let mut ids = Vec::new();
        let mut cursor = Cursor::default();
        while ids.len() < points.len() {
            cursor.next = ids.len();
            let window = cursor.window(points.len(), LARGEST_WINDOW);
            let Some(loss) = self.exchange_ids(points, window.clone(), &mut ids)? else { continue };
            self.link = None;
            if window.start >= cursor.suspects_end || ids.len() == window.end {
                cursor.suspects_end = cursor.suspects_end.max(window.end);
            } else if loss.is_hosts_fault() {
                return Err(Error::runtime(format!("the worker {loss}")));
            } else {
                ids.push(None);
            }
        }
        Ok(ids)
    }

    fn exchange_ids(
        &mut self,
        points: &[AxisCells],
        window: Range<usize>,
        ids: &mut Vec<Option<PointId>>,
    ) -> Result<Option<Loss>> {
        self.link()?.send(&Request::Identify { first: window.start, points: points[window.clone()].to_vec() })?;
        loop {
            match self.reply(Phase::Building)? {
                Ok(Event::Identified { task, id }) if task == ids.len() && task < window.end => ids.push(id),
                Ok(Event::Done) if ids.len() == window.end => return Ok(None),
                Ok(Event::Failed(failure)) => return Err(failure.into()),
                Ok(other) => return Ok(Some(Loss::unexpected(&other))),
                Err(loss) => return Ok(Some(loss)),
            }
        }
    }

    /// Gives `sink` exactly one outcome for each task, in order.
    pub fn measure(&mut self, tasks: &[Task], sink: &mut Sink) -> Result<()> {
        let mut cursor = Cursor::default();
        while cursor.next < tasks.len() {
            self.observer().check_interrupt()?;
            if self.given_up.is_none() && tasks[cursor.next].purpose != Purpose::Compile {
                self.workers.wait_after_losses(&self.setup.device)?;
            }
            self.ensure_worker()?;
            if let Some(reason) = &self.given_up {
                sink(cursor.next, Outcome::failed(None, &Error::runtime(reason)))?;
                cursor.next += 1;
                continue;
            }
            let window = cursor.window(tasks.len(), self.window());
            let was_alone = self.is_fresh && window.len() == 1;
            let Some(casualty) = self.exchange(tasks, window.clone(), &mut cursor, sink)? else { continue };
            self.link = None;
            if casualty.running.is_some() {
                self.workers.note_loss(&self.setup.device);
            }
            // Another try would hide that the device was held up, and could hold it up again.
            let was_stopped = matches!(casualty.loss, Loss::Silent(_)) && casualty.running.is_some();
            if cursor.next < window.end && (was_alone || was_stopped) {
                self.count_death();
                let mut outcome = casualty.outcome();
                if self.on_reference.is_some() {
                    outcome.reason.insert_str(0, "in its reference point, ");
                }
                self.blame_reference(&outcome);
                sink(cursor.next, outcome)?;
                cursor.next += 1;
            } else {
                let suspects_end = if casualty.running.is_some() { cursor.next + 1 } else { window.end };
                cursor.suspects_end = cursor.suspects_end.max(suspects_end);
            }
        }
        Ok(())
    }

    /// Gives the device up if no worker starts.
    fn ensure_worker(&mut self) -> Result<()> {
        if self.given_up.is_none()
            && let Err(error) = self.link()
        {
            if error.kind() == Kind::Interrupted {
                return Err(error);
            }
            self.given_up = Some(format!("not tried: {error}"));
        }
        Ok(())
    }

    /// None if every task in the window is done, or the worker left in good order.
    fn exchange(
        &mut self,
        tasks: &[Task],
        window: Range<usize>,
        cursor: &mut Cursor,
        sink: &mut Sink,
    ) -> Result<Option<Casualty>> {
        self.link()?.send(&Request::Measure { first: window.start, tasks: tasks[window.clone()].to_vec() })?;
        let mut running = None;
        let mut phase = Phase::Building;
        loop {
            let is_due = |task: usize| task == cursor.next && task < window.end;
            match self.reply(phase)? {
                Ok(Event::Started { task, id, timeout_s }) if is_due(task) => {
                    self.is_fresh = false;
                    running = Some(id);
                    phase = Phase::Running { timeout_s };
                }
                Ok(Event::Finished { task, mut outcome }) if is_due(task) => {
                    outcome.notes.extend(self.edits().notes());
                    self.count(outcome.status);
                    self.blame_reference(&outcome);
                    sink(task, *outcome)?;
                    cursor.next += 1;
                    running = None;
                    phase = Phase::Building;
                    self.observer().check_interrupt()?;
                }
                Ok(Event::Done) if cursor.next == window.end => return Ok(None),
                Ok(Event::Retired) if cursor.next > window.start => {
                    self.workers.note_loss(&self.setup.device);
                    self.link = None;
                    return Ok(None);
                }
                Ok(Event::Failed(failure)) => {
                    self.given_up = Some(format!("not tried, as the device does not work: {}", failure.message));
                    self.link = None;
                    return Ok(None);
                }
                Ok(other) => return Ok(Some(Casualty { loss: Loss::unexpected(&other), running })),
                Err(loss) => return Ok(Some(Casualty { loss, running })),
            }
        }
    }

    /// A reference point that is still on the device has taken it down, and would for every point that it checks.
    fn blame_reference(&mut self, outcome: &Outcome) {
        if let Some(identity) = self.on_reference.take()
            && outcome.id.is_some()
        {
            self.lost_references.insert(identity, outcome.status.name().into());
        }
    }

    fn count(&mut self, status: Status) {
        match status {
            Status::Crashed | Status::Timeout => self.count_death(),
            Status::Ok | Status::Suspect | Status::Wrong => self.deaths_in_a_row = 0,
            Status::Skipped | Status::CompileError | Status::Error => {}
        }
    }

    fn count_death(&mut self) {
        self.deaths_in_a_row += 1;
        if self.deaths_in_a_row >= MOST_DEATHS_IN_A_ROW {
            self.given_up = Some(format!(
                "not tried: the device was given up after {MOST_DEATHS_IN_A_ROW} crashes or timeouts in a row; \
                 --resume goes on from here"
            ));
        }
    }

    /// Under `--validate`, has the worker destroy its objects, and fails on any message about that.
    pub fn close(mut self) -> Result<()> {
        self.end_worker()
    }

    /// Closes after the runner's own kernels. They damage no worker, so what follows gets a warm device.
    pub fn pass_worker_on(mut self) -> Result<()> {
        self.is_fresh |= !self.workers.validates();
        self.end_worker()
    }

    /// As [`Self::close`], but more tasks may follow, which get a new worker.
    pub fn end_worker(&mut self) -> Result<()> {
        let Some(mut link) = self.link.take() else { return Ok(()) };
        if self.is_fresh {
            self.workers.give_back(link);
            return Ok(());
        }
        if !self.workers.validates() {
            return Ok(());
        }
        link.send(&Request::Close)?;
        match link.reply(Phase::Building, self.observer())? {
            Ok(Event::Failed(failure)) => Err(Error::runtime(failure.message)),
            Ok(_) => Ok(()),
            Err(loss) => Err(Error::runtime(format!("the worker {loss} while closing the device"))),
        }
    }
}

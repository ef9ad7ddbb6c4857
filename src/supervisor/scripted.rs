//! Workers that follow a script, for what a real one does rarely or only on a GPU. They have a clock of their own.

use super::observer::Observer;
use super::workers::{Connection, Death, Heard, Launcher};
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::device::{Device, DeviceType};
use crate::experiment::{Experiment, Locator, MOST_SEARCHED_POINTS, Point, Space};
use crate::expr::Names;
use crate::protocol::{
    Checked, Event, Failure, Found, HEARTBEAT, Outcome, Purpose, RaceCheck, Request, Setup, Step, Task,
};
use crate::results::{Column, PointId};
use crate::support::encoding::stable_digest;
use crate::support::error::{Error, Kind, Result};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

pub const FLOOR_MS: f64 = 0.004;
pub const SAMPLES: usize = 2;
pub const TIMEOUT_S: f64 = 10.0;
/// In KiB and nanoseconds.
const CACHES: [(f64, f64); 3] = [(32.0, 25.0), (3072.0, 90.0), (98304.0, 150.0)];
const MEMORY_NS: f64 = 260.0;

/// What a worker does with one point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    /// Gives an `ok` outcome of so many milliseconds, and takes a second over it.
    Time(f64),
    /// Reaches this rate of fp32, and is held against that ceiling.
    Reach(f64),
    Fail(Kind),
    Crash,
    CrashWhileBuilding,
    /// Dies of a signal from outside.
    GetKilled,
    /// Falls silent once the point has started.
    Stop,
    /// Keeps its heartbeat, and never finishes building.
    Stall,
    /// Outlasts the timeout, and retires.
    Hang,
    /// Waits for another runner for so many seconds, and then takes 1 ms.
    Wait(u32),
    /// Counts for so many seconds, traces in no time, and then takes 1 ms.
    Count(u32),
    Garble,
    AnswerForAnother,
    FindDeviceBroken,
}

/// What a trace of a point shows; None if tracing it fails.
pub type Tracer = fn(&Point) -> Option<RaceCheck>;
type Behaviour = Box<dyn FnMut(&Point) -> Act>;

/// The machine that scripted workers run on, and all that the supervisor told its user.
pub struct Script {
    pub devices: RefCell<Vec<Device>>,
    pub behaviour: RefCell<Behaviour>,
    /// How many more workers start before the rest die at once.
    pub working_launches: Cell<usize>,
    /// Whether planning a point kills the worker even when it is only identified.
    pub crashes_compiler: Cell<fn(&Point) -> bool>,
    /// Called whenever the supervisor listens, which is when the test looks at the files.
    pub on_listen: RefCell<Box<dyn FnMut()>>,
    pub is_interrupted: Cell<bool>,
    pub warnings: RefCell<Vec<String>>,
    pub activities: RefCell<Vec<String>>,
    /// The time of every `ok` outcome that the supervisor has heard.
    pub delivered_ms: RefCell<Vec<f64>>,
    /// What a test of `runner peak` finds, by the names of the device and the test.
    pub peaks: Cell<fn(&str, &str) -> f64>,
    /// A larger rung of the ladder fails.
    pub free_kib: Cell<f64>,
    /// Each search for a ceiling so far, as `device test`.
    pub searched: RefCell<Vec<String>>,
    /// What a trace of a point shows, or none if it fails. Without this, no point has shared memory.
    pub races: Cell<Option<Tracer>>,
    /// Each point that was traced.
    pub traced: RefCell<Vec<String>>,
    /// The point that the last search named.
    pub winner: RefCell<Option<String>>,
    started: Instant,
    clock: Cell<Instant>,
}

pub fn gpu(name: &str) -> Device {
    Device { name: name.into(), kind: DeviceType::Discrete, ..Device::generic() }
}

/// The value of a point's parameter or axis.
pub fn value(point: &Point, name: &str) -> f64 {
    point.get(name).unwrap().unwrap().number().unwrap()
}

/// A point's id changes with its axes, and with the parameter `version`.
pub fn id_of(point: &Point) -> PointId {
    PointId::of(&stable_digest(&(point.cells(), point.get("version").map(Result::unwrap))))
}

impl Script {
    pub fn new(behaviour: impl FnMut(&Point) -> Act + 'static) -> Rc<Self> {
        let started = Instant::now();
        Rc::new(Self {
            devices: RefCell::new(vec![gpu("first")]),
            behaviour: RefCell::new(Box::new(behaviour)),
            working_launches: Cell::new(usize::MAX),
            crashes_compiler: Cell::new(|_| false),
            on_listen: RefCell::new(Box::new(|| {})),
            is_interrupted: Cell::new(false),
            warnings: RefCell::default(),
            activities: RefCell::default(),
            delivered_ms: RefCell::default(),
            peaks: Cell::new(|_, test| panic!("{test} was measured")),
            free_kib: Cell::new(f64::INFINITY),
            searched: RefCell::default(),
            races: Cell::new(None),
            traced: RefCell::default(),
            winner: RefCell::default(),
            started,
            clock: Cell::new(started),
        })
    }

    fn pass(&self, duration: Duration) {
        self.clock.set(self.clock.get() + duration);
    }
}

impl Observer for Script {
    fn warn(&self, text: &str) {
        self.warnings.borrow_mut().push(text.into());
    }

    fn inform(&self, _: &str) {}
    fn start_progress(&self, _: u64) {}
    fn step(&self, _: &str) {}
    fn end_progress(&self) {}

    fn show_activity(&self, what: &str) {
        self.activities.borrow_mut().push(what.into());
    }

    fn report_activity(&self, what: &str) {
        self.activities.borrow_mut().push(format!("still {what}"));
    }

    fn is_interrupted(&self) -> bool {
        self.is_interrupted.get()
    }
}

impl Launcher for Rc<Script> {
    fn launch(&self) -> Result<Box<dyn Connection>> {
        let found = Found { devices: self.devices.borrow().clone(), warnings: Vec::new() };
        let greeting = match self.working_launches.get().checked_sub(1) {
            Some(left) => {
                self.working_launches.set(left);
                Heard::Event(Event::Devices(Ok(found)))
            }
            None => death(false),
        };
        let script = self.clone();
        let said = [greeting].into();
        Ok(Box::new(Worker {
            script,
            spaces: Vec::new(),
            ceilings: Ceilings::default(),
            searched: Vec::new(),
            tasks: VecDeque::new(),
            said,
        }))
    }

    fn validates(&self) -> bool {
        false
    }

    fn now(&self) -> Instant {
        self.clock.get()
    }

    fn time_of_day(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + (self.now() - self.started)
    }

    fn sleep(&self, duration: Duration) {
        self.pass(duration);
    }
}

struct Worker {
    script: Rc<Script>,
    spaces: Vec<Space>,
    ceilings: Ceilings,
    /// The tests of `runner peak` that it has run since its last setup.
    searched: Vec<String>,
    /// Each task that is not begun, with its number.
    tasks: VecDeque<(usize, Task)>,
    /// What it will be heard to say next.
    said: VecDeque<Heard>,
}

fn death(is_from_outside: bool) -> Heard {
    let cause = if is_from_outside { "SIGKILL" } else { "a segmentation fault" };
    Heard::Death(Death { cause: cause.into(), is_from_outside })
}

fn heartbeats(seconds: u32) -> impl Iterator<Item = Heard> {
    (0..2 * seconds).flat_map(|_| [Heard::Nothing(HEARTBEAT), Heard::Event(Event::Alive)])
}

fn timed(id: PointId, milliseconds: f64) -> Outcome {
    let mut outcome =
        Outcome { id: Some(id), floor_ms: Some(FLOOR_MS), samples: vec![milliseconds; SAMPLES], ..Outcome::default() };
    for column in [Column::TimeMs, Column::TimeLowMs, Column::TimeHighMs, Column::TimeMinMs] {
        outcome.cells.set(column, milliseconds);
    }
    outcome.cells.set(Column::Samples, SAMPLES);
    outcome
}

fn audited(id: PointId, gflops: f64, ceilings: &Ceilings) -> Outcome {
    let mut outcome = timed(id, 1.0);
    let roof = ceilings.get(Ceiling::Fp32).unwrap();
    outcome.cells.set(Column::CountedFlops, gflops * 1e6);
    outcome.cells.set(Column::RoofPct, 100.0 * gflops / roof);
    outcome.cells.set(Column::RoofGbPerS, ceilings.get(Ceiling::LastCacheRead));
    if gflops > 1.05 * roof {
        outcome.exceeded.push(Ceiling::Fp32);
    }
    outcome
}

impl Worker {
    fn open(&mut self, setup: &Setup) -> Result<()> {
        self.spaces.clear();
        self.searched.clear();
        self.ceilings = setup.ceilings.clone();
        for source in &setup.sources {
            let experiment = Arc::new(Experiment::parse(source.clone())?);
            self.spaces.push(Space::new(experiment, Arc::new(setup.device.clone()), MOST_SEARCHED_POINTS)?);
        }
        Ok(())
    }

    /// Answers for a point of `runner peak`. False if the task is another.
    fn perform_peak(&mut self, task: usize, &Task { experiment, index, .. }: &Task) -> bool {
        let point = self.spaces[experiment].point(index);
        let Some(Ok(test)) = point.get(Column::Test.name()) else { return false };
        let (device, test) = (&point.space.device.name, test.to_string());
        let mut outcome = timed(id_of(&point), 1.0);
        outcome.metrics.push((Column::Value.name().into(), self.script.peaks.get()(device, &test).into()));
        if !self.searched.contains(&test) {
            self.script.searched.borrow_mut().push(format!("{device} {test}"));
            self.searched.push(test);
        }
        let started = Event::Started { task, id: id_of(&point), timeout_s: TIMEOUT_S };
        self.said.extend([started, Event::Finished { task, outcome: Box::new(outcome) }].map(Heard::Event));
        true
    }

    /// Answers for a rung of the ladder, as a device with [`CACHES`]. False if the task is another.
    fn perform_rung(&mut self, task: usize, &Task { experiment, index, .. }: &Task) -> bool {
        let point = self.spaces[experiment].point(index);
        if point.get("octave").is_none() {
            return false;
        }
        let ns = CACHES.iter().find(|(kib, _)| value(&point, "kib") <= *kib).map_or(MEMORY_NS, |(_, ns)| *ns);
        let mut outcome = timed(id_of(&point), 1.0);
        outcome.metrics.push((Column::Value.name().into(), ns.into()));
        if value(&point, "kib") > self.script.free_kib.get() {
            outcome = Outcome::failed(None, &Error::new(Kind::Host, "out of memory"));
        }
        self.said.push_back(Heard::Event(Event::Finished { task, outcome: Box::new(outcome) }));
        true
    }

    /// Answers for a unit cost. False if the task is another.
    fn perform_cost(&mut self, task: usize, &Task { experiment, index, .. }: &Task) -> bool {
        let point = self.spaces[experiment].point(index);
        if point.get("cost").is_none() {
            return false;
        }
        let mut outcome = Outcome { id: Some(id_of(&point)), ..Outcome::default() };
        outcome.metrics.push((Column::Value.name().into(), 1.0.into()));
        self.said.push_back(Heard::Event(Event::Finished { task, outcome: Box::new(outcome) }));
        true
    }

    fn trace(&mut self, task: usize, Task { experiment, index, .. }: Task) {
        let point = self.spaces[experiment].point(index);
        self.script.traced.borrow_mut().push(point.describe());
        let id = Some(id_of(&point));
        let outcome = match self.script.races.get().expect("a point without shared memory is traced")(&point) {
            Some(races) => Outcome { id, races: Some(races), ..Outcome::default() },
            None => Outcome::failed(id, &Error::runtime("as scripted")),
        };
        self.said.push_back(Heard::Event(Event::Finished { task, outcome: Box::new(outcome) }));
    }

    fn perform(&mut self, task: usize, Task { experiment, index, .. }: Task) {
        let point = self.spaces[experiment].point(index);
        let id = id_of(&point);
        let act = if self.script.crashes_compiler.get()(&point) {
            Act::CrashWhileBuilding
        } else {
            self.script.behaviour.borrow_mut()(&point)
        };
        let started = Heard::Event(Event::Started { task, id: id.clone(), timeout_s: TIMEOUT_S });
        let finished = |task, outcome| Heard::Event(Event::Finished { task, outcome: Box::new(outcome) });
        let failed = |kind| finished(task, Outcome::failed(Some(id.clone()), &Error::new(kind, "as scripted")));
        let broken = Failure { message: "it does not open".into(), is_usage: false };
        match act {
            Act::Time(milliseconds) => {
                self.script.pass(Duration::from_secs(1));
                let mut outcome = timed(id, milliseconds);
                outcome.cells.set(Column::SharedBytes, if self.script.races.get().is_some() { 256u32 } else { 0 });
                self.said.extend([started, finished(task, outcome)]);
            }
            Act::Reach(gflops) => self.said.extend([started, finished(task, audited(id, gflops, &self.ceilings))]),
            Act::Fail(kind) => self.said.push_back(failed(kind)),
            Act::Crash => self.said.extend([started, death(false)]),
            Act::CrashWhileBuilding => self.said.push_back(death(false)),
            Act::GetKilled => self.said.extend([started, death(true)]),
            Act::Stop => self.said.extend([started].into_iter().chain((0..1000).map(|_| Heard::Nothing(HEARTBEAT)))),
            Act::Stall => self.said.extend(heartbeats(1000)),
            Act::Hang => self.said.extend([started, failed(Kind::Timeout), Heard::Event(Event::Retired)]),
            Act::Wait(seconds) => {
                self.said.push_back(Heard::Event(Event::Waiting));
                self.said.extend(heartbeats(seconds).chain([started, finished(task, timed(id, 1.0))]));
            }
            Act::Count(seconds) => {
                self.said.extend([started, Heard::Event(Event::Began(Step::Counting))]);
                self.said.extend(heartbeats(seconds));
                self.said.extend([Heard::Event(Event::Began(Step::Tracing)), finished(task, timed(id, 1.0))]);
            }
            Act::Garble => self.said.extend([started, Heard::Unreadable("expected a value".into())]),
            Act::AnswerForAnother => self.said.push_back(finished(task + 1, timed(id, 1.0))),
            Act::FindDeviceBroken => self.said.push_back(Heard::Event(Event::Failed(broken))),
        }
    }
}

impl Connection for Worker {
    fn send(&mut self, request: &Request) -> Result<()> {
        match request {
            Request::Open(setup) => self.open(setup)?,
            Request::Avoid(_) => {}
            Request::Measure { first, tasks } => self.tasks.extend((*first..).zip(tasks.iter().cloned())),
            Request::Identify { first, points } => {
                let locator = Locator::new(&self.spaces[0]);
                let points: Vec<_> = points.iter().map(|cells| locator.point(cells)).collect();
                if points.iter().flatten().any(self.script.crashes_compiler.get()) {
                    self.said.push_back(death(false));
                }
                for (task, point) in (*first..).zip(&points) {
                    self.said.push_back(Heard::Event(Event::Identified { task, id: point.as_ref().map(id_of) }));
                }
                self.said.push_back(Heard::Event(Event::Done));
            }
            Request::Check => {
                let checked = Checked { needed_tests: [Ceiling::Fp32].into(), ..Checked::default() };
                self.said.push_back(Heard::Event(Event::Checked(checked)));
            }
            Request::Close => panic!("no script asks for {request:?}"),
        }
        Ok(())
    }

    fn listen(&mut self) -> Heard {
        self.script.on_listen.borrow_mut()();
        if self.said.is_empty() {
            let (number, task) = self.tasks.pop_front().expect("the supervisor waits for an answer that is not due");
            if task.purpose == Purpose::FindRaces {
                self.trace(number, task);
            } else if !self.perform_peak(number, &task)
                && !self.perform_rung(number, &task)
                && !self.perform_cost(number, &task)
            {
                self.perform(number, task);
            }
            if self.tasks.is_empty() {
                self.said.push_back(Heard::Event(Event::Done));
            }
        }
        let heard = self.said.pop_front().unwrap();
        match &heard {
            Heard::Nothing(duration) => self.script.pass(*duration),
            Heard::Event(Event::Finished { outcome, .. }) => {
                self.script.delivered_ms.borrow_mut().extend(outcome.samples.first());
            }
            _ => {}
        }
        heard
    }
}

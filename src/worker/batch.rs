//! Measures a batch of points: compiles them all in parallel, then times each alone.

use super::compile::compile;
use super::device_lock;
use super::events::{announce, send};
use super::measurer::{Entrant, Measurer};
use super::prepare::{Prepared, Preparer};
use crate::measure::Telemetry;
use crate::protocol::{Duel, Event, Outcome, Purpose, Setup, Step, Task};
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{Gpu, Instance, check_validation, exit_now};
use rayon::prelude::*;
use std::sync::{Arc, OnceLock};

/// How often a point is started, if something keeps changing under it.
const MOST_ATTEMPTS: usize = 3;

/// The device once it is open. Compiling starts before that, and waits for it only to create pipelines.
type OpeningGpu = OnceLock<Result<Arc<Gpu>>>;

/// What a worker keeps from batch to batch.
pub struct Engine {
    pub preparer: Preparer,
    gpu: OpeningGpu,
    measurer: Option<Measurer>,
}

impl Engine {
    pub fn new(setup: Setup) -> Result<Self> {
        Ok(Self { preparer: Preparer::new(setup)?, gpu: OnceLock::new(), measurer: None })
    }

    /// Takes another setup. A device that stays the same stays open and warm.
    pub fn reopen(&mut self, setup: Setup) -> Result<()> {
        if setup.device.is_same_as(&self.preparer.device) {
            self.preparer = Preparer::new(setup)?;
        } else {
            *self = Self::new(setup)?;
        }
        Ok(())
    }

    /// Sends an outcome for each task, numbered from `first`. An error is the device's, not a point's.
    pub fn measure(&mut self, instance: &Arc<Instance>, first: usize, tasks: &[Task]) -> Result<()> {
        let Self { preparer, gpu: opening, measurer } = self;
        let preparer = &*preparer;
        let opening = &*opening;
        if tasks.iter().all(|task| task.purpose == Purpose::Compile) {
            let gpu = opening.get_or_init(|| Gpu::open(instance, &preparer.device)).as_ref().map_err(Error::clone)?;
            compile(preparer, gpu, first, tasks);
            return Ok(());
        }
        if preparer.device.only_compiles() {
            let error = Error::unsupported("no hardware is behind this device").help("`runner compile` can use it");
            for task in first..first + tasks.len() {
                send(&Event::Finished { task, outcome: Box::new(Outcome::failed(None, &error)) });
            }
            return Ok(());
        }
        // Compiling would disturb another runner's CPU device or host times, so it waits for the turn too.
        let _turn = device_lock::take(&preparer.device, || send(&Event::Waiting));
        send(&Event::Preparing);
        if preparer.options.audit {
            announce(Step::Compiling);
        }
        let (prepared, mut device) = std::thread::scope(|scope| {
            let preparing = scope.spawn(|| prepare(preparer, opening, tasks));
            let device = OpenDevice::new(instance, preparer, opening, measurer)?;
            while !preparer.device.is_cpu() && !preparing.is_finished() {
                ignore_disturbance(device.measurer.keep_warm())?;
            }
            let prepared = preparing.join().map_err(|_| Error::runtime("planning failed"))?;
            Ok::<_, Error>((prepared, device))
        })?;
        for ((number, task), prepared) in (first..).zip(tasks).zip(prepared) {
            let outcome = Box::new(device.outcome_of(number, task, prepared));
            send(&Event::Finished { task: number, outcome });
            if device.gpu.is_stuck() {
                send(&Event::Retired);
                exit_now(0);
            }
        }
        Ok(())
    }
}

fn entrant<'a>(prepared: &'a Prepared<'a>) -> Result<Entrant<'a>> {
    Ok(Entrant { point: &prepared.point, ready: prepared.work.as_ref().map_err(Error::clone)? })
}

/// A pause while the device is only being kept warm spoils nothing.
fn ignore_disturbance(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == Kind::Disturbed => Ok(()),
        other => other,
    }
}

fn prepare<'a>(preparer: &'a Preparer, gpu: &OpeningGpu, tasks: &[Task]) -> Vec<Prepared<'a>> {
    let plan = |task: &Task| {
        let prepared = preparer.with_guards(preparer.plan(preparer.spaces[task.experiment].point(task.index)));
        if task.purpose == Purpose::FindRaces { preparer.with_tracing(prepared) } else { prepared }
    };
    // Entering rayon's pool gives even a lone point one of its large stacks.
    rayon::scope(|_| {
        let planned: Vec<Prepared> = tasks.par_iter().with_max_len(1).map(plan).collect();
        preparer.report_reads();
        let Ok(gpu) = gpu.wait() else { return planned };
        let build = |prepared| {
            send(&Event::Preparing);
            preparer.with_pipelines(gpu, prepared)
        };
        planned.into_par_iter().with_max_len(1).map(build).collect()
    })
}

/// The engine's parts, once the device is open.
struct OpenDevice<'a> {
    preparer: &'a Preparer,
    opening: &'a OpeningGpu,
    gpu: &'a Arc<Gpu>,
    measurer: &'a mut Measurer,
}

impl<'a> OpenDevice<'a> {
    /// Opens the device, the first time.
    fn new(
        instance: &Arc<Instance>,
        preparer: &'a Preparer,
        opening: &'a OpeningGpu,
        measurer: &'a mut Option<Measurer>,
    ) -> Result<Self> {
        let open = || opening.get_or_init(|| Gpu::open(instance, &preparer.device)).as_ref().map_err(Error::clone);
        let measurer = match measurer {
            Some(measurer) => measurer,
            None => {
                // Its library loads while the device opens.
                let telemetry = Telemetry::start(&preparer.device);
                measurer.insert(Measurer::new(open()?, preparer, telemetry)?)
            }
        };
        Ok(Self { preparer, opening, gpu: open()?, measurer })
    }

    /// Starts over from planning if a data file changes or the process is paused, so that the id names what ran.
    fn outcome_of(&mut self, number: usize, task: &Task, mut prepared: Prepared<'a>) -> Outcome {
        let mut attempts = 1;
        loop {
            match self.attempt(number, task, &prepared) {
                Ok(outcome) => return Outcome { id: Some(prepared.id), ..outcome },
                Err(error) if error.kind() == Kind::Disturbed && attempts < MOST_ATTEMPTS => {
                    prepared = prepare(self.preparer, self.opening, std::slice::from_ref(task)).remove(0);
                    attempts += 1;
                }
                Err(error) => return Outcome::failed(Some(prepared.id), &error),
            }
        }
    }

    fn attempt(&mut self, number: usize, task: &Task, prepared: &Prepared) -> Result<Outcome> {
        let work = prepared.work.as_ref().map_err(Error::clone)?;
        self.preparer.check_references(work)?;
        send(&Event::Started { task: number, id: prepared.id.clone(), timeout_s: work.job.settings.timeout_s });
        if self.preparer.options.audit {
            announce(Step::Timing);
        }
        let measured = match task.purpose {
            Purpose::Measure => self.measurer.measure(self.preparer, &prepared.point, &prepared.id, work, &task.effort),
            Purpose::FindRaces => self.measurer.find_races(self.preparer, &prepared.point, work),
            Purpose::Compile => Err(Error::runtime("a point to compile came among points to run")),
            Purpose::Duel(duel) => self.duel(prepared, &duel),
        };
        let validation = check_validation();
        let outcome = measured?;
        validation?;
        Ok(outcome)
    }

    fn duel(&mut self, b: &Prepared, duel: &Duel) -> Result<Outcome> {
        let task = Task { experiment: duel.experiment, index: duel.index, ..Task::default() };
        let a = &prepare(self.preparer, self.opening, &[task]).remove(0);
        let mut outcome = self.measurer.duel(self.preparer, [entrant(a)?, entrant(b)?], duel)?;
        if a.id == b.id {
            outcome.notes.push("A and B are the same code on the same data".into());
        }
        Ok(outcome)
    }
}

//! Measures one point on the device: bounds, verify, time, judge, audit.

mod allocated;
mod audit;
mod backend;
mod bounds;
mod copy_run;
mod dead_work;
mod duel;
mod fresh_data;
mod instruments;
mod judge;
mod launch_cells;
mod metrics;
mod outcome;
mod output_check;
mod races;
mod references;
mod sections;
#[cfg(test)]
mod tests;
mod time;
mod trace;
mod verify;

use super::dump::Dump;
use super::events::announce;
use super::prepare::{Preparer, ReadyJob};
use crate::experiment::Point;
use crate::measure::{Telemetry, settings_for};
use crate::protocol::{Duel, Effort, Outcome, RaceCheck, Step};
use crate::results::PointId;
use crate::support::error::Result;
use crate::vulkan::{Gpu, LoadedJob, ResourcePool};
use allocated::AllocatedPoint;
use bounds::Screening;
pub use duel::Entrant;
use duel::Ring;
use instruments::Instruments;
use outcome::Steps;
use output_check::KeptForChecks;
use references::ReferenceOutputs;
use std::sync::Arc;
use verify::Verification;

/// What measuring keeps from point to point. It is used only on the worker's main thread.
pub struct Measurer {
    gpu: Arc<Gpu>,
    pool: ResourcePool,
    instruments: Instruments,
    references: ReferenceOutputs,
    kept: KeptForChecks,
}

impl Measurer {
    pub fn new(gpu: &Arc<Gpu>, preparer: &Preparer, telemetry: Telemetry) -> Result<Self> {
        let instruments = Instruments::new(gpu, preparer, telemetry)?;
        Ok(Self {
            gpu: gpu.clone(),
            pool: ResourcePool::new(gpu)?,
            instruments,
            references: ReferenceOutputs::default(),
            kept: KeptForChecks::default(),
        })
    }

    /// Keeps a GPU busy for a few milliseconds.
    pub fn keep_warm(&mut self) -> Result<()> {
        self.instruments.pacer.keep_warm(&mut self.instruments.kernels)?;
        Ok(())
    }

    /// Traces a point that has been timed before.
    pub fn find_races(&mut self, preparer: &Preparer, point: &Point, ready: &ReadyJob) -> Result<Outcome> {
        let found = |races| Ok(Outcome { races: Some(races), ..Outcome::default() });
        if !ready.uses_shared_memory() {
            return found(RaceCheck::NoSharedMemory);
        }
        let Self { pool, instruments, .. } = self;
        let inputs = &preparer.inputs;
        let allocated = AllocatedPoint::new(pool, inputs, point, &ready.job, &ready.guards, &ready.pipelines)?;
        let Screening { auto, trespasses, .. } =
            bounds::screen(&allocated, pool, &inputs.compiler, instruments, ready.job.settings.auto_ms)?;
        trespasses.refuse_any()?;
        found(races::check(&allocated, ready, auto, pool)?)
    }

    /// Times A and B in turns. Both have been measured before.
    pub fn duel(&mut self, preparer: &Preparer, entrants: [Entrant; 2], asked: &Duel) -> Result<Outcome> {
        let Self { gpu, pool, instruments, kept, .. } = self;
        Ring::new(gpu, pool, &preparer.inputs, instruments, entrants)?.fight(asked, instruments, kept)
    }

    /// The outcome has no id yet; `id` only names the files of `--dump`.
    pub fn measure(
        &mut self,
        preparer: &Preparer,
        point: &Point,
        id: &PointId,
        ready: &ReadyJob,
        effort: &Effort,
    ) -> Result<Outcome> {
        let Self { gpu, pool, instruments, references, kept } = self;
        let inputs = &preparer.inputs;
        let settings = settings_for(effort, ready.job.settings);
        let dump = Dump::asked_by(&preparer.options, id.as_str());
        let allocate = |pool: &mut ResourcePool| {
            AllocatedPoint::new(pool, inputs, point, &ready.job, &ready.guards, &ready.pipelines)
        };
        let mut allocated = allocate(pool)?;
        let Screening { auto, sizing_run_ms, trespasses } =
            bounds::screen(&allocated, pool, &inputs.compiler, instruments, settings.auto_ms)?;
        let launch_cells = launch_cells::of(&allocated, auto);
        if trespasses.store.is_some() {
            if let Some(dump) = dump {
                dump.write(&allocated.point, &mut LoadedJob::new(pool, &allocated.job, allocated.pipelines)?)?;
            }
            return Ok(outcome::with_bounds(outcome::stores_out_of_bounds(launch_cells), trespasses, &ready.guards));
        }
        let expected = references.for_checks(ready, auto, pool, inputs)?;
        if expected.iter().any(Option::is_some) {
            // A reference point may have had the pool.
            allocated = allocate(pool)?;
        }
        allocated.make_safe(&trespasses);

        let point = &allocated.point;
        let mut loaded = allocated.load(pool, auto)?;
        let verified = match verify::verify(point, &mut loaded, expected, kept, dump, &mut instruments.pacer)? {
            Verification::Passed(verified) => verified,
            Verification::Failed { mismatch, max_error } => {
                drop(loaded);
                let race = races::behind_mismatch(&allocated, ready, auto, pool)?;
                let wrong = outcome::with_race(outcome::wrong(launch_cells, &mismatch, max_error), race);
                return Ok(outcome::with_bounds(wrong, trespasses, &ready.guards));
            }
        };
        let mut timed = time::time(&allocated, loaded, &settings, effort, instruments)?;
        // Judging may need the device, which a counting run can leave stuck.
        let mut judgement = judge::judge(&timed, &preparer.ceilings, instruments)?;
        timed.measurement.workload.dead =
            dead_work::Search { gpu, preparer, allocated: &allocated, verified: &verified, timed: &timed }.run(pool)?;
        if timed.measurement.workload.dead.is_some() {
            judgement = judge::judge(&timed, &preparer.ceilings, instruments)?;
        }
        let mut division = sections::Division::Whole;
        if ready.counting.is_some() {
            division = sections::divide(&allocated, auto, &settings, pool, instruments)?;
            announce(Step::Counting);
        }
        let findings = audit::Audit {
            allocated: &allocated,
            checks: &verified.checks,
            timed: &timed,
            division: &division,
            judgement: &judgement,
            ceilings: &preparer.ceilings,
        }
        .run(ready, pool)?;

        let steps = Steps { launch_cells, sizing_run_ms, verified, timed, judgement, findings };
        Ok(outcome::with_bounds(outcome::timed(point, steps, &preparer.options)?, trespasses, &ready.guards))
    }
}

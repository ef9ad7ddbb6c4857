//! Measures one point on the device: verify, time, judge, audit.

mod allocated;
mod audit;
mod backend;
mod instruments;
mod judge;
mod launch_cells;
mod metrics;
mod outcome;
mod output_check;
mod references;
#[cfg(test)]
mod tests;
mod time;
mod verify;

use super::dump::Dump;
use super::prepare::{Preparer, ReadyJob};
use crate::experiment::Point;
use crate::measure::{Telemetry, settings_for};
use crate::protocol::{Effort, Outcome};
use crate::results::PointId;
use crate::support::error::Result;
use crate::vulkan::{Gpu, ResourcePool};
use allocated::AllocatedPoint;
use instruments::Instruments;
use outcome::Steps;
use references::ReferenceOutputs;
use std::sync::Arc;
use verify::Verification;

/// What measuring keeps from point to point. It is used only on the worker's main thread.
pub struct Measurer {
    pool: ResourcePool,
    instruments: Instruments,
    references: ReferenceOutputs,
}

impl Measurer {
    pub fn new(gpu: &Arc<Gpu>, preparer: &Preparer, telemetry: Telemetry) -> Result<Self> {
        let instruments = Instruments::new(gpu, preparer, telemetry)?;
        Ok(Self { pool: ResourcePool::new(gpu)?, instruments, references: ReferenceOutputs::default() })
    }

    /// Keeps a GPU busy for a few milliseconds.
    pub fn keep_warm(&mut self) -> Result<()> {
        self.instruments.pacer.keep_warm(&mut self.instruments.kernels)?;
        Ok(())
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
        let Self { pool, instruments, references } = self;
        let expected = references.for_checks(ready, pool, &preparer.inputs)?;
        let allocated = AllocatedPoint::new(pool, &preparer.inputs, point, &ready.job, &ready.pipelines)?;
        let point = &allocated.point;
        let settings = settings_for(effort, allocated.job.settings);
        let mut loaded = allocated.load(pool)?;
        let sizing_run_ms = instruments.size_if_auto(&mut loaded, settings.auto_ms)?;
        let launch_cells = launch_cells::of(&allocated, loaded.auto);

        let dump = preparer.options.dump.as_deref().map(|folder| Dump { folder, id: id.as_str() });
        let verified = match verify::verify(point, &mut loaded, expected, dump, &mut instruments.pacer)? {
            Verification::Passed(verified) => verified,
            Verification::Failed { mismatch, max_error } => {
                return Ok(outcome::wrong(launch_cells, &mismatch, max_error));
            }
        };
        let timed = time::time(&allocated, loaded, &settings, effort, instruments)?;
        let judgement = judge::judge(&timed, &preparer.ceilings, instruments)?;
        let findings = audit::Audit {
            allocated: &allocated,
            checks: &verified.checks,
            timed: &timed,
            judgement: &judgement,
            ceilings: &preparer.ceilings,
        }
        .run(ready.counting.as_ref(), pool)?;

        let steps = Steps { launch_cells, sizing_run_ms, verified, timed, judgement, findings };
        outcome::timed(point, steps, &preparer.options)
    }
}

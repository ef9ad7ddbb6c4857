//! The last step: what limits the point, from a counting run in an audit, and else from its declared work.

use super::allocated::AllocatedPoint;
use super::output_check::{OutputCheck, apply_all};
use super::time::Timed;
use crate::audit::{Counting, Demand, Findings, Profile, Subject};
use crate::device::ceilings::Ceilings;
use crate::measure::Judgement;
use crate::support::error::{Error, Result};
use crate::vulkan::{LoadedJob, ResourcePool};
use crate::worker::prepare::ReadyJob;

/// What the earlier steps give an audit.
pub struct Audit<'a> {
    pub allocated: &'a AllocatedPoint<'a>,
    pub checks: &'a [OutputCheck],
    pub timed: &'a Timed,
    pub judgement: &'a Judgement,
    pub ceilings: &'a Ceilings,
}

impl Audit<'_> {
    pub fn run(&self, ready: &ReadyJob, pool: &mut ResourcePool) -> Result<Findings> {
        let profile = match &ready.counting {
            None => return Ok(self.by_declaration()),
            Some(_) if self.allocated.is_guarded => Err(Error::runtime("the shader loads out of bounds")),
            Some(Ok(counting)) => self.count(counting, pool),
            Some(Err(error)) => Err(error.clone()),
        };
        match profile {
            Ok(profile) => Ok(Findings::by_counts(&self.subject(), &profile, self.demand())),
            Err(error) => not_counted(self.by_declaration(), error),
        }
    }

    fn subject(&self) -> Subject<'_> {
        Subject {
            measurement: &self.timed.measurement,
            floor_ms: self.judgement.floor_ms,
            device: self.allocated.device(),
            ceilings: self.ceilings,
        }
    }

    fn by_declaration(&self) -> Findings {
        // In a row that is doubted, the declaration may be just what is wrong.
        if self.judgement.doubt.is_some() { Findings::default() } else { Findings::by_declaration(&self.subject()) }
    }

    fn demand(&self) -> Option<Demand> {
        let launch = self.allocated.job.leading_launch()?;
        let registers = self.allocated.pipeline_of(launch).and_then(|pipeline| pipeline.registers);
        Some(Demand::of(launch, self.timed.auto, registers, self.allocated.device()))
    }

    /// One untimed run of the instrumented copy, which must pass the same checks.
    fn count(&self, counting: &Counting, pool: &mut ResourcePool) -> Result<Profile> {
        let job = counting.apply(&self.allocated.job);
        pool.allocate(&job)?;
        let mut loaded = LoadedJob::new(pool, &job, self.allocated.pipelines)?;
        loaded.auto = self.timed.auto;
        loaded.refresh()?;
        loaded.run(1)?;
        if let Some(mismatch) = apply_all(self.checks, &self.allocated.point, &mut loaded)?.mismatch {
            return Err(Error::runtime(format!("the instrumented shader computes something else: {mismatch}")));
        }
        counting.profile(&self.allocated.job, |position| loaded.bytes(position))
    }
}

/// The timing stands when counting fails, unless the point is to be tried again.
pub fn not_counted(findings: Findings, error: Error) -> Result<Findings> {
    if error.is_transient() { Err(error) } else { Ok(findings.not_counted(&error)) }
}

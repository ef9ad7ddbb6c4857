//! The last step: what limits the point, from the counting and tracing runs in an audit, and else from its declared work.

use super::allocated::AllocatedPoint;
use super::copy_run::CopyRun;
use super::output_check::{OutputCheck, apply_all};
use super::time::Timed;
use super::trace::trace;
use crate::audit::races::find_race;
use crate::audit::{Counting, Demand, Findings, Launched, Profile, Subject, Traces, Traffic};
use crate::device::ceilings::Ceilings;
use crate::measure::Judgement;
use crate::plan::{Launch, product};
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::ResourcePool;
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
        let traces = match (&profile, &ready.tracing) {
            (_, None) => Ok(Traces::default()),
            // The device may still be busy with the counting copy.
            (Err(error), _) if error.is_transient() || error.kind() == Kind::Timeout => Err(error.clone()),
            (_, Some(Ok(tracing))) => trace(self.allocated, tracing, self.timed.auto, pool),
            (_, Some(Err(error))) => Err(error.clone()),
        };
        let mut findings = match (profile, &traces) {
            (_, Err(error)) if error.is_transient() => return Err(error.clone()),
            (Ok(profile), Ok(traces)) => self.by_counts(&profile, &Traffic::new(traces, &profile, self.ceilings)),
            (Ok(profile), Err(error)) => self.by_counts(&profile, &Traffic::unknown(error)),
            (Err(error), _) => not_counted(self.by_declaration(), error)?,
        };
        // Even without counts: a race is a likely reason for a copy to compute something else.
        if let Ok(traces) = &traces {
            findings.race = traces.by_program.values().find_map(find_race);
        }
        Ok(findings)
    }

    fn by_counts(&self, profile: &Profile, traffic: &Traffic) -> Findings {
        Findings::by_counts(&self.subject(), profile, traffic, &self.launched())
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

    /// Each timed program once, that of the leading launch first.
    fn launched(&self) -> Vec<Launched> {
        let job = &self.allocated.job;
        let mut launched = Vec::from_iter(job.leading_launch().map(|launch| self.describe(launch)));
        for pass in job.timed() {
            for launch in pass.launches() {
                let key = launch.program.key();
                match launched.iter_mut().find(|known| known.key == key) {
                    Some(known) => {
                        known.dispatches += pass.times();
                        // The largest takes the most time.
                        known.demand.groups = known.demand.groups.max(launch.groups(self.timed.auto).map(product));
                    }
                    None => launched.push(Launched { dispatches: pass.times(), ..self.describe(launch) }),
                }
            }
        }
        launched
    }

    fn describe(&self, launch: &Launch) -> Launched {
        let statistics = self.allocated.statistics_of(launch);
        Launched {
            key: launch.program.key(),
            dispatches: 0,
            demand: Demand::of(launch, self.timed.auto, &statistics, self.allocated.device()),
            spill_bytes: statistics.spill_bytes,
        }
    }

    /// One untimed run of the instrumented copy, which must pass the same checks.
    fn count(&self, counting: &Counting, pool: &mut ResourcePool) -> Result<Profile> {
        let job = counting.apply(&self.allocated.job);
        let mut loaded =
            CopyRun { copy: &job, pipelines: self.allocated.pipelines, auto: self.timed.auto }.run(pool)?;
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

//! The last step: what limits the point, from the counting and tracing runs in an audit, and else from its declared work.

use super::allocated::AllocatedPoint;
use super::copy_run::CopyRun;
use super::output_check::{OutputCheck, apply_all};
use super::sections::{Division, TimedSection};
use super::time::Timed;
use super::trace::trace;
use crate::audit::races::find_race;
use crate::audit::{
    CountedSection, Counting, Counts, Demand, Findings, Launched, Note, Profile, Subject, Traces, Traffic,
};
use crate::device::ceilings::Ceilings;
use crate::measure::{Judgement, WorkingSet, Workload};
use crate::plan::{Job, Launch, product};
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::ResourcePool;
use crate::worker::prepare::ReadyJob;
use indexmap::IndexSet;

/// The counts of a run, and those of each of its timed sections.
struct Profiles {
    whole: Profile,
    sections: Vec<Profile>,
}

/// What the earlier steps give an audit.
pub struct Audit<'a> {
    pub allocated: &'a AllocatedPoint<'a>,
    pub checks: &'a [OutputCheck],
    pub timed: &'a Timed,
    pub division: &'a Division,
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
            (Ok(profiles), traces) => self.by_counts(profiles, traces),
            (Err(error), _) => not_counted(self.by_declaration(), error)?,
        };
        // Even without counts: a race is a likely reason for a copy to compute something else.
        if let Ok(traces) = &traces {
            findings.race = traces.by_program.values().find_map(find_race);
        }
        Ok(findings)
    }

    fn by_counts(&self, profiles: Profiles, traces: &Result<Traces>) -> Findings {
        let job = &self.allocated.job;
        let mut sections = Vec::new();
        for (TimedSection { section, share }, profile) in self.sections().iter().zip(profiles.sections) {
            let job = job.only(section);
            let dispatches = job.timed().map(|pass| pass.repeat).sum();
            sections.push(CountedSection {
                name: section.name.clone(),
                share: *share,
                workload: Workload { dispatches, working_set: WorkingSet::of(&job), ..Workload::default() },
                counts: self.counts(&job, profile, traces),
            });
        }
        let mut findings = Findings::by_counts(&self.subject(), &self.counts(job, profiles.whole, traces), &sections);
        if matches!(self.division, Division::Unknown) {
            findings.qualify(Note::WeighedTogether);
        }
        let added: IndexSet<&String> = job.timed_launches().flat_map(|launch| &launch.program.module.note).collect();
        for note in added {
            findings.qualify(Note::Added(note.clone()));
        }
        findings
    }

    fn sections(&self) -> &[TimedSection] {
        if let Division::Known(sections) = self.division { sections } else { &[] }
    }

    fn counts(&self, job: &Job, profile: Profile, traces: &Result<Traces>) -> Counts {
        let traffic = match traces {
            Ok(traces) => Traffic::new(traces, &profile, self.ceilings),
            Err(error) => Traffic::unknown(error),
        };
        Counts { profile, traffic, launched: self.launched(job) }
    }

    fn subject(&self) -> Subject<'_> {
        Subject {
            workload: &self.timed.measurement.workload,
            time_ms: self.timed.measurement.timing.time.median,
            is_crowded: false,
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
    fn launched(&self, job: &Job) -> Vec<Launched> {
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
            demand: Demand::of(
                launch,
                &self.allocated.job.settings,
                self.timed.auto,
                &statistics,
                self.allocated.device(),
            ),
            spill_bytes: statistics.spill_bytes,
        }
    }

    /// One untimed run of the instrumented copy, which must pass the same checks.
    fn count(&self, counting: &Counting, pool: &mut ResourcePool) -> Result<Profiles> {
        let job = counting.apply(&self.allocated.job);
        let mut loaded =
            CopyRun { copy: &job, pipelines: self.allocated.pipelines, auto: self.timed.auto }.run(pool)?;
        if let Some(mismatch) = apply_all(self.checks, &self.allocated.point, &mut loaded)?.mismatch {
            return Err(Error::runtime(format!("the instrumented shader computes something else: {mismatch}")));
        }
        let whole = counting.profile(&self.allocated.job, |position| loaded.bytes(position))?;
        let mut sections = Vec::new();
        for TimedSection { section, .. } in self.sections() {
            sections.push(counting.profile(&self.allocated.job.only(section), |position| loaded.bytes(position))?);
        }
        Ok(Profiles { whole, sections })
    }
}

/// The timing stands when counting fails, unless the point is to be tried again.
pub fn not_counted(findings: Findings, error: Error) -> Result<Findings> {
    if error.is_transient() { Err(error) } else { Ok(findings.not_counted(&error)) }
}

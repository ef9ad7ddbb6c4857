//! Holds the counts of a run, or of one section of it, against its time.

use super::cause::{Diagnosis, Evidence, Launched, Scope, moved_bytes};
use super::profile::Profile;
use super::roofline::Placement;
use super::subject::Subject;
use super::traffic::Traffic;
use crate::measure::Workload;

/// What the instrumented copies found of some passes.
pub struct Counts {
    pub profile: Profile,
    pub traffic: Traffic,
    /// That of the leading launch comes first.
    pub launched: Vec<Launched>,
}

/// Passes of a run that have a time and counts of their own.
pub struct CountedSection {
    pub name: String,
    /// Of the run's time.
    pub share: f64,
    pub workload: Workload,
    pub counts: Counts,
}

/// Where some passes stand under the roofs, and what keeps them there.
pub struct Weighed {
    pub diagnosis: Diagnosis,
    pub placement: Placement,
    /// False if some code could not be followed, and is taken as it is written.
    pub is_forecast: bool,
    pub outgrows_caches: bool,
}

impl Weighed {
    pub fn of(subject: &Subject, Counts { profile, traffic, launched }: &Counts) -> Self {
        let evidence = Evidence::gather(subject, profile, traffic, launched);
        let mut work = subject.timed_work(evidence.mix, moved_bytes(&evidence), profile.lane_use().unwrap_or(1.0));
        work.working_set = evidence.working_set;
        Self {
            diagnosis: Diagnosis::of(&evidence),
            placement: work.place(subject.ceilings),
            is_forecast: evidence.is_forecast,
            outgrows_caches: evidence.working_set.outgrows_caches,
        }
    }

    pub fn of_section(whole: &Subject, section: &CountedSection, is_crowded: bool) -> Self {
        let subject =
            Subject { workload: &section.workload, time_ms: whole.time_ms * section.share, is_crowded, ..*whole };
        let mut weighed = Self::of(&subject, &section.counts);
        weighed.diagnosis.scope = Some(Scope { name: section.name.clone(), share: section.share });
        weighed
    }
}

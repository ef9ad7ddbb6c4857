//! Looks for declared work that cannot happen. Most points need only what their code shows; the others are compiled
//! again with line numbers, and counted if the data decides how much they do.

use super::allocated::AllocatedPoint;
use super::copy_run::CopyRun;
use super::time::Timed;
use super::verify::Verified;
use crate::audit::Counting;
use crate::measure::{DeadWork, Declaration, JobRun, Survey};
use crate::plan::{Action, Job};
use crate::support::digest::Digest;
use crate::support::error::{Kind, Result};
use crate::vulkan::{Gpu, Pipelines, ResourcePool};
use crate::worker::prepare::Preparer;
use std::collections::HashMap;
use std::sync::Arc;

/// Counting can take ten times as long as the run, and few drivers' watchdogs wait for more than ten seconds.
const LONGEST_COUNTED_MS: f64 = 1000.0;

/// What the search needs of a timed point.
pub struct Search<'a> {
    pub gpu: &'a Arc<Gpu>,
    pub preparer: &'a Preparer,
    pub allocated: &'a AllocatedPoint<'a>,
    pub verified: &'a Verified,
    pub timed: &'a Timed,
}

impl Search<'_> {
    /// May overwrite the point's data.
    pub fn run(&self, pool: &mut ResourcePool) -> Result<Option<DeadWork>> {
        let is_verified = !self.verified.checks.is_empty() && !self.verified.proves_nothing;
        let declared = Declaration { work: &self.timed.measurement.workload.declared, is_verified };
        let survey = Survey::of(self.run_of(&self.allocated.job), declared);
        let is_counted = survey.needs_counts && self.timed.measurement.timing.time.min <= LONGEST_COUNTED_MS;
        if self.allocated.is_guarded || (survey.found.is_none() && !is_counted) {
            return Ok(None);
        }
        let job = self.as_written()?;
        if is_counted {
            match self.count(&job, pool) {
                Ok(lanes) => {
                    return Ok(DeadWork::by_counts(self.run_of(&job), declared, |launch| {
                        &lanes[&launch.program.key()]
                    }));
                }
                // The timing stands without counts.
                Err(error)
                    if matches!(error.kind(), Kind::Unsupported | Kind::Invalid | Kind::Timeout | Kind::DeviceLost) => {
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Survey::of(self.run_of(&job), declared).found)
    }

    fn run_of<'j>(&self, job: &'j Job) -> JobRun<'j> {
        JobRun { job, auto: self.timed.auto, subgroup_size: self.allocated.device().subgroup_size }
    }

    /// The job with its timed shaders unoptimised, so that they still have their dead code, and with line numbers.
    fn as_written(&self) -> Result<Job> {
        let mut job = Job::clone(&self.allocated.job);
        for action in job.passes.iter_mut().filter(|pass| pass.timed).flat_map(|pass| &mut pass.actions) {
            let Action::Launch(launch) = action else { continue };
            launch.request = launch.request.with_lines();
            launch.request.options.optimize = false;
            launch.program.module = self.preparer.inputs.compiler.compile(&launch.request).module.clone()?;
        }
        Ok(job)
    }

    /// The lanes that enter each block in one run from fresh data, by the key of the program.
    fn count(&self, job: &Job, pool: &mut ResourcePool) -> Result<HashMap<Digest, Vec<f64>>> {
        let counting = Counting::new(job, &self.preparer.inputs.compiler, self.allocated.device())?;
        let counted = counting.apply(job);
        let mut pipelines = Pipelines::new();
        self.preparer.create_pipelines(self.gpu, &counted, &mut pipelines)?;
        let mut loaded = CopyRun { copy: &counted, pipelines: &pipelines, auto: self.timed.auto }.run(pool)?;
        counting.lanes(job, |position| loaded.bytes(position))
    }
}

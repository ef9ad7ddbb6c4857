//! A point whose buffers and images are on the device.

use crate::data::DataFile;
use crate::device::Device;
use crate::device::statistics::Statistics;
use crate::experiment::Point;
use crate::plan::{self, Action, Grid, Inputs, Job, Launch};
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{IndirectCounts, LoadedJob, Pipelines, ResourcePool};
use crate::worker::guards::{GuardedJob, Guards, Trespasses};
use std::borrow::Cow;

/// A point and its job, with the true addresses of their buffers and the true counts of indirect dispatches.
pub struct AllocatedPoint<'a> {
    pub point: Point<'a>,
    pub job: Cow<'a, Job>,
    /// Whether `job` has become the guarded copy.
    pub is_guarded: bool,
    pub guards: &'a Guards,
    /// None where no shader needs guarding.
    pub guarded: Option<GuardedJob>,
    pub pipelines: &'a Pipelines,
}

impl<'a> AllocatedPoint<'a> {
    pub fn new(
        pool: &mut ResourcePool,
        inputs: &Inputs,
        point: &Point<'a>,
        job: &'a Job,
        guards: &'a Guards,
        pipelines: &'a Pipelines,
    ) -> Result<Self> {
        let mut guarded = guards.apply(point, job);
        // The copy has all the job's resources, and then its own.
        let point = point.with_addresses(pool.allocate(guarded.as_ref().map_or(job, |guarded| &guarded.job))?);
        let mut job = Cow::Borrowed(job);
        if point.space.experiment.uses_addresses {
            job = Cow::Owned(plan_again(&point, inputs, &job)?);
            guarded = guards.apply(&point, &job);
        }
        let mut allocated = Self { point, job, is_guarded: false, guards, guarded, pipelines };
        if allocated.job.has_indirect_dispatch() {
            allocated.fill_in_indirect_counts(pool)?;
        }
        Ok(allocated)
    }

    /// The guarded copy runs for that, as no shader has yet been seen to stay within bounds.
    fn fill_in_indirect_counts(&mut self, pool: &mut ResourcePool) -> Result<()> {
        let safe = self.guarded.as_ref().map_or(&*self.job, |guarded| &guarded.job);
        let counts = LoadedJob::new(pool, safe, self.pipelines)?.read_indirect_counts(self.job.persists())?;
        for job in
            [Some(self.job.to_mut()), self.guarded.as_mut().map(|guarded| &mut guarded.job)].into_iter().flatten()
        {
            for IndirectCounts { pass, number, groups: found } in &counts {
                if let Action::Launch(launch) = &mut job.passes[*pass].actions[*number]
                    && let Grid::Indirect { groups, .. } = &mut launch.grid
                {
                    *groups = *found;
                }
            }
        }
        Ok(())
    }

    /// The job, unless it loads out of bounds: that can take the device down, so its guarded copy stands in.
    pub fn safe_job(&self, trespasses: &Trespasses) -> &Job {
        match &self.guarded {
            Some(guarded) if trespasses.load.is_some() => &guarded.job,
            _ => &self.job,
        }
    }

    /// Goes on with the [`Self::safe_job`].
    pub fn make_safe(&mut self, trespasses: &Trespasses) {
        if trespasses.load.is_some() {
            self.job = Cow::Owned(self.safe_job(trespasses).clone());
            self.is_guarded = true;
        }
    }

    /// Binds the job, and gives it fresh data. `pool` must have allocated nothing else since.
    pub fn load<'b>(&'b self, pool: &'b mut ResourcePool, auto: [u32; 3]) -> Result<LoadedJob<'b>> {
        let mut loaded = LoadedJob::new(pool, &self.job, self.pipelines)?;
        loaded.auto = auto;
        loaded.refresh()?;
        Ok(loaded)
    }

    pub fn device(&self) -> &Device {
        &self.point.space.device
    }

    pub fn statistics_of(&self, launch: &Launch) -> Statistics {
        let pipeline = self.pipelines.get(&self.job.pipeline_key(launch));
        pipeline.map(|pipeline| pipeline.statistics.clone()).unwrap_or_default()
    }
}

/// Plans a point that has its addresses now. It must see the data files that its identity names, which are `first`'s.
pub fn plan_again(point: &Point, inputs: &Inputs, first: &Job) -> Result<Job> {
    let job = plan::plan(point, inputs).job?;
    for (named, seen) in data_files(first).into_iter().zip(data_files(&job)) {
        if named.digest != seen.digest {
            return Err(Error::new(Kind::Disturbed, format!("{} changed while it was in use", named.path.display())));
        }
    }
    Ok(job)
}

fn data_files(job: &Job) -> Vec<&DataFile> {
    let mut files = Vec::new();
    for resource in &job.resources {
        files.extend(resource.contents.file());
        if let Some(file) = &resource.expected_file {
            files.push(&**file);
        }
    }
    files
}

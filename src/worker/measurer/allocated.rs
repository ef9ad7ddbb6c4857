//! A point whose buffers and images are on the device.

use crate::data::{DataFile, Fill};
use crate::device::Device;
use crate::experiment::Point;
use crate::plan::{self, Inputs, Job, Launch};
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{LoadedJob, Pipeline, Pipelines, ResourcePool};
use std::borrow::Cow;

/// A point and its job, with the true addresses of their buffers.
pub struct AllocatedPoint<'a> {
    pub point: Point<'a>,
    pub job: Cow<'a, Job>,
    pub pipelines: &'a Pipelines,
}

impl<'a> AllocatedPoint<'a> {
    pub fn new(
        pool: &mut ResourcePool,
        inputs: &Inputs,
        point: &Point<'a>,
        job: &'a Job,
        pipelines: &'a Pipelines,
    ) -> Result<Self> {
        let point = point.with_addresses(pool.allocate(job)?);
        let job = if point.space.experiment.uses_addresses {
            Cow::Owned(plan_again(&point, inputs, job)?)
        } else {
            Cow::Borrowed(job)
        };
        Ok(Self { point, job, pipelines })
    }

    /// Binds the job, and gives it fresh data. `pool` must have allocated nothing else since.
    pub fn load<'b>(&'b self, pool: &'b mut ResourcePool) -> Result<LoadedJob<'b>> {
        let mut loaded = LoadedJob::new(pool, &self.job, self.pipelines)?;
        loaded.refresh()?;
        Ok(loaded)
    }

    pub fn device(&self) -> &Device {
        &self.point.space.device
    }

    pub fn pipeline_of(&self, launch: &Launch) -> Option<&Pipeline> {
        self.pipelines.get(&launch.program.key()).map(|pipeline| &**pipeline)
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
        if let Fill::File(file) = &resource.contents.fill {
            files.push(&**file);
        }
        if let Some(file) = &resource.expected_file {
            files.push(&**file);
        }
    }
    files
}

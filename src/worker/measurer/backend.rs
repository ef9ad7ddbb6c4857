//! What `measure` asks of a device, over Vulkan.

use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Point, Space};
use crate::measure::{Batch, Clock, ReferenceKernel, ReferenceKernels, Restorable, Start, Timer};
use crate::plan::{self, Inputs, Job};
use crate::support::error::Result;
use crate::vulkan::{Build, Capture, Gpu, LoadedJob, Pipeline, Pipelines, ResourcePool};
use enum_map::EnumMap;
use std::sync::Arc;
use std::time::Instant;

impl Clock for LoadedJob<'_> {
    fn now(&self) -> Instant {
        Instant::now()
    }
}

impl Timer for LoadedJob<'_> {
    fn device(&self) -> &Device {
        LoadedJob::device(self)
    }

    fn run(&mut self, count: usize) -> Result<Batch> {
        LoadedJob::run(self, count)
    }

    fn most_runs_at_once(&self) -> usize {
        LoadedJob::most_runs_at_once(self)
    }

    fn set_groups(&mut self, groups: [u32; 3]) {
        self.auto = groups;
    }
}

impl Restorable for LoadedJob<'_> {
    fn start_from(&mut self, start: Start) {
        LoadedJob::start_from(self, start);
    }

    fn keep_leftovers(&mut self) -> Result<()> {
        LoadedJob::keep_leftovers(self)
    }
}

/// The points of `reference_kernels.toml`, with a pool of their own so that they can run between a point's runs.
pub struct VulkanKernels {
    gpu: Arc<Gpu>,
    inputs: Arc<Inputs>,
    space: Space,
    pool: ResourcePool,
    /// Each is planned when it is first needed.
    prepared: EnumMap<ReferenceKernel, Option<PreparedKernel>>,
}

struct PreparedKernel {
    job: Job,
    pipelines: Pipelines,
}

impl PreparedKernel {
    fn new(gpu: &Arc<Gpu>, point: &Point, inputs: &Inputs) -> Result<Self> {
        let job = plan::plan(point, inputs).job?;
        let mut pipelines = Pipelines::new();
        for launch in job.launches() {
            let build = Build { vertex: None, disk: inputs.compiler.disk.as_ref(), capture: Capture::Statistics };
            let pipeline = Pipeline::new(gpu, &launch.program, build)?;
            pipelines.insert(job.pipeline_key(launch), Arc::new(pipeline));
        }
        Ok(Self { job, pipelines })
    }

    /// What `slot` holds, after it is filled if it was empty.
    fn kept_in(slot: &mut Option<Self>, prepare: impl FnOnce() -> Result<Self>) -> Result<&Self> {
        match slot {
            Some(prepared) => Ok(prepared),
            None => Ok(slot.insert(prepare()?)),
        }
    }
}

pub fn reference_space(device: Arc<Device>) -> Result<Space> {
    let file = ExperimentFile {
        path: "reference_kernels.toml".into(),
        text: include_str!("reference_kernels.toml").into(),
        ..ExperimentFile::default()
    };
    Space::new(Arc::new(Experiment::parse(file)?), device, MOST_SWEPT_POINTS)
}

pub fn point_of(space: &Space, kernel: ReferenceKernel) -> Point<'_> {
    space.point(0).replaced(&[("kernel".into(), <&str>::from(kernel).into())])
}

impl VulkanKernels {
    pub fn new(gpu: &Arc<Gpu>, inputs: Arc<Inputs>, device: Arc<Device>) -> Result<Self> {
        let space = reference_space(device)?;
        Ok(Self { gpu: gpu.clone(), inputs, space, pool: ResourcePool::new(gpu)?, prepared: EnumMap::default() })
    }
}

impl Clock for VulkanKernels {
    fn now(&self) -> Instant {
        Instant::now()
    }
}

impl ReferenceKernels for VulkanKernels {
    fn device(&self) -> &Device {
        &self.space.device
    }

    fn load(&mut self, kernel: ReferenceKernel) -> Result<impl Timer> {
        let prepare = || PreparedKernel::new(&self.gpu, &point_of(&self.space, kernel), &self.inputs);
        let PreparedKernel { job, pipelines } = PreparedKernel::kept_in(&mut self.prepared[kernel], prepare)?;
        self.pool.allocate(job)?;
        let mut loaded = LoadedJob::new(&mut self.pool, job, pipelines)?;
        loaded.refresh()?;
        Ok(loaded)
    }

    fn work(&mut self, kernel: ReferenceKernel, groups: [u32; 3]) -> Result<f64> {
        let point = point_of(&self.space, kernel);
        let prepare = || PreparedKernel::new(&self.gpu, &point, &self.inputs);
        let prepared = PreparedKernel::kept_in(&mut self.prepared[kernel], prepare)?;
        // Each declares at most one kind of work.
        match plan::work(&point, &prepared.job, groups)?.into_values().flatten().next() {
            Some(amount) => amount.number(),
            None => Ok(0.0),
        }
    }
}

//! All that a point needs before it goes on the device: plans, shaders and pipelines. Runs on every core.

use super::emit;
use crate::audit::Counting;
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::experiment::{Expected, Experiment, MOST_SEARCHED_POINTS, Point, Space};
use crate::plan::{Inputs, Job, plan};
use crate::protocol::{Options, Setup, Task};
use crate::results::PointId;
use crate::shader::{Compiler, Stage};
use crate::support::cache::{DiskCache, Memo};
use crate::support::digest::Digest;
use crate::support::encoding::stable_digest;
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{Gpu, Pipeline, Pipelines, VERTEX_SHADER};
use std::sync::Arc;

pub struct Preparer {
    pub device: Arc<Device>,
    pub spaces: Vec<Space>,
    pub inputs: Arc<Inputs>,
    pub options: Options,
    pub ceilings: Ceilings,
    pipelines: Memo<Digest, Result<Arc<Pipeline>>>,
}

/// The point whose output a check expects.
pub struct Reference<'a> {
    pub point: Point<'a>,
    pub identity: Digest,
    pub job: Job,
}

pub struct ReadyJob<'a> {
    pub job: Job,
    /// For each of the experiment's checks.
    pub references: Vec<Option<Reference<'a>>>,
    /// In an audit: the instrumented shaders, or why there are none.
    pub counting: Option<Result<Counting>>,
    pub pipelines: Pipelines,
}

pub struct Prepared<'a> {
    pub point: Point<'a>,
    pub id: PointId,
    pub work: Result<ReadyJob<'a>>,
}

/// A reference that the device cannot run leaves the point unchecked, which is no mere skip.
pub fn blame_reference(error: Error, reference: &Point) -> Error {
    let kind = if error.kind() == Kind::Unsupported { Kind::Runtime } else { error.kind() };
    error.with_kind(kind).context(format_args!("the reference point ({}) cannot run", reference.describe()))
}

impl Preparer {
    pub fn new(Setup { device, sources, options, ceilings }: Setup) -> Result<Self> {
        let device = Arc::new(device);
        let space = |source| Space::new(Arc::new(Experiment::parse(source)?), device.clone(), MOST_SEARCHED_POINTS);
        let spaces = sources.into_iter().map(space).collect::<Result<_>>()?;
        let inputs = Arc::new(Inputs::new(Compiler::new((!options.no_cache).then(DiskCache::open))));
        Ok(Self { device, spaces, inputs, options, ceilings, pipelines: Memo::new(256) })
    }

    pub fn plan(&self, task: &Task) -> Prepared<'_> {
        let point = self.spaces[task.experiment].point(task.index);
        let planned = plan(&point, &self.inputs);
        let mut identities = vec![planned.identity];
        let mut reference = |expected: &Expected| {
            let Expected::Point(replacements) = expected else { return Ok(None) };
            let values = replacements
                .iter()
                .map(|(name, value)| Ok((name.clone(), value.eval(&point)?)))
                .collect::<Result<Vec<_>>>()?;
            let point = point.replaced(&values);
            let planned = plan(&point, &self.inputs);
            identities.push(planned.identity);
            let job = planned.job.map_err(|error| blame_reference(error, &point))?;
            Ok(Some(Reference { point, identity: planned.identity, job }))
        };
        let work = planned.job.and_then(|job| {
            let references =
                point.space.experiment.checks.iter().map(|check| reference(&check.expected)).collect::<Result<_>>()?;
            let counting = self.options.audit.then(|| Counting::new(&job, &self.inputs.compiler, &self.device));
            Ok(ReadyJob { job, references, counting, pipelines: Pipelines::new() })
        });
        let mut prepared = Prepared { id: PointId::of(&stable_digest(&identities)), point, work };
        if let Some(folder) = &self.options.emit
            && let Err(error) = emit::emit(folder, &prepared, planned.rejected.as_ref(), &self.inputs.compiler)
        {
            prepared.work = Err(error);
        }
        prepared
    }

    pub fn create_pipelines(&self, gpu: &Arc<Gpu>, work: &mut ReadyJob) -> Result<()> {
        let mut create = |job: &Job| -> Result<()> {
            for program in job.launches().map(|launch| &launch.program) {
                let compiler = &self.inputs.compiler;
                let pipeline = self.pipelines.get(program.key(), || {
                    let vertex =
                        (!program.is_compute()).then(|| compiler.built_in(VERTEX_SHADER, Stage::Vertex)).transpose()?;
                    Pipeline::new(gpu, program, vertex.as_deref(), compiler.disk.as_ref()).map(Arc::new)
                });
                work.pipelines.insert(program.key(), pipeline?);
            }
            Ok(())
        };
        create(&work.job)?;
        for reference in work.references.iter().flatten() {
            create(&reference.job).map_err(|error| blame_reference(error, &reference.point))?;
        }
        if let Some(Ok(counting)) = &work.counting
            && let Err(error) = create(&counting.apply(&work.job))
        {
            work.counting = Some(Err(error));
        }
        Ok(())
    }
}

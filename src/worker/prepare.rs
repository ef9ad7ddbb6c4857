//! All that a point needs before it goes on the device: plans, shaders and pipelines. Runs on every core.

use super::emit::Emitter;
use super::events::{announce, send};
use super::guards::{GuardMaker, Guards};
use crate::audit::{Counting, Tracing};
use crate::device::Device;
use crate::device::ceilings::Ceilings;
use crate::experiment::{Expected, Experiment, MOST_SEARCHED_POINTS, Point, Space};
use crate::plan::{Inputs, Job, Launch, Program, check_launch, plan};
use crate::protocol::{Event, LostReferences, Options, Setup, Step};
use crate::results::PointId;
use crate::shader::{Compiler, Request, Stage};
use crate::support::cache::{DiskCache, Memo};
use crate::support::digest::{Digest, hex};
use crate::support::encoding::stable_digest;
use crate::support::error::{Error, Kind, Result};
use crate::vulkan::{Build, Capture, Gpu, Pipeline, Pipelines, VERTEX_SHADER};
use std::path::Path;
use std::sync::Arc;

/// As many as the largest batch has points.
const REMEMBERED_PIPELINES: usize = 256;

/// Turns points into jobs with their pipelines, from any thread.
pub struct Preparer {
    pub device: Arc<Device>,
    pub spaces: Vec<Space>,
    pub inputs: Arc<Inputs>,
    pub options: Options,
    pub ceilings: Ceilings,
    pub lost_references: LostReferences,
    guard_maker: GuardMaker,
    pipelines: Memo<Digest, Result<Arc<Pipeline>>>,
}

/// The point whose output a check expects.
pub struct Reference<'a> {
    pub point: Point<'a>,
    pub identity: Digest,
    pub job: Job,
    pub guards: Guards,
}

/// A job with all else that measuring it takes.
pub struct ReadyJob<'a> {
    pub job: Job,
    pub guards: Guards,
    /// For each of the experiment's checks.
    pub references: Vec<Option<Reference<'a>>>,
    /// In an audit: the counting shaders, or why there are none.
    pub counting: Option<Result<Counting>>,
    /// The same for the tracing shaders.
    pub tracing: Option<Result<Tracing>>,
    pub pipelines: Pipelines,
}

impl ReadyJob<'_> {
    pub fn uses_shared_memory(&self) -> bool {
        self.job.timed_launches().any(|launch| launch.interface.shared_bytes > 0)
    }
}

/// A point with its id, and its job or the reason why it has none.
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

/// The narrowest, which invents no idle lanes. None if the pipeline is not among these, or its driver does not tell.
fn chosen_subgroup_size(pipelines: &Pipelines, job: &Job, launch: &Launch) -> Option<u32> {
    pipelines.get(&job.pipeline_key(launch))?.statistics.least_subgroup_size
}

impl Preparer {
    pub fn new(Setup { device, sources, options, ceilings }: Setup) -> Result<Self> {
        let device = Arc::new(device);
        let mut spaces = Vec::new();
        for source in sources {
            spaces.push(Space::new(Arc::new(Experiment::parse(source)?), device.clone(), MOST_SEARCHED_POINTS)?);
        }
        let disk = if options.no_cache { None } else { Some(DiskCache::open()) };
        let inputs = Arc::new(Inputs::new(Compiler::new(disk)));
        let pipelines = Memo::new(REMEMBERED_PIPELINES);
        Ok(Self {
            device,
            spaces,
            inputs,
            options,
            ceilings,
            lost_references: LostReferences::new(),
            guard_maker: GuardMaker::default(),
            pipelines,
        })
    }

    /// All but the guards and the pipelines, which only measuring needs.
    pub fn plan<'a>(&self, point: Point<'a>) -> Prepared<'a> {
        let planned = plan(&point, &self.inputs);
        let mut identities = vec![planned.identity];
        let work = planned.job.and_then(|job| self.complete(&point, job, &mut identities));
        let mut prepared = Prepared { id: PointId::of(&stable_digest(&identities)), point, work };
        if let Some(folder) = &self.options.emit
            && let Err(error) = self.emit(folder, &prepared, planned.rejected.as_ref())
        {
            prepared.work = Err(error.with_kind(Kind::Host));
        }
        prepared
    }

    /// Fails if checking the job would take the device down again.
    pub fn check_references(&self, work: &ReadyJob) -> Result<()> {
        for reference in work.references.iter().flatten() {
            if let Some(status) = self.lost_references.get(&hex(&reference.identity)) {
                let error =
                    Error::runtime(format!("it ended as `{status}` for an earlier point, and is not tried again"));
                return Err(blame_reference(error, &reference.point));
            }
        }
        Ok(())
    }

    /// Lets the supervisor notice a file that is edited during the run, whichever workers read it.
    pub fn report_reads(&self) {
        let reads = self.inputs.compiler.reads.take();
        if !reads.is_empty() {
            send(&Event::Read(reads));
        }
    }

    /// Plans the reference points too, and adds their identities.
    fn complete<'a>(&self, point: &Point<'a>, job: Job, identities: &mut Vec<Digest>) -> Result<ReadyJob<'a>> {
        let mut references = Vec::new();
        for check in &point.space.experiment.checks {
            let Expected::Point(replacements) = &check.expected else {
                references.push(None);
                continue;
            };
            let mut values = Vec::new();
            for (name, value) in replacements {
                values.push((name.clone(), value.eval(point)?));
            }
            let point = point.replaced(&values);
            let planned = plan(&point, &self.inputs);
            identities.push(planned.identity);
            let job = planned.job.map_err(|error| blame_reference(error, &point))?;
            references.push(Some(Reference { point, identity: planned.identity, job, guards: Guards::default() }));
        }
        let counting = self.options.audit.then(|| Counting::new(&job, &self.inputs.compiler, &self.device));
        let tracing = self.options.audit.then(|| Tracing::new(&job, &self.inputs.compiler, &self.device));
        Ok(ReadyJob { job, guards: Guards::default(), references, counting, tracing, pipelines: Pipelines::new() })
    }

    fn emit(&self, folder: &Path, prepared: &Prepared, rejected: Option<&Request>) -> Result<()> {
        let emitter = Emitter::new(folder, &prepared.point, &prepared.id, &self.inputs.compiler);
        if let Some(request) = rejected {
            emitter.write_source(request, 0)?;
        }
        if let Ok(work) = &prepared.work {
            emitter.write_job(&work.job)?;
            if let Some(Ok(counting)) = &work.counting {
                emitter.write_copies(counting.modules(), "counting")?;
            }
            if let Some(Ok(tracing)) = &work.tracing {
                emitter.write_copies(tracing.modules(), "tracing")?;
            }
        }
        Ok(())
    }

    /// Adds the tracing copy outside an audit, where there could be a race for it to show.
    pub fn with_tracing<'a>(&self, mut prepared: Prepared<'a>) -> Prepared<'a> {
        if let Ok(work) = &mut prepared.work
            && work.uses_shared_memory()
        {
            work.tracing = Some(Tracing::new(&work.job, &self.inputs.compiler, &self.device));
        }
        prepared
    }

    pub fn with_guards<'a>(&self, mut prepared: Prepared<'a>) -> Prepared<'a> {
        if let Ok(work) = &mut prepared.work {
            work.guards = self.guard_maker.guards(&prepared.point, &work.job);
            for reference in work.references.iter_mut().flatten() {
                reference.guards = self.guard_maker.guards(&reference.point, &reference.job);
            }
        }
        prepared
    }

    pub fn with_pipelines<'a>(&self, gpu: &Arc<Gpu>, mut prepared: Prepared<'a>) -> Prepared<'a> {
        if let Ok(work) = &mut prepared.work
            && let Err(error) = self.create_all_pipelines(gpu, &prepared.point, work)
        {
            prepared.work = Err(error);
        }
        if let (Some(folder), Ok(work)) = (&self.options.emit, &prepared.work) {
            let emitter = Emitter::new(folder, &prepared.point, &prepared.id, &self.inputs.compiler);
            if let Err(error) = emitter.write_machine_code(&work.job, &work.pipelines, &self.device.name) {
                prepared.work = Err(error.with_kind(Kind::Host));
            }
        }
        prepared
    }

    /// Builds the pipelines that are timed and those of an audit's two copies, side by side where it can.
    fn create_all_pipelines(&self, gpu: &Arc<Gpu>, point: &Point, work: &mut ReadyJob) -> Result<()> {
        let ReadyJob { job, guards, references, counting, tracing, pipelines } = work;
        // A driver that chooses subgroup sizes could give a copy another than the original, which it must wait for.
        if self.device.subgroup_sizes.len() > 1 && (counting.is_some() || tracing.is_some()) {
            self.create_pipelines(gpu, job, pipelines)?;
        }
        let sizes: Vec<_> = job.timed_launches().map(|launch| chosen_subgroup_size(pipelines, job, launch)).collect();
        let create_plain = || {
            let mut pipelines = self.create_with_guards(gpu, point, job, guards)?;
            for Reference { point, job, guards, .. } in references.iter_mut().flatten() {
                let created = self.create_with_guards(gpu, point, job, guards);
                pipelines.extend(created.map_err(|error| blame_reference(error, point))?);
            }
            Ok(pipelines)
        };
        let (plain, (counted, traced)) = rayon::join(create_plain, || {
            rayon::join(
                || self.create_for_copy(gpu, counting, Step::CompilingCounting, &sizes, |copy| copy.apply(job)),
                || {
                    self.create_for_copy(gpu, tracing, Step::CompilingTracing, &sizes, |copy| {
                        copy.with_every_shader(job)
                    })
                },
            )
        });
        for created in [plain, counted, traced] {
            pipelines.extend(created?);
        }
        if let Some(Ok(counting)) = counting {
            counting.note_subgroup_sizes(job, |copy, launch| chosen_subgroup_size(pipelines, copy, launch));
        }
        Ok(())
    }

    /// The timed pipelines of the job that `job_of` makes with an audit's `copy`. One that the driver refuses becomes
    /// the reason. `subgroup_sizes` are those to ask for, by timed launch.
    fn create_for_copy<T>(
        &self,
        gpu: &Arc<Gpu>,
        copy: &mut Option<Result<T>>,
        step: Step,
        subgroup_sizes: &[Option<u32>],
        job_of: impl FnOnce(&T) -> Job,
    ) -> Result<Pipelines> {
        let Some(Ok(shaders)) = copy else { return Ok(Pipelines::new()) };
        announce(step);
        let job = job_of(shaders);
        let gpu = gpu.for_job(&job)?;
        let mut pipelines = Pipelines::new();
        for (launch, size) in job.timed_launches().zip(subgroup_sizes) {
            let key = job.pipeline_key(launch);
            match self.pipelines.get(key, || self.create_pipeline(&gpu, &self.at_subgroup_size(launch, *size))) {
                Ok(pipeline) => drop(pipelines.insert(key, pipeline)),
                Err(error) if error.kind() == Kind::Validation => return Err(error),
                Err(error) => {
                    *copy = Some(Err(error));
                    break;
                }
            }
        }
        Ok(pipelines)
    }

    /// The launch's program, with that size required if it may be.
    fn at_subgroup_size(&self, launch: &Launch, size: Option<u32>) -> Program {
        let mut required = launch.clone();
        required.program.subgroup_size = launch.program.subgroup_size.or(size);
        let is_allowed = launch.program.is_compute() && check_launch(&required, &self.device).is_ok();
        if is_allowed { required.program } else { launch.program.clone() }
    }

    /// Builds a job's pipelines and its guarded copy's side by side. Guards that the driver refuses are dropped.
    fn create_with_guards(&self, gpu: &Arc<Gpu>, point: &Point, job: &Job, guards: &mut Guards) -> Result<Pipelines> {
        let mut pipelines = Pipelines::new();
        let Some(guarded) = guards.apply(point, job) else {
            self.create_pipelines(gpu, job, &mut pipelines)?;
            return Ok(pipelines);
        };
        let mut copies = Pipelines::new();
        let (created, copied) = rayon::join(
            || self.create_pipelines(gpu, job, &mut pipelines),
            || self.create_pipelines(gpu, &guarded.job, &mut copies),
        );
        created?;
        match copied {
            Ok(()) => pipelines.extend(copies),
            Err(error) if error.kind() == Kind::Validation => return Err(error),
            Err(error) => *guards = Guards::failed(&error),
        }
        Ok(pipelines)
    }

    pub fn create_pipelines(&self, gpu: &Arc<Gpu>, job: &Job, pipelines: &mut Pipelines) -> Result<()> {
        let gpu = &gpu.for_job(job)?;
        for launch in job.launches() {
            let key = job.pipeline_key(launch);
            pipelines.insert(key, self.pipelines.get(key, || self.create_pipeline(gpu, &launch.program))?);
        }
        Ok(())
    }

    fn create_pipeline(&self, gpu: &Arc<Gpu>, program: &Program) -> Result<Arc<Pipeline>> {
        let compiler = &self.inputs.compiler;
        let vertex = if program.is_compute() { None } else { Some(compiler.built_in(VERTEX_SHADER, Stage::Vertex)?) };
        let capture = if self.options.emit.is_some() { Capture::MachineCodeToo } else { Capture::Statistics };
        let build = Build { vertex: vertex.as_deref(), disk: compiler.disk.as_ref(), capture };
        Pipeline::new(gpu, program, build).map(Arc::new)
    }
}

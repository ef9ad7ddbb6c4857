//! The copy of a job that counts its own work.

use super::divergence::{narrowed_width, subgroup_width};
use super::profile::{Profile, ProgramCounts};
use crate::data::scalar::Scalar;
use crate::data::{Contents, Fill};
use crate::device::Device;
use crate::plan::{self, Action, Job, Launch, PipelineKind, Resource};
use crate::shader::instrument::{Block, Instrumented, Target, Visits, instrument};
use crate::shader::{Compiler, Module, Operation, Specialisation};
use crate::support::digest::Digest;
use crate::support::error::Result;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Counters slow a tight loop down, so a run gets this many times its usual time limit.
const SLOWDOWN: f64 = 10.0;

/// The instrumented shaders of one job.
pub struct Counting {
    /// One for each distinct timed program; their counters follow the job's resources in this order.
    programs: Vec<CountingProgram>,
}

struct CountingProgram {
    /// That of the program which it stands in for.
    key: Digest,
    with_lines: Arc<Module>,
    values: Specialisation,
    instrumented: Instrumented,
    subgroup_size: u32,
    /// Lower than that while the driver may have chosen another size.
    least_subgroup_size: u32,
    kind: PipelineKind,
}

impl CountingProgram {
    fn new(job: &Job, launch: &Launch, compiler: &Compiler, device: &Device) -> Result<Self> {
        if !launch.program.is_compute() {
            plan::need("fragmentStoresAndAtomics", device)?;
        }
        let with_lines = compiler.compile(&launch.request.with_lines()).module.clone()?;
        let binding = launch.free_binding();
        let subgroup_size = launch.subgroup_size(device);
        let invocations = plan::product(launch.interface.workgroup) as u32;
        let texel_bytes = texel_bytes(job, launch);
        let target = Target { values: &launch.program.values, binding, subgroup_size, invocations, texel_bytes };
        let instrumented = instrument(&with_lines, &target)?;
        plan::check_module(&instrumented.module.reflection, device)?;
        Ok(Self {
            key: launch.program.key(),
            with_lines,
            values: launch.program.values.clone(),
            instrumented,
            subgroup_size,
            least_subgroup_size: launch.program.subgroup_size.unwrap_or(device.least_subgroup_size),
            kind: launch.program.kind.clone(),
        })
    }

    fn width(&self, visits: &[Visits]) -> f64 {
        let narrowed = match (&self.kind, visits.first()) {
            (PipelineKind::Compute, Some(entry)) => narrowed_width(entry, self.subgroup_size, self.least_subgroup_size),
            _ => self.subgroup_size,
        };
        subgroup_width(visits, narrowed.into())
    }

    fn counters(&self, number: usize) -> Resource {
        let zeros = Contents { scalar: Scalar::U8, count: self.instrumented.counter_bytes(), fill: Fill::Constant(0) };
        Resource { written: true, ..Resource::buffer(&format!("counters {number}"), zeros) }
    }
}

/// The fragments that no `discard` ended.
fn kept_fragments(blocks: &[Block], visits: &[Visits]) -> f64 {
    let mut kept = visits.first().map_or(0.0, |entry| entry.lanes);
    for (block, visits) in blocks.iter().zip(visits) {
        if block.discards {
            kept -= visits.lanes;
        }
    }
    kept
}

/// The size of a texel of each image and texel buffer, by set and binding.
fn texel_bytes(job: &Job, launch: &Launch) -> HashMap<(u32, u32), u64> {
    let mut sizes = HashMap::new();
    for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
        let Some(Some(portion)) = portions.first() else { continue };
        let resource = &job.resources[portion.position];
        if let Some(format) = resource.image().map(|image| &image.format).or(resource.texels()) {
            sizes.insert((slot.set, slot.binding), format.texel_bytes());
        }
    }
    sizes
}

impl Counting {
    pub fn new(job: &Job, compiler: &Compiler, device: &Device) -> Result<Self> {
        let mut counting = Self { programs: Vec::new() };
        for launch in job.timed_launches() {
            if counting.number_of(launch).is_none() {
                counting.programs.push(CountingProgram::new(job, launch, compiler, device)?);
            }
        }
        for launch in counting.apply(job).timed_launches() {
            plan::check_launch(launch, device)?;
        }
        Ok(counting)
    }

    /// The position of the program that stands in for that of `launch`.
    fn number_of(&self, launch: &Launch) -> Option<usize> {
        let key = launch.program.key();
        self.programs.iter().position(|program| program.key == key)
    }

    /// Takes in the subgroup size that the driver chose for each launch of [`Self::apply`]'s job, where it tells.
    pub fn note_subgroup_sizes(&mut self, job: &Job, chosen: impl Fn(&Job, &Launch) -> Option<u32>) {
        let copy = self.apply(job);
        for (launch, copied) in job.timed_launches().zip(copy.timed_launches()) {
            if let Some(number) = self.number_of(launch)
                && let Some(size) = chosen(&copy, copied)
            {
                self.programs[number].subgroup_size = size;
                self.programs[number].least_subgroup_size = size;
            }
        }
    }

    pub fn modules(&self) -> impl Iterator<Item = &Arc<Module>> {
        self.programs.iter().map(|program| &program.instrumented.module)
    }

    /// `job` with the instrumented shaders in its timed passes.
    pub fn apply(&self, job: &Job) -> Job {
        let mut copy = job.clone();
        copy.settings.timeout_s *= SLOWDOWN;
        for (number, program) in self.programs.iter().enumerate() {
            copy.resources.push(program.counters(number));
        }
        for pass in copy.passes.iter_mut().filter(|pass| pass.timed) {
            for action in &mut pass.actions {
                if let Action::Launch(launch) = action
                    && let Some(number) = self.number_of(launch)
                {
                    launch.instrument(&self.programs[number].instrumented.module, job.resources.len() + number);
                }
            }
        }
        copy
    }

    /// The lanes that entered each block, by the key of the program. The arguments are as for [`Self::profile`].
    pub fn lanes(
        &self,
        job: &Job,
        mut read: impl FnMut(usize) -> Result<Vec<u8>>,
    ) -> Result<HashMap<Digest, Vec<f64>>> {
        let mut lanes = HashMap::new();
        for (number, program) in self.programs.iter().enumerate() {
            let visits = program.instrumented.visits(&read(job.resources.len() + number)?)?;
            lanes.insert(program.key, visits.iter().map(|visits| visits.lanes).collect());
        }
        Ok(lanes)
    }

    /// Reads the counters after one run of what [`Self::apply`] made of `job`. `read` gives a resource by its position.
    /// With one section of that job, it gives that section's counts.
    pub fn profile(&self, job: &Job, mut read: impl FnMut(usize) -> Result<Vec<u8>>) -> Result<Profile> {
        let mut profile = Profile::default();
        let launched: HashSet<Digest> = job.timed_launches().map(|launch| launch.program.key()).collect();
        for (number, program) in self.programs.iter().enumerate() {
            if !launched.contains(&program.key) {
                continue;
            }
            let visits = program.instrumented.visits(&read(job.resources.len() + number)?)?;
            let blocks = &program.instrumented.blocks;
            let width = program.width(&visits);
            match &program.kind {
                PipelineKind::Compute => profile.add(blocks, &visits, width),
                PipelineKind::Graphics { color } => {
                    profile.add_drawn(blocks, &visits, width);
                    // No instruction shows what a draw writes to its target.
                    profile.mix[Operation::ImageStore] += kept_fragments(blocks, &visits) * color.texel_bytes() as f64;
                }
            }
            profile.programs.push(ProgramCounts {
                key: program.key,
                module: program.with_lines.clone(),
                values: program.values.clone(),
                blocks: blocks.clone(),
                subgroup_width: width,
                visits,
            });
        }
        for pass in job.timed() {
            for action in &pass.actions {
                let bytes = action.transferred(&job.resources);
                profile.mix[Operation::BufferLoad] += (bytes.read * pass.times()) as f64;
                profile.mix[Operation::BufferStore] += (bytes.written * pass.times()) as f64;
            }
        }
        Ok(profile)
    }
}

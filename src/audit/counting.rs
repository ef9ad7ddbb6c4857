//! The copy of a job that counts its own work.

use super::divergence::Profile;
use crate::data::scalar::Scalar;
use crate::data::{Contents, Fill};
use crate::device::Device;
use crate::plan::{self, Action, Job, Launch, Resource, Slot};
use crate::shader::instrument::{Instrumented, Target, instrument};
use crate::shader::{Compiler, Descriptor, Language, Operation};
use crate::support::digest::Digest;
use crate::support::error::{Error, Result};
use crate::vulkan::LoadedJob;
use std::sync::Arc;

/// Counting takes atomics in every block.
const SLOWDOWN: f64 = 10.0;

struct Counted {
    key: Digest,
    instrumented: Instrumented,
    binding: u32,
    subgroup_size: u32,
}

pub struct Counting {
    /// One for each distinct timed program; their counters follow the job's resources in this order.
    programs: Vec<Counted>,
}

impl Counting {
    pub fn new(job: &Job, compiler: &Compiler, device: &Device) -> Result<Self> {
        let mut programs: Vec<Counted> = Vec::new();
        for launch in job.timed_launches() {
            let key = launch.program.key();
            if !launch.program.is_compute() {
                return Err(Error::unsupported("only compute shaders can be instrumented"));
            }
            if programs.iter().any(|known| known.key == key) {
                continue;
            }
            let mut request = launch.request.clone();
            request.options.lines = request.source.language != Language::SpirV;
            let with_lines = compiler.compile(&request).module.clone()?;
            let taken = launch.interface.bindings.iter().filter(|binding| binding.set == 0);
            let binding = taken.map(|binding| binding.binding.saturating_add(1)).max().unwrap_or(0);
            let texel_bytes = launch.program.slots.iter().zip(&launch.bound).filter_map(|(slot, positions)| {
                let resource = &job.resources[(*positions.first()?)?];
                let format = resource.image().map(|image| &image.format).or(resource.texels())?;
                Some(((slot.set, slot.binding), format.texel_bytes()))
            });
            let subgroup_size = launch.subgroup_size(device);
            let instrumented = instrument(
                &with_lines,
                &Target { values: &launch.program.values, binding, subgroup_size, texel_bytes: texel_bytes.collect() },
            )?;
            plan::check_module(&instrumented.module.reflection, device)?;
            programs.push(Counted { key, instrumented, binding, subgroup_size });
        }
        let counting = Self { programs };
        counting.apply(job).timed_launches().try_for_each(|launch| plan::check_launch(launch, device))?;
        Ok(counting)
    }

    pub fn modules(&self) -> impl Iterator<Item = &Arc<crate::shader::Module>> {
        self.programs.iter().map(|counted| &counted.instrumented.module)
    }

    /// `job` with the instrumented shaders in its timed passes.
    pub fn apply(&self, job: &Job) -> Job {
        let mut counting = job.clone();
        counting.settings.timeout_s *= SLOWDOWN;
        for (number, counted) in self.programs.iter().enumerate() {
            let contents =
                Contents { scalar: Scalar::U8, count: counted.instrumented.counter_bytes(), fill: Fill::Constant(0) };
            counting
                .resources
                .push(Resource { written: true, ..Resource::buffer(&format!("counters {number}"), contents) });
        }
        for action in counting.passes.iter_mut().filter(|pass| pass.timed).flat_map(|pass| &mut pass.actions) {
            let Action::Launch(launch) = action else { continue };
            let Launch { program, bound, .. } = &mut **launch;
            let key = program.key();
            let Some((number, counted)) = self.programs.iter().enumerate().find(|(_, counted)| counted.key == key)
            else {
                continue;
            };
            program.module = counted.instrumented.module.clone();
            program.slots.push(Slot {
                set: 0,
                binding: counted.binding,
                descriptor: Descriptor::StorageBuffer,
                count: 1,
            });
            bound.push(vec![Some(job.resources.len() + number)]);
        }
        counting
    }

    /// Reads the counters after one run of the job that [`Self::apply`] made.
    pub fn profile(&self, loaded: &mut LoadedJob) -> Result<Profile> {
        let (job, mut profile) = (loaded.job, Profile::default());
        for (position, counted) in (job.resources.len() - self.programs.len()..).zip(&self.programs) {
            let visits = counted.instrumented.visits(&loaded.bytes(position)?);
            profile.add(&counted.instrumented.blocks, &visits, counted.subgroup_size.into());
        }
        for pass in job.timed() {
            for action in &pass.actions {
                let Action::Copy { from, .. } = action else { continue };
                let bytes = (job.resources[*from].contents.bytes() * pass.times()) as f64;
                profile.mix[Operation::BufferLoad] += bytes;
                profile.mix[Operation::BufferStore] += bytes;
            }
        }
        Ok(profile)
    }
}

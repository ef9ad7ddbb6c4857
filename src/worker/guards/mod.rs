//! The copy of a job whose shaders check their own accesses to memory.

#[cfg(test)]
mod tests;
mod trespass;

use crate::data::scalar::Scalar;
use crate::data::{Contents, Fill};
use crate::device::Device;
use crate::experiment::Point;
use crate::plan::{self, Action, Grid, Job, Launch, Resource};
use crate::shader::instrument::bounds::{Checks, Given, Inputs, Rules, Span};
use crate::shader::{Compiler, Module};
use crate::support::cache::Memo;
use crate::support::digest::{self, Digest};
use crate::support::error::{Error, Result};
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
pub use trespass::Trespasses;

/// The checks cost time, so a guarded run gets this many times the usual time limit.
pub const SLOWDOWN: f64 = 5.0;
/// NVIDIA's driver gives an array of this many bytes or more the length 0.
const HUGE_BYTES: u64 = 1 << 31;
/// As many as the compiler remembers modules.
const REMEMBERED_PROGRAMS: usize = 128;

/// Makes guards, and keeps what the points of a sweep can share.
pub struct GuardMaker {
    checks: Memo<Digest, Result<Arc<Checks>>>,
    modules: Memo<Digest, Result<Arc<Module>>>,
}

/// The guarded shaders of one job.
#[derive(Default)]
pub struct Guards {
    /// By the key of the program that each stands in for. One whose accesses are surely in bounds has none.
    copies: HashMap<Digest, GuardedProgram>,
    /// Says what is not checked, and why.
    pub note: Option<String>,
}

struct GuardedProgram {
    checks: Arc<Checks>,
    module: Arc<Module>,
}

/// A job with its guarded shaders. Their reports follow the original's resources.
#[derive(Clone)]
pub struct GuardedJob {
    pub job: Job,
    /// For each report, the first of the original's launches that write to it.
    reporters: Vec<Launch>,
    spans: Vec<Span>,
}

impl Default for GuardMaker {
    fn default() -> Self {
        Self { checks: Memo::new(REMEMBERED_PROGRAMS), modules: Memo::new(REMEMBERED_PROGRAMS) }
    }
}

impl GuardMaker {
    pub fn guards(&self, point: &Point, job: &Job) -> Guards {
        let mut guards = Guards::default();
        if !job.settings.checks_bounds {
            return guards;
        }
        let mut by_program: IndexMap<Digest, Vec<&Launch>> = IndexMap::new();
        for launch in job.launches() {
            by_program.entry(launch.program.key()).or_default().push(launch);
        }
        let spans = spans_of(point, job);
        for (key, launches) in by_program {
            if let Err(error) = self.add(&mut guards, key, &launches, job, &spans, &point.space.device) {
                guards.note_gap(&error);
            }
        }
        guards
    }

    /// `launches` are all those of the program `key`.
    fn add(
        &self,
        guards: &mut Guards,
        key: Digest,
        launches: &[&Launch],
        job: &Job,
        spans: &[Span],
        device: &Device,
    ) -> Result<()> {
        let launch = launches[0];
        let original = &launch.program.module;
        let rules = rules_for(launches, job);
        let checks_key = digest::of(&(key, &rules.huge_buffers, rules.is_robust, rules.may_load_eagerly));
        let checks = self.checks.get(checks_key, || Checks::of(original, &rules).map(Arc::new))?;
        if let Some(gap) = &checks.gap {
            guards.note_gap(gap);
        }
        let mut needs = checks.no_needs();
        for launch in launches {
            checks.add_needs(&given(launch, job, spans), &mut needs);
        }
        if !needs.iter().any(|need| need.is_open) {
            return Ok(());
        }
        let module = self.modules.get(digest::of(&(checks_key, &needs, spans.len())), || {
            checks.guard(original, &needs, launch.free_binding(), spans.len()).map(Arc::new)
        })?;
        plan::check_module(&module.reflection, device)?;
        let mut guarded = launch.clone();
        guarded.instrument(&module, job.resources.len());
        plan::check_launch(&guarded, device)?;
        if !launch.program.is_compute() && !device.has("fragmentStoresAndAtomics") {
            return Err(Error::unsupported("the device lacks fragmentStoresAndAtomics"));
        }
        guards.copies.insert(key, GuardedProgram { checks, module });
        Ok(())
    }
}

/// `launches` are all those of one program.
fn rules_for<'a>(launches: &[&'a Launch], job: &Job) -> Rules<'a> {
    let mut huge_buffers = BTreeSet::new();
    for launch in launches {
        for (binding, sizes) in given(launch, job, &[]).bound_bytes {
            if sizes.iter().any(|bytes| *bytes >= HUGE_BYTES) {
                huge_buffers.insert(binding);
            }
        }
    }
    let launch = launches[0];
    Rules {
        huge_buffers,
        values: &launch.program.values,
        descriptor_counts: launch.program.slots.iter().map(|slot| ((slot.set, slot.binding), slot.count)).collect(),
        is_robust: job.settings.is_robust,
        // Ready SPIR-V may have been HLSL too.
        may_load_eagerly: launch.request.text_extension().is_none_or(|extension| extension == "hlsl"),
    }
}

fn given<'a>(launch: &'a Launch, job: &Job, buffers: &'a [Span]) -> Given<'a> {
    let mut bound_bytes = HashMap::new();
    for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
        let sizes = portions.iter().flatten().map(|portion| job.resources[portion.position].size_of(portion.part));
        bound_bytes.insert((slot.set, slot.binding), sizes.collect());
    }
    let groups = if let Grid::Groups(groups) = launch.grid { Some(groups) } else { None };
    Given { inputs: Inputs { push: &launch.push, workgroup: launch.interface.workgroup, groups }, bound_bytes, buffers }
}

/// The addresses that a shader can have been given, in the order of the job's resources.
fn spans_of(point: &Point, job: &Job) -> Vec<Span> {
    let mut spans = Vec::new();
    if point.space.experiment.uses_addresses {
        for resource in &job.resources {
            let Ok(start) = point.address_of(&resource.name) else { break };
            spans.push(Span { start, bytes: resource.contents.bytes() });
        }
    }
    spans
}

impl Guards {
    /// No guards, because of `error`.
    pub fn failed(error: &Error) -> Self {
        let mut guards = Self::default();
        guards.note_gap(error);
        guards
    }

    fn note_gap(&mut self, error: &Error) {
        self.note.get_or_insert_with(|| format!("bounds are not checked in full: {error}"));
    }

    /// None where no shader needs guarding. `job` has the addresses that `point` has.
    pub fn apply(&self, point: &Point, job: &Job) -> Option<GuardedJob> {
        if self.copies.is_empty() {
            return None;
        }
        let spans = spans_of(point, job);
        let mut copy = job.clone();
        copy.settings.timeout_s *= SLOWDOWN;
        // Launches share a report only if a fault in it means the same buffer in each.
        let mut reporters: IndexMap<Digest, Launch> = IndexMap::new();
        for action in copy.passes.iter_mut().flat_map(|pass| &mut pass.actions) {
            let Action::Launch(launch) = action else { continue };
            let key = launch.program.key();
            let Some(guarded) = self.copies.get(&key) else { continue };
            let report = reporters.entry(digest::of(&(key, &launch.bound)));
            let position = job.resources.len() + report.index();
            report.or_insert_with(|| (**launch).clone());
            launch.instrument(&guarded.module, position);
        }
        for (number, launch) in reporters.values().enumerate() {
            let bytes = self.copies[&launch.program.key()].checks.blank_report(&given(launch, job, &spans));
            let is_zeros = bytes.iter().all(|byte| *byte == 0);
            let mut blank = Contents::of_bytes(Scalar::U32, bytes);
            if is_zeros {
                // The device writes these by itself.
                blank.fill = Fill::Constant(0);
            }
            let report = Resource::buffer(&format!("bounds report {number}"), blank);
            copy.resources.push(Resource { written: true, reset: Some(false), ..report });
        }
        Some(GuardedJob { job: copy, reporters: reporters.into_values().collect(), spans })
    }

    /// Reads the reports after a run of `guarded`. `read` gives a resource by its position.
    pub fn trespasses(
        &self,
        guarded: &GuardedJob,
        compiler: &Compiler,
        mut read: impl FnMut(usize) -> Result<Vec<u8>>,
    ) -> Result<Trespasses> {
        let GuardedJob { job, reporters, spans } = guarded;
        let mut found = Trespasses::default();
        for (launch, position) in reporters.iter().zip(job.resources.len() - reporters.len()..) {
            let checks = &self.copies[&launch.program.key()].checks;
            let report = checks.report(&read(position)?);
            found.add(&report, &trespass::Context { checks, launch, job, spans, compiler });
        }
        Ok(found)
    }
}

//! The copy of a job in which some dispatches record the addresses that they touch.

use crate::data::Contents;
use crate::data::scalar::Scalar;
use crate::device::Device;
use crate::plan::{self, Action, Job, Launch, Pass, Portion, Resource};
use crate::shader::instrument::trace::{Bound, BoundBuffer, Demand, Layout, Probe, Target, Trace, strata};
use crate::shader::{Compiler, Descriptor, Module};
use crate::support::digest::{Digest, random};
use crate::support::error::{Error, Result};
use indexmap::IndexMap;
use std::sync::Arc;

/// Some drivers make every workgroup pay for the log, so a run gets this many times its usual time limit.
const SLOWDOWN: f64 = 10.0;
/// The room for all logs of a job: about a million accesses, which the host goes through in a fraction of a second.
const LOG_BYTES: u64 = 16 << 20;
/// The programs share this many logged dispatches, and each has at least one.
const MOST_DISPATCHES: u64 = 64;
/// Logs are cut short so that the dispatches together have this many. Fewer would show too little of the grid.
const FEWEST_WORKGROUPS: u64 = 4;
/// A driver's time to compile a shader grows with the square of its branches, and each traced access adds some.
const MOST_SITES: usize = 1000;
/// Fixed, so that an audit can be repeated.
const SEED: u64 = 1;

/// The tracing shaders of one job.
pub struct Tracing {
    /// By the key of the timed program that each stands in for.
    probes: IndexMap<Digest, Probe>,
    left_out: Option<String>,
}

/// What a run of the tracing copy recorded.
#[derive(Debug, Default)]
pub struct Traces {
    /// By the key of each timed program that has an access to record.
    pub by_program: IndexMap<Digest, Trace>,
    /// Why some accesses are in no trace.
    pub left_out: Option<String>,
}

/// A dispatch of a timed pass.
#[derive(Clone, Copy)]
struct Dispatch<'a> {
    /// The position among the job's passes,
    pass: usize,
    /// and among that pass's dispatches.
    number: u64,
    launch: &'a Launch,
    groups: [u32; 3],
    /// How many workgroups of the whole run each of its own stands for.
    stands_for: f64,
}

impl Dispatch<'_> {
    fn workgroups(&self) -> f64 {
        plan::product(self.groups) as f64
    }
}

/// A dispatch that keeps logs, in a buffer of its own.
struct Logged<'a> {
    dispatch: Dispatch<'a>,
    demand: Demand,
    layout: Layout,
}

/// The dispatches of a job that keep logs. Their buffers follow the job's resources in this order.
pub struct Sample<'a> {
    tracing: &'a Tracing,
    job: &'a Job,
    logged: Vec<Logged<'a>>,
}

impl Tracing {
    pub fn new(job: &Job, compiler: &Compiler, device: &Device) -> Result<Self> {
        let mut tracing = Self { probes: IndexMap::new(), left_out: None };
        let programs: IndexMap<Digest, &Launch> =
            job.timed_launches().map(|launch| (launch.program.key(), launch)).collect();
        for (key, launch) in programs {
            let storage = launch.program.slots.iter().filter(|slot| slot.descriptor == Descriptor::StorageBuffer);
            let target = Target {
                values: &launch.program.values,
                binding: launch.free_binding(),
                invocations: launch.interface.workgroup.iter().product(),
                storage_buffers: storage.map(|slot| (slot.set, slot.binding)).collect(),
            };
            let with_lines = compiler.compile(&launch.request.with_lines()).module.clone()?;
            let probe = Probe::new(&with_lines, &target)?;
            tracing.left_out = tracing.left_out.or(probe.left_out.clone());
            let Some(module) = &probe.module else { continue };
            if !launch.program.is_compute() {
                tracing.left_out.get_or_insert("a fragment shader has no workgroups".into());
                continue;
            }
            if probe.sites.len() > MOST_SITES {
                tracing.left_out.get_or_insert(format!(
                    "the shader has over {MOST_SITES} accesses, which could take minutes to compile"
                ));
                continue;
            }
            plan::check_module(&module.reflection, device)?;
            tracing.probes.insert(key, probe);
        }
        for launch in tracing.with_every_shader(job).timed_launches() {
            plan::check_launch(launch, device)?;
        }
        Ok(tracing)
    }

    pub fn modules(&self) -> impl Iterator<Item = &Arc<Module>> {
        self.probes.values().filter_map(|probe| probe.module.as_ref())
    }

    /// `job` with the tracing shaders in all its timed passes, to make their pipelines from. It has no logs to run with.
    pub fn with_every_shader(&self, job: &Job) -> Job {
        let mut copy = job.clone();
        copy.passes.retain(|pass| pass.timed);
        for action in copy.passes.iter_mut().flat_map(|pass| &mut pass.actions) {
            self.instrument(action, job.resources.len());
        }
        copy
    }

    fn instrument(&self, action: &mut Action, buffer: usize) {
        if let Action::Launch(launch) = action
            && let Some(Probe { module: Some(module), .. }) = self.probes.get(&launch.program.key())
        {
            launch.instrument(module, buffer);
        }
    }

    /// Chooses the dispatches and their workgroups. `auto` is what an automatic grid has come to.
    pub fn sample<'a>(&'a self, job: &'a Job, auto: [u32; 3]) -> Result<Sample<'a>> {
        let mut by_program: IndexMap<Digest, Vec<Dispatch>> = IndexMap::new();
        for dispatch in dispatches(job, auto) {
            let key = dispatch.launch.program.key();
            if self.probes.contains_key(&key) {
                by_program.entry(key).or_default().push(dispatch);
            }
        }
        let mut chosen = Vec::new();
        for all in by_program.values() {
            chosen.extend(spread_over(all, MOST_DISPATCHES / by_program.len() as u64));
        }
        chosen.sort_by_key(|dispatch| (dispatch.pass, dispatch.number));
        let mut logged = Vec::new();
        for (position, &dispatch) in (0..).zip(&chosen) {
            if dispatch.workgroups() > u32::MAX.into() {
                return Err(Error::unsupported("a dispatch has too many workgroups to number"));
            }
            let demand = Demand {
                groups: dispatch.groups,
                invocations: dispatch.launch.interface.workgroup.iter().product(),
                sites: self.probes[&dispatch.launch.program.key()].sites.len(),
                bytes: LOG_BYTES / chosen.len() as u64,
                fewest_workgroups: FEWEST_WORKGROUPS.div_ceil(chosen.len() as u64),
                depth: None,
                seed: random(SEED, position),
            };
            logged.push(Logged { dispatch, demand, layout: Layout::new(&demand) });
        }
        Ok(Sample { tracing: self, job, logged })
    }
}

/// The timed dispatches that start a workgroup. Of a pass's like ones, a single one stands for all after the first,
/// which alone sees fresh data.
fn dispatches(job: &Job, auto: [u32; 3]) -> Vec<Dispatch<'_>> {
    let mut all = Vec::new();
    for (position, pass) in job.passes.iter().enumerate().filter(|(_, pass)| pass.timed) {
        for (number, action) in (0..pass.repeat).zip(&pass.actions) {
            let Action::Launch(launch) = action else { continue };
            let Some(groups) = launch.groups(auto).filter(|groups| !groups.contains(&0)) else { continue };
            let first = Dispatch { pass: position, number, launch, groups, stands_for: 1.0 };
            all.push(first);
            let later = pass.times() - 1;
            if later > 0 {
                all.push(Dispatch { number: 1 + random(SEED, later) % later, stands_for: later as f64, ..first });
            }
        }
    }
    all
}

/// At most `most` of a program's dispatches, but at least one. Each stands for the workgroups of its neighbours too.
fn spread_over<'a>(all: &[Dispatch<'a>], most: u64) -> Vec<Dispatch<'a>> {
    let mut chosen = Vec::new();
    for stratum in strata(all.len() as u64, most, SEED) {
        let members = &all[stratum.members.start as usize..stratum.members.end as usize];
        let workgroups: f64 = members.iter().map(|member| member.workgroups() * member.stands_for).sum();
        let dispatch = all[stratum.chosen as usize];
        chosen.push(Dispatch { stands_for: workgroups / dispatch.workgroups(), ..dispatch });
    }
    chosen
}

impl Sample<'_> {
    /// How many buffers of logs there are. With none, there is nothing to run.
    pub fn buffer_count(&self) -> usize {
        self.logged.len()
    }

    /// The job to run. The other dispatches keep their own shaders.
    pub fn job(&self) -> Job {
        let mut copy = Job { passes: Vec::new(), ..self.job.clone() };
        copy.settings.timeout_s *= SLOWDOWN;
        copy.settings.cold = false;
        for (number, logged) in self.logged.iter().enumerate() {
            let logs =
                Resource::buffer(&format!("trace {number}"), Contents::of_bytes(Scalar::U32, logged.layout.blank()));
            copy.resources.push(Resource { written: true, reset: Some(false), ..logs });
        }
        for (position, pass) in self.job.passes.iter().enumerate() {
            copy.passes.extend(self.passes_for(position, pass));
        }
        copy
    }

    /// A pass of like dispatches is cut around those that keep logs, as it binds its buffers only once.
    fn passes_for(&self, position: usize, pass: &Pass) -> Vec<Pass> {
        let mut passes = Vec::new();
        let mut rest = pass.clone();
        for (buffer, Logged { dispatch, .. }) in (self.job.resources.len()..).zip(&self.logged) {
            if dispatch.pass != position {
                continue;
            }
            if pass.times() == 1 {
                self.tracing.instrument(&mut rest.actions[dispatch.number as usize], buffer);
                continue;
            }
            let done = pass.repeat - rest.repeat;
            let mut logging = Pass { repeat: 1, ..pass.clone() };
            self.tracing.instrument(&mut logging.actions[0], buffer);
            passes.extend([Pass { repeat: dispatch.number - done, ..pass.clone() }, logging]);
            rest.repeat = pass.repeat - dispatch.number - 1;
        }
        passes.push(rest);
        passes.retain(|pass| pass.repeat > 0);
        passes
    }

    /// Trades workgroups for depth in each dispatch whose logs ran over in `buffers`, and says whether any did.
    pub fn deepen(&mut self, buffers: &[Vec<u8>]) -> bool {
        let mut has_changed = false;
        for (logged, buffer) in self.logged.iter_mut().zip(buffers) {
            logged.demand.depth = logged.layout.overflow(buffer);
            logged.layout = Layout::new(&logged.demand);
            has_changed |= logged.demand.depth.is_some();
        }
        has_changed
    }

    /// Reads the `buffers` that a run of [`Self::job`] left.
    pub fn traces(&self, buffers: &[Vec<u8>]) -> Traces {
        let mut by_program = IndexMap::new();
        for (key, probe) in &self.tracing.probes {
            by_program.insert(*key, Trace { sites: probe.sites.clone(), workgroups: Vec::new() });
        }
        for (Logged { dispatch, layout, .. }, buffer) in self.logged.iter().zip(buffers) {
            let key = dispatch.launch.program.key();
            for mut workgroup in
                self.tracing.probes[&key].workgroups(layout, buffer, &bound_of(dispatch.launch, self.job))
            {
                workgroup.stands_for *= dispatch.stands_for;
                by_program[&key].workgroups.push(workgroup);
            }
        }
        Traces { by_program, left_out: self.tracing.left_out.clone() }
    }
}

/// Names each buffer by its position among the job's resources.
fn bound_of(launch: &Launch, job: &Job) -> Bound {
    let mut bound = Bound::new();
    for (slot, portions) in launch.program.slots.iter().zip(&launch.bound) {
        let buffer_of = |Portion { position, part }: &Portion| BoundBuffer {
            number: *position,
            offset: job.resources[*position].bytes_of(*part).start,
        };
        bound.insert((slot.set, slot.binding), portions.iter().flatten().map(buffer_of).collect());
    }
    bound
}

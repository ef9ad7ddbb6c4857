//! What a job's timed passes ask of a device, as plain data.

use super::account::{Account, FEW_ROUNDS, JobRun, MANY_ROUNDS};
use super::dead_work::DeadWork;
use crate::experiment::{DeclaredWork, WorkKind};
use crate::plan::{Action, Job, Launch, Memory};
use crate::shader::{Fate, Mix, Operation, Tile};
use rspirv::spirv::Capability;
use strum::IntoEnumIterator;

/// With fewer, a compiler's ordinary savings could be mistaken for removed work.
pub const MANY_INSTRUCTIONS: u64 = 256;
/// A buffer in host memory that is no larger holds parameters or a result, and is no load on the bus.
const SMALL_HOST_BYTES: u64 = 4096;

/// The work of one run: as it is declared, and as far as the SPIR-V shows it.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub declared: DeclaredWork<f64>,
    /// One count for each instruction in the shaders.
    pub written: Mix,
    /// The operations that the SPIR-V has every invocation do, which need no declaration.
    pub certain_flops: f64,
    /// Whether anything is stored that outlives a workgroup.
    pub has_effects: bool,
    /// The most of each operation that can reach a store; infinite where the code does not bound it.
    pub most_live: Mix,
    pub integers: Integers,
    pub has_8_bit_matrices: bool,
    /// Declared work that cannot happen. Finding it may take the device, so it is filled in later.
    pub dead: Option<DeadWork>,
    /// For each launch of which the driver tells.
    pub code_sizes: Vec<CodeSize>,
    pub working_set: WorkingSet,
    pub dispatches: u64,
}

/// The narrowest integers that the shaders have; the slowest comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Integers {
    #[default]
    Plain,
    Packed16,
    Packed8,
}

/// A shader before and after the driver compiled it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CodeSize {
    /// The floating-point instructions on the path that every invocation takes.
    pub instructions: u64,
    pub binary_bytes: u64,
}

/// The buffers and images that the timed passes may touch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WorkingSet {
    pub bytes: u64,
    pub written_bytes: u64,
    /// The size of the largest that is in the host's memory, if any is.
    pub largest_on_host: Option<u64>,
    /// Whether it is pushed out of the caches before each run.
    pub is_cold: bool,
    /// Whether it is served from behind the last cache. That takes the device's ceilings, so an audit fills it in.
    pub outgrows_caches: bool,
}

impl Workload {
    /// `binary_bytes` gives the size of a launch's machine code.
    pub fn of(run: JobRun, declared: DeclaredWork<f64>, binary_bytes: impl Fn(&Launch) -> Option<u64>) -> Self {
        let JobRun { job, auto, .. } = run;
        let mut workload = Self { declared, working_set: WorkingSet::of(job), ..Self::default() };
        for pass in job.timed() {
            workload.dispatches += pass.repeat;
            for action in &pass.actions {
                match action {
                    Action::Copy { .. } | Action::Fill { .. } => workload.has_effects = true,
                    Action::Launch(launch) => {
                        let invocations = launch.invocations(auto) as f64 * pass.times() as f64;
                        workload.add_launch(launch, invocations, binary_bytes(launch));
                    }
                }
            }
        }
        if workload.claims_work() {
            workload.bound_live_work(run);
        }
        workload
    }

    fn bound_live_work(&mut self, run: JobRun) {
        let accounts = [FEW_ROUNDS, MANY_ROUNDS].map(|rounds| Account::of(run, |_| rounds));
        for operation in Operation::iter() {
            self.most_live[operation] = match &accounts {
                [Some(few), Some(many)] => {
                    let live = few.by_fate[Fate::Live][operation];
                    if many.by_fate[Fate::Live][operation] > live { f64::INFINITY } else { live }
                }
                _ if self.written[operation] > 0.0 => f64::INFINITY,
                _ => 0.0,
            };
        }
        // Dead code is bound to leave no machine code. Whether it was declared is a rule of its own.
        if let [Some(few), _] = &accounts
            && self.declared[WorkKind::Flops].is_some()
        {
            let amounts = few.amounts(WorkKind::Flops);
            let live_share = amounts[Fate::Live] / (amounts[Fate::Live] + amounts[Fate::Dead]).max(1.0);
            for code in &mut self.code_sizes {
                code.instructions = (code.instructions as f64 * live_share) as u64;
            }
        }
    }

    fn add_launch(&mut self, launch: &Launch, invocations: f64, binary_bytes: Option<u64>) {
        let reflection = &launch.program.module.reflection;
        let facts = &reflection.facts;
        self.written.add(&facts.written, 1.0);
        if facts.certain_instructions >= MANY_INSTRUCTIONS {
            self.certain_flops += facts.certain.flops() * invocations;
        }
        self.has_effects |= facts.has_effects || !launch.program.is_compute();
        for capability in &reflection.capabilities {
            self.integers = self.integers.max(Integers::allowed_by(*capability));
        }
        let is_8_bit = |tile: &Tile| matches!(tile.component, "i8" | "u8" | "e4m3" | "e5m2");
        self.has_8_bit_matrices |= launch.interface.tiles.iter().any(is_8_bit);
        if let Some(binary_bytes) = binary_bytes {
            self.code_sizes.push(CodeSize { instructions: facts.certain_instructions, binary_bytes });
        }
    }

    /// Whether any work is declared, or evident in the SPIR-V.
    pub fn claims_work(&self) -> bool {
        self.certain_flops > 0.0 || self.declared.values().flatten().any(|amount| *amount > 0.0)
    }

    /// Whether the shaders load from shared memory and from nowhere else, so that `bytes` must mean that.
    pub fn loads_only_shared(&self) -> bool {
        self.written[Operation::SharedLoad] > 0.0 && self.written.loaded() == 0.0
    }
}

impl Integers {
    fn allowed_by(capability: Capability) -> Self {
        match capability {
            Capability::Int8 => Self::Packed8,
            Capability::Int16 => Self::Packed16,
            _ => Self::Plain,
        }
    }

    /// How many times the plain fp32 rate it reaches on some device.
    pub fn most_speedup(self) -> f64 {
        match self {
            Self::Plain => 1.0,
            Self::Packed16 => 4.0,
            Self::Packed8 => 8.0,
        }
    }
}

impl WorkingSet {
    pub fn of(job: &Job) -> Self {
        let mut set = Self { bytes: job.working_set_bytes(), is_cold: job.settings.cold, ..Self::default() };
        for resource in job.working_set() {
            let bytes = resource.working_bytes();
            if resource.written {
                set.written_bytes += bytes;
            }
            if matches!(resource.memory, Memory::Host | Memory::HostCached) {
                set.largest_on_host = set.largest_on_host.max(Some(bytes));
            }
        }
        set
    }

    /// Whether enough of it is in the host's memory for the bus to be its limit.
    pub fn loads_the_bus(&self) -> bool {
        self.largest_on_host.is_some_and(|bytes| bytes > SMALL_HOST_BYTES)
    }
}

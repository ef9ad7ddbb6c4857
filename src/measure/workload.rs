//! What a job's timed passes ask of a device, as plain data.

use crate::experiment::DeclaredWork;
use crate::plan::{Action, Job, Launch, Memory};
use crate::shader::{Mix, Operation};
use rspirv::spirv::Capability;

/// Vulkan does not tell cache sizes. A working set up to this may be served from the last-level cache.
pub const LARGEST_CACHE_BYTES: u64 = 64 << 20;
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
    pub arithmetic: Arithmetic,
    /// For each launch of which the driver tells.
    pub code_sizes: Vec<CodeSize>,
    pub working_set: WorkingSet,
    pub dispatches: u64,
}

/// The fastest kind of arithmetic that the shaders' types allow; the slowest comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arithmetic {
    #[default]
    Plain,
    Packed16,
    Packed8,
    Matrix,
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
}

impl Workload {
    /// `auto` stands for `groups = "auto"`, and `binary_bytes` gives the size of a launch's machine code.
    pub fn of(
        job: &Job,
        auto: [u32; 3],
        declared: DeclaredWork<f64>,
        binary_bytes: impl Fn(&Launch) -> Option<u64>,
    ) -> Self {
        let mut workload = Self { declared, working_set: WorkingSet::of(job), ..Self::default() };
        for pass in job.timed() {
            workload.dispatches += pass.repeat;
            for action in &pass.actions {
                match action {
                    Action::Copy { .. } => workload.has_effects = true,
                    Action::Launch(launch) => {
                        let invocations = launch.invocations(auto) as f64 * pass.times() as f64;
                        workload.add_launch(launch, invocations, binary_bytes(launch));
                    }
                }
            }
        }
        workload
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
            self.arithmetic = self.arithmetic.max(Arithmetic::allowed_by(*capability));
        }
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

impl Arithmetic {
    fn allowed_by(capability: Capability) -> Self {
        match capability {
            Capability::CooperativeMatrixKHR => Self::Matrix,
            Capability::DotProduct | Capability::Int8 => Self::Packed8,
            Capability::Float16 | Capability::Int16 | Capability::BFloat16TypeKHR => Self::Packed16,
            _ => Self::Plain,
        }
    }

    /// How many times the plain fp32 rate it reaches on some device.
    pub fn most_speedup(self) -> f64 {
        match self {
            Self::Plain => 1.0,
            Self::Packed16 => 4.0,
            Self::Packed8 => 8.0,
            Self::Matrix => 64.0,
        }
    }
}

impl WorkingSet {
    fn of(job: &Job) -> Self {
        let mut set = Self { bytes: job.working_set_bytes(), is_cold: job.settings.cold, ..Self::default() };
        for resource in job.working_set() {
            let bytes = resource.contents.bytes();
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

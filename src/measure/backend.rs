//! What measuring asks of a device. The worker answers with Vulkan, and the tests with a script.

use crate::device::{Device, MatrixShape};
use crate::support::error::Result;
use std::time::Instant;

/// Sharing a submission makes no run this much shorter.
const LEAST_SHARE_OF_LONE_RUN: f64 = 0.25;

/// One run's device times, unchecked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// None where the device has no timestamps.
    pub device_ms: Option<f64>,
    /// For each of the job's passes.
    pub pass_ms: Vec<f64>,
}

/// Runs that were submitted together.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub runs: Vec<Run>,
    pub host_ms: f64,
    pub submissions: usize,
}

impl Batch {
    pub(super) fn first_device_ms(&self) -> Option<f64> {
        self.runs.first()?.device_ms
    }

    /// Whether one run has got the time of the others, where a run that goes alone takes `alone_ms`.
    pub(super) fn is_lopsided(&self, alone_ms: f64) -> bool {
        let times = self.runs.iter().filter_map(|run| run.device_ms);
        let short = times.filter(|time| *time < LEAST_SHARE_OF_LONE_RUN * alone_ms).count();
        short > 0 && short + 1 >= self.runs.len()
    }
}

/// The host's clock.
pub trait Clock {
    fn now(&self) -> Instant;
}

/// A job that is on a device, ready to be timed.
pub trait Timer: Clock {
    fn device(&self) -> &Device;

    fn run(&mut self, count: usize) -> Result<Batch>;

    /// How many runs may share a submission.
    fn most_runs_at_once(&self) -> usize;

    /// Sets the group counts that `groups = "auto"` stands for.
    fn set_groups(&mut self, groups: [u32; 3]);
}

/// What a run finds in the resources that the job both reads and writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// What the last run left.
    #[default]
    AsLeft,
    /// What the checked run found.
    Fresh,
    /// The same, from a copy: a fill would leave the caches otherwise than [`Self::CopiedLeftovers`] does.
    CopiedFresh,
    /// The leftovers that were kept.
    CopiedLeftovers,
}

/// A job whose data can be restored before each run, untimed.
pub trait Restorable: Timer {
    /// Holds for all runs until the next call.
    fn start_from(&mut self, start: Start);

    /// Sets aside a copy of what the last run left.
    fn keep_leftovers(&mut self) -> Result<()>;
}

/// A kernel of the runner's own, which calibrates a device or keeps it warm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, enum_map::Enum, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ReferenceKernel {
    Empty,
    /// Chains of `x * y + z`.
    MultiplyAdd,
    /// Chains of `x * x + z`.
    SquareAdd,
    /// The same two in fp16,
    HalfMultiplyAdd,
    HalfSquareAdd,
    /// and in fp64.
    DoubleMultiplyAdd,
    DoubleSquareAdd,
    /// Products of cooperative matrices, in the first shape that the device lists.
    MatrixProduct,
    /// A copy that is too large for any cache.
    Copy,
}

impl ReferenceKernel {
    /// Whether it has `groups = "auto"`.
    pub fn is_auto(self) -> bool {
        !matches!(self, Self::Empty | Self::Copy)
    }

    /// Whether it can be planned for the device, which may still lack a feature that it needs.
    pub fn suits(self, device: &Device) -> bool {
        let is_fp16 = |shape: &MatrixShape| shape.a == "f16" && shape.b == "f16" && shape.c == shape.result;
        self != Self::MatrixProduct || device.matrix_shapes.first().is_some_and(is_fp16)
    }
}

/// A device that can run each [`ReferenceKernel`], without touching the data of the point that is being measured.
pub trait ReferenceKernels: Clock {
    fn device(&self) -> &Device;

    /// Puts the kernel on the device, in place of the last one and its buffers.
    fn load(&mut self, kernel: ReferenceKernel) -> Result<impl Timer>;

    /// The FLOP or the bytes of one run, with `groups` for `"auto"`.
    fn work(&mut self, kernel: ReferenceKernel, groups: [u32; 3]) -> Result<f64>;
}

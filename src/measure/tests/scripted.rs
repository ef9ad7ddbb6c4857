//! A device with a clock of its own, which slows down when it idles and ramps up under load.

use crate::device::{Cores, Device, DeviceType};
use crate::measure::{Batch, Clock, ReferenceKernel, ReferenceKernels, Run, Timer};
use crate::plan::product;
use crate::support::error::Result;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub const CORES: u32 = 100;
pub const GFLOPS: f64 = 10_000.0;
pub const FP16_GFLOPS: f64 = 2.0 * GFLOPS;
pub const FP64_GFLOPS: f64 = GFLOPS / 32.0;
pub const MATRIX_GFLOPS: f64 = 8.0 * GFLOPS;
pub const GB_PER_S: f64 = 1000.0;
pub const FLOOR_MS: f64 = 0.004;
/// What the host waits for a submission, beyond its runs.
pub const SUBMISSION_MS: f64 = 0.1;
/// The share of its full speed that a device has after a long rest.
const IDLE_SPEED: f64 = 0.2;
const FLOP_PER_GROUP: f64 = 1e6;
const COPIED_BYTES: f64 = 5e8;

/// One call of [`Timer::run`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Submission {
    /// None for a test's own job.
    pub kernel: Option<ReferenceKernel>,
    pub groups: [u32; 3],
    pub runs: usize,
    pub host_ms: f64,
}

/// What a device and its jobs share. Tests may change the public parts at any time.
pub struct State {
    now: Instant,
    /// Work adds to it and idling takes from it. At `ramp_ms` the clocks are at their highest.
    warmth_ms: f64,
    pub ramp_ms: f64,
    /// The share of its full speed that heat or a neighbour leaves the device.
    pub top_speed: f64,
    /// Each time that a test's job follows a reference kernel, the next of these becomes the top speed.
    pub speeds_while_timed: VecDeque<f64>,
    /// Whether the first run of a submission gets the time of all, as under MoltenVK.
    pub defers_timestamps: bool,
    pub loads: Vec<ReferenceKernel>,
    log: Vec<Submission>,
}

impl State {
    fn speed(&self) -> f64 {
        let warmth = (self.warmth_ms / self.ramp_ms).min(1.0);
        self.top_speed * (1.0 - (1.0 - IDLE_SPEED) * (1.0 - warmth))
    }

    fn work(&mut self, milliseconds: f64) {
        self.now += Duration::from_secs_f64(milliseconds / 1e3);
        self.warmth_ms = (self.warmth_ms + milliseconds).min(self.ramp_ms);
    }
}

/// Runs the reference kernels at [`GFLOPS`] and [`GB_PER_S`] when it is warm.
pub struct ScriptedDevice {
    pub description: Device,
    pub state: Rc<RefCell<State>>,
}

impl ScriptedDevice {
    pub fn cold_gpu() -> Self {
        let cores = Some(Cores { count: CORES, resident_invocations: 2048, ..Cores::default() });
        let state = State {
            now: Instant::now(),
            warmth_ms: 0.0,
            ramp_ms: 300.0,
            top_speed: 1.0,
            speeds_while_timed: VecDeque::new(),
            defers_timestamps: false,
            loads: Vec::new(),
            log: Vec::new(),
        };
        let description = Device { kind: DeviceType::Discrete, cores, ..Device::generic() };
        Self { description, state: Rc::new(RefCell::new(state)) }
    }

    pub fn warm_gpu() -> Self {
        let device = Self::cold_gpu();
        device.state.borrow_mut().work(1000.0);
        device
    }

    pub fn cpu() -> Self {
        let mut device = Self::warm_gpu();
        device.description.kind = DeviceType::Cpu;
        device
    }

    /// A job of one group, each of which takes `group_ms` at full speed.
    pub fn job(&self, group_ms: f64) -> ScriptedJob {
        ScriptedJob {
            device: self.description.clone(),
            state: self.state.clone(),
            kernel: None,
            group_ms,
            groups: [1; 3],
            runs: 0,
            timestamps: Box::new(|_, true_ms| Some(true_ms)),
        }
    }

    pub fn idle(&self, milliseconds: f64) {
        let mut state = self.state.borrow_mut();
        state.now += Duration::from_secs_f64(milliseconds / 1e3);
        state.warmth_ms = (state.warmth_ms - milliseconds).max(0.0);
    }

    pub fn speed(&self) -> f64 {
        self.state.borrow().speed()
    }

    /// The submissions since the last call.
    pub fn take_log(&self) -> Vec<Submission> {
        std::mem::take(&mut self.state.borrow_mut().log)
    }
}

impl Clock for ScriptedDevice {
    fn now(&self) -> Instant {
        self.state.borrow().now
    }
}

impl ReferenceKernels for ScriptedDevice {
    fn device(&self) -> &Device {
        &self.description
    }

    fn load(&mut self, kernel: ReferenceKernel) -> Result<impl Timer> {
        self.state.borrow_mut().loads.push(kernel);
        let rate = match kernel {
            ReferenceKernel::Copy => GB_PER_S,
            ReferenceKernel::HalfMultiplyAdd | ReferenceKernel::HalfSquareAdd => FP16_GFLOPS,
            ReferenceKernel::DoubleMultiplyAdd | ReferenceKernel::DoubleSquareAdd => FP64_GFLOPS,
            ReferenceKernel::MatrixProduct => MATRIX_GFLOPS,
            _ => GFLOPS,
        };
        let group_ms = self.work(kernel, [1; 3])? / rate / 1e6;
        Ok(ScriptedJob { kernel: Some(kernel), ..self.job(group_ms) })
    }

    fn work(&mut self, kernel: ReferenceKernel, groups: [u32; 3]) -> Result<f64> {
        Ok(match kernel {
            ReferenceKernel::Empty => 0.0,
            ReferenceKernel::Copy => COPIED_BYTES,
            _ => FLOP_PER_GROUP * product(groups) as f64,
        })
    }
}

/// A job on a [`ScriptedDevice`].
pub struct ScriptedJob {
    device: Device,
    state: Rc<RefCell<State>>,
    kernel: Option<ReferenceKernel>,
    group_ms: f64,
    pub groups: [u32; 3],
    runs: u64,
    timestamps: Box<dyn Fn(u64, f64) -> Option<f64>>,
}

impl ScriptedJob {
    /// `timestamps` says what the device reports for a run, from its number and its true time.
    pub fn reporting(self, timestamps: impl Fn(u64, f64) -> Option<f64> + 'static) -> Self {
        Self { timestamps: Box::new(timestamps), ..self }
    }
}

impl Clock for ScriptedJob {
    fn now(&self) -> Instant {
        self.state.borrow().now
    }
}

impl Timer for ScriptedJob {
    fn device(&self) -> &Device {
        &self.device
    }

    fn run(&mut self, count: usize) -> Result<Batch> {
        let mut state = self.state.borrow_mut();
        let follows_kernel = self.kernel.is_none() && state.log.last().is_some_and(|last| last.kernel.is_some());
        if follows_kernel && let Some(speed) = state.speeds_while_timed.pop_front() {
            state.top_speed = speed;
        }
        let mut batch = Batch { runs: Vec::new(), host_ms: SUBMISSION_MS, submissions: 1 };
        state.work(SUBMISSION_MS);
        for _ in 0..count {
            let true_ms = (self.group_ms * product(self.groups) as f64 / state.speed()).max(FLOOR_MS);
            state.work(true_ms);
            batch.host_ms += true_ms;
            batch.runs.push(Run { device_ms: (self.timestamps)(self.runs, true_ms), pass_ms: vec![true_ms] });
            self.runs += 1;
        }
        if state.defers_timestamps {
            let mut rest_ms = batch.host_ms - SUBMISSION_MS;
            for run in &mut batch.runs {
                run.device_ms = Some(std::mem::replace(&mut rest_ms, 1e-4));
            }
        }
        state.log.push(Submission { kernel: self.kernel, groups: self.groups, runs: count, host_ms: batch.host_ms });
        Ok(batch)
    }

    fn most_runs_at_once(&self) -> usize {
        100
    }

    fn set_groups(&mut self, groups: [u32; 3]) {
        self.groups = groups;
    }
}

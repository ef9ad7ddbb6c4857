//! Jobs whose time depends on their data, and jobs that only seem so.

use super::scripted::{ScriptedDevice, ScriptedJob};
use crate::device::Device;
use crate::measure::{Batch, Clock, Pacer, Restorable, Settled, Start, Stopwatch, Timer};
use crate::plan::Settings;
use crate::support::digest::random;
use crate::support::error::Result;
use std::time::Instant;

/// A job whose data is described by its age: the number of runs that it has been through.
struct AgeingJob {
    device: ScriptedDevice,
    ms_at_age: fn(u64) -> f64,
    /// How many times longer a run takes right after its data was restored, whatever with.
    after_restoring: f64,
    /// Each run is longer by a random share of up to this.
    noise: f64,
    seed: u64,
    start: Start,
    age: u64,
    kept_age: Option<u64>,
    runs: u64,
}

impl AgeingJob {
    fn new(ms_at_age: fn(u64) -> f64) -> Self {
        let device = ScriptedDevice::warm_gpu();
        let start = Start::AsLeft;
        Self { device, ms_at_age, after_restoring: 1.0, noise: 0.0, seed: 0, start, age: 1, kept_age: None, runs: 0 }
    }

    fn settle(&mut self) -> Settled {
        let mut kernels = ScriptedDevice::cpu();
        let mut pacer = Pacer::new(&kernels);
        let settings = Settings::default();
        let mut stopwatch =
            Stopwatch { pacer: &mut pacer, kernels: &mut kernels, settings: &settings, hopeless_ms: f64::INFINITY };
        stopwatch.time_what_was_checked(self).unwrap()
    }

    fn next_run(&mut self) -> ScriptedJob {
        let age = match self.start {
            Start::AsLeft => self.age,
            Start::Fresh | Start::CopiedFresh => 0,
            Start::CopiedLeftovers => self.kept_age.unwrap(),
        };
        self.age = age + 1;
        self.runs += 1;
        let caches = if self.start == Start::AsLeft { 1.0 } else { self.after_restoring };
        let noise = 1.0 + self.noise * random(self.seed, self.runs) as f64 / u64::MAX as f64;
        self.device.job((self.ms_at_age)(age) * caches * noise)
    }
}

impl Clock for AgeingJob {
    fn now(&self) -> Instant {
        self.device.now()
    }
}

impl Timer for AgeingJob {
    fn device(&self) -> &Device {
        &self.device.description
    }

    fn run(&mut self, count: usize) -> Result<Batch> {
        self.next_run().run(count)
    }

    fn most_runs_at_once(&self) -> usize {
        1
    }

    fn set_groups(&mut self, _: [u32; 3]) {}
}

impl Restorable for AgeingJob {
    fn start_from(&mut self, start: Start) {
        self.start = start;
    }

    fn keep_leftovers(&mut self) -> Result<()> {
        self.kept_age = Some(self.age);
        Ok(())
    }
}

/// The reported time, and that of the leftovers if it was passed over.
fn times(mut job: AgeingJob) -> (f64, Option<f64>) {
    let Settled { timing, leftover_ms } = job.settle();
    (timing.time.median, leftover_ms)
}

#[test]
fn work_that_the_first_run_uses_up_is_timed_on_fresh_data() {
    assert_eq!(times(AgeingJob::new(|age| if age == 0 { 5.0 } else { 1.0 })), (5.0, Some(1.0)));
    assert_eq!(times(AgeingJob::new(|age| if age == 0 { 1.0625 } else { 1.0 })), (1.0625, Some(1.0)));
}

#[test]
fn data_that_drifts_to_slow_values_is_timed_fresh() {
    assert_eq!(times(AgeingJob::new(|age| if age < 3 { 1.0 } else { 8.0 })), (1.0, Some(8.0)));
}

#[test]
fn data_that_swings_between_two_states_is_never_timed_in_the_other() {
    for age in 1..=4 {
        let job = AgeingJob { age, ..AgeingJob::new(|age| if age % 2 == 0 { 14.0 } else { 1.0 }) };
        assert_eq!(times(job).0, 14.0);
    }
    for seed in 0..50 {
        let job = AgeingJob { seed, noise: 0.1, ..AgeingJob::new(|age| if age % 2 == 0 { 14.0 } else { 1.0 }) };
        assert!(times(job).0 >= 14.0);
    }
}

#[test]
fn data_that_was_slow_only_for_a_while_is_timed_again() {
    assert_eq!(times(AgeingJob::new(|age| if (1..=6).contains(&age) { 8.0 } else { 1.0 })), (1.0, None));
}

#[test]
fn data_that_does_not_matter_costs_three_runs_and_no_memory() {
    let mut job = AgeingJob::new(|_| 1.0);
    let settled = job.settle();
    assert_eq!(job.runs as usize, settled.timing.samples.times().len() + 3);
    assert_eq!((settled.leftover_ms, job.kept_age), (None, None));
}

#[test]
fn what_restoring_does_to_the_caches_is_not_taken_for_the_data() {
    assert_eq!(times(AgeingJob { after_restoring: 1.5, ..AgeingJob::new(|_| 1.0) }), (1.0, None));
}

#[test]
fn noise_neither_invents_an_effect_nor_hides_one() {
    let count_fresh = |ms_at_age| {
        let noisy = |seed| AgeingJob { noise: 0.3, seed, after_restoring: 1.3, ..AgeingJob::new(ms_at_age) };
        (0..200).filter(|&seed| times(noisy(seed)).1.is_some()).count()
    };
    assert_eq!(count_fresh(|_| 1.0), 0);
    assert_eq!(count_fresh(|age| if age == 0 { 1.5 } else { 1.0 }), 200);
}

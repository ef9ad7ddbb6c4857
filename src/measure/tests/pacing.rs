//! Warming up, and the check of the pace after timing.

use super::scripted::ScriptedDevice;
use crate::measure::{Clock, Pacer, Timer, Timing};
use crate::plan::Settings;

/// How much longer than it must a warm-up can be: it ends with a whole run, and the first one sizes its kernel.
const SLACK_MS: f64 = 25.0;

struct Paced {
    device: ScriptedDevice,
    pacer: Pacer,
}

impl Paced {
    fn new(device: ScriptedDevice) -> Self {
        Self { pacer: Pacer::new(&device), device }
    }

    fn after_first_warm_up() -> Self {
        let mut paced = Self::new(ScriptedDevice::cold_gpu());
        paced.warm_up_ms();
        paced
    }

    fn warm_up_ms(&mut self) -> f64 {
        let started = self.device.now();
        let had_idled = self.pacer.warm_up(&mut self.device).unwrap();
        let taken_ms = (self.device.now() - started).as_secs_f64() * 1e3;
        assert_eq!(had_idled, taken_ms > 0.0);
        taken_ms
    }

    #[track_caller]
    fn assert_warms_for(&mut self, expected_ms: f64) {
        let taken_ms = self.warm_up_ms();
        assert!((expected_ms..expected_ms + SLACK_MS).contains(&taken_ms), "{taken_ms} ms");
    }

    /// Times a job of 1 ms, while the top speed falls to each of `speeds` in turn.
    fn time(&mut self, speeds: &[f64]) -> Timing {
        self.device.state.borrow_mut().speeds_while_timed.extend(speeds);
        let mut job = self.device.job(1.0);
        self.pacer.time(&mut self.device, &mut job, &Settings::default(), f64::INFINITY).unwrap()
    }

    /// The time in reference kernels since the log was last read.
    fn checking_ms(&self) -> f64 {
        self.device.take_log().iter().filter(|run| run.kernel.is_some()).map(|run| run.host_ms).sum()
    }

    /// How many times the job was sampled, between stretches of warming.
    fn tries(&self) -> usize {
        let log = self.device.take_log();
        log.chunk_by(|a, b| a.kernel == b.kernel).filter(|stretch| stretch[0].kernel.is_none()).count()
    }
}

#[test]
fn the_first_warm_up_lasts_half_a_second_and_no_second_one_follows() {
    let mut paced = Paced::new(ScriptedDevice::cold_gpu());
    paced.assert_warms_for(500.0);
    assert_eq!((paced.device.speed(), paced.warm_up_ms()), (1.0, 0.0));
}

#[test]
fn warming_while_shaders_compile_counts_towards_the_first_warm_up() {
    let mut paced = Paced::new(ScriptedDevice::warm_gpu());
    paced.pacer.keep_warm(&mut paced.device).unwrap();
    let started = paced.device.now();
    while (paced.device.now() - started).as_millis() < 300 {
        paced.pacer.keep_warm(&mut paced.device).unwrap();
    }
    paced.assert_warms_for(190.0);
}

#[test]
fn a_gpu_is_warmed_for_as_long_as_it_idled_up_to_half_a_second() {
    let mut paced = Paced::after_first_warm_up();
    for (idle_ms, warm_up_ms) in [(41.0, 41.0), (200.0, 200.0), (60_000.0, 500.0)] {
        paced.device.idle(idle_ms);
        paced.assert_warms_for(warm_up_ms);
        assert_eq!(paced.device.speed(), 1.0);
    }
}

#[test]
fn a_short_gap_a_long_run_and_a_cpu_need_no_warming() {
    let mut paced = Paced::after_first_warm_up();
    paced.device.idle(39.0);
    assert_eq!(paced.warm_up_ms(), 0.0);

    let run_ms = paced.device.job(300.0).run(1).unwrap().host_ms;
    paced.pacer.note_run(run_ms);
    assert_eq!(paced.warm_up_ms(), 0.0);

    let mut cpu = Paced::new(ScriptedDevice::cpu());
    cpu.device.idle(60_000.0);
    assert_eq!(cpu.warm_up_ms(), 0.0);
}

#[test]
fn warming_goes_on_until_the_best_pace_is_back() {
    let mut paced = Paced::after_first_warm_up();
    paced.device.idle(300.0);
    paced.device.state.borrow_mut().ramp_ms = 700.0;
    // Within 2% of the full speed, which the ramp reaches at 97.5% of its length.
    paced.assert_warms_for(680.0);
}

#[test]
fn a_pace_that_cannot_be_regained_is_given_up_after_a_second_and_is_the_new_best() {
    let mut paced = Paced::after_first_warm_up();
    paced.device.state.borrow_mut().top_speed = 0.7;
    paced.device.idle(100.0);
    paced.assert_warms_for(1000.0);
    paced.device.idle(100.0);
    paced.assert_warms_for(100.0);
}

#[test]
fn a_point_is_timed_at_full_speed_on_a_cold_gpu() {
    let mut paced = Paced::new(ScriptedDevice::cold_gpu());
    let timing = paced.time(&[]);
    assert_eq!((timing.time.median, timing.has_slowed, paced.tries()), (1.0, false, 1));
}

#[test]
fn a_pace_that_falls_during_timing_gives_the_point_a_second_try() {
    let mut paced = Paced::new(ScriptedDevice::cold_gpu());
    let timing = paced.time(&[0.9, 1.0]);
    assert_eq!((timing.time.median, timing.has_slowed, paced.tries()), (1.0, false, 2));

    let mut within_noise = Paced::new(ScriptedDevice::cold_gpu());
    assert_eq!((within_noise.time(&[0.92]).has_slowed, within_noise.tries()), (false, 1));
}

#[test]
fn a_pace_that_falls_in_both_tries_is_reported_and_the_next_point_is_warmed_in_full() {
    let mut paced = Paced::new(ScriptedDevice::cold_gpu());
    let timing = paced.time(&[0.8, 0.5]);
    assert_eq!((timing.time.median, timing.has_slowed, paced.tries()), (2.0, true, 2));
    paced.device.state.borrow_mut().top_speed = 1.0;
    paced.assert_warms_for(500.0);
}

#[test]
fn clocks_that_fall_over_many_short_gaps_are_raised_before_a_time_is_kept() {
    let mut paced = Paced::after_first_warm_up();
    for point in 0..40 {
        paced.device.idle(30.0);
        let timing = paced.time(&[]);
        assert!(timing.time.median < 1.12 && !timing.has_slowed, "point {point}: {} ms", timing.time.median);
    }
}

#[test]
fn a_fall_is_noticed_at_the_first_point_after_a_long_compile() {
    let mut paced = Paced::new(ScriptedDevice::warm_gpu());
    for _ in 0..300 {
        paced.pacer.keep_warm(&mut paced.device).unwrap();
    }
    assert_eq!((paced.time(&[0.5, 1.0]).time.median, paced.tries()), (1.0, 2));
}

#[test]
fn points_of_less_than_a_millisecond_share_a_check_of_the_pace() {
    let mut paced = Paced::after_first_warm_up();
    paced.device.take_log();
    let started = paced.device.now();
    for _ in 0..50 {
        let mut job = paced.device.job(0.005);
        paced.pacer.time(&mut paced.device, &mut job, &Settings::default(), 0.0).unwrap();
    }
    let checks = paced.device.take_log().iter().filter(|run| run.kernel.is_some()).count() as u128;
    let milliseconds = (paced.device.now() - started).as_millis();
    assert!(checks > 0 && checks <= milliseconds && checks < 50, "{checks} in {milliseconds} ms");
}

#[test]
fn a_pace_that_stays_lower_costs_one_point_a_second_try_and_is_then_checked_briefly_again() {
    let mut paced = Paced::after_first_warm_up();
    paced.device.state.borrow_mut().top_speed = 0.7;
    paced.time(&[]);
    assert_eq!(paced.tries(), 2);
    paced.time(&[]);
    assert!(paced.checking_ms() < 0.5);
}

#[test]
fn points_in_quick_succession_spend_little_on_checking_the_pace_and_on_a_cpu_nothing() {
    let mut paced = Paced::after_first_warm_up();
    paced.device.take_log();
    paced.time(&[]);
    assert!((0.1..0.5).contains(&paced.checking_ms()));

    let mut cpu = Paced::new(ScriptedDevice::cpu());
    cpu.time(&[]);
    assert_eq!(cpu.checking_ms(), 0.0);
}

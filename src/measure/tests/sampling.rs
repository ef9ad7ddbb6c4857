//! How many samples are taken, and which clock they come from.

use super::scripted::{GFLOPS, ScriptedDevice};
use super::timing_of;
use crate::experiment::{DeclaredWork, WorkKind};
use crate::measure::calibration::{Arithmetic, Calibration};
use crate::measure::sampler::sample;
use crate::measure::samples::{ClockFault, Dropped, Samples};
use crate::measure::{hopeless_ms, settings_for};
use crate::plan::Settings;
use crate::protocol::Effort;
use crate::results::Column;
use crate::support::digest::random;
use crate::support::stats::median;

/// Of a job whose runs really take 2 ms, and whose timestamps read what the script says.
fn sampled(settings: Settings, reading: impl Fn(u64) -> Option<f64> + 'static) -> Samples {
    timing_of(|device| device.job(2.0).reporting(move |run, _| reading(run)), settings, f64::INFINITY).samples
}

fn noisy(run: u64) -> Option<f64> {
    Some(1.1 + (random(1, run) % 900) as f64 / 1e3)
}

#[test]
fn sampling_ends_at_the_precision_or_the_time_limit_but_not_before_min_samples() {
    assert_eq!(sampled(Settings::default(), |_| Some(2.0)).times().len(), 6);
    let taken = sampled(Settings::default(), noisy).times().len();
    assert!((238..260).contains(&taken), "{taken} runs of 2 ms in 0.5 s");
    assert!(sampled(Settings { min_samples: 300, ..Settings::default() }, noisy).times().len() >= 300);
}

#[test]
fn only_runs_of_half_a_millisecond_or_more_share_submissions() {
    let runs_per_submission = |run_ms| -> Vec<usize> {
        let device = ScriptedDevice::warm_gpu();
        sample(&mut device.job(run_ms), &Settings::default(), f64::INFINITY).unwrap();
        device.take_log().iter().map(|submission| submission.runs).collect()
    };
    assert_eq!(runs_per_submission(0.49), [1; 6]);
    assert_eq!(runs_per_submission(0.5), [1, 1, 1, 3]);
    assert_eq!(runs_per_submission(6.0), [1; 6]);
}

#[test]
fn a_broken_clock_gives_way_to_the_hosts() {
    for (reading, fault) in [
        (Some(0.0), Some(ClockFault::Zero)),
        (Some(1.8e13), Some(ClockFault::BackwardsOrTooLong)),
        (Some(3.0), Some(ClockFault::BackwardsOrTooLong)),
        (None, None),
    ] {
        let samples = sampled(Settings::default(), move |_| reading);
        assert!(samples.uses_host_clock() && samples.broken_clock() == fault, "{samples:?}");
        assert_eq!((median(samples.times()), samples.overhead_ms(), samples.pass_ms(&[0])), (Some(2.1), None, None));
    }
}

#[test]
fn timestamps_that_miss_the_work_give_way_too() {
    let timing = timing_of(|device| device.job(30.0).reporting(|_, _| Some(0.02)), Settings::default(), f64::INFINITY);
    assert_eq!((timing.time.median, timing.samples.broken_clock()), (30.1, Some(ClockFault::TooShort)));
}

#[test]
fn one_bad_timestamp_is_dropped() {
    let settings = Settings { min_samples: 20, ..Settings::default() };
    let samples = sampled(settings, |run| Some(if run == 9 { 0.0 } else { 2.0 }));
    assert_eq!(samples.dropped(), Some(Dropped { count: 1, last_fault: ClockFault::Zero }));
    assert!(samples.times().len() >= 20 && samples.times().iter().all(|time| *time == 2.0));
}

#[test]
fn a_hopeless_point_is_dropped_after_two_runs_unless_one_was_fast_enough() {
    let settings = Settings { min_samples: 50, ..Settings::default() };
    let hopeless = timing_of(|device| device.job(2.0), settings, 1.99);
    assert!(hopeless.is_hopeless && hopeless.samples.times().len() == 2, "{hopeless:?}");

    let fast_once = |run, true_ms| Some(if run == 1 { 1.98 } else { true_ms });
    let hopeful = timing_of(|device| device.job(2.0).reporting(fast_once), settings, 1.99);
    assert!(!hopeful.is_hopeless && hopeful.samples.times().len() >= 50, "{hopeful:?}");
}

#[test]
fn what_a_search_must_beat_becomes_the_time_of_a_run() {
    let mut declared = DeclaredWork::default();
    declared[WorkKind::Flops] = Some(8e9);
    let limit_ms = |column, value, divisor| hopeless_ms(&Effort::UnlessWorse { column, value }, &declared, divisor);
    assert_eq!(limit_ms(Column::TimeMs, 3.0, 1.0), 3.0);
    assert_eq!(limit_ms(Column::TimeMs, 0.25, 64.0), 16.0);
    assert_eq!(limit_ms(Column::Gflops, 2000.0, 64.0), 4.0);
    assert_eq!(limit_ms(Column::GbPerS, 2000.0, 1.0), f64::INFINITY);
    assert_eq!(limit_ms(Column::Registers, 32.0, 1.0), f64::INFINITY);
    assert_eq!(hopeless_ms(&Effort::Full, &declared, 1.0), f64::INFINITY);
}

#[test]
fn a_coarse_effort_takes_two_short_runs() {
    let settings = settings_for(&Effort::Coarse, Settings::default());
    assert_eq!((sampled(settings, noisy).times().len(), settings.auto_ms), (2, 1.0));
}

#[test]
fn timestamps_that_are_put_off_to_the_end_of_a_batch_spoil_neither_a_time_nor_a_calibration() {
    let mut device = ScriptedDevice::warm_gpu();
    assert!(!Calibration::default().on(&mut device).has_late_timestamps().unwrap());
    device.state.borrow_mut().defers_timestamps = true;
    let settings = Settings { min_samples: 40, ..Settings::default() };
    let samples = sample(&mut device.job(1.0), &settings, f64::INFINITY).unwrap();
    assert!(samples.times().len() >= 40 && samples.times().iter().all(|time| (time - 1.0).abs() < 1e-6), "{samples:?}");

    let mut calibration = Calibration::default();
    let gflops = calibration.on(&mut device).gflops(Arithmetic::Fp32).unwrap().unwrap();
    assert!((gflops / GFLOPS - 1.0).abs() < 1e-6, "{gflops}");
    assert!(calibration.on(&mut device).has_late_timestamps().unwrap());
}

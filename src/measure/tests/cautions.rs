//! Each caution, beside a twin that needs none.

use super::scripted::{FLOOR_MS, ScriptedDevice};
use super::{measured, saved, timing_of};
use crate::device::ceilings::Ceiling;
use crate::experiment::WorkKind;
use crate::measure::telemetry::Throttle;
use crate::measure::{Calibration, Measurement, WorkingSet, Workload, judge};
use crate::plan::Settings;
use crate::shader::Operation;

const NO_NOTES: [&str; 0] = [];

fn notes(measurement: &Measurement) -> Vec<String> {
    let mut device = ScriptedDevice::warm_gpu();
    let ceilings = saved(&[(Ceiling::LastCacheSize, 32768.0)]);
    let judgement = judge(measurement, &ceilings, &mut Calibration::default().on(&mut device)).unwrap();
    assert_eq!(judgement.floor_ms, FLOOR_MS);
    judgement.cautions.iter().map(ToString::to_string).collect()
}

fn plain() -> Measurement {
    measured(Workload::default(), 2.0)
}

/// Of a job of 2 ms, whose timestamps read what the script says.
fn notes_with(settings: Settings, reading: fn(u64) -> Option<f64>) -> Vec<String> {
    let timing = timing_of(|device| device.job(2.0).reporting(move |run, _| reading(run)), settings, f64::INFINITY);
    notes(&Measurement { timing, ..plain() })
}

#[test]
fn missing_and_dropped_timestamps_are_noted_but_a_broken_clock_is_left_to_the_reason() {
    let settings = Settings { min_samples: 30, ..Settings::default() };
    assert_eq!(
        notes_with(settings, |_| None),
        ["the device has no timestamps, so time_ms is the host's, with submission included"]
    );
    assert_eq!(
        notes_with(settings, |run| Some(if run == 9 || run == 15 { 0.0 } else { 2.0 })),
        ["2 samples were dropped, as their timestamps were zero"]
    );
    assert_eq!(notes_with(settings, |_| Some(0.0)), NO_NOTES);
}

#[test]
fn precision_that_was_not_reached_is_noted() {
    let notes_at = |precision_pct| {
        let settings = Settings { precision_pct, max_time_s: 0.0, ..Settings::default() };
        notes_with(settings, |run| Some(1.98 + 0.02 * run as f64))
    };
    // Three runs alone, and a batch of three.
    assert_eq!(notes_at(2.4), ["precision not reached: ±2.46% where ±2.4% was asked"]);
    assert_eq!(notes_at(2.5), NO_NOTES);
}

#[test]
fn a_time_under_five_empty_dispatches_is_near_the_floor() {
    let notes_at = |floors: f64| notes(&measured(Workload::default(), floors * FLOOR_MS));
    assert_eq!(notes_at(4.99), ["near the timer's floor: an empty dispatch takes 4 µs"]);
    assert_eq!(notes_at(5.01), NO_NOTES);
}

#[test]
fn declared_bytes_that_may_come_from_the_cache_are_noted() {
    let notes_after = |change: fn(&mut Workload)| {
        let working_set = WorkingSet { bytes: 64 << 20, ..WorkingSet::default() };
        let mut workload = Workload { working_set, ..Workload::default() };
        workload.declared[WorkKind::Bytes] = Some(1e6);
        change(&mut workload);
        notes(&measured(workload, 2.0))
    };
    assert_eq!(
        notes_after(|_| {}),
        ["the working set of 64 MiB may fit in cache: make it larger, or set cache = \"cold\""]
    );
    assert_eq!(notes_after(|workload| workload.working_set.bytes += 1), NO_NOTES);
    assert_eq!(notes_after(|workload| workload.working_set.bytes = 0), NO_NOTES);
    assert_eq!(notes_after(|workload| workload.working_set.is_cold = true), NO_NOTES);
    assert_eq!(notes_after(|workload| workload.working_set.largest_on_host = Some(4)), NO_NOTES);
    assert_eq!(notes_after(|workload| workload.declared[WorkKind::Bytes] = None), NO_NOTES);
    assert_eq!(notes_after(|workload| workload.written[Operation::SharedLoad] = 4.0), NO_NOTES);
}

#[test]
fn a_lowered_pace_throttling_and_an_early_drop_are_noted_in_that_order() {
    let mut measurement = plain();
    assert_eq!(notes(&measurement), NO_NOTES);
    measurement.timing.has_slowed = true;
    measurement.timing.is_hopeless = true;
    measurement.reading.throttled_by = Some(Throttle::Power);
    let expected = [
        "the device lowered its pace while it was timed",
        "the device was throttled by its power limit",
        "dropped early, as clearly slower than the best",
    ];
    assert_eq!(notes(&measurement), expected);
}

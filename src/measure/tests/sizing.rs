//! `groups = "auto"`.

use super::scripted::{CORES, SUBMISSION_MS, ScriptedDevice, ScriptedJob};
use crate::measure::size_automatically;

const TARGET_MS: f64 = 4.0;

fn sized(mut job: ScriptedJob) -> [u32; 3] {
    let size = size_automatically(&mut job, TARGET_MS).unwrap();
    assert_eq!(job.groups, size.groups);
    size.groups
}

#[test]
fn the_count_doubles_from_one_group_a_core_until_a_run_is_long_enough() {
    let device = ScriptedDevice::warm_gpu();
    assert_eq!(sized(device.job(1e-5)), [CORES << 8, 16, 1]);
    let counts: Vec<u32> = device.take_log().iter().map(|run| run.groups[0] * run.groups[1] / CORES).collect();
    assert_eq!(counts, [1, 1, 64, 4096, 4096]);
}

#[test]
fn a_slow_kernel_keeps_one_group_a_core_and_its_first_run_is_reported() {
    let device = ScriptedDevice::warm_gpu();
    let size = size_automatically(&mut device.job(1.0), TARGET_MS).unwrap();
    assert_eq!((size.groups, size.first_run_ms), ([CORES, 1, 1], 100.0 + SUBMISSION_MS));
}

#[test]
fn one_slow_run_does_not_end_the_search() {
    let device = ScriptedDevice::warm_gpu();
    // A true run is just short of the target, and the host's time just past it.
    let slow_once = |run, true_ms| Some(if run == 1 { 4.04 } else { true_ms });
    assert_eq!(sized(device.job(0.0395).reporting(slow_once)), [2 * CORES, 1, 1]);
}

#[test]
fn the_hosts_time_stands_in_for_timestamps_that_cannot_be_true() {
    let device = ScriptedDevice::warm_gpu();
    for reading in [None, Some(0.0), Some(1e13)] {
        assert_eq!(sized(device.job(1e-3).reporting(move |_, _| reading)), [CORES << 6, 1, 1]);
    }
}

#[test]
fn a_kernel_that_takes_no_time_stops_at_the_devices_limits() {
    let mut device = ScriptedDevice::warm_gpu();
    assert_eq!(sized(device.job(0.0)), [CORES << 8, 1 << 15, 1]);
    device.description.max_groups = [450, 9, 1];
    assert_eq!(sized(device.job(0.0)), [400, 8, 1]);
    device.description.max_groups = [0; 3];
    assert_eq!(sized(device.job(0.0)), [1; 3]);
}

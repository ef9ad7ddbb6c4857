//! How much of its buffers a sample says that a program reaches.

use super::*;

const MIB: u64 = 1 << 20;

/// Ten workgroups that each load 128 bytes, `apart` from the last.
fn loading(apart: u64, stands_for: f64) -> Traffic {
    let requests = (0..10).map(|group| vec![request(0, move |position| group * apart + 4 * position)]);
    let mut trace = trace_of(sites(1, Buffer, Load, 4), requests);
    for workgroup in &mut trace.workgroups {
        workgroup.stands_for = stands_for;
    }
    traffic_of(&trace, 1.0)
}

#[test]
fn the_reach_is_exact_for_a_whole_run_and_generous_for_a_sample() {
    let span = (9 * MIB + 128) as f64;
    let whole = loading(MIB, 1.0).reach;
    assert_eq!([whole.loaded, whole.stored, whole.either], [span, 0.0, span]);
    assert_close(loading(MIB, 100.0).reach.loaded, span * 10.0 / 8.0);
}

#[test]
fn two_traced_workgroups_of_many_set_no_limit() {
    let mut trace =
        trace_of(sites(1, Buffer, Store, 4), [0, 1].map(|_group| vec![request(0, |position| 4 * position)]));
    trace.workgroups[0].stands_for = 2.0;
    let reach = traffic_of(&trace, 1.0).reach;
    assert_eq!([reach.loaded, reach.stored], [0.0, f64::INFINITY]);
}

#[test]
fn the_gap_between_two_buffers_is_not_reached() {
    let requests = vec![request(0, |position| 4 * position), request(1, |position| (1 << 32) + 4 * position)];
    assert_eq!(traffic_of(&trace_of(sites(2, Buffer, Load, 4), [requests]), 1.0).reach.loaded, 256.0);
}

#[test]
fn a_small_table_is_not_fetched_again_for_each_workgroup() {
    assert_close(loading(0, 1.0).total(Buffer, Load).new_bytes, 128.0);
    assert_close(loading(0, 1.0).total(Buffer, Load).kept_bytes, 1152.0);
    assert_close(loading(MIB, 1.0).total(Buffer, Load).new_bytes, 1280.0);
}

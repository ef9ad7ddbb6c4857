//! From a sample to a whole run.

use super::super::cells::Ratios;
use super::*;
use crate::results::{Cell, Column};
use crate::support::digest::random;

fn visits(subgroups: f64, lanes_each: f64) -> Visits {
    Visits { subgroups, lanes: subgroups * lanes_each, ..Visits::default() }
}

#[test]
fn a_site_that_no_trace_reached_is_ideal_and_in_no_ratio() {
    let trace = trace_of(sites(3, Buffer, Store, 4), [vec![request(0, |lane| 128 * lane)]]);
    let mut traffic = Traffic::default();
    traffic.add(&trace, &[visits(10.0, 32.0), visits(1000.0, 16.0), Visits::default()]);
    let sectors: Vec<f64> = traffic.lines.iter().map(|line| line.amounts.sectors).collect();
    assert_eq!(sectors, [320.0, 2000.0]);
    assert_eq!(Ratios::of(&traffic.lines), Ratios { coalescing_pct: Some(12.5), bank_ways: None, atomic_ways: None });
    assert_eq!(traffic.cells().get(Column::SectorsStored), &Cell::from(2320.0));
    assert_eq!(traffic.cells_of_line(&location(0)).get(Column::LineCoalescingPct), &Cell::from(12.5));
    assert_eq!(traffic.cells_of_line(&location(1)).get(Column::LineCoalescingPct), &Cell::Empty);

    traffic.left_out = Some("some are missing".into());
    assert_eq!(traffic.cells().get(Column::SectorsStored), &Cell::Empty);
}

#[test]
fn a_sample_of_emptier_or_fuller_requests_than_most_makes_up_no_traffic() {
    let sectors = |lanes: Vec<Lane>, counted: Visits| {
        let mut traffic = Traffic::default();
        traffic.add(&trace_of(sites(1, Buffer, Load, 4), [vec![Request { site: 0, subgroup: 0, lanes }]]), &[counted]);
        assert_eq!(traffic.lines[0].amounts.lane_bytes, 4.0 * counted.lanes);
        traffic.lines[0].amounts.sectors
    };
    assert_eq!(sectors(vec![lane(0, 0)], visits(100.0, 32.0)), 100.0);
    assert_eq!(sectors(request(0, |lane| 4 * lane).lanes, visits(100.0, 8.0)), 100.0);
}

#[test]
fn each_workgroup_weighs_as_much_as_it_stands_for() {
    let strided = |stride: u64| vec![request(0, move |lane| stride * lane)];
    let mut trace = trace_of(sites(1, Buffer, Load, 4), [strided(4), strided(32)]);
    trace.workgroups[0].stands_for = 99.0;
    assert_eq!(traffic_of(&trace, 1.0).total(Buffer, Load).sectors, 99.0 * 4.0 + 32.0);
}

#[test]
fn a_line_in_two_programs_has_the_sum_of_both() {
    let mut traffic = Traffic::default();
    for stride in [4, 128] {
        let trace = trace_of(sites(1, Shared, Load, 4), [vec![request(0, |lane| stride * lane)]]);
        traffic.add(&trace, &[visits(10.0, 32.0)]);
    }
    assert_eq!(traffic.lines.len(), 1);
    assert_eq!(traffic.cells_of_line(&location(0)).get(Column::LineBankWays), &Cell::from(16.5));
}

#[test]
fn the_hottest_sector_grows_with_the_run_only_if_workgroups_share_it() {
    let hottest = |address_of: fn(u64, u64) -> u64| {
        let workgroups = (0..64).map(|workgroup| vec![request(0, |lane| address_of(workgroup, lane))]);
        let total = traffic_of(&trace_of(sites(1, Buffer, Atomic, 4), workgroups), 1000.0).total(Buffer, Atomic);
        [total.hottest_lanes, total.hottest_requests]
    };
    assert_eq!(hottest(|_, _| 0), [32.0 * 64_000.0, 64_000.0]);
    assert_eq!(hottest(|_, lane| 4 * lane), [8.0 * 64_000.0, 64_000.0]);
    assert_eq!(hottest(|workgroup, _| 32 * workgroup), [32.0, 1.0]);
    // Two or three lanes meet by chance.
    let [lanes, _] = hottest(|workgroup, lane| 32 * (random(workgroup, lane) % 100_000));
    assert!((2.0..=3.0).contains(&lanes), "{lanes}");
}

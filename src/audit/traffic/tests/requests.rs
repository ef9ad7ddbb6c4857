//! Patterns whose costs are known.

use super::*;

fn passes(bytes: u32, address_of: impl Fn(u64) -> u64) -> [f64; 2] {
    let amounts = total(Shared, Load, bytes, vec![request(0, address_of)]);
    [amounts.passes, amounts.fewest_passes]
}

#[test]
fn a_request_touches_the_sectors_and_lines_that_its_bytes_lie_in() {
    let touched = |bytes, start, stride| {
        let amounts = total(Buffer, Load, bytes, vec![request(0, |lane| start + stride * lane)]);
        [amounts.distinct_bytes, amounts.sectors, amounts.cache_lines]
    };
    assert_eq!(touched(4, 0, 4), [128.0, 4.0, 1.0]);
    assert_eq!(touched(4, 12, 4), [128.0, 5.0, 2.0]);
    assert_eq!(touched(4, 0, 4096), [128.0, 32.0, 32.0]);
    assert_eq!(touched(4, 64, 0), [4.0, 1.0, 1.0]);
    assert_eq!(touched(12, 0, 12), [384.0, 12.0, 3.0]);
    assert_eq!(touched(200, 0, 256), [6400.0, 224.0, 64.0]);
}

#[test]
fn words_in_one_bank_take_a_pass_each_and_a_broadcast_one() {
    for (stride, ways) in [(0, 1.0), (1, 1.0), (2, 2.0), (12, 4.0), (32, 32.0), (33, 1.0)] {
        assert_eq!(passes(4, |lane| 4 * stride * lane), [ways, 1.0]);
    }
    assert_eq!(passes(1, |lane| lane), [1.0, 1.0]);
    assert_eq!(passes(2, |lane| 128 * (lane / 16) + 2 * (lane % 2)), [2.0, 1.0]);
}

#[test]
fn wide_accesses_go_in_halves_and_quarters_unless_lanes_share_addresses() {
    assert_eq!(passes(8, |lane| 8 * lane), [2.0, 2.0]);
    assert_eq!(passes(8, |lane| 8 * (lane / 2)), [1.0, 1.0]);
    assert_eq!(passes(8, |lane| 8 * (lane % 16)), [2.0, 2.0]);
    assert_eq!(passes(16, |lane| 16 * lane), [4.0, 4.0]);
    assert_eq!(passes(16, |lane| 32 * lane), [8.0, 4.0]);
    assert_eq!(passes(16, |_| 48), [2.0, 2.0]);
    assert_eq!(passes(16, |lane| 16 * (lane % 2 + lane / 4 * 2)), [2.0, 2.0]);
    // Three words, which are aligned for nothing wider.
    assert_eq!(passes(12, |lane| 12 * lane), [3.0, 3.0]);
    assert_eq!(passes(32, |lane| 32 * lane), [16.0, 8.0]);
}

#[test]
fn a_subgroup_of_64_is_served_in_two_parts() {
    let lanes = (0..64).map(|position| lane(position, 4 * position)).collect();
    let amounts = total(Shared, Store, 4, vec![Request { site: 0, subgroup: 0, lanes }]);
    assert_eq!([amounts.passes, amounts.fewest_passes], [2.0, 2.0]);
}

#[test]
fn neighbouring_accesses_merge_into_one_of_up_to_16_bytes() {
    let fields =
        |count, stride| (0..count).map(|field| request(field, |lane| stride * lane + 4 * field as u64)).collect();
    for kind in [Load, Store] {
        let quads = total(Buffer, kind, 4, fields(4, 16));
        assert_eq!([quads.sectors, quads.merged_sectors, quads.merged_distinct_bytes], [64.0, 16.0, 512.0]);
    }
    assert_eq!(total(Buffer, Load, 4, fields(8, 32)).merged_sectors, 64.0);
    // No wider access is aligned in every lane.
    assert_eq!(total(Buffer, Load, 4, fields(3, 12)).merged_sectors, 36.0);
    let pairs = total(Shared, Load, 4, fields(2, 8));
    assert_eq!([pairs.passes, pairs.merged_passes, pairs.merged_fewest_passes], [4.0, 2.0, 2.0]);
    assert_eq!(total(Shared, Load, 4, fields(4, 0)).merged_passes, 2.0);
    assert_eq!(total(Shared, Load, 4, fields(4, 128)).merged_passes, 32.0);
}

#[test]
fn only_a_load_that_its_own_subgroup_has_just_made_is_free() {
    let row = |number: u64| request(0, move |lane| 128 * number + 4 * lane);
    let merged = |kind, requests| total(Shared, kind, 4, requests).merged_passes;
    assert_eq!(merged(Load, vec![row(0), row(1), row(0)]), 2.0);
    assert_eq!(merged(Store, vec![row(0), row(0)]), 2.0);
    assert_eq!(merged(Atomic, vec![row(0), row(0)]), 2.0);
    assert_eq!(merged(Load, vec![row(0), Request { subgroup: 1, ..row(0) }]), 2.0);
    assert_eq!(merged(Load, (0..200).map(|step| row(step % 100)).collect()), 200.0);
    assert_close(merged(Load, vec![row(0); 1024]), 2.0);
    let mut after_barrier = row(0);
    for lane in &mut after_barrier.lanes {
        lane.barriers = 1;
    }
    assert_eq!(merged(Load, vec![row(0), after_barrier]), 2.0);
}

#[test]
fn lines_divide_the_new_sectors_that_they_share() {
    let field = |site, offset| request(site, move |lane| 32 * lane + offset);
    let requests = vec![field(0, 0), field(1, 4), field(1, 8), field(1, 20), field(2, 4)];
    let traffic = traffic_of(&trace_of(sites(3, Buffer, Load, 4), [requests]), 1.0);
    let new = |line: usize| {
        let amounts = traffic.lines[line].amounts;
        [amounts.new_bytes, amounts.new_sectors, amounts.new_cache_lines]
    };
    assert_eq!([new(0), new(1), new(2)], [[128.0, 8.0, 2.0], [384.0, 24.0, 6.0], [0.0; 3]]);
}

#[test]
fn atomics_queue_on_their_most_wanted_address() {
    let steps = |bins: u64| total(Shared, Atomic, 4, vec![request(0, |lane| 4 * (lane % bins))]).serial_steps;
    assert_eq!([steps(1), steps(5), steps(32)], [32.0, 7.0, 1.0]);
}

use super::layout::{LAST_NUMBER, POSITION_BITS, RECORD_BYTES};
use super::stamp::Barrier;
use super::*;
use proptest::prelude::*;

const ROOM: u64 = 1 << 20;

fn demand(groups: [u32; 3], invocations: u32, sites: usize, depth: Option<u32>) -> Demand {
    Demand { groups, invocations, sites, bytes: ROOM, fewest_workgroups: 4, depth, seed: 1 }
}

#[test]
fn a_sample_falls_in_with_no_power_of_two() {
    let layout = Layout::new(&demand([64, 64, 64], 16, 2, None));
    assert!(layout.strata.len() >= 1000);
    for bit in 0..18 {
        let set = layout.strata.iter().filter(|stratum| stratum.chosen >> bit & 1 == 1).count();
        let share = set as f64 / layout.strata.len() as f64;
        assert!((0.44..0.56).contains(&share), "bit {bit} is set in {share}");
    }
}

#[test]
fn a_count_of_barriers_that_has_run_out_of_bits_is_no_count() {
    let stamp = Stamp::new(200, true);
    let [workgroup, subgroup] = [Barrier::Workgroup, Barrier::Subgroup].map(|barrier| stamp.field_of(barrier));
    let word = Stamp::tag_of(199) + 4094 * workgroup.unit() + 4095 * subgroup.unit();
    assert_eq!(stamp.site(word), Some(199));
    assert_eq!(stamp.barriers(word, Barrier::Workgroup), Some(4094));
    assert_eq!(stamp.barriers(word, Barrier::Subgroup), None);
    assert_eq!(Stamp::new(200, false).barriers(word, Barrier::Subgroup), Some(0));
}

/// Reads a log of one subgroup of four lanes, with one row of head and one of tail. Each row gives its lanes' request
/// numbers and the lanes that lead those. The result is the lanes of each request.
fn requests_in(rows: [[(u32, u32); 4]; 2]) -> Vec<Vec<u32>> {
    let layout = Layout::new(&demand([1; 3], 4, 1, None));
    let mut buffer = layout.blank();
    let records = &mut buffer.as_chunks_mut::<RECORD_BYTES>().0[layout.log(0)];
    for (record, (number, leader)) in records[4..].iter_mut().zip(rows.as_flattened()) {
        *record = (u128::from(number << POSITION_BITS | leader) | u128::from(Stamp::tag_of(0)) << 32).to_le_bytes();
    }
    let homes = vec![Home::Address];
    let probe = Probe { module: None, sites: Vec::new(), left_out: None, homes, stamp: Stamp::new(1, false) };
    let requests = probe.workgroups(&layout, &buffer, &Bound::new()).remove(0).requests;
    requests.iter().map(|request| request.lanes.iter().map(|lane| lane.invocation).collect()).collect()
}

#[test]
fn only_whole_requests_are_read() {
    let unused = [(0, 0); 4];
    let parted = [(1, 2), (1, 3), (1, 2), (1, 3)];
    assert_eq!(requests_in([parted, unused]), [[0, 2], [1, 3]]);
    // Lanes 0 and 1 went on, over their part of request 8.
    assert_eq!(requests_in([parted, [(9, 1), (9, 1), (8, 3), (8, 3)]]), [[0, 2], [1, 3], [0, 1]]);
    assert!(requests_in([unused, [(LAST_NUMBER, 3); 4]]).is_empty());
}

proptest! {
    #![proptest_config(crate::fuzz::seeded())]

    #[test]
    fn a_layout_covers_the_grid_and_keeps_to_its_room(
        groups in [1..3000u32, 1..40, 1..5],
        invocations in 1..=1024u32,
        sites in 1..5000usize,
        depth in prop::option::of(prop_oneof![1..100u32, 1..=LAST_NUMBER]),
    ) {
        let layout = Layout::new(&demand(groups, invocations, sites, depth));
        let mut next = 0;
        for stratum in &layout.strata {
            prop_assert!(stratum.members.start == next && stratum.members.contains(&stratum.chosen));
            next = stratum.members.end;
        }
        prop_assert_eq!(next, groups.iter().map(|count| u64::from(*count)).product::<u64>());
        prop_assert!(layout.log(0).len() * layout.strata.len() * RECORD_BYTES <= ROOM as usize);
        prop_assert!(layout.tail_rows.is_power_of_two());
        if let Some(depth) = depth && u64::from(depth * 8) * u64::from(invocations) < ROOM / RECORD_BYTES as u64 {
            prop_assert!(layout.head_rows >= depth);
        }
    }
}

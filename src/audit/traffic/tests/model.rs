//! Random traces, against sets of single bytes.

use super::*;
use proptest::prelude::*;
use proptest::sample::select;
use std::collections::{BTreeMap, BTreeSet};

const SITES: usize = 3;

/// Strided lanes, of which some are idle, some share an address and some stray.
fn requests(bytes: u32) -> impl Strategy<Value = Vec<Request>> {
    let active = prop_oneof![Just(u64::from(u32::MAX)), Just(0xff), 1..u64::from(u32::MAX), 1..u64::MAX];
    let pattern = (0..6u64, select(&[0, 1, 2, 3, 4, 8, 32][..]), select(&[0, 1, 2, 3][..]), select(&[0, 0, 1, 77][..]));
    let request = (0..SITES, 0..2u32, active, pattern).prop_map(move |(site, subgroup, active, pattern)| {
        let (start, stride, shared_bits, stray) = pattern;
        let mut lanes = Vec::new();
        for position in (0..64).filter(|position| active >> position & 1 == 1) {
            let element = start + stride * (position & !shared_bits) + stray * (position * position % 7);
            lanes.push(lane(position, element * u64::from(bytes)));
        }
        Request { site, subgroup, lanes }
    });
    prop::collection::vec(request, 1..12)
}

fn sized_requests(sizes: &'static [u32]) -> impl Strategy<Value = (u32, Vec<Request>)> {
    select(sizes).prop_flat_map(|bytes| (Just(bytes), requests(bytes)))
}

/// The aligned pieces of `size` bytes that some lanes touch.
fn pieces<'a>(lanes: impl IntoIterator<Item = &'a Lane>, bytes: u32, size: u64) -> BTreeSet<u64> {
    let all = lanes.into_iter().flat_map(|lane| lane.address..lane.address + u64::from(bytes));
    all.map(|address| address / size).collect()
}

/// Serves each phase by taking one word from every bank until none is left. Gives the passes and the phases.
fn serve(request: &Request, bytes: u32) -> [f64; 2] {
    let mut phases: BTreeMap<u32, Vec<&Lane>> = BTreeMap::new();
    for lane in &request.lanes {
        let part: Vec<&Lane> = request.lanes.iter().filter(|other| other.position / 32 == lane.position / 32).collect();
        let shares_with = |bit: u32| {
            part.iter()
                .all(|one| part.iter().all(|two| one.position ^ bit != two.position || one.address == two.address))
        };
        let size = (128 / bytes * if shares_with(1) || shares_with(2) { 2 } else { 1 }).min(32);
        phases.entry(lane.position / size * size).or_default().push(lane);
    }
    let mut passes = 0.0;
    for lanes in phases.values() {
        let mut words = pieces(lanes.iter().copied(), bytes, 4);
        while !words.is_empty() {
            let mut busy = BTreeSet::new();
            words.retain(|word| !busy.insert(word % 32));
            passes += 1.0;
        }
    }
    [passes, phases.len() as f64]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..crate::fuzz::seeded() })]

    #[test]
    fn buffers_agree_with_the_model((bytes, requests) in sized_requests(&[1, 2, 4, 8, 12, 16, 40])) {
        let found = total(Buffer, Load, bytes, requests.clone());
        for (size, written, merged, new) in [
            (1, found.distinct_bytes, found.merged_distinct_bytes, found.new_bytes),
            (32, found.sectors, found.merged_sectors, found.new_sectors),
            (128, found.cache_lines, found.merged_cache_lines, found.new_cache_lines),
        ] {
            let apart: usize = requests.iter().map(|request| pieces(&request.lanes, bytes, size).len()).sum();
            let together = pieces(requests.iter().flat_map(|request| &request.lanes), bytes, size).len();
            assert_close(written, apart as f64);
            assert_close(new, together as f64);
            prop_assert!(new - 1e-6 <= merged && merged <= written + 1e-6, "{new}, {merged}, {written}");
        }
    }

    #[test]
    fn banks_agree_with_the_model((bytes, requests) in sized_requests(&[1, 2, 4, 8, 16])) {
        let found = total(Shared, Load, bytes, requests.clone());
        let served: Vec<[f64; 2]> = requests.iter().map(|request| serve(request, bytes)).collect();
        assert_close(found.passes, served.iter().map(|[passes, _]| passes).sum());
        assert_close(found.fewest_passes, served.iter().map(|[_, phases]| phases).sum());
        let least = found.merged_distinct_bytes / 128.0;
        let chain = [least, found.merged_fewest_passes, found.merged_passes, found.passes];
        prop_assert!(chain.is_sorted_by(|lower, higher| *lower <= higher + 1e-6), "{chain:?}");
    }
}

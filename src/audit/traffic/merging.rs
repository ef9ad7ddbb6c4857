//! The least that is left of a subgroup's requests once a compiler has dropped repeated loads and joined neighbours.

use super::amounts::Amounts;
use super::banks::WIDEST_ACCESS;
use super::request::footprint;
use crate::shader::instrument::trace::{AccessKind, Lane, Request, Site};
use std::collections::VecDeque;

/// What a later request can join must be held in registers, which have room for about this many wide accesses.
const MOST_OPEN: usize = 32;
/// A compiler joins only what is in one stretch of unrolled code. Four steps of a product of two 8-element vectors,
/// with two loads for each term, are this many requests.
const LONGEST_REACH: usize = 512;

/// Where a request lies in the aligned blocks that hold it.
#[derive(Clone, Copy)]
struct Placing {
    /// The size of the largest blocks in which every lane has the same offset.
    block_bytes: u64,
    offset: u64,
    /// A bit for each byte of a block.
    mask: u32,
}

impl Placing {
    /// A request that fits in no block is taken as one of its own, which only its repeats can join.
    fn of(lanes: &[Lane], bytes: u64) -> Self {
        let first = lanes[0].address;
        let differing_bits = lanes.iter().fold(WIDEST_ACCESS, |bits, lane| bits | (lane.address ^ first));
        let block_bytes = 1 << differing_bits.trailing_zeros();
        let offset = first % block_bytes;
        if offset + bytes > block_bytes {
            return Self { block_bytes: bytes, offset: 0, mask: u32::MAX };
        }
        Self { block_bytes, offset, mask: ((1 << bytes) - 1) << offset }
    }
}

/// Requests that become one access.
struct Group<'a> {
    first: &'a Request,
    /// That of the first request, with the bytes of all.
    placing: Placing,
    /// How many of the subgroup's requests came before the first.
    start: usize,
    /// The site of each request.
    members: Vec<usize>,
    /// The merged amounts if only repeats were dropped.
    apart: Amounts,
    /// How many of the requests are no repeats.
    pieces: usize,
}

impl Group<'_> {
    /// Whether the same lanes go to the same blocks, in the same way.
    fn takes(&self, request: &Request, placing: Placing, sites: &[Site]) -> bool {
        let (own, other) = (&sites[self.first.site], &sites[request.site]);
        let is_alike = |(one, next): (&Lane, &Lane)| {
            one.address - self.placing.offset == next.address - placing.offset
                && (one.invocation, one.barriers) == (next.invocation, next.barriers)
        };
        let is_whole = |placing: Placing| placing.mask == u32::MAX;
        (own.space, own.kind) == (other.space, other.kind)
            && (self.placing.block_bytes, is_whole(self.placing)) == (placing.block_bytes, is_whole(placing))
            && (own.kind == AccessKind::Load || self.placing.mask & placing.mask == 0)
            && self.first.lanes.len() == request.lanes.len()
            && self.first.lanes.iter().zip(&request.lanes).all(is_alike)
    }

    /// The cheaper of the one access that covers all, and of the requests apart.
    fn merged(&self, sites: &[Site]) -> Amounts {
        if self.pieces == 1 {
            return self.apart;
        }
        let mask = self.placing.mask;
        let (lowest, highest) = (mask.trailing_zeros(), mask.ilog2());
        let width = u64::from((lowest ^ highest) + 1).next_power_of_two();
        let start = u64::from(lowest) / width * width;
        let shifted = |lane: &Lane| Lane { address: lane.address - self.placing.offset + start, ..*lane };
        let lanes: Vec<Lane> = self.first.lanes.iter().map(shifted).collect();
        let mut joined = footprint(&lanes, width, sites[self.first.site].space).as_merged();
        // The bytes between those that are wanted come along, but need not.
        joined.merged_distinct_bytes *= f64::from(mask.count_ones()) / width as f64;
        if joined.merged_passes > self.apart.merged_passes {
            joined.merged_passes = self.apart.merged_passes;
            joined.merged_fewest_passes = self.apart.merged_fewest_passes;
        }
        joined
    }

    /// Divides its cost evenly among its requests.
    fn charge(&self, sites: &[Site], by_site: &mut [Amounts]) {
        let merged = self.merged(sites);
        for site in &self.members {
            by_site[*site].add(&merged, 1.0 / self.members.len() as f64);
        }
    }
}

/// Takes one subgroup's requests in order, and adds their merged amounts to those of their sites.
#[derive(Default)]
pub struct Merger<'a> {
    /// The oldest first.
    open: VecDeque<Group<'a>>,
    seen: usize,
}

impl<'a> Merger<'a> {
    /// `written` is what the request costs by itself. It has at least one lane.
    pub fn add(&mut self, request: &'a Request, written: &Amounts, sites: &[Site], by_site: &mut [Amounts]) {
        let site = &sites[request.site];
        if site.kind == AccessKind::Atomic {
            by_site[request.site].add(&written.as_merged(), 1.0);
            return;
        }
        while let Some(oldest) = self.open.front()
            && (self.open.len() > MOST_OPEN || self.seen - oldest.start >= LONGEST_REACH)
        {
            oldest.charge(sites, by_site);
            self.open.pop_front();
        }
        let placing = Placing::of(&request.lanes, site.bytes.into());
        if let Some(group) = self.open.iter_mut().rfind(|group| group.takes(request, placing, sites)) {
            if placing.mask & !group.placing.mask != 0 {
                group.placing.mask |= placing.mask;
                group.apart.add(&written.as_merged(), 1.0);
                group.pieces += 1;
            }
            group.members.push(request.site);
        } else {
            let members = vec![request.site];
            let apart = written.as_merged();
            self.open.push_back(Group { first: request, placing, start: self.seen, members, apart, pieces: 1 });
        }
        self.seen += 1;
    }

    pub fn finish(self, sites: &[Site], by_site: &mut [Amounts]) {
        for group in self.open {
            group.charge(sites, by_site);
        }
    }
}

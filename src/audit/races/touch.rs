//! Cuts a workgroup's shared accesses into cells, so that two either touch the same cell or do not overlap.

use crate::shader::instrument::trace::{AccessKind, Lane, Site, Space, TracedWorkgroup};
use std::collections::HashMap;
use std::ops::RangeInclusive;

/// One invocation's access to one cell.
#[derive(Clone, Copy, Debug)]
pub struct Touch<'a> {
    /// The address of the cell.
    pub cell: u64,
    pub lane: &'a Lane,
    /// The position of its request in the workgroup.
    pub request: usize,
    pub subgroup: u32,
    pub bytes: u32,
    pub role: Role,
}

/// All that decides whether a touch can race with another, but for who made it and what it stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Role {
    pub kind: AccessKind,
    /// Whether its subgroup makes a shared atomic after it, and before the next barrier.
    may_be_released: bool,
    /// Whether its subgroup has made one since the last barrier.
    may_be_acquired: bool,
}

impl Role {
    pub fn conflicts_with(self, other: Self) -> bool {
        let commute = self.kind == other.kind && self.kind != AccessKind::Store;
        let is_handed_over =
            (self.may_be_released && other.may_be_acquired) || (other.may_be_released && self.may_be_acquired);
        !commute && !is_handed_over
    }
}

/// In the order of the requests.
pub fn touches<'a>(sites: &[Site], workgroup: &'a TracedWorkgroup) -> Vec<Touch<'a>> {
    let cell_bytes = cell_bytes(sites, workgroup);
    let atomics = spans_of_atomics(sites, workgroup);
    let mut touches = Vec::new();
    for (position, request) in workgroup.requests.iter().enumerate() {
        let Site { space: Space::Shared, kind, bytes, .. } = sites[request.site] else { continue };
        for lane in &request.lanes {
            let span = atomics.get(&(request.subgroup, lane.barriers));
            let role = Role {
                kind,
                may_be_released: span.is_some_and(|span| position < *span.end()),
                may_be_acquired: span.is_some_and(|span| position > *span.start()),
            };
            for cell in (lane.address..lane.address.saturating_add(bytes.into())).step_by(cell_bytes) {
                touches.push(Touch { cell, lane, request: position, subgroup: request.subgroup, bytes, role });
            }
        }
    }
    touches
}

/// The largest power of two that divides every address and size.
fn cell_bytes(sites: &[Site], workgroup: &TracedWorkgroup) -> usize {
    let mut bits = 1u64 << 31;
    for request in &workgroup.requests {
        let Site { space: Space::Shared, bytes, .. } = sites[request.site] else { continue };
        for lane in &request.lanes {
            bits |= lane.address | u64::from(bytes);
        }
    }
    1 << bits.trailing_zeros()
}

/// From the first request that is a shared atomic to the last, by subgroup and the barriers passed.
fn spans_of_atomics(sites: &[Site], workgroup: &TracedWorkgroup) -> HashMap<(u32, u32), RangeInclusive<usize>> {
    let mut spans = HashMap::new();
    for (position, request) in workgroup.requests.iter().enumerate() {
        let Site { space: Space::Shared, kind: AccessKind::Atomic, .. } = sites[request.site] else { continue };
        for lane in &request.lanes {
            let span = spans.entry((request.subgroup, lane.barriers)).or_insert(position..=position);
            *span = *span.start()..=position;
        }
    }
    spans
}

//! Cuts a workgroup's shared accesses into cells, so that two either touch the same cell or do not overlap.

use crate::shader::instrument::trace::{AccessKind, Lane, Site, Space, TracedWorkgroup};
use std::collections::HashMap;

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
    /// Whether its subgroup has used the result of one since the last barrier.
    may_be_acquired: bool,
    /// Whether it is a load that is done before the rest of its subgroup can go on.
    pub is_exchanged: bool,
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
        let Site { space: Space::Shared, kind, bytes, ignored, is_exchanged, .. } = sites[request.site] else {
            continue;
        };
        for lane in &request.lanes {
            let span = atomics.get(&(request.subgroup, lane.barriers));
            let role = Role {
                kind,
                is_exchanged: is_exchanged && kind == AccessKind::Load,
                may_be_released: span.is_some_and(|span| position < span.last),
                may_be_acquired: span.and_then(|span| span.first_used).is_some_and(|first| position > first),
            };
            for cell in (lane.address..lane.address.saturating_add(bytes.into())).step_by(cell_bytes) {
                if kind != AccessKind::Load || !is_ignored(ignored, cell - lane.address, cell_bytes) {
                    touches.push(Touch { cell, lane, request: position, subgroup: request.subgroup, bytes, role });
                }
            }
        }
    }
    touches
}

/// A cell can be larger than a component only where every access is too, so one with a used byte counts whole.
fn is_ignored(ignored: u32, offset: u64, cell_bytes: usize) -> bool {
    (offset..offset + cell_bytes as u64).all(|byte| byte < u32::BITS.into() && ignored >> byte & 1 == 1)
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

/// The positions of a subgroup's shared atomics between two barriers.
#[derive(Default)]
struct Atomics {
    /// One whose result is dropped tells its invocation nothing, so it cannot be waited on.
    first_used: Option<usize>,
    last: usize,
}

/// By subgroup and the barriers passed.
fn spans_of_atomics(sites: &[Site], workgroup: &TracedWorkgroup) -> HashMap<(u32, u32), Atomics> {
    let mut spans: HashMap<(u32, u32), Atomics> = HashMap::new();
    for (position, request) in workgroup.requests.iter().enumerate() {
        let Site { space: Space::Shared, kind: AccessKind::Atomic, ignored, .. } = sites[request.site] else {
            continue;
        };
        for lane in &request.lanes {
            let span = spans.entry((request.subgroup, lane.barriers)).or_default();
            span.last = position;
            if ignored == 0 {
                span.first_used.get_or_insert(position);
            }
        }
    }
    spans
}

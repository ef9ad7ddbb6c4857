//! How much of each buffer a program reaches, from its lowest and highest traced address.
//!
//! What workgroups load of each other's data comes from a cache, and what is bound but never touched takes no room there.

use super::amounts::SECTOR_BYTES;
use crate::shader::instrument::trace::{AccessKind, Space, Trace};
use std::collections::HashMap;

/// No two buffers have addresses that agree above these bits, unless they are reached by address.
const OFFSET_BITS: u32 = 32;

/// The most bytes that one dispatch of each program can touch. Infinite where the sample is too small to tell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reach {
    pub loaded: f64,
    pub stored: f64,
    pub either: f64,
}

impl Reach {
    pub fn add(&mut self, kind: AccessKind, bytes: f64) {
        match kind {
            AccessKind::Load => self.loaded += bytes,
            AccessKind::Store | AccessKind::Atomic => self.stored += bytes,
        }
        self.either += bytes;
    }
}

/// The sectors from the first to the last that were touched.
#[derive(Clone, Copy)]
struct Span {
    first: u64,
    last: u64,
}

impl Span {
    fn widen(span: &mut Option<Self>, other: Self) {
        let known = span.unwrap_or(other);
        *span = Some(Self { first: known.first.min(other.first), last: known.last.max(other.last) });
    }

    fn bytes(span: Option<Self>) -> f64 {
        span.map_or(0.0, |span| ((span.last - span.first + 1) * SECTOR_BYTES) as f64)
    }
}

#[derive(Default)]
struct Buffer {
    loaded: Option<Span>,
    stored: Option<Span>,
    either: Option<Span>,
}

/// The spans of one program's trace.
pub struct Spans {
    buffers: HashMap<u64, Buffer>,
    /// The buffers that each site went to.
    of_site: Vec<Vec<u64>>,
    /// What makes up for the workgroups that were not traced.
    allowance: f64,
}

impl Spans {
    pub fn of(trace: &Trace) -> Self {
        let mut spans =
            Self { buffers: HashMap::new(), of_site: vec![Vec::new(); trace.sites.len()], allowance: allowance(trace) };
        for request in trace.workgroups.iter().flat_map(|workgroup| &workgroup.requests) {
            let site = &trace.sites[request.site];
            if site.space != Space::Buffer {
                continue;
            }
            for lanes in request.lanes.chunk_by(|one, next| one.address >> OFFSET_BITS == next.address >> OFFSET_BITS) {
                let mut span = None;
                for lane in lanes {
                    let end = lane.address + u64::from(site.bytes.max(1)) - 1;
                    Span::widen(&mut span, Span { first: lane.address / SECTOR_BYTES, last: end / SECTOR_BYTES });
                }
                if let Some(span) = span {
                    spans.add(request.site, site.kind, lanes[0].address >> OFFSET_BITS, span);
                }
            }
        }
        spans
    }

    fn add(&mut self, site: usize, kind: AccessKind, number: u64, span: Span) {
        if !self.of_site[site].contains(&number) {
            self.of_site[site].push(number);
        }
        let buffer = self.buffers.entry(number).or_default();
        Span::widen(if kind == AccessKind::Load { &mut buffer.loaded } else { &mut buffer.stored }, span);
        Span::widen(&mut buffer.either, span);
    }

    fn bytes(&self, span: Option<Span>) -> f64 {
        if span.is_some() { Span::bytes(span) * self.allowance } else { 0.0 }
    }

    pub fn add_to(&self, reach: &mut Reach) {
        for buffer in self.buffers.values() {
            reach.loaded += self.bytes(buffer.loaded);
            reach.stored += self.bytes(buffer.stored);
            reach.either += self.bytes(buffer.either);
        }
    }

    /// All that is loaded of the buffers which a site goes to.
    pub fn loaded_around(&self, site: usize) -> f64 {
        self.of_site[site].iter().map(|number| self.bytes(self.buffers[number].loaded)).sum()
    }
}

/// Each traced workgroup lies anywhere in its part of the grid, so the first and the last part may be missed.
fn allowance(trace: &Trace) -> f64 {
    if trace.workgroups.iter().all(|workgroup| workgroup.stands_for <= 1.0) {
        return 1.0;
    }
    let parts = trace.workgroups.len() as f64;
    parts / (parts - 2.0).max(0.0)
}

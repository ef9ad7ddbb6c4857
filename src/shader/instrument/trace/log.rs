//! Reads the logs of one dispatch back, as requests.

use super::Probe;
use super::layout::{LAST_NUMBER, Layout, POSITION_BITS, RECORD_BYTES};
use super::record::{Lane, Request, TracedWorkgroup};
use super::sites::Home;
use super::stamp::Barrier;
use indexmap::IndexSet;
use std::collections::HashMap;

/// A buffer or a variable gets the addresses that have its number above these bits.
const OFFSET_BITS: u32 = 32;
/// Sets bound buffers apart from those reached by address: no device has an address with only this high bit.
const BOUND_BASE: u64 = 1 << 62;

/// The buffers that a dispatch has at each set and binding.
pub type Bound = HashMap<(u32, u32), Vec<BoundBuffer>>;

/// What one descriptor leads to.
pub struct BoundBuffer {
    /// Equal for one buffer wherever it is bound.
    pub number: usize,
    /// Of the range that is bound.
    pub offset: u64,
}

type Stored = [u8; RECORD_BYTES];

/// What one lane wrote of one request.
#[derive(Clone, Copy)]
struct Record {
    /// 0 where nothing was written.
    token: u32,
    stamp: u32,
    low: u32,
    high: u32,
}

impl Record {
    fn of(stored: &Stored) -> Self {
        let all = u128::from_le_bytes(*stored);
        Self { token: all as u32, stamp: (all >> 32) as u32, low: (all >> 64) as u32, high: (all >> 96) as u32 }
    }

    fn number(self) -> u32 {
        self.token >> POSITION_BITS
    }
}

/// One workgroup's log.
struct Log<'a> {
    /// The first row.
    seats: &'a [Stored],
    head: &'a [Stored],
    tail: &'a [Stored],
}

impl<'a> Log<'a> {
    fn of(layout: &Layout, stratum: usize, buffer: &'a [u8]) -> Self {
        let width = layout.invocations as usize;
        let (seats, rows) = buffer.as_chunks().0[layout.log(stratum)].split_at(width);
        let (head, tail) = rows.split_at(layout.head_rows as usize * width);
        Self { seats, head, tail }
    }

    /// The number of the last request, if that is in the tail.
    fn depth(&self) -> Option<u32> {
        self.tail.iter().map(|stored| Record::of(stored).number()).filter(|number| *number > 0).max()
    }
}

impl Layout {
    /// The most requests that a subgroup made, if they were more than the head holds. `buffer` is as the dispatch left it.
    pub fn overflow(&self, buffer: &[u8]) -> Option<u32> {
        (0..self.strata.len()).filter_map(|stratum| Log::of(self, stratum, buffer).depth()).max()
    }
}

impl Probe {
    /// The workgroups whose logs are in `buffer`. Each stands for its part of this one dispatch.
    pub fn workgroups(&self, layout: &Layout, buffer: &[u8], bound: &Bound) -> Vec<TracedWorkgroup> {
        let bases: Vec<Vec<u64>> = self.homes.iter().map(|home| bases_of(*home, bound)).collect();
        let mut workgroups = Vec::new();
        for (position, stratum) in layout.strata.iter().enumerate() {
            let log = Log::of(layout, position, buffer);
            let mut reader = Reader::new(self, &bases, log.seats);
            for row in log.head.chunks(log.seats.len()) {
                // Each request is at most one row below an earlier one.
                if !reader.add_row(row) {
                    break;
                }
            }
            for row in log.tail.chunks(log.seats.len()) {
                reader.add_row(row);
            }
            let cut = f64::from(log.depth().unwrap_or(0)) / f64::from(layout.head_rows + layout.tail_rows);
            let stands_for = (stratum.members.end - stratum.members.start) as f64 * cut.max(1.0);
            workgroups.push(TracedWorkgroup { requests: reader.finish(), stands_for });
        }
        workgroups
    }
}

/// The addresses that a site's offsets count from, one for each descriptor.
fn bases_of(home: Home, bound: &Bound) -> Vec<u64> {
    match home {
        Home::Binding { set, binding } => {
            let buffers = bound.get(&(set, binding)).into_iter().flatten();
            buffers.map(|buffer| BOUND_BASE + ((buffer.number as u64) << OFFSET_BITS) + buffer.offset).collect()
        }
        Home::Shared { variable } => vec![u64::from(variable) << OFFSET_BITS],
        Home::Address => Vec::new(),
    }
}

/// An invocation, and its place in its subgroup.
#[derive(Clone, Copy)]
struct Seat {
    invocation: u32,
    position: u32,
}

/// Gathers one workgroup's records into requests.
struct Reader<'a> {
    probe: &'a Probe,
    /// For each site.
    bases: &'a [Vec<u64>],
    /// The members of each subgroup.
    subgroups: Vec<Vec<Seat>>,
    /// With their tokens.
    requests: Vec<(u32, Request)>,
}

impl<'a> Reader<'a> {
    fn new(probe: &'a Probe, bases: &'a [Vec<u64>], seats: &[Stored]) -> Self {
        let mut names = IndexSet::new();
        let mut subgroups: Vec<Vec<Seat>> = Vec::new();
        for (invocation, stored) in (0..).zip(seats) {
            let Record { token: name, stamp: position, .. } = Record::of(stored);
            let (subgroup, is_new) = names.insert_full(name);
            if is_new {
                subgroups.push(Vec::new());
            }
            subgroups[subgroup].push(Seat { invocation, position });
        }
        Self { probe, bases, subgroups, requests: Vec::new() }
    }

    /// Takes each subgroup's latest requests from a row: earlier ones may have lost lanes to them. Says whether the
    /// row had any record.
    fn add_row(&mut self, row: &[Stored]) -> bool {
        let mut is_used = false;
        let mut records = Vec::new();
        for subgroup in 0..self.subgroups.len() {
            records.clear();
            for seat in &self.subgroups[subgroup] {
                records.push((Record::of(&row[seat.invocation as usize]), *seat));
            }
            let latest = records.iter().map(|(record, _)| record.number()).max().unwrap_or(0);
            is_used |= latest > 0;
            if latest == 0 || latest == LAST_NUMBER {
                continue;
            }
            records.retain(|(record, _)| record.number() == latest);
            records.sort_by_key(|(record, _)| record.token);
            for together in records.chunk_by(|(one, _), (next, _)| one.token == next.token) {
                if let Some(request) = self.request_of(subgroup as u32, together) {
                    self.requests.push((together[0].0.token, request));
                }
            }
        }
        is_used
    }

    /// None if no lane made an access, or if any part of it cannot be told.
    fn request_of(&self, subgroup: u32, records: &[(Record, Seat)]) -> Option<Request> {
        let stamp = &self.probe.stamp;
        let site = records.iter().find_map(|(record, _)| stamp.site(record.stamp))?;
        let home = self.probe.homes.get(site)?;
        let bases = &self.bases[site];
        let mut lanes = Vec::with_capacity(records.len());
        for (record, Seat { invocation, position }) in records.iter().copied() {
            match stamp.site(record.stamp) {
                None => continue,
                Some(own) if own != site => return None,
                Some(_) => {}
            }
            let (base, stored) = match home {
                Home::Binding { .. } => (*bases.get(record.high as usize)?, 0),
                Home::Address => (u64::from(record.high) << u32::BITS, 0),
                Home::Shared { .. } => (bases[0], record.high),
            };
            lanes.push(Lane {
                invocation,
                position,
                address: base + u64::from(record.low),
                barriers: stamp.barriers(record.stamp, Barrier::Workgroup)?,
                subgroup_barriers: stamp.barriers(record.stamp, Barrier::Subgroup)?,
                stored,
            });
        }
        Some(Request { site, subgroup, lanes })
    }

    /// The subgroups take turns, as they would on a device.
    fn finish(mut self) -> Vec<Request> {
        self.requests.sort_by_key(|(token, _)| *token >> POSITION_BITS);
        self.requests.into_iter().map(|(_, request)| request).collect()
    }
}

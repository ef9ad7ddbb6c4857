//! Which workgroups of a dispatch keep a log, and where in the buffer each log lies.
//!
//! The buffer is an array of records of four words: a header, the chosen workgroups, and then their logs. A log is a
//! table with a column for each invocation. Its first row says which subgroup each is in. A subgroup's first requests
//! then get a row each, the *head*. Later ones overwrite one another in the *tail*, where each site has rows of its
//! own, so that what follows a long loop is seen too.

use crate::support::digest::random;
use std::ops::Range;

pub const RECORD_WORDS: u32 = 4;
pub const RECORD_BYTES: usize = RECORD_WORDS as usize * size_of::<u32>();
/// The records before the list of chosen workgroups. [`Layout::blank`] says what they hold.
pub const HEADER_RECORDS: u32 = 2;
/// A request's token holds its number above these bits, and in them a lane's place in a subgroup of up to 128.
pub const POSITION_BITS: u32 = 7;
/// Requests are numbered from 1. All from this one on share its number, and cannot be told apart.
pub const LAST_NUMBER: u32 = u32::MAX >> POSITION_BITS;

/// A head is not cut shorter than this, however little room there is.
const SHORT_HEAD_ROWS: u64 = 32;
/// The tail takes at most one part in this many of a log.
const TAIL_DIVISOR: u64 = 4;
/// A site has at most 2 to this power of the tail's rows: enough for the steps of a reduction.
const MOST_SLOT_BITS: u32 = 4;
/// Other workgroups may go deeper than those that were seen, so a head is longer by one part in this many.
const SPARE_DIVISOR: u64 = 8;
/// More add little, and cost the host time.
const MOST_WORKGROUPS: u64 = 1024;

/// What a layout has to suit.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// Their product is from 1 to `u32::MAX`.
    pub groups: [u32; 3],
    pub invocations: u32,
    pub sites: usize,
    /// The room that there is. A single shallow log is made even if it needs more.
    pub bytes: u64,
    /// Logs are cut short so that this many fit.
    pub fewest_workgroups: u64,
    /// The most requests that a subgroup was seen to make, once that is known.
    pub depth: Option<u32>,
    pub seed: u64,
}

/// One of the equal parts that a list is cut into, and the member that stands for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stratum {
    pub members: Range<u64>,
    pub chosen: u64,
}

/// Cuts `count` things into at most `most` runs, and chooses one at random from each. So the choice is spread over the
/// whole, and falls in with no period.
pub fn strata(count: u64, most: u64, seed: u64) -> Vec<Stratum> {
    let length = count.div_ceil(most.max(1)).max(1);
    let mut strata = Vec::new();
    for start in (0..count).step_by(length as usize) {
        let end = count.min(start + length);
        strata.push(Stratum { members: start..end, chosen: start + random(seed, start) % (end - start) });
    }
    strata
}

/// The contents of the buffer of one dispatch.
#[derive(Clone, Debug)]
pub struct Layout {
    groups: [u32; 3],
    /// Of the workgroups, numbered along x, then y, then z.
    pub(super) strata: Vec<Stratum>,
    pub(super) invocations: u32,
    pub(super) head_rows: u32,
    /// A power of two.
    pub(super) tail_rows: u32,
    /// Each site has 2 to this power of the tail's rows.
    slot_bits: u32,
}

impl Layout {
    pub fn new(demand: &Demand) -> Self {
        let workgroups: u64 = demand.groups.iter().map(|count| u64::from(*count)).product();
        let all_rows = demand.bytes / RECORD_BYTES as u64 / u64::from(demand.invocations);
        let slots = (demand.sites as u64).next_power_of_two();
        // Enough for a small kernel without loops. Any other shows its depth in the tail, and is traced again.
        let mut head_rows = SHORT_HEAD_ROWS.min(demand.sites as u64);
        let mut tail_rows = 1;
        if let Some(depth) = demand.depth {
            let room = (all_rows / demand.fewest_workgroups.min(workgroups)).saturating_sub(1);
            let wanted = u64::from(depth) + u64::from(depth) / SPARE_DIVISOR;
            let tail_room = (room.min(wanted) / TAIL_DIVISOR).max(1);
            tail_rows = (1 << tail_room.ilog2()).min(slots << MOST_SLOT_BITS);
            head_rows = wanted.min(room.saturating_sub(tail_rows).max(SHORT_HEAD_ROWS));
        }
        let logs = (all_rows / (1 + head_rows + tail_rows)).min(MOST_WORKGROUPS);
        Self {
            groups: demand.groups,
            strata: strata(workgroups, logs, demand.seed),
            invocations: demand.invocations,
            head_rows: head_rows as u32,
            tail_rows: tail_rows as u32,
            slot_bits: tail_rows.ilog2().saturating_sub(slots.ilog2()),
        }
    }

    fn first_log(&self) -> u32 {
        HEADER_RECORDS + self.strata.len() as u32
    }

    fn log_records(&self) -> u32 {
        (1 + self.head_rows + self.tail_rows) * self.invocations
    }

    /// The records of the log of the workgroup that stands for a stratum.
    pub(super) fn log(&self, stratum: usize) -> Range<usize> {
        let start = self.first_log() as usize + stratum * self.log_records() as usize;
        start..start + self.log_records() as usize
    }

    /// What the buffer holds before the dispatch.
    pub fn blank(&self) -> Vec<u8> {
        let stratum_length = self.strata.first().map_or(1, |first| first.members.end as u32);
        let mut records = vec![
            [self.groups[0], self.groups[1], stratum_length, 0],
            [self.head_rows, self.tail_rows - 1, self.slot_bits, 0],
        ];
        for (position, stratum) in self.strata.iter().enumerate() {
            records.push([stratum.chosen as u32, self.log(position).start as u32, 0, 0]);
        }
        let mut bytes = vec![0; self.log(self.strata.len()).start * RECORD_BYTES];
        let header: Vec<u8> = records.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
        bytes[..header.len()].copy_from_slice(&header);
        bytes
    }
}

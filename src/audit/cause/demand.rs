//! What the traced accesses ask of each level of memory: sectors, cache lines and passes.

use super::evidence::Evidence;
use crate::audit::moved::{Moved, Transfer};
use crate::audit::roofline::{Level, shared_bytes};
use crate::audit::traffic::{Amounts, LineTraffic};
use crate::device::ceilings::Ceiling;
use crate::device::costs::Cost;
use crate::shader::Operation;
use crate::shader::instrument::trace::{AccessKind, Space};
use std::ops::RangeInclusive;

pub const SECTOR_BYTES: f64 = 32.0;
const LINE_BYTES: f64 = 128.0;
pub const BANKS: f64 = 32.0;
pub const BANK_BYTES: f64 = 4.0;
/// Bytes in a row that start inside a cache line, or the two rows of a square workgroup, take this many times the
/// fewest lines. Only more is scattered.
const TIDY_LINES: f64 = 2.0;
/// An estimate that comes to such a share of the measured time is borne out by it.
pub const BORNE_OUT: RangeInclusive<f64> = 0.75..=1.05;

/// What a compiler is taken to make of neighbouring and repeated accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Joining {
    /// All that it could. No device does less work.
    Full,
    /// Nothing in buffers, and nothing in shared memory within a loop that it cannot unroll.
    Least,
}

/// What a line's accesses ask of one level, and the least that their bytes need.
#[derive(Clone, Copy)]
pub struct Demand {
    pub bytes: f64,
    pub sectors: f64,
    pub scattered_lines: f64,
}

impl Demand {
    /// Each request by itself, as when the first cache keeps nothing. It keeps no store.
    pub fn of_requests(amounts: &Amounts) -> Self {
        let fewest_lines = amounts.requests.max(amounts.merged_distinct_bytes / LINE_BYTES);
        Self {
            bytes: amounts.merged_distinct_bytes,
            sectors: amounts.merged_sectors,
            scattered_lines: (amounts.merged_cache_lines - TIDY_LINES * fewest_lines).max(0.0),
        }
    }

    /// Each byte once for each workgroup.
    pub fn of_workgroups(amounts: &Amounts) -> Self {
        Self {
            bytes: amounts.new_bytes,
            sectors: amounts.new_sectors,
            scattered_lines: (amounts.new_cache_lines - TIDY_LINES * amounts.new_bytes / LINE_BYTES).max(0.0),
        }
    }

    /// The first cache keeps all that a workgroup loads, and passes each store on.
    pub fn cached(kind: AccessKind, amounts: &Amounts) -> Self {
        if kind == AccessKind::Load { Self::of_workgroups(amounts) } else { Self::of_requests(amounts) }
    }
}

impl Evidence<'_> {
    pub fn plain_lines(&self, space: Space) -> impl Iterator<Item = &LineTraffic> {
        self.traffic.lines.iter().filter(move |line| line.space == space && line.kind != AccessKind::Atomic)
    }

    pub fn amounts(&self, line: &LineTraffic, joining: Joining) -> Amounts {
        let may_stay_apart = line.space == Space::Buffer
            || self.lines.iter().any(|work| work.is_rolled && work.location == line.location);
        if joining == Joining::Least && may_stay_apart { line.amounts.unmerged() } else { line.amounts }
    }

    /// The bytes of images, copies and accesses that were not traced, which are taken to waste nothing.
    pub fn untraced(&self) -> Transfer {
        let mut rest = Transfer { loaded: self.mix.loaded(), stored: self.mix.stored() };
        for line in self.plain_lines(Space::Buffer) {
            rest.add(line.kind, -line.amounts.lane_bytes);
        }
        Transfer { loaded: rest.loaded.max(0.0), stored: rest.stored.max(0.0) }
    }

    pub fn untraced_shared_bytes(&self) -> f64 {
        let traced: f64 = self.plain_lines(Space::Shared).map(|line| line.amounts.lane_bytes).sum();
        (shared_bytes(&self.mix) - traced).max(0.0)
    }

    /// The working set, without the parts of its buffers that no address reaches.
    pub fn touched_bytes(&self) -> u64 {
        self.working_set.bytes.min((self.traffic.reach.either + self.untraced().total()) as u64)
    }

    /// With no byte moved more than once in a dispatch.
    pub fn once(&self, transfer: Transfer) -> Transfer {
        let dispatches = self.schedules.iter().map(|schedule| schedule.dispatches).fold(1.0, f64::max);
        let (reach, untraced) = (self.traffic.reach, self.untraced());
        let within_reach = Transfer {
            loaded: transfer.loaded.min(reach.loaded * dispatches + untraced.loaded),
            stored: transfer.stored.min(reach.stored * dispatches + untraced.stored),
        };
        within_reach.at_most(&self.working_set, self.dispatches)
    }

    fn sum(&self, bytes_of: impl Fn(&LineTraffic) -> f64) -> Transfer {
        let mut transfer = self.untraced().at_most(&self.working_set, self.dispatches);
        for line in self.plain_lines(Space::Buffer) {
            transfer.add(line.kind, bytes_of(line));
        }
        transfer
    }

    /// The bytes that are wanted, once for each workgroup,
    pub fn wanted(&self) -> Transfer {
        self.sum(|line| line.amounts.new_bytes)
    }

    /// and the whole sectors that they lie in.
    pub fn in_sectors(&self) -> Transfer {
        self.sum(|line| line.amounts.new_sectors * SECTOR_BYTES)
    }

    /// What one more cache line or pass costs a subgroup, from a test in which each lane needs its own.
    pub fn extra_cost(&self, scattered: Cost, tidy: Cost) -> f64 {
        (self.cost(scattered) - self.cost(tidy)).max(0.0)
    }

    /// What a pass that is lost to a conflict costs, as a share of one that is needed: nothing where there are no banks.
    fn conflict_weight(&self) -> f64 {
        let needed_ms = (self.subgroup_width.min(BANKS) - 1.0) * self.cost(Cost::SharedLoad);
        if needed_ms <= 0.0 {
            return 0.0;
        }
        (self.extra_cost(Cost::ConflictingLoad, Cost::SharedLoad) / needed_ms).min(1.0)
    }

    /// The bytes that the banks could have moved in the passes that a line needs, and in those that it loses.
    pub fn bank_bytes(&self, kind: AccessKind, amounts: &Amounts) -> (f64, f64) {
        let pass_bytes = BANK_BYTES * self.subgroup_width.min(BANKS);
        let needed = (amounts.merged_fewest_passes * pass_bytes).max(amounts.merged_distinct_bytes);
        let lost = (amounts.merged_passes - amounts.merged_fewest_passes) * pass_bytes * self.conflict_weight();
        // Only reading is measured. Stores go at least as fast as they do to memory.
        let (reading_ms, writing_ms) = (self.at_ceiling(Ceiling::SharedRead), self.at_ceiling(Ceiling::MemoryWrite));
        let is_faster = kind == AccessKind::Store && writing_ms > 0.0 && writing_ms < reading_ms;
        let weight = if is_faster { writing_ms / reading_ms } else { 1.0 };
        (needed * weight, lost * weight)
    }

    /// All that the first cache, or the banks of shared memory, must move.
    fn nearest_bytes(&self, space: Space, joining: Joining) -> f64 {
        let mut bytes = 0.0;
        for line in self.plain_lines(space) {
            let amounts = self.amounts(line, joining);
            let (needed, lost) = match space {
                Space::Buffer => (amounts.merged_distinct_bytes, 0.0),
                Space::Shared => self.bank_bytes(line.kind, &amounts),
            };
            bytes += needed + lost;
        }
        bytes
    }

    /// No driver says what it has joined. Where the accesses as written take just the measured time, it has not.
    pub fn joining(&self, space: Space) -> Joining {
        let ceiling = if space == Space::Shared { Ceiling::SharedRead } else { Ceiling::FirstCacheRead };
        let share = self.nearest_bytes(space, Joining::Least) * self.at_ceiling(ceiling) / self.time_ms;
        if BORNE_OUT.contains(&share) { Joining::Least } else { Joining::Full }
    }
}

/// What each level's roof is to see.
pub fn moved_bytes(evidence: &Evidence) -> Moved {
    let (mut outermost, mut useful) = (evidence.in_sectors(), evidence.wanted());
    // Bytes that several workgroups want come from the last cache, which has a roof of its own.
    if Level::holding(&evidence.working_set) != Level::LastCache {
        let once = evidence.once(useful);
        outermost.loaded *= once.loaded / useful.loaded.max(1.0);
        outermost.stored *= once.stored / useful.stored.max(1.0);
        useful = once;
    }
    let mut last_cache = 0.0;
    for line in evidence.plain_lines(Space::Buffer) {
        last_cache += Demand::cached(line.kind, &line.amounts).sectors * SECTOR_BYTES;
    }
    // Images have a path of their own, which the first cache's ceiling says nothing of.
    let images = evidence.mix[Operation::ImageLoad] + evidence.mix[Operation::ImageStore];
    let nearest = |space| evidence.nearest_bytes(space, evidence.joining(space));
    Moved {
        outermost,
        useful,
        last_cache,
        first_cache: nearest(Space::Buffer) + (evidence.untraced().total() - images).max(0.0),
        shared: nearest(Space::Shared) + evidence.untraced_shared_bytes(),
    }
}

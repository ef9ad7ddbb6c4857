//! The strain on each level of memory: the sectors, cache lines and passes that the traced addresses need.

use super::evidence::{Evidence, time_of_one};
use super::strain::{Confidence, Fault, Resource, Strain, Tally, Waste};
use crate::audit::moved::{Moved, Transfer};
use crate::audit::roofline::{Level, shared_bytes};
use crate::audit::traffic::{Amounts, LineTraffic};
use crate::device::ceilings::Ceiling;
use crate::device::costs::Cost;
use crate::shader::instrument::trace::{AccessKind, Space};

pub const SECTOR_BYTES: f64 = 32.0;
const LINE_BYTES: f64 = 128.0;
pub const BANKS: f64 = 32.0;
const BANK_BYTES: f64 = 4.0;
/// Bytes in a row that start inside a cache line, or the two rows of a square workgroup, take this many times the
/// fewest lines. Only more is scattered.
const TIDY_LINES: f64 = 2.0;

/// What a line's accesses ask of one level, and the least that their bytes need.
#[derive(Clone, Copy)]
struct Demand {
    bytes: f64,
    sectors: f64,
    scattered_lines: f64,
}

impl Demand {
    /// Each request by itself, as when the first cache keeps nothing. It keeps no store.
    fn of_requests(amounts: &Amounts) -> Self {
        let fewest_lines = amounts.requests.max(amounts.merged_distinct_bytes / LINE_BYTES);
        Self {
            bytes: amounts.merged_distinct_bytes,
            sectors: amounts.merged_sectors,
            scattered_lines: (amounts.merged_cache_lines - TIDY_LINES * fewest_lines).max(0.0),
        }
    }

    /// Each byte once for each workgroup.
    fn of_workgroups(amounts: &Amounts) -> Self {
        Self {
            bytes: amounts.new_bytes,
            sectors: amounts.new_sectors,
            scattered_lines: (amounts.new_cache_lines - TIDY_LINES * amounts.new_bytes / LINE_BYTES).max(0.0),
        }
    }
}

impl Evidence<'_> {
    fn plain_lines(&self, space: Space) -> impl Iterator<Item = &LineTraffic> {
        self.traffic.lines.iter().filter(move |line| line.space == space && line.kind != AccessKind::Atomic)
    }

    /// The bytes of images, copies and accesses that were not traced, which are taken to waste nothing.
    fn untraced(&self) -> Transfer {
        let mut rest = Transfer { loaded: self.mix.loaded(), stored: self.mix.stored() };
        for line in self.plain_lines(Space::Buffer) {
            rest.add(line.kind, -line.amounts.lane_bytes);
        }
        Transfer { loaded: rest.loaded.max(0.0), stored: rest.stored.max(0.0) }
    }

    fn outermost(&self, bytes_of: fn(&Amounts) -> f64) -> Transfer {
        let mut transfer = self.untraced();
        for line in self.plain_lines(Space::Buffer) {
            transfer.add(line.kind, bytes_of(&line.amounts));
        }
        transfer
    }

    /// What one more cache line or pass costs a subgroup, from a test in which each lane needs its own.
    fn extra_cost(&self, scattered: Cost, tidy: Cost) -> f64 {
        (self.cost(scattered) - self.cost(tidy)).max(0.0)
    }

    /// What a pass that is lost to a conflict costs, as a share of one that is needed: nothing where there are no banks.
    fn conflict_weight(&self) -> f64 {
        let lanes = self.subgroup_width.min(BANKS);
        let needed_ms = (lanes - 1.0) * self.cost(Cost::SharedLoad);
        if needed_ms > 0.0 { (self.extra_cost(Cost::ConflictingLoad, Cost::SharedLoad) / needed_ms).min(1.0) } else { 0.0 }
    }

    /// The bytes that the banks could have moved in the passes that a line needs, and in those that it loses.
    fn bank_bytes(&self, amounts: &Amounts) -> (f64, f64) {
        let pass_bytes = BANK_BYTES * self.subgroup_width.min(BANKS);
        let needed = (amounts.merged_fewest_passes * pass_bytes).max(amounts.merged_distinct_bytes);
        (needed, (amounts.merged_passes - amounts.merged_fewest_passes) * pass_bytes * self.conflict_weight())
    }
}

/// What each level's roof is to see.
pub fn moved_bytes(evidence: &Evidence) -> Moved {
    let mut shared = 0.0;
    let mut untraced_shared = shared_bytes(&evidence.mix);
    for line in evidence.plain_lines(Space::Shared) {
        let (needed, lost) = evidence.bank_bytes(&line.amounts);
        shared += needed + lost;
        untraced_shared -= line.amounts.lane_bytes;
    }
    Moved {
        outermost: evidence.outermost(|amounts| amounts.new_sectors * SECTOR_BYTES),
        useful: evidence.outermost(|amounts| amounts.new_bytes),
        last_cache: last_cache_bytes(evidence),
        first_cache: evidence.outermost(|amounts| amounts.merged_distinct_bytes).total(),
        shared: shared + untraced_shared.max(0.0),
    }
}

fn last_cache_bytes(evidence: &Evidence) -> f64 {
    evidence.plain_lines(Space::Buffer).map(|line| cached(line).sectors * SECTOR_BYTES).sum()
}

/// The first cache keeps all that a workgroup loads, and passes each store on.
fn cached(line: &LineTraffic) -> Demand {
    if line.kind == AccessKind::Load { Demand::of_workgroups(&line.amounts) } else { Demand::of_requests(&line.amounts) }
}

pub fn strains(evidence: &Evidence) -> Vec<Strain> {
    let mut strains = vec![banks(evidence), first_cache(evidence)];
    let level = Level::holding(&evidence.working_set);
    strains.push(beyond(evidence, Level::LastCache, Confidence::Counted, cached));
    strains.push(beyond(evidence, Level::LastCache, Confidence::Likely, evicted));
    if level != Level::LastCache {
        strains.push(compulsory(evidence, level));
        strains.push(beyond(evidence, level, Confidence::Likely, |line| Demand::of_workgroups(&line.amounts)));
    }
    strains
}

/// Lanes that each walk through lines of their own push each other's out of the first cache.
fn evicted(line: &LineTraffic) -> Demand {
    let by_requests = Demand::of_requests(&line.amounts);
    if by_requests.scattered_lines > 0.0 { by_requests } else { Demand::of_workgroups(&line.amounts) }
}

/// Sums the time that lines need of a level, and the time that they lose there.
#[derive(Default)]
struct Account<'a> {
    needed: Tally<&'a LineTraffic>,
    lost: Tally<&'a LineTraffic>,
}

impl<'a> Account<'a> {
    fn add(&mut self, line: &'a LineTraffic, needed_ms: f64, lost_ms: f64) {
        self.needed.add(line, needed_ms);
        self.lost.add(line, lost_ms.max(0.0));
    }

    fn strain(self, level: Level, confidence: Confidence, fault_of: fn(&LineTraffic) -> Fault) -> Strain {
        let location = self.needed.largest.and_then(|line| line.location.clone());
        Strain {
            ms: self.needed.ms + self.lost.ms,
            confidence,
            resource: Some(Resource::Memory { level, location }),
            least_ms: 0.0,
            waste: self.lost.largest.map(|line| Waste { fault: fault_of(line), mended_ms: self.needed.ms }),
        }
    }
}

fn banks(evidence: &Evidence) -> Strain {
    let byte_ms = evidence.at_ceiling(Ceiling::SharedRead);
    let mut account = Account::default();
    let mut least_ms = 0.0;
    for line in evidence.plain_lines(Space::Shared) {
        let (needed, lost) = evidence.bank_bytes(&line.amounts);
        account.add(line, needed * byte_ms, lost * byte_ms);
        least_ms += line.amounts.merged_distinct_bytes * byte_ms;
    }
    Strain { least_ms, ..account.strain(Level::Shared, Confidence::Counted, conflicts) }
}

fn first_cache(evidence: &Evidence) -> Strain {
    let byte_ms = evidence.at_ceiling(Ceiling::FirstCacheRead);
    let line_ms = evidence.extra_cost(Cost::ScatteredFirstCacheLoad, Cost::BufferLoad);
    let mut account = Account::default();
    account.needed.ms = evidence.untraced().total() * byte_ms;
    let mut least_ms = account.needed.ms;
    for line in evidence.plain_lines(Space::Buffer) {
        let amounts = &line.amounts;
        let demand = Demand::of_requests(amounts);
        // A request takes its turn however few bytes it wants. Merging leaves fewer of them, as it does of lines.
        let requests = amounts.requests * amounts.merged_cache_lines / amounts.cache_lines.max(1.0);
        let turns_ms = requests * evidence.subgroup_width * BANK_BYTES * byte_ms;
        account.add(line, turns_ms.max(demand.bytes * byte_ms), demand.scattered_lines * line_ms);
        least_ms += demand.bytes * byte_ms;
    }
    Strain { least_ms, ..account.strain(Level::FirstCache, Confidence::Counted, uncoalesced) }
}

/// The strain on a level beyond the first cache, if it has to meet `demand_of` each line.
fn beyond(evidence: &Evidence, level: Level, confidence: Confidence, demand_of: fn(&LineTraffic) -> Demand) -> Strain {
    let useful = evidence.outermost(|amounts| amounts.new_bytes);
    let byte_ms = time_of_one(level.gb_per_s(useful, evidence.ceilings));
    let mut account = Account::default();
    for line in evidence.plain_lines(Space::Buffer) {
        let scattered = match (level, line.kind) {
            (Level::LastCache, AccessKind::Load) => Cost::ScatteredLastCacheLoad,
            (Level::LastCache, _) => Cost::ScatteredLastCacheStore,
            (_, AccessKind::Load) => Cost::ScatteredMemoryLoad,
            _ => Cost::ScatteredMemoryStore,
        };
        let demand = demand_of(line);
        let unused_ms = (demand.sectors * SECTOR_BYTES - demand.bytes) * byte_ms;
        let scattered_ms = demand.scattered_lines * evidence.extra_cost(scattered, Cost::BufferLoad);
        account.add(line, demand.bytes * byte_ms, unused_ms.max(scattered_ms));
    }
    let mut strain = account.strain(level, confidence, uncoalesced);
    if level == Level::holding(&evidence.working_set) {
        strain.least_ms = useful.at_most(&evidence.working_set, evidence.dispatches).total() * byte_ms;
    }
    strain
}

/// What the outermost level must move whatever the caches do: each sector that is touched, once for each dispatch.
fn compulsory(evidence: &Evidence, level: Level) -> Strain {
    let ms_of = |transfer: Transfer| {
        let once = transfer.at_most(&evidence.working_set, evidence.dispatches);
        once.total() * time_of_one(level.gb_per_s(once, evidence.ceilings))
    };
    let Moved { outermost, useful, .. } = moved_bytes(evidence);
    let mut strain = beyond(evidence, level, Confidence::Counted, |line| Demand::of_workgroups(&line.amounts));
    strain.ms = ms_of(outermost);
    if let Some(waste) = &mut strain.waste {
        waste.mended_ms = ms_of(useful);
    }
    strain
}

fn uncoalesced(line: &LineTraffic) -> Fault {
    let amounts = &line.amounts;
    Fault::Uncoalesced {
        location: line.location.clone(),
        kind: line.kind,
        sector_use: amounts.distinct_bytes / (amounts.sectors * SECTOR_BYTES),
        lines_per_request: amounts.cache_lines / amounts.requests,
    }
}

fn conflicts(line: &LineTraffic) -> Fault {
    let ways = line.amounts.passes / line.amounts.fewest_passes;
    Fault::BankConflicts { location: line.location.clone(), kind: line.kind, ways }
}

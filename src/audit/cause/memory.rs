//! The strain on each level of memory.

use super::demand::{BANK_BYTES, BORNE_OUT, Demand, Joining, SECTOR_BYTES};
use super::evidence::{Evidence, time_of_one};
use super::strain::{Confidence, Fault, Resource, Strain, Tally, Waste};
use crate::audit::moved::Transfer;
use crate::audit::roofline::Level;
use crate::audit::traffic::LineTraffic;
use crate::device::caches::Fit;
use crate::device::ceilings::Ceiling;
use crate::device::costs::Cost;
use crate::shader::instrument::trace::{AccessKind, Space};

/// A working set that the last cache does not hold so many times may not stay in it, though it is held against that.
const SURELY_CACHED_TIMES: u64 = 2;

pub fn strains(evidence: &Evidence) -> Vec<Strain> {
    let cached = |line: &LineTraffic| Demand::cached(line.kind, &line.amounts);
    let mut strains = vec![
        banks(evidence, evidence.joining(Space::Shared), Confidence::Counted),
        first_cache(evidence, evidence.joining(Space::Buffer), Confidence::Counted),
        beyond(evidence, Level::LastCache, Confidence::Counted, cached),
        beyond(evidence, Level::LastCache, Confidence::Likely, evicted),
    ];
    let unjoined = [
        banks(evidence, Joining::Least, Confidence::Likely),
        first_cache(evidence, Joining::Least, Confidence::Likely),
        beyond(evidence, Level::LastCache, Confidence::Likely, |line| {
            Demand::cached(line.kind, &line.amounts.unmerged())
        }),
    ];
    for strain in unjoined {
        // What would take longer than the run did has been joined.
        if strain.ms <= BORNE_OUT.end() * evidence.time_ms {
            strains.push(Strain { least_ms: 0.0, ..strain });
        }
    }
    let level = Level::holding(&evidence.working_set);
    if level != Level::LastCache {
        strains.push(compulsory(evidence, level));
        strains.push(beyond(evidence, level, Confidence::Likely, |line| Demand::of_workgroups(&line.amounts)));
    } else if evidence.ceilings.fit(SURELY_CACHED_TIMES * evidence.working_set.bytes) > Fit::Within {
        let strain = compulsory(evidence, Level::Memory);
        if BORNE_OUT.contains(&(strain.ms / evidence.time_ms)) {
            strains.push(strain);
        }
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
    /// What was not traced has no line.
    needed: Tally<Option<&'a LineTraffic>>,
    lost: Tally<&'a LineTraffic>,
}

impl<'a> Account<'a> {
    fn add(&mut self, line: &'a LineTraffic, needed_ms: f64, lost_ms: f64) {
        self.needed.add(Some(line), needed_ms);
        self.lost.add(line, lost_ms.max(0.0));
    }

    fn strain(self, level: Level, confidence: Confidence, fault_of: fn(&LineTraffic) -> Fault) -> Strain {
        let location = self.needed.largest.flatten().and_then(|line| line.location.clone());
        Strain {
            ms: self.needed.ms + self.lost.ms,
            confidence,
            resource: Some(Resource::Memory { level, location }),
            least_ms: 0.0,
            waste: self.lost.largest.map(|line| Waste { fault: fault_of(line), mended_ms: self.needed.ms }),
        }
    }
}

fn banks(evidence: &Evidence, joining: Joining, confidence: Confidence) -> Strain {
    let byte_ms = evidence.at_ceiling(Ceiling::SharedRead);
    let mut account = Account::default();
    // What a trace leaves out are cooperative matrices. With no trace, the bytes may be ones that lanes share.
    if !evidence.traffic.lines.is_empty() {
        account.needed.add(None, evidence.untraced_shared_bytes() * byte_ms);
    }
    let mut least_ms = 0.0;
    for line in evidence.plain_lines(Space::Shared) {
        let (needed, lost) = evidence.bank_bytes(line.kind, &evidence.amounts(line, joining));
        account.add(line, needed * byte_ms, lost * byte_ms);
        least_ms += line.amounts.merged_distinct_bytes.min(needed) * byte_ms;
    }
    Strain { least_ms, ..account.strain(Level::Shared, confidence, conflicts) }
}

fn first_cache(evidence: &Evidence, joining: Joining, confidence: Confidence) -> Strain {
    let byte_ms = time_of_one(Level::FirstCache.gb_per_s(evidence.wanted(), evidence.ceilings));
    let line_ms = evidence.extra_cost(Cost::ScatteredFirstCacheLoad, Cost::BufferLoad);
    let mut account = Account::default();
    account.needed.add(None, evidence.untraced().total() * byte_ms);
    let mut least_ms = 0.0;
    for line in evidence.plain_lines(Space::Buffer) {
        let amounts = evidence.amounts(line, joining);
        let demand = Demand::of_requests(&amounts);
        // A request takes its turn however few bytes it wants. Merging leaves fewer of them, as it does of lines.
        let requests = amounts.requests * amounts.merged_cache_lines / amounts.cache_lines.max(1.0);
        let turns_ms = requests * evidence.subgroup_width * BANK_BYTES * byte_ms;
        account.add(line, turns_ms.max(demand.bytes * byte_ms), demand.scattered_lines * line_ms);
        least_ms += line.amounts.merged_distinct_bytes * byte_ms;
    }
    Strain { least_ms, ..account.strain(Level::FirstCache, confidence, uncoalesced) }
}

/// The strain on a level beyond the first cache, if it has to meet `demand_of` each line.
fn beyond(evidence: &Evidence, level: Level, confidence: Confidence, demand_of: fn(&LineTraffic) -> Demand) -> Strain {
    let useful = evidence.wanted();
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
        strain.least_ms = evidence.once(useful).total() * byte_ms;
    }
    strain
}

/// What the outermost level must move whatever the caches do: each sector that is touched, once for each dispatch.
fn compulsory(evidence: &Evidence, level: Level) -> Strain {
    let ms_of = |transfer: Transfer| {
        let once = evidence.once(transfer);
        once.total() * time_of_one(level.gb_per_s(once, evidence.ceilings))
    };
    let mut strain = beyond(evidence, level, Confidence::Counted, |line| Demand::of_workgroups(&line.amounts));
    strain.ms = ms_of(evidence.in_sectors());
    if let Some(waste) = &mut strain.waste {
        waste.mended_ms = ms_of(evidence.wanted());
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

//! The time in which no unit is busy: starting work, barriers, and chains that too few subgroups hide.

use super::CLEAR_LEAD;
use super::evidence::{Evidence, NS_PER_MS, Schedule};
use super::strain::{Confidence, Fault, Resource, Strain, Tally, Waste};
use crate::audit::roofline::Level;
use crate::device::costs::Cost;
use crate::shader::instrument::trace::{AccessKind, Space};
use crate::shader::{Chain, Latencies};

/// A transcendental's latency, in multiply-adds.
const TRANSCENDENTAL_STEPS: f64 = 4.0;
/// Nearly every kernel has a load that leads to another, and some arithmetic after it. A chain is longer.
const CHAIN_OF_LOADS: f64 = 3.0;
const CHAIN_OF_ARITHMETIC: f64 = 32.0;
/// A device that is no fuller than this could hide much more waiting.
const LOW_FILL: f64 = 0.5;
/// Down to this, few subgroups are too common to be blamed with no wait to show for them.
const VERY_LOW_FILL: f64 = 1.0 / 3.0;
/// A program with less of the work would not matter if it filled the device.
const MINOR_PASS: f64 = 0.1;
/// From this ratio of the busiest subgroup's work to the mean, most of a workgroup is waiting.
const IMBALANCED: f64 = 2.0;
/// A workgroup with fewer subgroups is too small, and a larger one that is over at once has too little to do.
const SMALL_WORKGROUP: f64 = 4.0;

/// `busy` are the strains on the device's units.
pub fn strains(evidence: &Evidence, busy: &[Strain]) -> Vec<Strain> {
    let mut strains = vec![dispatches(evidence)];
    strains.extend(workgroups(evidence));
    strains.extend(barriers(evidence));
    strains.extend(chains(evidence, &evidence.latencies(Cost::LastCacheLatency), Confidence::Counted));
    strains.extend(chains(evidence, &evidence.latencies(evidence.outermost_latency()), Confidence::Likely));
    strains.extend(chained_arithmetic(evidence));
    strains.extend(uncached_chains(evidence));
    strains.extend(small_passes(evidence));
    strains.extend(part_of_the_device(evidence, busy));
    strains
}

impl Evidence<'_> {
    pub fn outermost_latency(&self) -> Cost {
        if Level::holding(&self.working_set) == Level::LastCache { Cost::LastCacheLatency } else { Cost::MemoryLatency }
    }

    /// In milliseconds, where a load that misses the first cache waits for `miss`.
    pub fn latencies(&self, miss: Cost) -> Latencies {
        let mut sectors = 0.0;
        let mut missed = 0.0;
        for line in self.traffic.lines.iter().filter(|line| line.space == Space::Buffer) {
            if line.kind != AccessKind::Store {
                sectors += line.amounts.sectors;
                missed += if line.kind == AccessKind::Atomic { line.amounts.sectors } else { line.amounts.new_sectors };
            }
        }
        let miss_share = if sectors > 0.0 { (missed / sectors).min(1.0) } else { 0.0 };
        let arithmetic = self.cost(Cost::ArithmeticLatency);
        Latencies {
            arithmetic,
            transcendental: TRANSCENDENTAL_STEPS * arithmetic,
            buffer_load: miss_share * self.cost(miss) + (1.0 - miss_share) * self.cost(Cost::FirstCacheLatency),
            shared_load: self.cost(Cost::SharedLatency),
        }
    }
}

fn dispatches(evidence: &Evidence) -> Strain {
    let fault = Fault::Dispatches { count: evidence.dispatches, each_ms: evidence.floor_ms };
    Strain::lost_to(fault, evidence.dispatches * evidence.floor_ms, Confidence::Counted)
}

fn workgroups(evidence: &Evidence) -> Option<Strain> {
    let start_ms = evidence.cost(Cost::Workgroup);
    let mut starting = Tally::default();
    for schedule in &evidence.schedules {
        starting.add(schedule, schedule.dispatches * schedule.groups * start_ms);
    }
    let Schedule { dispatches, groups, invocations, .. } = *starting.largest?;
    let start_ns = start_ms * NS_PER_MS;
    let has_work = evidence.mix.effort() > 0.0;
    let fault = if has_work && invocations < SMALL_WORKGROUP * evidence.subgroup_width {
        Fault::SmallWorkgroups { invocations, start_ns }
    } else {
        Fault::BriefWorkgroups { count: dispatches * groups, start_ns }
    };
    Some(Strain::lost_to(fault, starting.ms, Confidence::Counted))
}

fn barriers(evidence: &Evidence) -> Option<Strain> {
    let mut passing = Tally::default();
    for line in &evidence.lines {
        passing.add(line, line.barriers * evidence.cost(Cost::Barrier));
    }
    let line = passing.largest?;
    let mut passed = Tally::default();
    for schedule in &evidence.schedules {
        passed.add(schedule.barriers, schedule.barriers * schedule.dispatches * schedule.groups * schedule.invocations);
    }
    let each = passed.largest.unwrap_or(1.0);
    Some(Strain::lost_to(
        Fault::ManyBarriers { location: line.location.clone(), each },
        passing.ms,
        Confidence::Counted,
    ))
}

/// Each wave of workgroups takes as long as its longest chain.
fn chains(evidence: &Evidence, latencies: &Latencies, confidence: Confidence) -> Option<Strain> {
    let mut waiting = Tally::default();
    for schedule in &evidence.schedules {
        let Some(chain) = &schedule.chain else { continue };
        let path = Path::of(chain, latencies);
        waiting.add((schedule, chain, path), schedule.waves() * (path.loads_ms + path.arithmetic_ms));
    }
    let (schedule, chain, path) = waiting.largest?;
    Some(Strain::lost_to(why_it_waits(schedule, chain, path, evidence.subgroup_width)?, waiting.ms, confidence))
}

/// The first cache may have lost what a workgroup loaded before.
fn uncached_chains(evidence: &Evidence) -> Option<Strain> {
    let miss = evidence.outermost_latency();
    chains(evidence, &Latencies { buffer_load: evidence.cost(miss), ..evidence.latencies(miss) }, Confidence::Possible)
}

/// The two parts of a chain's time.
#[derive(Clone, Copy)]
struct Path {
    loads_ms: f64,
    arithmetic_ms: f64,
}

impl Path {
    fn of(chain: &Chain, latencies: &Latencies) -> Self {
        Self {
            loads_ms: chain.buffer_loads * latencies.buffer_load + chain.shared_loads * latencies.shared_load,
            arithmetic_ms: chain.arithmetic * latencies.arithmetic + chain.transcendentals * latencies.transcendental,
        }
    }
}

/// A shorter chain and more subgroups would both help. This names the one that is out of the ordinary.
fn why_it_waits(schedule: &Schedule, chain: &Chain, path: Path, subgroup_width: f64) -> Option<Fault> {
    let location = chain.location.clone();
    let loads = chain.buffer_loads + chain.shared_loads;
    let steps = chain.arithmetic + chain.transcendentals;
    if schedule.waits_for_busiest && schedule.imbalance >= IMBALANCED {
        return Some(Fault::WaitAtBarrier { location, imbalance: schedule.imbalance });
    }
    let too_few = too_few_invocations(schedule);
    if let Some(Fault::FewResident(_)) = too_few {
        return too_few;
    }
    if path.loads_ms >= path.arithmetic_ms && loads >= CHAIN_OF_LOADS {
        return Some(Fault::LoadChain { location, steps: loads });
    }
    let is_serial = schedule.is_serial(subgroup_width);
    if path.arithmetic_ms > path.loads_ms
        && steps >= CHAIN_OF_ARITHMETIC
        && (is_serial || schedule.has_group_for_each_core())
    {
        return Some(Fault::ArithmeticChain { location, steps });
    }
    too_few
}

fn too_few_invocations(schedule: &Schedule) -> Option<Fault> {
    if schedule.fill() > LOW_FILL {
        return None;
    }
    let resident = schedule.occupancy.map_or(1.0, |occupancy| occupancy.percent / 100.0);
    match schedule.at_once {
        // Of the two shares that make up the fill, the smaller is to blame.
        Some(at_once) if schedule.groups / at_once < resident => {
            Some(Fault::FewWorkgroups { groups: schedule.groups, at_once })
        }
        _ => schedule.occupancy.map(Fault::FewResident),
    }
}

/// Even a full device can do a chain of arithmetic more slowly than several side by side.
fn chained_arithmetic(evidence: &Evidence) -> Option<Strain> {
    let mut busy = Tally::default();
    for schedule in &evidence.schedules {
        if let Some(chain) = &schedule.chain
            && chain.arithmetic >= CHAIN_OF_ARITHMETIC
        {
            let lanes = schedule.dispatches * schedule.groups * schedule.invocations / schedule.imbalance.max(1.0);
            busy.add(chain, lanes * chain.arithmetic * evidence.cost(Cost::ChainedArithmetic));
        }
    }
    let chain = busy.largest?;
    let fault = Fault::ArithmeticChain { location: chain.location.clone(), steps: chain.arithmetic };
    Some(Strain::lost_to(fault, busy.ms, Confidence::Likely))
}

/// A pass with little of the work can take much of the time, if its few workgroups wait for one load after another.
fn small_passes(evidence: &Evidence) -> Option<Strain> {
    let load_ms = evidence.latencies(evidence.outermost_latency()).buffer_load;
    let mut waiting = Tally::default();
    for schedule in evidence.schedules.iter().filter(|schedule| schedule.work_share < MINOR_PASS) {
        if let Some(fault @ Fault::FewWorkgroups { .. }) = too_few_invocations(schedule) {
            waiting.add(fault, schedule.waves() * schedule.loads * load_ms);
        }
    }
    Some(Strain::lost_to(waiting.largest?, waiting.ms, Confidence::Likely))
}

/// The cores that have no workgroup lend their units to nobody, and a core with few subgroups may wait for each load.
fn part_of_the_device(evidence: &Evidence, busy: &[Strain]) -> Vec<Strain> {
    let Some(schedule) = evidence.leading() else { return Vec::new() };
    let mut in_cores_ms: f64 = 0.0;
    let mut beyond_cores_ms: f64 = 0.0;
    for strain in busy.iter().filter(|strain| strain.confidence == Confidence::Counted) {
        let ms = schedule.work_share * strain.ms;
        match strain.resource {
            Some(Resource::Memory { level: Level::Host | Level::Memory | Level::LastCache, .. }) => {
                beyond_cores_ms = beyond_cores_ms.max(ms);
            }
            Some(_) => in_cores_ms = in_cores_ms.max(ms),
            None => {}
        }
    }
    let mut strains = Vec::from_iter(idle_cores(schedule, in_cores_ms));
    let fill = schedule.fill();
    let fault = match too_few_invocations(schedule) {
        Some(fault) if fill <= VERY_LOW_FILL => fault,
        _ => return strains,
    };
    let latencies = evidence.latencies(evidence.outermost_latency());
    let of_chain = |chain| why_it_waits(schedule, chain, Path::of(chain, &latencies), evidence.subgroup_width);
    let chain_fault = schedule.chain.as_ref().and_then(of_chain);
    // Memory reaches its rate only with enough loads under way. A chain of them has a strain of its own.
    // Where the cores are nearly as busy, each invocation tends to have many loads under way.
    if beyond_cores_ms > CLEAR_LEAD * in_cores_ms && !matches!(chain_fault, Some(Fault::LoadChain { .. })) {
        strains.push(Strain::lost_to(fault.clone(), beyond_cores_ms * LOW_FILL / fill, Confidence::Likely));
    }
    let each_load_ms = schedule.waves() * schedule.loads * latencies.buffer_load;
    let unhidden_ms = in_cores_ms.max(beyond_cores_ms) / fill;
    let is_one_chain = unhidden_ms > each_load_ms && schedule.is_serial(evidence.subgroup_width);
    let fault = match chain_fault {
        Some(chain_fault) if is_one_chain => chain_fault,
        _ => fault,
    };
    strains.push(Strain::lost_to(fault, unhidden_ms.max(each_load_ms), Confidence::Possible));
    strains
}

/// `busy_ms` is what the work would take if it were shared evenly among the cores.
fn idle_cores(schedule: &Schedule, busy_ms: f64) -> Option<Strain> {
    let (groups, cores) = (schedule.groups, schedule.cores?);
    let fault = match schedule.at_once {
        Some(at_once) if groups < cores => Fault::FewWorkgroups { groups, at_once },
        _ => Fault::UnevenCores { groups, cores },
    };
    Some(Strain {
        ms: busy_ms / schedule.busy_cores(),
        confidence: Confidence::Counted,
        resource: None,
        least_ms: 0.0,
        waste: Some(Waste { fault, mended_ms: busy_ms }),
    })
}

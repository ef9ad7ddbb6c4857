//! The strain on the arithmetic units, and on the memory behind arrays and registers that do not fit them.

use super::evidence::{Evidence, Instructions};
use super::strain::{Confidence, Fault, Resource, Strain, Tally, Waste};
use crate::audit::roofline::ARITHMETIC;
use crate::device::ceilings::Ceiling;
use crate::device::costs::Cost;

const WORD_BYTES: f64 = 4.0;

pub fn strains(evidence: &Evidence) -> Vec<Strain> {
    let mut strains = Vec::new();
    for (operation, ceiling) in ARITHMETIC {
        let each_ms = evidence.at_ceiling(ceiling) * operation.in_an_instruction();
        let least_ms = evidence.mix[operation] * evidence.at_ceiling(ceiling);
        strains.push(Strain { least_ms, ..of_unit(evidence, Some(ceiling), |work| work.of_kind(operation) * each_ms) });
    }
    // No device issues instructions more slowly than it does multiply-adds.
    let issue_ms = 2.0 * evidence.at_ceiling(Ceiling::Fp32);
    strains.push(of_unit(evidence, None, |work| work.issued() * issue_ms));
    strains.extend(indexed_arrays(evidence));
    strains.extend(spilled_registers(evidence));
    strains
}

fn of_unit(evidence: &Evidence, unit: Option<Ceiling>, ms_of: impl Fn(&Instructions) -> f64) -> Strain {
    let mut busy = Tally::default();
    let mut active_ms = 0.0;
    for line in &evidence.lines {
        busy.add(line, ms_of(&line.all));
        active_ms += ms_of(&line.active);
    }
    let location = busy.largest.and_then(|line| line.location.clone());
    Strain {
        ms: busy.ms,
        confidence: Confidence::Counted,
        resource: Some(Resource::Arithmetic { unit, location }),
        least_ms: 0.0,
        waste: Some(Waste { fault: evidence.idling.clone(), mended_ms: active_ms }),
    }
}

/// Such an array is in the first cache at best. If each lane has its own index, each can cost a line of the last
/// cache, or of memory.
fn indexed_arrays(evidence: &Evidence) -> Vec<Strain> {
    let spill_bytes = evidence.schedules.iter().filter_map(|schedule| schedule.spill_bytes).max();
    let mut accesses = Tally::default();
    for line in &evidence.lines {
        accesses.add(line, line.indexed_bytes / WORD_BYTES);
    }
    let Some(line) = accesses.largest else { return Vec::new() };
    // The driver has found room for it in registers.
    if spill_bytes == Some(0) {
        return Vec::new();
    }
    let fault = Fault::IndexedArray { location: line.location.clone(), spill_bytes };
    vec![
        Strain::lost_to(fault.clone(), accesses.ms * evidence.cost(Cost::IndexedAccess), Confidence::Counted),
        Strain::lost_to(fault.clone(), accesses.ms * evidence.cost(Cost::ScatteredLastCacheLoad), Confidence::Likely),
        Strain::lost_to(fault, accesses.ms * evidence.cost(Cost::ScatteredMemoryLoad), Confidence::Possible),
    ]
}

/// The driver does not say where it spills. At worst, all of it is stored and loaded in the busiest block.
fn spilled_registers(evidence: &Evidence) -> Option<Strain> {
    if evidence.lines.iter().any(|line| line.indexed_bytes > 0.0) {
        return None;
    }
    let mut lost = Tally::default();
    for schedule in &evidence.schedules {
        let spill_bytes = schedule.spill_bytes.unwrap_or(0);
        let accesses = 2.0 * spill_bytes as f64 / WORD_BYTES * schedule.busiest_block_lanes;
        let each_ms = evidence.cost(Cost::IndexedAccess).max(WORD_BYTES * evidence.at_ceiling(Ceiling::MemoryWrite));
        lost.add(spill_bytes, accesses * each_ms);
    }
    Some(Strain::lost_to(Fault::SpilledRegisters { spill_bytes: lost.largest? }, lost.ms, Confidence::Likely))
}

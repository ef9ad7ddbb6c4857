//! The strain of atomics: on the units that do them, and on the places that many want at once.

use super::demand::{BANKS, SECTOR_BYTES};
use super::evidence::Evidence;
use super::strain::{Confidence, Fault, Strain, Tally};
use crate::audit::traffic::LineTraffic;
use crate::device::costs::Cost;
use crate::shader::instrument::trace::{AccessKind, Space};

/// The lanes of [`Cost::Atomic`] that share a sector.
const LANES_IN_SECTOR: f64 = SECTOR_BYTES / 4.0;
/// Where nearly all of a subgroup's lanes go to one address, a compiler or the hardware makes one atomic of them.
const NEARLY_ALL: f64 = 0.9;
/// With fewer lanes on one word, it is the number of atomics that costs.
const CONTENDED_WAYS: f64 = 4.0;

pub fn strains(evidence: &Evidence) -> Vec<Strain> {
    let mut strains = Vec::new();
    let mut add = |space, confidence, ms_of: &dyn Fn(&LineTraffic) -> f64, fault_of: fn(&LineTraffic) -> Fault| {
        let mut busy = Tally::default();
        for line in evidence.traffic.lines.iter().filter(|line| line.kind == AccessKind::Atomic && line.space == space)
        {
            busy.add(line, ms_of(line));
        }
        if let Some(line) = busy.largest {
            strains.push(Strain::lost_to(fault_of(line), busy.ms, confidence));
        }
    };
    let sector_ms = LANES_IN_SECTOR * evidence.cost(Cost::Atomic);
    let turn_ms = evidence.subgroup_width * evidence.cost(Cost::UniformAtomic);
    add(Space::Buffer, Confidence::Counted, &|line| line.amounts.sectors * sector_ms, many);
    add(Space::Buffer, Confidence::Counted, &|line| line.amounts.hottest_requests * turn_ms, contended);
    add(Space::Buffer, Confidence::Likely, &|line| colliding_ms(evidence, line), contended);
    // Many sectors can lie behind one unit.
    add(Space::Buffer, Confidence::Possible, &|line| unmerged_lanes(line) * evidence.cost(Cost::CollidingAtomic), many);
    add(Space::Shared, Confidence::Counted, &|line| shared_ms(evidence, line), in_shared_memory);
    add(Space::Shared, Confidence::Likely, &|line| queued_shared_ms(evidence, line), in_shared_memory);
    strains
}

fn is_merged(line: &LineTraffic) -> bool {
    line.amounts.serial_steps >= NEARLY_ALL * line.amounts.lanes
}

fn unmerged_lanes(line: &LineTraffic) -> f64 {
    if is_merged(line) { line.amounts.requests } else { line.amounts.lanes }
}

/// Without the merging of a subgroup's lanes, each takes its turn.
fn colliding_ms(evidence: &Evidence, line: &LineTraffic) -> f64 {
    if is_merged(line) {
        return 0.0;
    }
    line.amounts.hottest_lanes * Cost::COLLIDING_SECTORS * evidence.cost(Cost::CollidingAtomic)
}

fn shared_ms(evidence: &Evidence, line: &LineTraffic) -> f64 {
    let amounts = &line.amounts;
    let free_ms = evidence.cost(Cost::SharedAtomic);
    let contended_ms = evidence.cost(Cost::ContendedSharedAtomic).max(free_ms);
    let queued_lanes = amounts.serial_steps - amounts.requests;
    amounts.requests * evidence.subgroup_width * free_ms + queued_lanes * (contended_ms - free_ms)
}

/// Each lane in a queue takes a pass of its own, as in a bank conflict.
fn queued_shared_ms(evidence: &Evidence, line: &LineTraffic) -> f64 {
    let pass_ms = evidence.subgroup_width.min(BANKS) * evidence.cost(Cost::SharedAtomic);
    line.amounts.serial_steps.max(line.amounts.passes) * pass_ms
}

fn many(line: &LineTraffic) -> Fault {
    Fault::ManyAtomics { location: line.location.clone(), count: line.amounts.lanes }
}

fn contended(line: &LineTraffic) -> Fault {
    Fault::ContendedAtomics { location: line.location.clone(), on_one_place: line.amounts.hottest_lanes }
}

fn in_shared_memory(line: &LineTraffic) -> Fault {
    let ways = line.amounts.serial_steps / line.amounts.requests;
    if ways < CONTENDED_WAYS {
        many(line)
    } else {
        Fault::ContendedSharedAtomics { location: line.location.clone(), ways }
    }
}

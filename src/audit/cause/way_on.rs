//! What to try on a point that has no fault to mend. These are ways to need less of a roof, so they promise no time.

use super::demand::{BANK_BYTES, BANKS};
use super::evidence::Evidence;
use super::strain::{Confidence, Resource, Strain, Tally};
use super::{AT_ROOF, Conclusion, NOTABLE};
use crate::audit::roofline::Level;
use crate::audit::traffic::{Amounts, LineTraffic};
use crate::device::ceilings::Ceiling;
use crate::shader::instrument::trace::{AccessKind, Space};
use crate::shader::{Location, Operation};
use std::ops::RangeInclusive;

/// A workgroup that loads each byte this often has much to share.
const MANY_LOADS: f64 = 4.0;
/// Below this many lanes for each address, invocations may only be loading their own data again.
const SHARING_LANES: f64 = 1.5;
/// With more of its passes left after joining than this, a line's loads were not joined.
const UNJOINED: f64 = 0.75;
/// Among more workgroups than this, a core nearly always has one that is not waiting.
const FEW_RESIDENT: f64 = 4.0;
/// With fewer rounds, the first load is much of the waiting, and nothing can come before that.
const MANY_ROUNDS: f64 = 8.0;
/// Waits that would take less of the time are not worth a second buffer.
const NOTABLE_WAIT: f64 = 0.02;
/// Matrix units are worth a loss of precision from this many times the speed,
const MUCH_FASTER: f64 = 2.0;
/// and once the ordinary ones are this busy.
const WELL_USED: f64 = 0.6;
/// A tiled product makes so many multiply-adds with each word that it loads from shared memory,
const PRODUCTS_PER_WORD: RangeInclusive<f64> = 2.0..=8.0;
/// and this share of its arithmetic is multiply-adds.
const NEARLY_ALL: f64 = 0.95;
/// Operands that take this share of the matrix units' time to bring are not brought wholly in its shadow.
const NEARLY_AS_BUSY: f64 = 0.75;

/// A change that the counts speak for.
#[derive(Clone, Debug, PartialEq)]
pub enum WayOn {
    /// A workgroup loads each byte so many `times`.
    Tiling {
        location: Option<Location>,
        times: f64,
    },
    WiderSharedLoads {
        location: Option<Location>,
        pass_bytes: f64,
    },
    DoubleBuffering {
        location: Option<Location>,
        waits: f64,
    },
    /// The matrix units are so many `times` as fast.
    MatrixUnits {
        times: f64,
    },
    /// The `level` that feeds the matrix units is busy for a `share` of the time.
    LargerTiles {
        level: Level,
        share: f64,
    },
}

/// The first that applies, in the order in which each builds on the one before. `strains` come with the busiest first.
pub fn way_on(evidence: &Evidence, conclusion: &Conclusion, strains: &[Strain]) -> Option<WayOn> {
    let Conclusion::Roof { resource, busy_ms } = conclusion else { return None };
    let has_slack = *busy_ms < AT_ROOF * evidence.time_ms;
    if let Some(units_ms) = matrix_units_ms(strains) {
        if !limits_feeding(resource, has_slack) {
            return None;
        }
        let overlapping = if has_slack { double_buffering(evidence) } else { None };
        return overlapping.or_else(|| larger_tiles(evidence, strains, units_ms));
    }
    match resource {
        Resource::Memory { level: Level::FirstCache, .. } => tiling(evidence),
        Resource::Memory { level: Level::Shared, .. } | Resource::Arithmetic { .. } if has_slack => {
            wider_shared_loads(evidence).or_else(|| double_buffering(evidence)).or_else(|| matrix_units(evidence))
        }
        Resource::Memory { level: Level::Shared, .. } => wider_shared_loads(evidence),
        Resource::Arithmetic { .. } => matrix_units(evidence),
        Resource::Memory { .. } => None,
    }
}

fn loads<'a>(evidence: &'a Evidence, space: Space) -> impl Iterator<Item = &'a LineTraffic> {
    evidence.plain_lines(space).filter(|line| line.kind == AccessKind::Load)
}

fn tiling(evidence: &Evidence) -> Option<WayOn> {
    let mut all = Amounts::default();
    for line in loads(evidence, Space::Buffer) {
        all.add(&line.amounts, 1.0);
    }
    let busiest =
        loads(evidence, Space::Buffer).max_by(|a, b| a.amounts.lane_bytes.total_cmp(&b.amounts.lane_bytes))?;
    let times = all.lane_bytes / (all.new_bytes + all.kept_bytes).max(1.0);
    let is_shared = all.lane_bytes >= SHARING_LANES * all.distinct_bytes;
    if times >= MANY_LOADS && is_shared && evidence.mix[Operation::SharedLoad] == 0.0 {
        return Some(WayOn::Tiling { location: busiest.location.clone(), times });
    }
    None
}

/// Lanes that read the same word leave most of a pass empty, and a wider load fills it.
fn wider_shared_loads(evidence: &Evidence) -> Option<WayOn> {
    if evidence.schedules.iter().any(|schedule| schedule.may_look_up) {
        return None;
    }
    let mut narrow = Tally::default();
    for line in loads(evidence, Space::Shared) {
        let amounts = &line.amounts;
        let pass_bytes = amounts.distinct_bytes / amounts.passes;
        if amounts.lane_bytes <= BANK_BYTES * amounts.lanes
            && amounts.distinct_bytes <= amounts.lane_bytes / 2.0
            && amounts.merged_passes >= UNJOINED * amounts.passes
        {
            let (needed, _) = evidence.bank_bytes(line.kind, amounts);
            narrow.add((line, pass_bytes), needed * evidence.at_ceiling(Ceiling::SharedRead));
        }
    }
    let (line, pass_bytes) = narrow.largest?;
    let has_banks = evidence.subgroup_width >= BANKS;
    if has_banks && narrow.ms >= NOTABLE * evidence.time_ms {
        return Some(WayOn::WiderSharedLoads { location: line.location.clone(), pass_bytes });
    }
    None
}

fn double_buffering(evidence: &Evidence) -> Option<WayOn> {
    let schedule = evidence.leading()?;
    let staging = schedule.staging.as_ref()?;
    let waiting_ms = schedule.waves() * staging.waits * evidence.cost(evidence.outermost_latency());
    let is_exposed = schedule.most_groups_per_core? <= FEW_RESIDENT;
    if is_exposed && staging.waits >= MANY_ROUNDS && waiting_ms >= NOTABLE_WAIT * evidence.time_ms {
        return Some(WayOn::DoubleBuffering { location: staging.location.clone(), waits: staging.waits });
    }
    None
}

/// Only a ceiling that was measured counts, as some drivers do cooperative matrices on the ordinary units.
fn matrix_units(evidence: &Evidence) -> Option<WayOn> {
    let times = evidence.ceilings.get(Ceiling::MatrixFp16)? / evidence.ceilings.get(Ceiling::Fp32)?;
    let products = evidence.mix[Operation::Fp32] / 2.0;
    let instructions: f64 = evidence.lines.iter().map(|line| line.active.by_kind[Operation::Fp32]).sum();
    let words = evidence.mix[Operation::SharedLoad] / BANK_BYTES;
    let is_like_a_product = PRODUCTS_PER_WORD.contains(&(products / words)) && products >= NEARLY_ALL * instructions;
    let is_busy = 2.0 * products * evidence.at_ceiling(Ceiling::Fp32) >= WELL_USED * evidence.time_ms;
    (is_like_a_product && is_busy && times >= MUCH_FASTER).then_some(WayOn::MatrixUnits { times })
}

/// How long they are busy, if no other arithmetic unit is busier.
fn matrix_units_ms(strains: &[Strain]) -> Option<f64> {
    for strain in strains {
        if let Some(Resource::Arithmetic { unit: Some(unit), .. }) = strain.resource {
            return (is_of_matrices(unit) && strain.ms > 0.0).then_some(strain.ms);
        }
    }
    None
}

/// Whether a point at this roof could gain from feeding its matrix units better.
fn limits_feeding(resource: &Resource, has_slack: bool) -> bool {
    match resource {
        Resource::Arithmetic { unit, .. } => has_slack && unit.is_some_and(is_of_matrices),
        Resource::Memory { level, .. } => feeds_matrix_units(*level),
    }
}

fn feeds_matrix_units(level: Level) -> bool {
    matches!(level, Level::Shared | Level::FirstCache | Level::LastCache)
}

fn is_of_matrices(unit: Ceiling) -> bool {
    matches!(unit, Ceiling::MatrixFp16 | Ceiling::MatrixInt8)
}

/// Only bytes that are loaded many times can be loaded less often; a product with few rows has none.
fn larger_tiles(evidence: &Evidence, strains: &[Strain], units_ms: f64) -> Option<WayOn> {
    if evidence.mix.loaded() < MANY_LOADS * evidence.dispatches * evidence.working_set.bytes as f64 {
        return None;
    }
    for strain in strains {
        if let Some(Resource::Memory { level, .. }) = strain.resource
            && feeds_matrix_units(level)
            && strain.confidence == Confidence::Counted
            && strain.ms >= NEARLY_AS_BUSY * units_ms
        {
            return Some(WayOn::LargerTiles { level, share: strain.ms / evidence.time_ms });
        }
    }
    None
}

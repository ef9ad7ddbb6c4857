//! Names what a point loses the most time to.
//!
//! Each resource gets a [`Strain`]: how long the counted and traced work keeps it busy, at the device's measured costs.
//! The cause is what wastes the busiest one, or that resource itself if nothing does.

mod arithmetic;
mod atomics;
mod evidence;
mod gather;
mod memory;
mod strain;
mod waiting;
mod words;

use crate::results::Cell;
pub use evidence::Evidence;
pub use gather::Launched;
pub use memory::moved_bytes;
use strain::{Confidence, Fault, Resource, Strain};

/// A resource that is busy for less of the time does not explain it.
const EXPLAINS: f64 = 1.0 / 3.0;
/// From this share on, a point is at its roof, whatever else might be going on.
const AT_ROOF: f64 = 0.75;
/// With no fault in sight, a roof that takes this share is still the largest loss.
const LEADING_ROOF: f64 = 0.45;
/// A fix that cannot gain this factor is not worth advising.
const WORTH_FIXING: f64 = 1.25;
/// Of two guesses, one must be this many times the other to be chosen.
const CLEAR_LEAD: f64 = 1.5;

/// The `cause` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Arithmetic,
    Bandwidth,
    Uncoalesced,
    BankConflicts,
    Divergence,
    Dependency,
    Occupancy,
    Atomics,
    Barriers,
    Spills,
    Overhead,
    Unknown,
}

impl From<Cause> for Cell {
    fn from(cause: Cause) -> Self {
        cause.to_string().into()
    }
}

/// What the evidence comes to.
#[derive(Clone, Debug, PartialEq)]
pub enum Conclusion {
    Fault(Fault),
    /// The resource is busy for `busy_ms`, and nothing wastes it.
    Roof {
        resource: Resource,
        busy_ms: f64,
    },
    /// `suspects` could each account for the time.
    Unknown {
        suspects: Vec<Fault>,
    },
}

/// A point's cause, with what a fix could gain.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub conclusion: Conclusion,
    pub time_ms: f64,
    /// What the same arithmetic and the same bytes take at the device's ceilings.
    pub least_ms: f64,
}

impl Diagnosis {
    pub fn of(evidence: &Evidence) -> Self {
        let mut strains = arithmetic::strains(evidence);
        strains.extend(memory::strains(evidence));
        strains.extend(atomics::strains(evidence));
        let at_roofs_ms = strains.iter().map(|strain| strain.least_ms).fold(0.0, f64::max);
        strains.extend(waiting::strains(evidence, &strains));
        let strains = strains.into_iter().map(|strain| strain.held_against(evidence.time_ms)).collect();
        let least_ms = at_roofs_ms.max(evidence.floor_ms).min(evidence.time_ms);
        let conclusion = Weighing::new(strains, evidence.time_ms, at_roofs_ms).conclude();
        Self { conclusion, time_ms: evidence.time_ms, least_ms }
    }

    pub fn cause(&self) -> Cause {
        match &self.conclusion {
            Conclusion::Fault(fault) => fault.cause(),
            Conclusion::Roof { resource: Resource::Arithmetic { .. }, .. } => Cause::Arithmetic,
            Conclusion::Roof { resource: Resource::Memory { .. }, .. } => Cause::Bandwidth,
            Conclusion::Unknown { .. } => Cause::Unknown,
        }
    }
}

struct Weighing {
    /// The busiest first.
    strains: Vec<Strain>,
    time_ms: f64,
    /// Whether the roofs leave anything for a fix to gain.
    has_room: bool,
}

impl Weighing {
    fn new(mut strains: Vec<Strain>, time_ms: f64, at_roofs_ms: f64) -> Self {
        strains.retain(|strain| strain.ms >= EXPLAINS * time_ms);
        strains.sort_by(|a, b| b.ms.total_cmp(&a.ms));
        Self { strains, time_ms, has_room: time_ms >= WORTH_FIXING * at_roofs_ms }
    }

    fn conclude(&self) -> Conclusion {
        let mut roof = None;
        for strain in self.strains.iter().filter(|strain| strain.confidence == Confidence::Counted) {
            if let Some(fault) = self.fault_of(strain) {
                return Conclusion::Fault(fault.clone());
            }
            if let Some(resource) = &strain.resource {
                roof = Some((resource, strain.ms));
                break;
            }
        }
        let roof_from = |share: f64| {
            let (resource, busy_ms) = roof.filter(|(_, busy_ms)| *busy_ms >= share * self.time_ms)?;
            Some(Conclusion::Roof { resource: resource.clone(), busy_ms })
        };
        roof_from(AT_ROOF)
            .or_else(|| self.among(Confidence::Likely, roof.map_or(0.0, |(_, busy_ms)| busy_ms)))
            .or_else(|| roof_from(LEADING_ROOF))
            .or_else(|| self.among(Confidence::Possible, 0.0))
            .unwrap_or(Conclusion::Unknown { suspects: Vec::new() })
    }

    /// The fault that wastes a resource, if mending it is worth while.
    fn fault_of<'a>(&self, strain: &'a Strain) -> Option<&'a Fault> {
        let waste = strain.waste.as_ref()?;
        (self.has_room && strain.ms >= WORTH_FIXING * waste.mended_ms).then_some(&waste.fault)
    }

    /// The fault that stands out among the strains of one confidence which take at least `least_ms`.
    fn among(&self, confidence: Confidence, least_ms: f64) -> Option<Conclusion> {
        let mut suspects: Vec<Fault> = Vec::new();
        let mut leading_ms = None;
        for strain in self.strains.iter().filter(|strain| strain.confidence == confidence && strain.ms >= least_ms) {
            let Some(fault) = self.fault_of(strain) else { continue };
            let is_near = strain.ms * CLEAR_LEAD > *leading_ms.get_or_insert(strain.ms);
            if is_near && suspects.iter().all(|known| known.cause() != fault.cause()) {
                suspects.push(fault.clone());
            }
        }
        match suspects.len() {
            0 => None,
            1 => Some(Conclusion::Fault(suspects.remove(0))),
            _ => Some(Conclusion::Unknown { suspects }),
        }
    }
}

//! Names what a point loses the most time to.
//!
//! Each resource gets a [`Strain`]: how long the counted and traced work keeps it busy, at the device's measured costs.
//! The cause is what wastes the busiest one, or that resource itself if nothing does.

mod arithmetic;
mod atomics;
mod demand;
mod evidence;
mod gather;
mod memory;
mod strain;
#[cfg(test)]
mod tests;
mod waiting;
mod way_on;
mod words;

use crate::results::Cell;
pub use demand::moved_bytes;
pub use evidence::Evidence;
pub use gather::Launched;
pub use strain::Fault;
use strain::{Confidence, Resource, Strain};
pub use way_on::WayOn;

/// A smaller loss is not worth naming,
const NOTABLE: f64 = 0.2;
/// nor is one of less than this beside the cause.
const CLOSE_BEHIND: f64 = 0.5;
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
    /// The fault could account for the time at worst, and nothing else does.
    Guess(Fault),
    /// The resource is busy for `busy_ms`, and nothing wastes it.
    Roof {
        resource: Resource,
        busy_ms: f64,
    },
    /// No one of the `suspects` stands out.
    Unknown {
        suspects: Vec<Fault>,
    },
}

/// A point's cause, with what a fix could gain.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub conclusion: Conclusion,
    /// A fault of another cause that would limit the point next.
    pub next: Option<Fault>,
    pub way_on: Option<WayOn>,
    pub time_ms: f64,
    /// What the same arithmetic and the same bytes take at the device's ceilings.
    pub least_ms: f64,
    /// None if it is about the whole run.
    pub scope: Option<Scope>,
}

/// The passes that a diagnosis is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    pub name: String,
    /// Of the run's time.
    pub share: f64,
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
        let weighing = Weighing::new(strains, evidence.time_ms, at_roofs_ms);
        let conclusion = weighing.conclude();
        let way_on = way_on::way_on(evidence, &conclusion, &weighing.strains);
        Self {
            next: weighing.next_after(&conclusion),
            way_on,
            conclusion,
            time_ms: evidence.time_ms,
            least_ms,
            scope: None,
        }
    }

    pub fn cause(&self) -> Cause {
        self.conclusion.cause()
    }
}

impl Conclusion {
    fn cause(&self) -> Cause {
        match self {
            Self::Fault(fault) | Self::Guess(fault) => fault.cause(),
            Self::Roof { resource: Resource::Arithmetic { .. }, .. } => Cause::Arithmetic,
            Self::Roof { resource: Resource::Memory { .. }, .. } => Cause::Bandwidth,
            Self::Unknown { .. } => Cause::Unknown,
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
        strains.sort_by(|a, b| b.ms.total_cmp(&a.ms));
        Self { strains, time_ms, has_room: time_ms >= WORTH_FIXING * at_roofs_ms }
    }

    fn conclude(&self) -> Conclusion {
        let mut to_beat_ms = EXPLAINS * self.time_ms;
        let counted = self.busiest_counted();
        if let Some((conclusion, ms)) = &counted {
            if *ms >= AT_ROOF * self.time_ms {
                return conclusion.clone();
            }
            let is_fault = matches!(conclusion, Conclusion::Fault(_));
            if is_fault && *ms >= CLOSE_BEHIND * self.time_ms {
                return conclusion.clone();
            }
            to_beat_ms = if is_fault { CLEAR_LEAD * ms } else { *ms };
        }
        if let Some(likely) = self.among(Confidence::Likely, to_beat_ms) {
            return likely;
        }
        match counted {
            Some((Conclusion::Roof { .. }, ms)) if ms < LEADING_ROOF * self.time_ms => {}
            Some((conclusion, _)) => return conclusion,
            None => {}
        }
        match self.among(Confidence::Possible, AT_ROOF * self.time_ms) {
            Some(Conclusion::Fault(fault)) => Conclusion::Guess(fault),
            Some(undecided) => undecided,
            None => Conclusion::Unknown { suspects: self.faults(Confidence::Counted, NOTABLE * self.time_ms) },
        }
    }

    /// What the counts alone say, and how much time that accounts for.
    fn busiest_counted(&self) -> Option<(Conclusion, f64)> {
        for strain in self.at_least(Confidence::Counted, EXPLAINS * self.time_ms) {
            if let Some(fault) = self.fault_of(strain) {
                return Some((Conclusion::Fault(fault.clone()), strain.ms));
            }
            if let Some(resource) = strain.resource.clone() {
                let roof = (Conclusion::Roof { resource, busy_ms: strain.ms }, strain.ms);
                return Some(if strain.ms < AT_ROOF * self.time_ms {
                    self.wasted_unit().unwrap_or(roof)
                } else {
                    roof
                });
            }
        }
        None
    }

    /// A unit that is wasted for much of the time explains why a busier one is short of its roof.
    fn wasted_unit(&self) -> Option<(Conclusion, f64)> {
        for strain in self.at_least(Confidence::Counted, CLOSE_BEHIND * self.time_ms) {
            if let (Some(_), Some(fault)) = (&strain.resource, self.fault_of(strain)) {
                return Some((Conclusion::Fault(fault.clone()), strain.ms));
            }
        }
        None
    }

    fn next_after(&self, conclusion: &Conclusion) -> Option<Fault> {
        if conclusion.cause() == Cause::Unknown {
            return None;
        }
        let faults = self.faults(Confidence::Counted, CLOSE_BEHIND * self.time_ms);
        faults.into_iter().find(|fault| fault.cause() != conclusion.cause())
    }

    fn at_least(&self, confidence: Confidence, ms: f64) -> impl Iterator<Item = &Strain> {
        self.strains.iter().filter(move |strain| strain.confidence == confidence && strain.ms >= ms)
    }

    /// The fault that wastes a resource, if mending it is worth while.
    fn fault_of<'a>(&self, strain: &'a Strain) -> Option<&'a Fault> {
        let waste = strain.waste.as_ref()?;
        (self.has_room && strain.ms >= WORTH_FIXING * waste.mended_ms).then_some(&waste.fault)
    }

    /// The largest of each cause, among the strains of one confidence which take at least `least_ms`.
    fn faults(&self, confidence: Confidence, least_ms: f64) -> Vec<Fault> {
        let mut faults: Vec<Fault> = Vec::new();
        for fault in self.at_least(confidence, least_ms).filter_map(|strain| self.fault_of(strain)) {
            if faults.iter().all(|known| known.cause() != fault.cause()) {
                faults.push(fault.clone());
            }
        }
        faults
    }

    /// The one of those that stands out.
    fn among(&self, confidence: Confidence, least_ms: f64) -> Option<Conclusion> {
        let leading = self.at_least(confidence, least_ms).find(|strain| self.fault_of(strain).is_some())?;
        let mut suspects = self.faults(confidence, least_ms.max(leading.ms / CLEAR_LEAD));
        Some(if suspects.len() == 1 { Conclusion::Fault(suspects.remove(0)) } else { Conclusion::Unknown { suspects } })
    }
}

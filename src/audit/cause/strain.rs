//! How long a resource is busy, and what wastes it.

use super::Cause;
use crate::audit::occupancy::Occupancy;
use crate::audit::profile::Fork;
use crate::audit::roofline::Level;
use crate::device::ceilings::Ceiling;
use crate::shader::Location;
use crate::shader::instrument::trace::AccessKind;

/// An estimate of this many times the measured time rests on something that the device does not do.
const REFUTED: f64 = 1.5;

/// How far a strain can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confidence {
    /// Events that were counted, at what they cost at best.
    Counted,
    /// The same events, at what they cost if no cache or compiler helps.
    Likely,
    /// It counts only where nothing else explains the time.
    Possible,
}

/// A part of the device that has a roof, with the line that uses it most.
#[derive(Clone, Debug, PartialEq)]
pub enum Resource {
    /// Without a `unit`, it is the issuing of instructions of all kinds.
    Arithmetic {
        unit: Option<Ceiling>,
        location: Option<Location>,
    },
    Memory {
        level: Level,
        location: Option<Location>,
    },
}

/// A way to lose time, with its evidence. Shares are from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Uncoalesced {
        location: Option<Location>,
        kind: AccessKind,
        sector_use: f64,
        lines_per_request: f64,
    },
    BankConflicts {
        location: Option<Location>,
        kind: AccessKind,
        ways: f64,
    },
    Divergence {
        fork: Option<Fork>,
        idle_share: f64,
    },
    TriangleEdges {
        idle_share: f64,
    },
    /// `steps` is the length of the chain in each invocation.
    LoadChain {
        location: Option<Location>,
        steps: f64,
    },
    ArithmeticChain {
        location: Option<Location>,
        steps: f64,
    },
    FewWorkgroups {
        groups: f64,
        at_once: f64,
    },
    UnevenCores {
        groups: f64,
        cores: f64,
    },
    FewResident(Occupancy),
    PartlyFilled {
        idle_share: f64,
    },
    SmallWorkgroups {
        invocations: f64,
        start_ns: f64,
    },
    ContendedAtomics {
        location: Option<Location>,
        on_one_place: f64,
    },
    ContendedSharedAtomics {
        location: Option<Location>,
        ways: f64,
    },
    ManyAtomics {
        location: Option<Location>,
        count: f64,
    },
    ManyBarriers {
        location: Option<Location>,
        each: f64,
    },
    /// The busiest subgroup of a workgroup does `imbalance` times the mean.
    WaitAtBarrier {
        location: Option<Location>,
        imbalance: f64,
    },
    IndexedArray {
        location: Option<Location>,
        spill_bytes: Option<u64>,
    },
    SpilledRegisters {
        spill_bytes: u64,
    },
    Dispatches {
        count: f64,
        each_ms: f64,
    },
    BriefWorkgroups {
        count: f64,
        start_ns: f64,
    },
}

impl Fault {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Uncoalesced { .. } => Cause::Uncoalesced,
            Self::BankConflicts { .. } => Cause::BankConflicts,
            Self::Divergence { .. } | Self::TriangleEdges { .. } => Cause::Divergence,
            Self::LoadChain { .. } | Self::ArithmeticChain { .. } => Cause::Dependency,
            Self::FewWorkgroups { .. } | Self::UnevenCores { .. } | Self::FewResident(_) => Cause::Occupancy,
            Self::PartlyFilled { .. } | Self::SmallWorkgroups { .. } => Cause::Occupancy,
            Self::ContendedAtomics { .. } | Self::ContendedSharedAtomics { .. } => Cause::Atomics,
            Self::ManyAtomics { .. } => Cause::Atomics,
            Self::ManyBarriers { .. } | Self::WaitAtBarrier { .. } => Cause::Barriers,
            Self::IndexedArray { .. } | Self::SpilledRegisters { .. } => Cause::Spills,
            Self::Dispatches { .. } | Self::BriefWorkgroups { .. } => Cause::Overhead,
        }
    }
}

/// A fault, and how long its resource would be busy without it.
#[derive(Clone, Debug)]
pub struct Waste {
    pub fault: Fault,
    pub mended_ms: f64,
}

/// How long one run keeps one resource busy.
#[derive(Clone, Debug)]
pub struct Strain {
    pub ms: f64,
    pub confidence: Confidence,
    /// None for time that no roof stands for, such as waiting.
    pub resource: Option<Resource>,
    /// What the work takes at the resource's roof, with nothing wasted.
    pub least_ms: f64,
    pub waste: Option<Waste>,
}

impl Strain {
    /// Time that is all lost to `fault`.
    pub fn lost_to(fault: Fault, ms: f64, confidence: Confidence) -> Self {
        Self { ms, confidence, resource: None, least_ms: 0.0, waste: Some(Waste { fault, mended_ms: 0.0 }) }
    }

    /// Nothing is busy for longer than the run took.
    pub fn held_against(mut self, time_ms: f64) -> Self {
        if self.confidence == Confidence::Counted && self.ms > REFUTED * time_ms {
            self.confidence = Confidence::Possible;
        }
        self.ms = self.ms.min(time_ms);
        self
    }
}

/// Sums amounts of time, and remembers whose was the largest.
pub struct Tally<T> {
    pub ms: f64,
    pub largest: Option<T>,
    largest_ms: f64,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self { ms: 0.0, largest: None, largest_ms: 0.0 }
    }
}

impl<T> Tally<T> {
    pub fn add(&mut self, whose: T, ms: f64) {
        self.ms += ms;
        if ms > self.largest_ms {
            self.largest_ms = ms;
            self.largest = Some(whose);
        }
    }
}

//! Places a point under the device's ceilings.

use super::moved::{Moved, Transfer};
use crate::device::ceilings::{Ceiling, Ceilings, Unit};
use crate::experiment::WorkKind;
use crate::measure::{WorkingSet, Workload};
use crate::results::Cell;
use crate::shader::{Mix, Operation};
use std::fmt;

/// A unit that is less busy than this does not explain the time.
const BUSY_SHARE: f64 = 0.4;
/// A dispatch that takes less than this many empty ones is mostly overhead.
const OVERHEAD_FLOORS: f64 = 2.5;
/// A point that reaches more than this share of a roof casts doubt on its ceiling, or on what was held against it.
pub const EXCEEDS_ROOF: f64 = 1.05;
/// Keeps a division by the lane use finite.
const LEAST_LANE_USE: f64 = 0.01;

/// Each kind of arithmetic, with the ceiling that is its roof.
pub const ARITHMETIC: [(Operation, Ceiling); 8] = [
    (Operation::Fp32, Ceiling::Fp32),
    (Operation::Fp16, Ceiling::Fp16),
    (Operation::Fp64, Ceiling::Fp64),
    (Operation::Transcendental, Ceiling::Transcendental),
    (Operation::Integer, Ceiling::Int32),
    (Operation::PackedDot, Ceiling::Int8Dot),
    (Operation::MatrixFloat, Ceiling::MatrixFp16),
    (Operation::MatrixInteger, Ceiling::MatrixInt8),
];

/// The tests of `runner peak` that placing such work needs.
pub fn needed_tests(mix: &Mix) -> impl Iterator<Item = Ceiling> {
    let mut tests = Vec::new();
    for (operation, ceiling) in ARITHMETIC {
        if mix[operation] > 0.0 {
            tests.push(ceiling);
        }
    }
    if mix[Operation::SharedLoad] > 0.0 {
        tests.push(Ceiling::SharedRead);
    }
    tests.push(Ceiling::Fp32);
    tests.extend([Ceiling::MemoryRead, Ceiling::MemoryWrite, Ceiling::LastCacheRead, Ceiling::FirstCacheRead]);
    tests.push(Ceiling::LastCacheSize);
    tests.into_iter()
}

/// What limits a point: the `bound` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Bound {
    Compute,
    Memory,
    Latency,
    Overhead,
}

impl From<Bound> for Cell {
    fn from(bound: Bound) -> Self {
        bound.to_string().into()
    }
}

/// A place that bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Level {
    #[strum(to_string = "host memory")]
    Host,
    #[strum(to_string = "memory")]
    Memory,
    #[strum(to_string = "last-level cache")]
    LastCache,
    #[strum(to_string = "first-level cache")]
    FirstCache,
    #[strum(to_string = "shared memory")]
    Shared,
}

impl Level {
    /// The nearest that holds all of a working set.
    pub fn holding(set: &WorkingSet) -> Self {
        if set.loads_the_bus() {
            Self::Host
        } else if set.is_cold || set.outgrows_caches {
            Self::Memory
        } else {
            Self::LastCache
        }
    }

    /// Its ceiling for such loads and stores.
    pub fn gb_per_s(self, transfer: Transfer, ceilings: &Ceilings) -> Option<f64> {
        match self {
            Self::Host => transfer.both_ways_at_once(ceilings.get(Ceiling::Upload), ceilings.get(Ceiling::Download)),
            Self::Memory => memory_rate(transfer, ceilings).or(ceilings.fastest_memory()),
            Self::LastCache => cache_rate(ceilings.get(Ceiling::LastCacheRead)?, transfer, ceilings),
            Self::FirstCache => cache_rate(ceilings.get(Ceiling::FirstCacheRead)?, transfer, ceilings),
            Self::Shared => ceilings.get(Ceiling::SharedRead),
        }
    }
}

/// Loads and stores each take their time, unless a copy shows that the device does them together sooner.
fn memory_rate(transfer: Transfer, ceilings: &Ceilings) -> Option<f64> {
    let (reading, writing) = (ceilings.get(Ceiling::MemoryRead)?, ceilings.get(Ceiling::MemoryWrite)?);
    let in_turn = transfer.in_turn(Some(reading), Some(writing))?;
    let Some(copying) = ceilings.get(Ceiling::MemoryCopy) else { return Some(in_turn) };
    let paired = transfer.loaded.min(transfer.stored);
    let time = 2.0 * paired / copying + (transfer.loaded - paired) / reading + (transfer.stored - paired) / writing;
    Some(in_turn.max(transfer.total() / time))
}

/// Only a cache's reading is measured. It takes stores at least as fast as the memory behind it does.
fn cache_rate(reading: f64, transfer: Transfer, ceilings: &Ceilings) -> Option<f64> {
    match ceilings.get(Ceiling::MemoryWrite) {
        Some(writing) if writing > reading && transfer.stored > 0.0 => transfer.in_turn(Some(reading), Some(writing)),
        _ => Some(reading),
    }
}

/// All that buffers and images are asked to load and store.
pub fn requested_bytes(mix: &Mix) -> f64 {
    mix.loaded() + mix.stored()
}

pub fn shared_bytes(mix: &Mix) -> f64 {
    mix[Operation::SharedLoad] + mix[Operation::SharedStore]
}

/// The part of a device that a roof belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Arithmetic(Ceiling),
    Memory(Level),
}

impl Part {
    pub fn unit(self) -> Unit {
        match self {
            Self::Arithmetic(ceiling) => ceiling.unit(),
            Self::Memory(_) => Unit::GbPerS,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Arithmetic(ceiling) => out.write_str(ceiling.name()),
            Self::Memory(level) => level.fmt(out),
        }
    }
}

/// A ceiling, and how near a point comes to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roof {
    pub part: Part,
    /// In the part's unit.
    pub ceiling: f64,
    /// How much of the run it would take to do the work at the ceiling.
    pub share: f64,
}

impl Roof {
    /// The ceilings that it is made of, if the point is clearly above it.
    pub fn exceeded_ceilings(&self) -> Vec<Ceiling> {
        match self.part {
            _ if self.share <= EXCEEDS_ROOF => Vec::new(),
            Part::Arithmetic(ceiling) => vec![ceiling],
            Part::Memory(Level::Host) => vec![Ceiling::Upload, Ceiling::Download],
            Part::Memory(Level::Memory) => vec![Ceiling::MemoryRead, Ceiling::MemoryWrite],
            Part::Memory(Level::LastCache) => vec![Ceiling::LastCacheRead],
            Part::Memory(Level::FirstCache) => vec![Ceiling::FirstCacheRead],
            Part::Memory(Level::Shared) => vec![Ceiling::SharedRead],
        }
    }
}

/// Where a point lies under the ceilings.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub bound: Bound,
    /// The roof that the point comes nearest to.
    pub roof: Option<Roof>,
    pub intensity: Option<f64>,
    /// The two lines of a roofline chart.
    pub roof_gflops: Option<f64>,
    pub roof_gb_per_s: Option<f64>,
}

/// The work of one run, counted or declared, and the time that it took.
pub struct TimedWork {
    pub mix: Mix,
    pub moved: Moved,
    pub working_set: WorkingSet,
    pub dispatches: f64,
    pub time_ms: f64,
    pub floor_ms: f64,
    /// The share of the lanes that work.
    pub lane_use: f64,
}

impl TimedWork {
    pub fn place(&self, ceilings: &Ceilings) -> Placement {
        let mix = &self.mix;
        let arithmetic = self.arithmetic_roofs(ceilings);
        let busiest_unit = nearest(arithmetic.iter());
        let busiest_level = nearest(self.memory_roofs(ceilings).iter().flatten());

        let unit_busy = self.with_idle_lanes(share_of(busiest_unit));
        let level_busy = share_of(busiest_level);
        let is_unit_busier = unit_busy >= level_busy;
        let bound = if unit_busy.max(level_busy) >= BUSY_SHARE {
            if is_unit_busier { Bound::Compute } else { Bound::Memory }
        } else if mix.effort() == 0.0 || self.time_ms < OVERHEAD_FLOORS * self.floor_ms * self.dispatches {
            Bound::Overhead
        } else {
            Bound::Latency
        };
        let floats = nearest(arithmetic.iter().filter(|roof| roof.part.unit() == Unit::Gflops));
        let bytes = requested_bytes(mix);
        Placement {
            bound,
            roof: if is_unit_busier { busiest_unit } else { busiest_level },
            intensity: (bytes > 0.0).then(|| mix.flops() / bytes),
            roof_gflops: floats.map(|roof| roof.ceiling).or(ceilings.get(Ceiling::Fp32)),
            roof_gb_per_s: Level::holding(&self.working_set).gb_per_s(self.moved.outermost, ceilings),
        }
    }

    /// A share of a roof, had the idle lanes worked too: they take up the arithmetic units all the same.
    pub fn with_idle_lanes(&self, share: f64) -> f64 {
        share / self.lane_use.max(LEAST_LANE_USE)
    }

    /// None if there is no such work, or the ceiling is not known.
    fn roof(&self, part: Part, amount: f64, ceiling: Option<f64>) -> Option<Roof> {
        let ceiling = ceiling?;
        (amount > 0.0).then(|| Roof { part, ceiling, share: amount / ceiling / 1e6 / self.time_ms })
    }

    fn arithmetic_roofs(&self, ceilings: &Ceilings) -> Vec<Roof> {
        let mut roofs = Vec::new();
        for (operation, ceiling) in ARITHMETIC {
            if let Some(roof) = self.roof(Part::Arithmetic(ceiling), self.mix[operation], ceilings.get(ceiling)) {
                roofs.push(roof);
            }
        }
        roofs
    }

    fn memory_roofs(&self, ceilings: &Ceilings) -> [Option<Roof>; 4] {
        let Moved { outermost, useful, last_cache, first_cache, shared } = self.moved;
        let level = Level::holding(&self.working_set);
        let outer_roof =
            |transfer: Transfer| self.roof(Part::Memory(level), transfer.total(), level.gb_per_s(transfer, ceilings));
        let once = |transfer: Transfer| transfer.at_most(&self.working_set, self.dispatches);
        // What would outrun a level was served by a nearer one, or is not moved in whole sectors.
        let mut outer = outer_roof(outermost);
        for less in [once(outermost), once(useful)] {
            if share_of(outer) > EXCEEDS_ROOF {
                outer = outer_roof(less);
            }
        }
        let roof_of = |level: Level, bytes| self.roof(Part::Memory(level), bytes, level.gb_per_s(outermost, ceilings));
        let last = roof_of(Level::LastCache, last_cache).filter(|roof| roof.share <= EXCEEDS_ROOF);
        [outer, last, roof_of(Level::FirstCache, first_cache), roof_of(Level::Shared, shared)]
    }
}

fn nearest<'a>(roofs: impl Iterator<Item = &'a Roof>) -> Option<Roof> {
    roofs.max_by(|a, b| a.share.total_cmp(&b.share)).copied()
}

pub fn share_of(roof: Option<Roof>) -> f64 {
    roof.map_or(0.0, |roof| roof.share)
}

/// The declared `flops`, `ops` and `bytes`, dealt to the kinds of work that the shaders are written with.
pub fn declared_mix(workload: &Workload) -> Mix {
    let mut mix = Mix::default();
    for (kind, amount) in workload.declared {
        let operation = match kind {
            WorkKind::Flops => meant_by_flops(&workload.written),
            WorkKind::Ops => meant_by_ops(&workload.written),
            WorkKind::Bytes if workload.loads_only_shared() => Operation::SharedLoad,
            WorkKind::Bytes => Operation::BufferLoad,
        };
        mix[operation] = amount.unwrap_or(0.0);
    }
    mix[Operation::BufferStore] = meant_as_stored(mix[Operation::BufferLoad], workload);
    mix[Operation::BufferLoad] -= mix[Operation::BufferStore];
    mix
}

/// The share of declared bytes that stores have in the shaders, as far as there is anything to store them in.
fn meant_as_stored(bytes: f64, workload: &Workload) -> f64 {
    let share = workload.written.stored() / requested_bytes(&workload.written).max(1.0);
    (bytes * share).min((workload.working_set.written_bytes * workload.dispatches) as f64)
}

fn meant_by_flops(written: &Mix) -> Operation {
    if written[Operation::MatrixFloat] > 0.0 {
        return Operation::MatrixFloat;
    }
    let mut commonest = Operation::Fp32;
    for operation in [Operation::Fp16, Operation::Fp64] {
        if written[operation] > written[commonest] {
            commonest = operation;
        }
    }
    commonest
}

fn meant_by_ops(written: &Mix) -> Operation {
    let special = [Operation::MatrixInteger, Operation::PackedDot, Operation::Transcendental];
    special.into_iter().find(|operation| written[*operation] > 0.0).unwrap_or(Operation::Integer)
}

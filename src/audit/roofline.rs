//! Places a point under the device's ceilings.

use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::DeclaredWork;
use crate::measure::LARGEST_CACHE_BYTES;
use crate::plan::{Job, Memory};
use crate::shader::{Mix, Operation};

/// A unit that is less busy than this does not explain the time.
const BUSY_SHARE: f64 = 0.4;

/// Each kind of arithmetic, with the tests whose best is its roof, and their unit.
const ARITHMETIC: [(Operation, Ceiling, &str); 8] = [
    (Operation::Fp32, Ceiling::Fp32, "GFLOPS"),
    (Operation::Fp16, Ceiling::Fp16, "GFLOPS"),
    (Operation::Fp64, Ceiling::Fp64, "GFLOPS"),
    (Operation::Transcendental, Ceiling::Transcendental, "GOPS"),
    (Operation::Integer, Ceiling::Int32, "GOPS"),
    (Operation::PackedDot, Ceiling::Int8Dot, "GOPS"),
    (Operation::MatrixFloat, Ceiling::MatrixFp16, "GFLOPS"),
    (Operation::MatrixInteger, Ceiling::MatrixInt8, "GOPS"),
];

/// The tests of `runner peak` that placing such work needs.
pub fn needed_tests(mix: &Mix) -> impl Iterator<Item = Ceiling> {
    let arithmetic = ARITHMETIC.into_iter().filter(|(work, ..)| mix[*work] > 0.0).map(|(_, test, _)| test);
    let shared = (mix[Operation::SharedLoad] > 0.0).then_some(Ceiling::SharedRead);
    arithmetic.chain(shared).chain([
        Ceiling::Fp32,
        Ceiling::MemoryRead,
        Ceiling::MemoryWrite,
        Ceiling::LastCacheRead,
        Ceiling::FirstCacheRead,
    ])
}

#[derive(Clone, Debug)]
pub struct Roof {
    pub name: &'static str,
    pub ceiling: f64,
    pub unit: &'static str,
    /// How much of the run it would take to do the work at the ceiling.
    pub share: f64,
}

pub struct Placement {
    /// `compute`, `memory`, `latency` or `overhead`.
    pub bound: &'static str,
    /// The roof that the point comes nearest to.
    pub roof: Option<Roof>,
    pub intensity: Option<f64>,
    /// The two lines of a roofline chart.
    pub roof_gflops: Option<f64>,
    pub roof_gb_per_s: Option<f64>,
}

pub struct Timed<'a> {
    pub job: &'a Job,
    pub mix: Mix,
    pub time_ms: f64,
    pub floor_ms: f64,
    /// The share of the lanes that work. The idle ones take up the arithmetic units too.
    pub lane_use: f64,
}

pub fn place(point: &Timed, ceilings: &Ceilings) -> Placement {
    let (mix, job) = (&point.mix, point.job);
    let roof = |name, amount: f64, ceiling: Option<f64>, unit| {
        Some(Roof { name, ceiling: ceiling?, unit, share: amount / ceiling? / 1e6 / point.time_ms })
            .filter(|_| amount > 0.0)
    };
    let compute: Vec<Roof> = ARITHMETIC
        .into_iter()
        .filter_map(|(work, test, unit)| roof(test.name(), mix[work], ceilings.get(test), unit))
        .collect();
    // SPIR-V spells out addressing and loop counters that drivers fold away, so integers decide only where they prevail.
    let integers_prevail = mix[Operation::Integer] > 2.0 * (mix.flops() + mix[Operation::Transcendental]);
    let nearest = |roofs: &mut dyn Iterator<Item = &Roof>| roofs.max_by(|a, b| a.share.total_cmp(&b.share)).cloned();
    let busiest_unit = nearest(&mut compute.iter().filter(|roof| roof.name != "int32" || integers_prevail));

    let requested = mix.loaded() + mix.stored();
    let (level, bandwidth) = if job.working_set().any(|resource| {
        matches!(resource.memory, Memory::Host | Memory::HostCached) && resource.contents.bytes() > 4096
    }) {
        ("host memory", ceilings.get(Ceiling::Upload).or(ceilings.fastest_memory()))
    } else if job.settings.cold || job.working_set_bytes() > LARGEST_CACHE_BYTES {
        // Reading and writing have ceilings of their own, and each takes its share of the time.
        let blend = |(read, write): (f64, f64)| requested / (mix.loaded() / read + mix.stored() / write);
        let blended = ceilings
            .get(Ceiling::MemoryRead)
            .zip(ceilings.get(Ceiling::MemoryWrite))
            .filter(|_| requested > 0.0)
            .map(blend);
        ("memory", blended.or(ceilings.fastest_memory()))
    } else {
        ("last-level cache", ceilings.get(Ceiling::LastCacheRead))
    };
    // Requests that outrun the level were served by nearer caches; it still had to move each byte once a dispatch.
    let dispatches = job.timed().map(|pass| pass.repeat).sum::<u64>() as f64;
    let written: u64 =
        job.working_set().filter(|resource| resource.written).map(|resource| resource.contents.bytes()).sum();
    let at_least =
        mix.loaded().min(job.working_set_bytes() as f64 * dispatches) + mix.stored().min(written as f64 * dispatches);
    let outer = roof(level, requested, bandwidth, "GB/s")
        .filter(|roof| roof.share <= 1.1)
        .or_else(|| roof(level, at_least, bandwidth, "GB/s"));
    let inner = roof("first-level cache", requested, ceilings.get(Ceiling::FirstCacheRead), "GB/s");
    let shared = roof(
        "shared memory",
        mix[Operation::SharedLoad] + mix[Operation::SharedStore],
        ceilings.get(Ceiling::SharedRead),
        "GB/s",
    );
    let busiest_level = nearest(&mut [outer, inner, shared].iter().flatten());

    let share = |roof: &Option<Roof>| roof.as_ref().map_or(0.0, |roof| roof.share);
    let unit_busy = share(&busiest_unit) / point.lane_use.max(0.01);
    let (busy, bound, nearest_roof) = match unit_busy >= share(&busiest_level) {
        true => (unit_busy, "compute", busiest_unit),
        false => (share(&busiest_level), "memory", busiest_level),
    };
    let does_nothing = mix.effort() == 0.0;
    let bound = match busy {
        BUSY_SHARE.. => bound,
        _ if does_nothing || point.time_ms < 2.5 * point.floor_ms * dispatches => "overhead",
        _ => "latency",
    };
    let floats = nearest(&mut compute.iter().filter(|roof| roof.unit == "GFLOPS"));
    Placement {
        bound,
        roof: nearest_roof,
        intensity: (requested > 0.0).then(|| mix.flops() / requested),
        roof_gflops: floats.map(|roof| roof.ceiling).or(ceilings.get(Ceiling::Fp32)),
        roof_gb_per_s: bandwidth,
    }
}

/// The declared `flops`, `ops` and `bytes`, dealt to the kinds of work that the shaders are `written` with.
pub fn declared_mix(work: DeclaredWork<f64>, written: &Mix) -> Mix {
    let [flops, ops, bytes] = work.into_array();
    let prevailing = |kinds: &[Operation]| {
        kinds.iter().copied().rev().max_by(|a, b| written[*a].total_cmp(&written[*b])).unwrap_or(Operation::Fp32)
    };
    let first_present = |special: &[Operation], plain: Operation| {
        special.iter().copied().find(|work| written[*work] > 0.0).unwrap_or(plain)
    };
    let mut mix = Mix::default();
    mix[first_present(&[Operation::MatrixFloat], prevailing(&[Operation::Fp32, Operation::Fp16, Operation::Fp64]))] =
        flops.unwrap_or(0.0);
    mix[first_present(
        &[Operation::MatrixInteger, Operation::PackedDot, Operation::Transcendental],
        Operation::Integer,
    )] = ops.unwrap_or(0.0);
    let only_shared = written.loaded() == 0.0 && written[Operation::SharedLoad] > 0.0;
    mix[if only_shared { Operation::SharedLoad } else { Operation::BufferLoad }] = bytes.unwrap_or(0.0);
    mix
}

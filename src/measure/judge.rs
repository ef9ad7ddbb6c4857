//! Whether a timed row can be true, and softer cautions about one that can.

use super::{Baseline, Samples};
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings};
use crate::experiment::{DeclaredWork, WorkKind};
use crate::plan::{Action, Job, Memory};
use crate::shader::{Mix, Operation};
use crate::support::error::Result;
use crate::support::stats::Distribution;
use crate::support::text::{duration, readable, size};
use crate::vulkan::Pipelines;
use rspirv::spirv::Capability;

/// Vulkan does not tell cache sizes. A working set up to this may be served from the last-level cache.
pub const LARGEST_CACHE_BYTES: u64 = 64 << 20;
/// With fewer, a compiler's ordinary savings could be mistaken for removed work.
const MANY_INSTRUCTIONS: u64 = 256;
const KEEP_ALIVE: &str =
    "store the result, under a condition that the compiler cannot prove false, and check the declared counts";

/// What a timed point says of itself.
pub struct Measurement<'a> {
    pub job: &'a Job,
    pub pipelines: &'a Pipelines,
    pub auto: [u32; 3],
    pub samples: &'a Samples,
    pub time: Distribution,
    pub work: DeclaredWork<f64>,
}

impl Measurement<'_> {
    /// One count for each instruction in the timed shaders.
    pub fn written(&self) -> Mix {
        let mut mix = Mix::default();
        self.job.timed_launches().for_each(|launch| mix.add(&launch.program.module.reflection.facts.written, 1.0));
        mix
    }

    /// The operations that the SPIR-V has every invocation do, which need no declaration.
    fn certain_flops(&self) -> f64 {
        let of_pass = |pass: &crate::plan::Pass| -> f64 {
            let facts =
                pass.launches().map(|launch| (launch.program.module.reflection.facts, launch.invocations(self.auto)));
            let substantial = facts.filter(|(facts, _)| facts.certain_instructions >= MANY_INSTRUCTIONS);
            substantial
                .map(|(facts, invocations)| facts.certain.flops() * invocations as f64 * pass.times() as f64)
                .sum()
        };
        self.job.timed().map(of_pass).sum()
    }

    /// How many times the plain fp32 rate the shaders' types could reach on some device.
    fn allowance(&self) -> f64 {
        let of = |capability: &Capability| match capability {
            Capability::CooperativeMatrixKHR => 64.0,
            Capability::DotProduct | Capability::Int8 => 8.0,
            Capability::Float16 | Capability::Int16 | Capability::BFloat16TypeKHR => 4.0,
            _ => 1.0,
        };
        self.job
            .timed_launches()
            .flat_map(|launch| &launch.program.module.reflection.capabilities)
            .map(of)
            .fold(1.0, f64::max)
    }
}

/// Why the row cannot be true, if it cannot.
pub fn disbelief(
    measurement: &Measurement,
    device: &Device,
    ceilings: &Ceilings,
    baseline: &mut Baseline,
) -> Result<Option<String>> {
    if let Some(fault) = measurement.samples.broken_clock() {
        return Ok(Some(format!(
            "the device's timestamps were {fault}, so time_ms is the host's, with submission included; try another driver"
        )));
    }
    let declares_work = measurement.work.values().flatten().any(|amount| *amount > 0.0);
    let has_effect = |action: &Action| match action {
        Action::Launch(launch) => !launch.program.is_compute() || launch.program.module.reflection.facts.has_effects,
        Action::Copy { .. } => true,
    };
    let certain_flops = measurement.certain_flops();
    if (declares_work || certain_flops > 0.0) && !measurement.job.timed().flat_map(|pass| &pass.actions).any(has_effect)
    {
        return Ok(Some(format!("the work was optimised away, as the shader stores nothing; {KEEP_ALIVE}")));
    }
    for launch in measurement.job.timed_launches() {
        let instructions = launch.program.module.reflection.facts.certain_instructions;
        let binary = measurement.pipelines.get(&launch.program.key()).and_then(|pipeline| pipeline.binary_bytes);
        if let Some(bytes) =
            binary.filter(|bytes| instructions >= MANY_INSTRUCTIONS && (1..instructions).contains(bytes))
        {
            return Ok(Some(format!(
                "the work was optimised away: {instructions} arithmetic instructions became {bytes} bytes of code; {KEEP_ALIVE}"
            )));
        }
    }
    if !declares_work && certain_flops == 0.0 {
        return Ok(None);
    }

    // A calibration reads low where a search would not, and more so on a busy CPU.
    let margin = if device.is_cpu() { 3.0 } else { 1.4 };
    let rate = |amount: Option<f64>| amount.unwrap_or(0.0) / measurement.time.median / 1e6;
    let [flops, ops, bytes] = measurement.work.into_array();
    // Integer units can fuse three additions, and one load can be broadcast to a whole subgroup.
    let rates = [
        (rate(flops.or(Some(certain_flops))), "GFLOPS", measurement.allowance()),
        (rate(ops), "GOPS", 2.0 * measurement.allowance()),
        (rate(bytes), "GB/s", 4.0),
    ];
    for (rate, unit, allowance) in rates {
        let mut limit =
            |again| baseline.gflops(again).map(|gflops| gflops.max(ceilings.get(Ceiling::Fp32).unwrap_or(0.0)));
        if rate > limit(false)? * allowance * margin && rate > limit(true)? * allowance * margin {
            let (rate, gflops) = (readable(rate), readable(limit(false)?));
            return Ok(Some(format!(
                "{rate} {unit} is beyond a device that reaches {gflops} fp32 GFLOPS, so work was optimised away or overcounted; {KEEP_ALIVE}"
            )));
        }
    }
    // Bytes that about match a working set far larger than any cache must have come from memory.
    let working_set = measurement.job.working_set_bytes() as f64;
    if working_set >= 4.0 * LARGEST_CACHE_BYTES as f64
        && bytes.is_some_and(|bytes| (0.9..=2.0).contains(&(bytes / working_set)))
    {
        let calibrated = || (!device.is_cpu()).then(|| baseline.copy_gb_per_s()).transpose();
        let limit = ceilings.fastest_memory().map_or_else(calibrated, |saved| Ok(Some(saved)))?;
        if let Some(limit) = limit.filter(|limit| rate(bytes) > limit * margin) {
            let (rate, limit) = (readable(rate(bytes)), readable(limit));
            return Ok(Some(format!(
                "{rate} GB/s is beyond memory that moves {limit} GB/s, so accesses were removed, cached or compressed; use random data, and check `bytes`"
            )));
        }
    }
    Ok(None)
}

pub fn cautions(measurement: &Measurement, floor_ms: f64) -> Vec<String> {
    let (samples, settings, mut notes) = (measurement.samples, measurement.job.settings, Vec::new());
    match (samples.uses_host_clock(), samples.faults) {
        (true, _) if samples.broken_clock().is_none() => {
            notes.push("the device has no timestamps, so time_ms is the host's, with submission included".into())
        }
        (false, faults @ 1..) => {
            notes.push(format!("{faults} samples were dropped, as their timestamps were {}", samples.fault))
        }
        _ => {}
    }
    if measurement.time.precision_pct() > settings.precision_pct {
        notes.push(format!(
            "precision not reached: ±{:.2}% where ±{}% was asked",
            measurement.time.precision_pct(),
            settings.precision_pct
        ));
    }
    if measurement.time.median < 5.0 * floor_ms {
        notes.push(format!("near the timer's floor: an empty dispatch takes {}", duration(floor_ms)));
    }
    let (working_set, written) = (measurement.job.working_set_bytes(), measurement.written());
    let only_shared = written[Operation::SharedLoad] > 0.0 && written.loaded() == 0.0;
    let on_device =
        measurement.job.working_set().all(|resource| matches!(resource.memory, Memory::Device | Memory::Mapped));
    if measurement.work[WorkKind::Bytes].is_some()
        && !settings.cold
        && on_device
        && !only_shared
        && (1..=LARGEST_CACHE_BYTES).contains(&working_set)
    {
        notes.push(format!(
            "the working set of {} may fit in cache: make it larger, or set cache = \"cold\"",
            size(working_set)
        ));
    }
    notes
}

//! The rules by which a timed row cannot be true.

use super::backend::ReferenceKernels;
use super::calibration::Calibrator;
use super::samples::ClockFault;
use super::timing::Measurement;
use super::workload::{CodeSize, LARGEST_CACHE_BYTES, MANY_INSTRUCTIONS, Workload};
use crate::device::Device;
use crate::device::ceilings::{Ceiling, Ceilings, Unit};
use crate::experiment::WorkKind;
use crate::support::error::Result;
use crate::support::text::readable;
use std::fmt;
use std::ops::RangeInclusive;

/// A calibration reads low where a search would not,
const GPU_MARGIN: f64 = 1.4;
/// and more so on a busy CPU.
const CPU_MARGIN: f64 = 3.0;
/// Integer units can fuse three additions.
const MOST_OPS_PER_FLOP: f64 = 2.0;
/// One load can be broadcast to a whole subgroup.
const MOST_BYTES_PER_FLOP: f64 = 4.0;
/// A working set of this size is far larger than any cache.
const UNCACHED_BYTES: u64 = 4 * LARGEST_CACHE_BYTES;
/// Declared bytes that are this many times the working set stream it. With more, caches may serve the repeats.
const STREAMED_TIMES: RangeInclusive<f64> = 0.9..=2.0;

const KEEP_ALIVE: &str =
    "store the result, under a condition that the compiler cannot prove false, and check the declared counts";

/// Why a row is `suspect`. It displays as the row's `reason`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    BrokenClock(ClockFault),
    NoEffect,
    NoCode(CodeSize),
    ImpossibleRate { rate: f64, unit: Unit, fp32_gflops: f64 },
    ImpossibleBandwidth { gb_per_s: f64, memory_gb_per_s: f64 },
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::BrokenClock(fault) => write!(
                out,
                "the device's timestamps were {fault}, so time_ms is the host's, with submission included; \
                 try another driver"
            ),
            Self::NoEffect => write!(out, "the work was optimised away, as the shader stores nothing; {KEEP_ALIVE}"),
            Self::NoCode(CodeSize { instructions, binary_bytes }) => write!(
                out,
                "the work was optimised away: {instructions} arithmetic instructions became {binary_bytes} bytes of \
                 code; {KEEP_ALIVE}"
            ),
            Self::ImpossibleRate { rate, unit, fp32_gflops } => write!(
                out,
                "{} {unit} is beyond a device that reaches {} fp32 GFLOPS, so work was optimised away or \
                 overcounted; {KEEP_ALIVE}",
                readable(rate),
                readable(fp32_gflops)
            ),
            Self::ImpossibleBandwidth { gb_per_s, memory_gb_per_s } => write!(
                out,
                "{} GB/s is beyond memory that moves {} GB/s, so accesses were removed, cached or compressed; \
                 use random data, and check `bytes`",
                readable(gb_per_s),
                readable(memory_gb_per_s)
            ),
        }
    }
}

/// The first rule that the measurement breaks. Those that need no calibration come first.
pub fn find_doubt(
    measurement: &Measurement,
    ceilings: &Ceilings,
    calibrator: &mut Calibrator<impl ReferenceKernels>,
) -> Result<Option<Doubt>> {
    if let Some(fault) = measurement.timing.samples.broken_clock() {
        return Ok(Some(Doubt::BrokenClock(fault)));
    }
    if let Some(doubt) = dead_work(&measurement.workload) {
        return Ok(Some(doubt));
    }
    if !measurement.workload.claims_work() {
        return Ok(None);
    }
    if let Some(doubt) = impossible_rate(measurement, ceilings, calibrator)? {
        return Ok(Some(doubt));
    }
    impossible_bandwidth(measurement, ceilings, calibrator)
}

fn dead_work(workload: &Workload) -> Option<Doubt> {
    if workload.claims_work() && !workload.has_effects {
        return Some(Doubt::NoEffect);
    }
    for &code in &workload.code_sizes {
        // No instruction takes less than a byte. A driver that says 0 does not know.
        if code.instructions >= MANY_INSTRUCTIONS && (1..code.instructions).contains(&code.binary_bytes) {
            return Some(Doubt::NoCode(code));
        }
    }
    None
}

fn margin(device: &Device) -> f64 {
    if device.is_cpu() { CPU_MARGIN } else { GPU_MARGIN }
}

/// One kind of work that a run claims to do.
struct ClaimedWork {
    amount: f64,
    unit: Unit,
    /// How much of it some device can do in the time of one fp32 operation.
    allowance: f64,
}

fn claimed_work(workload: &Workload, kind: WorkKind) -> ClaimedWork {
    let speedup = workload.arithmetic.most_speedup();
    let declared = workload.declared[kind];
    let amount = declared.unwrap_or(0.0);
    match kind {
        WorkKind::Flops => {
            ClaimedWork { amount: declared.unwrap_or(workload.certain_flops), unit: Unit::Gflops, allowance: speedup }
        }
        WorkKind::Ops => ClaimedWork { amount, unit: Unit::Gops, allowance: MOST_OPS_PER_FLOP * speedup },
        WorkKind::Bytes => ClaimedWork { amount, unit: Unit::GbPerS, allowance: MOST_BYTES_PER_FLOP },
    }
}

fn impossible_rate(
    measurement: &Measurement,
    ceilings: &Ceilings,
    calibrator: &mut Calibrator<impl ReferenceKernels>,
) -> Result<Option<Doubt>> {
    let margin = margin(calibrator.device());
    let saved_gflops = ceilings.get(Ceiling::Fp32).unwrap_or(0.0);
    for (kind, _) in &measurement.workload.declared {
        let ClaimedWork { amount, unit, allowance } = claimed_work(&measurement.workload, kind);
        let rate = measurement.timing.rate(amount);
        let is_beyond = |gflops: f64| rate > gflops * allowance * margin;
        if !is_beyond(calibrator.gflops()?.max(saved_gflops)) {
            continue;
        }
        // A disturbed calibration reads low, so it is measured again before a row is doubted.
        let fp32_gflops = calibrator.measure_gflops()?.max(saved_gflops);
        if is_beyond(fp32_gflops) {
            return Ok(Some(Doubt::ImpossibleRate { rate, unit, fp32_gflops }));
        }
    }
    Ok(None)
}

/// Bytes that about match a working set far larger than any cache must have come from memory.
fn impossible_bandwidth(
    measurement: &Measurement,
    ceilings: &Ceilings,
    calibrator: &mut Calibrator<impl ReferenceKernels>,
) -> Result<Option<Doubt>> {
    let Some(bytes) = measurement.workload.declared[WorkKind::Bytes] else { return Ok(None) };
    let working_set = measurement.workload.working_set.bytes;
    if working_set < UNCACHED_BYTES || !STREAMED_TIMES.contains(&(bytes / working_set as f64)) {
        return Ok(None);
    }
    let memory_gb_per_s = match ceilings.fastest_memory() {
        Some(saved) => saved,
        None if calibrator.device().is_cpu() => return Ok(None),
        None => calibrator.copy_gb_per_s()?,
    };
    let gb_per_s = measurement.timing.rate(bytes);
    if gb_per_s > memory_gb_per_s * margin(calibrator.device()) {
        return Ok(Some(Doubt::ImpossibleBandwidth { gb_per_s, memory_gb_per_s }));
    }
    Ok(None)
}

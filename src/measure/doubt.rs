//! The rules by which a timed row cannot be true.

use super::backend::ReferenceKernels;
use super::calibration::Calibrator;
use super::dead_work::DeadWork;
use super::rates::{Excess, RateCheck};
use super::samples::ClockFault;
use super::timing::Measurement;
use super::workload::{CodeSize, MANY_INSTRUCTIONS, Workload};
use crate::device::Device;
use crate::device::caches::Fit;
use crate::device::ceilings::Ceilings;
use crate::experiment::WorkKind;
use crate::support::error::Result;
use crate::support::text::readable;
use std::fmt;
use std::ops::RangeInclusive;

/// A calibration reads low where a search would not,
const GPU_MARGIN: f64 = 1.4;
/// and more so on a busy CPU.
const CPU_MARGIN: f64 = 3.0;
/// Declared bytes that are this many times the working set stream it. With more, caches may serve the repeats.
const STREAMED_TIMES: RangeInclusive<f64> = 0.9..=2.0;

const KEEP_ALIVE: &str =
    "store the result, under a condition that the compiler cannot prove false, and check the declared counts";

/// Why a row is `suspect`. It displays as the row's `reason`.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    BrokenClock(ClockFault),
    NoEffect,
    DeadWork(DeadWork),
    NoCode(CodeSize),
    ImpossibleRate(Excess),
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
            Self::DeadWork(ref dead) => dead.fmt(out),
            Self::NoCode(CodeSize { instructions, binary_bytes }) => write!(
                out,
                "the work was optimised away: {instructions} arithmetic instructions became {binary_bytes} bytes of \
                 code; {KEEP_ALIVE}"
            ),
            Self::ImpossibleRate(Excess { rate, unit, limit }) => write!(
                out,
                "{} {unit} is beyond a device that reaches {} {} {}, so work was optimised away or \
                 overcounted; {KEEP_ALIVE}",
                readable(rate),
                readable(limit.known),
                limit.ceiling.name(),
                limit.ceiling.unit()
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
    if let Some(dead) = &workload.dead {
        return Some(Doubt::DeadWork(dead.clone()));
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

fn impossible_rate(
    measurement: &Measurement,
    ceilings: &Ceilings,
    calibrator: &mut Calibrator<impl ReferenceKernels>,
) -> Result<Option<Doubt>> {
    let margin = margin(calibrator.device());
    let mut check = RateCheck { measurement, ceilings, calibrator, margin };
    for (kind, _) in &measurement.workload.declared {
        if let Some(excess) = check.excess(kind)? {
            return Ok(Some(Doubt::ImpossibleRate(excess)));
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
    if ceilings.fit(working_set) < Fit::FarBeyond || !STREAMED_TIMES.contains(&(bytes / working_set as f64)) {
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

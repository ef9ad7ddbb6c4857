//! Holds each type of arithmetic in a run against the device's ceiling for that type.

use super::account::counted_as;
use super::backend::ReferenceKernels;
use super::calibration::{Arithmetic, Calibrator};
use super::timing::Measurement;
use super::workload::Workload;
use crate::device::ceilings::{Ceiling, Ceilings, Unit};
use crate::experiment::WorkKind;
use crate::shader::Operation;
use crate::support::error::Result;

/// Integer units can fuse three additions.
const MOST_OPS_PER_FLOP: f64 = 2.0;
/// One load can be broadcast to a whole subgroup.
const MOST_BYTES_PER_FLOP: f64 = 4.0;
/// Against fp32: the slowest fp64 that a device has, below which nothing need be measured,
const LEAST_FP64: f64 = 1.0 / 64.0;
/// and the fastest rates, for a type that cannot be measured.
const MOST_FP16: f64 = 4.0;
const MOST_PACKED: f64 = 16.0;
const MOST_MATRIX: f64 = 64.0;
/// A calibration tries one or two shapes of fp16 arithmetic or matrices. Another may be this much faster: an H100 does
/// some chains of fp16 at twice the rate of others.
const BETTER_SHAPE: f64 = 2.0;
/// Matrices of 8 bits against those of 16.
const HALF_WIDTH: f64 = 2.0;
/// Sums of shares are not exact.
const ROUNDING: f64 = 1e-9;

/// A rate that the device cannot reach, and the ceiling that shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Excess {
    pub rate: f64,
    pub unit: Unit,
    pub limit: Limit,
}

/// What one type of work is held against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub ceiling: Ceiling,
    /// As saved or calibrated.
    pub known: f64,
    /// How many times that the work may reach.
    allowance: f64,
}

/// How much is spent on finding a ceiling. A row is doubted only if it is beyond all three.
#[derive(Clone, Copy, PartialEq)]
enum Diligence {
    /// Only fp32 is measured, once; another type is taken at the least that it can be.
    Guess,
    Calibrate,
    /// A disturbed calibration reads low.
    CalibrateAgain,
}

/// The part of a run's claimed rate that one type of work can account for.
struct Share {
    operation: Operation,
    rate: f64,
}

/// Finds the ceilings for one measurement.
pub struct RateCheck<'a, 'c, K> {
    pub measurement: &'a Measurement,
    pub ceilings: &'a Ceilings,
    pub calibrator: &'a mut Calibrator<'c, K>,
    /// By how much a true rate may exceed a ceiling.
    pub margin: f64,
}

impl<K: ReferenceKernels> RateCheck<'_, '_, K> {
    pub fn excess(&mut self, kind: WorkKind) -> Result<Option<Excess>> {
        let Measurement { workload, timing, .. } = self.measurement;
        let (claimed, unit) = match kind {
            WorkKind::Flops => (workload.declared[kind].or(Some(workload.certain_flops)), Unit::Gflops),
            WorkKind::Ops => (workload.declared[kind], Unit::Gops),
            WorkKind::Bytes => (workload.declared[kind], Unit::GbPerS),
        };
        let Some(claimed) = claimed.filter(|claimed| *claimed > 0.0) else { return Ok(None) };
        let rate = timing.rate(claimed);
        let shares = shares(workload, kind, claimed, rate);
        let mut excess = None;
        for diligence in [Diligence::Guess, Diligence::Calibrate, Diligence::CalibrateAgain] {
            excess = self.bottleneck(kind, rate, &shares, diligence)?.map(|limit| Excess { rate, unit, limit });
            if excess.is_none() {
                break;
            }
        }
        Ok(excess)
    }

    /// None if the types can reach `rate` together, each on units of its own.
    fn bottleneck(
        &mut self,
        kind: WorkKind,
        rate: f64,
        shares: &[Share],
        diligence: Diligence,
    ) -> Result<Option<Limit>> {
        let fp32 = self.rate_of(Arithmetic::Fp32, Ceiling::Fp32, diligence)?.unwrap_or(f64::INFINITY);
        let mut reachable = 0.0;
        let mut worst: Option<(f64, Limit)> = None;
        for share in shares {
            let mut limit = self.limit(share.operation, fp32, diligence)?;
            limit.allowance *= allowance(kind, share.operation);
            let reached = share.rate.min(limit.known * limit.allowance * self.margin);
            reachable += reached;
            if worst.is_none_or(|(shortfall, _)| share.rate - reached > shortfall) {
                worst = Some((share.rate - reached, limit));
            }
        }
        Ok(match worst {
            Some((_, limit)) if reachable < rate * (1.0 - ROUNDING) => Some(limit),
            _ => None,
        })
    }

    fn limit(&mut self, operation: Operation, fp32: f64, diligence: Diligence) -> Result<Limit> {
        let by_fp32 = |allowance| Limit { ceiling: Ceiling::Fp32, known: fp32, allowance };
        let workload = &self.measurement.workload;
        let (arithmetic, ceiling, least, most) = match operation {
            Operation::Fp16 => (Arithmetic::Fp16, Ceiling::Fp16, 1.0, MOST_FP16),
            Operation::Fp64 => (Arithmetic::Fp64, Ceiling::Fp64, LEAST_FP64, 1.0),
            Operation::MatrixFloat => (Arithmetic::Matrix, Ceiling::MatrixFp16, 1.0, MOST_MATRIX),
            Operation::MatrixInteger => (Arithmetic::Matrix, Ceiling::MatrixFp16, 1.0, HALF_WIDTH * MOST_MATRIX),
            Operation::Integer => return Ok(by_fp32(workload.integers.most_speedup())),
            Operation::PackedDot => {
                let saved = self.ceilings.get(Ceiling::Int8Dot).filter(|saved| *saved > fp32);
                let limit = saved.map(|known| Limit { ceiling: Ceiling::Int8Dot, known, allowance: MOST_OPS_PER_FLOP });
                return Ok(limit.unwrap_or(by_fp32(MOST_PACKED)));
            }
            _ => return Ok(by_fp32(1.0)),
        };
        let has_shapes = arithmetic != Arithmetic::Fp64;
        let allowance = if has_shapes && self.ceilings.get(ceiling).is_none() { BETTER_SHAPE } else { 1.0 };
        let mut limit = match self.rate_of(arithmetic, ceiling, diligence)? {
            Some(known) => Limit { ceiling, known, allowance },
            None if diligence == Diligence::Guess => return Ok(by_fp32(least * allowance)),
            None => return Ok(by_fp32(most)),
        };
        if arithmetic == Arithmetic::Matrix && workload.has_8_bit_matrices {
            limit.allowance *= HALF_WIDTH;
        }
        // A driver may do narrow arithmetic in fp32, where that is faster.
        Ok(if limit.known * limit.allowance < least * fp32 { by_fp32(least) } else { limit })
    }

    /// The higher of the saved and the calibrated rate.
    fn rate_of(&mut self, arithmetic: Arithmetic, ceiling: Ceiling, diligence: Diligence) -> Result<Option<f64>> {
        let calibrated = match diligence {
            Diligence::Guess if arithmetic != Arithmetic::Fp32 => None,
            Diligence::Guess | Diligence::Calibrate => self.calibrator.gflops(arithmetic)?,
            Diligence::CalibrateAgain => self.calibrator.measure_gflops(arithmetic)?,
        };
        Ok(calibrated.into_iter().chain(self.ceilings.get(ceiling)).reduce(f64::max))
    }
}

fn allowance(kind: WorkKind, operation: Operation) -> f64 {
    match (kind, operation) {
        (WorkKind::Bytes, _) => MOST_BYTES_PER_FLOP,
        (WorkKind::Flops, _) | (_, Operation::MatrixFloat | Operation::MatrixInteger | Operation::PackedDot) => 1.0,
        (WorkKind::Ops, _) => MOST_OPS_PER_FLOP,
    }
}

/// Each type can account for as much as the code holds of it. A count above them all is spread over them in proportion.
fn shares(workload: &Workload, kind: WorkKind, claimed: f64, rate: f64) -> Vec<Share> {
    let mut most = workload.most_live;
    // These run on no faster unit, and no declaration counts them alike.
    most[Operation::Fp32] += std::mem::take(&mut most[Operation::Transcendental]);
    most[Operation::Integer] += std::mem::take(&mut most[Operation::Atomic]);
    let held = |operation: &Operation| most[*operation].min(claimed);
    let total: f64 = counted_as(kind).iter().map(held).sum();
    if kind == WorkKind::Bytes || total == 0.0 {
        let operation = if kind == WorkKind::Ops { Operation::Integer } else { Operation::Fp32 };
        return vec![Share { operation, rate }];
    }
    let present = counted_as(kind).iter().filter(|operation| held(operation) > 0.0);
    present
        .map(|operation| Share { operation: *operation, rate: rate * held(operation) / total.min(claimed) })
        .collect()
}

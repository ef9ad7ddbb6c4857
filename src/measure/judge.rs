//! Whether a timed point can be believed.

use super::backend::ReferenceKernels;
use super::calibration::Calibrator;
use super::caution::{Caution, cautions};
use super::doubt::{Doubt, find_doubt};
use super::timing::Measurement;
use crate::device::ceilings::Ceilings;
use crate::support::error::Result;

/// What judging found.
#[derive(Debug)]
pub struct Judgement {
    /// Makes the row `suspect`.
    pub doubt: Option<Doubt>,
    pub cautions: Vec<Caution>,
    /// The time of an empty dispatch, which the point was held against.
    pub floor_ms: f64,
}

/// Holds a measurement against the device's saved `ceilings`, and against what `calibrator` is asked for.
pub fn judge(
    measurement: &Measurement,
    ceilings: &Ceilings,
    calibrator: &mut Calibrator<impl ReferenceKernels>,
) -> Result<Judgement> {
    let floor_ms = calibrator.floor_ms()?;
    let doubt = find_doubt(measurement, ceilings, calibrator)?;
    Ok(Judgement { doubt, cautions: cautions(measurement, ceilings, floor_ms), floor_ms })
}

//! The third step: whether the time can be believed. The rules are in `measure`, and may calibrate the device.

use super::instruments::Instruments;
use super::time::Timed;
use crate::device::ceilings::Ceilings;
use crate::measure::{self, Judgement};
use crate::support::error::Result;

pub fn judge(timed: &Timed, ceilings: &Ceilings, instruments: &mut Instruments) -> Result<Judgement> {
    let mut calibrator = instruments.calibration.on(&mut instruments.kernels);
    measure::judge(&timed.measurement, ceilings, &mut calibrator)
}

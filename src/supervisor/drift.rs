//! Finds out whether a device changed its pace during a long sweep, by timing an early point again at the end.

use super::workers::Session;
use crate::analysis::Ratio;
use crate::device::Device;
use crate::protocol::{Outcome, Task};
use crate::results::{Column, Row};
use crate::support::error::Result;
use std::time::{Duration, Instant};

/// A shorter sweep has little time to drift.
const LONG_SWEEP: Duration = Duration::from_secs(5);
/// A witness takes at least so many empty dispatches, or its noise would be the timer's.
const FEWEST_FLOORS: f64 = 20.0;
/// A slower one would be costly to time again.
const LONGEST_WITNESS_MS: f64 = 200.0;
const TOLERANCE_ON_GPU: f64 = 0.02;
/// A CPU device shares its cores with everything else.
const TOLERANCE_ON_CPU: f64 = 0.2;

/// Watches one sweep.
pub struct DriftCheck {
    started: Instant,
    witness: Option<Witness>,
}

/// The first point that is fit to be timed again.
struct Witness {
    index: u64,
    row: Row,
}

impl DriftCheck {
    pub fn start(session: &Session) -> Self {
        Self { started: session.now(), witness: None }
    }

    /// Takes a newly measured point for the witness, if there is none yet and it is fit.
    pub fn offer(&mut self, index: u64, row: &Row, outcome: &Outcome) {
        if self.witness.is_none()
            && row.is_ok()
            && let Some(time_ms) = row.number(Column::TimeMs)
            && let Some(floor_ms) = outcome.floor_ms
            && (FEWEST_FLOORS * floor_ms..LONGEST_WITNESS_MS).contains(&time_ms)
        {
            self.witness = Some(Witness { index, row: row.clone() });
        }
    }

    /// The note for the sweep's rows, if the device has drifted.
    pub fn conclude(&self, session: &mut Session, device: &Device) -> Result<Option<String>> {
        let Some(witness) = &self.witness else { return Ok(None) };
        if session.now() - self.started <= LONG_SWEEP {
            return Ok(None);
        }
        let mut again = witness.row.clone();
        session.measure(&[Task { index: witness.index, ..Task::default() }], &mut |_, outcome| {
            outcome.fill(&mut again);
            Ok(())
        })?;
        let is_same_point = again.is_ok() && again.text(Column::PointId) == witness.row.text(Column::PointId);
        let tolerance = if device.is_cpu() { TOLERANCE_ON_CPU } else { TOLERANCE_ON_GPU };
        match Ratio::of(&witness.row, &again) {
            Some(ratio) if is_same_point && (ratio.low > 1.0 + tolerance || ratio.high < 1.0 - tolerance) => {
                let change_pct = 100.0 * (ratio.value - 1.0);
                Ok(Some(format!(
                    "the device drifted during the sweep: an early point took {change_pct:+.1}% at the end"
                )))
            }
            _ => Ok(None),
        }
    }
}

//! The first step: one run from fresh data, whose outputs are dumped and checked.

use super::output_check::{Checked, KeptForChecks, Mismatch, OutputCheck, apply_all, named_buffers};
use crate::data::Contents;
use crate::experiment::Point;
use crate::expr::{Expr, Value};
use crate::measure::Pacer;
use crate::support::error::Result;
use crate::vulkan::LoadedJob;
use crate::worker::dump::Dump;

/// Whether the outputs were right. Only a point that passed is timed.
pub enum Verification {
    Passed(Verified),
    Failed { mismatch: Mismatch, max_error: Option<f64> },
}

/// What the later steps need of a first run that passed.
pub struct Verified {
    /// Any other run from fresh data must pass these too.
    pub checks: Vec<OutputCheck>,
    /// Whether there are checks, and all of them passed before the run too.
    pub proves_nothing: bool,
    pub max_error: Option<f64>,
    pub host_ms: f64,
    /// The buffers that metrics name, as this run left them.
    pub metric_buffers: Vec<(String, Value)>,
}

/// `loaded` holds fresh data. `references` has, for each check, the output of its reference point if it has one.
pub fn verify(
    point: &Point,
    loaded: &mut LoadedJob,
    references: Vec<Option<Contents>>,
    kept: &KeptForChecks,
    dump: Option<Dump>,
    pacer: &mut Pacer,
) -> Result<Verification> {
    let experiment = &point.space.experiment;
    let mut checks = Vec::new();
    for (written, reference) in experiment.checks.iter().zip(references) {
        checks.push(OutputCheck::new(written, point, loaded, reference, kept)?);
    }
    let proves_nothing = all_pass_before_run(&checks, point, loaded)?;
    let host_ms = loaded.run(1)?.host_ms;
    pacer.note_run(host_ms);
    if let Some(dump) = dump {
        dump.write(point, loaded)?;
    }
    let Checked { mismatch, max_error } = apply_all(&checks, point, loaded)?;
    if let Some(mismatch) = mismatch {
        return Ok(Verification::Failed { mismatch, max_error });
    }
    let metrics: Vec<&Expr> = experiment.metrics.iter().map(|(_, metric)| metric).collect();
    let metric_buffers = named_buffers(&metrics, loaded, |resource| resource.written)?;
    Ok(Verification::Passed(Verified { checks, proves_nothing, max_error, host_ms, metric_buffers }))
}

fn all_pass_before_run(checks: &[OutputCheck], point: &Point, loaded: &mut LoadedJob) -> Result<bool> {
    for check in checks {
        if !check.passes_before_run(point, loaded)? {
            return Ok(false);
        }
    }
    Ok(!checks.is_empty())
}

//! Makes a point's outcome from what its steps returned.

use super::metrics::{self, cell_of};
use super::output_check::Mismatch;
use super::time::Timed;
use super::verify::Verified;
use crate::audit::Findings;
use crate::audit::races::Race;
use crate::experiment::Point;
use crate::measure::{Judgement, Measurement};
use crate::protocol::{Options, Outcome};
use crate::results::{Cells, Column, Status};
use crate::support::error::Result;
use crate::support::stats::median;
use crate::worker::guards::{Guards, Trespasses};

const PROVES_NOTHING: &str = "every check passed before the kernel ran, so it would pass a kernel that does nothing; \
    give the inputs an `init`, start the output from other values, or tighten `atol`";

const TIMED_WITH_GUARDS: &str = "the time is that of a slower copy in which such loads give 0; \
    keep the index in range, or, for a bound buffer that your program reads with robust access on, set `robust = true`";

/// What each step returned, for a point that went through all of them.
pub struct Steps {
    pub launch_cells: Cells,
    /// The host's time for the first run, if sizing made that.
    pub sizing_run_ms: Option<f64>,
    pub verified: Verified,
    pub timed: Timed,
    pub judgement: Judgement,
    pub findings: Findings,
}

pub fn wrong(mut cells: Cells, mismatch: &Mismatch, max_error: Option<f64>) -> Outcome {
    cells.set(Column::MaxError, max_error);
    Outcome { status: Status::Wrong, reason: mismatch.to_string(), cells, ..Outcome::default() }
}

pub fn stores_out_of_bounds(cells: Cells) -> Outcome {
    Outcome { status: Status::Wrong, cells, ..Outcome::default() }
}

/// Adds what the guarded run found. It leads the reason, as it may be the cause of all else.
pub fn with_bounds(mut outcome: Outcome, trespasses: Trespasses, guards: &Guards) -> Outcome {
    let mut reasons: Vec<String> = trespasses.store.into_iter().chain(trespasses.load).collect();
    if !reasons.is_empty() && outcome.status != Status::Wrong {
        outcome.status = Status::Suspect;
        reasons.push(TIMED_WITH_GUARDS.into());
    }
    if !outcome.reason.is_empty() {
        reasons.push(outcome.reason);
    }
    outcome.reason = reasons.join("; ");
    outcome.notes.extend(guards.note.clone());
    outcome
}

/// Adds a race. It leads the reason, as it may be the cause of a wrong output.
pub fn with_race(mut outcome: Outcome, race: Option<Race>) -> Outcome {
    let Some(race) = race else { return outcome };
    if outcome.status == Status::Ok {
        outcome.status = Status::Suspect;
    }
    outcome.reason = if outcome.reason.is_empty() { race.to_string() } else { format!("{race}; {}", outcome.reason) };
    outcome
}

pub fn timed(point: &Point, steps: Steps, options: &Options) -> Result<Outcome> {
    let Steps { launch_cells: mut cells, sizing_run_ms, verified, timed, judgement, findings } = steps;
    let verdict = findings.verdict().map(ToString::to_string).collect();
    cells.set(Column::FirstRunMs, sizing_run_ms.unwrap_or(verified.host_ms));
    cells.set(Column::MaxError, verified.max_error);
    cells.extend(timing_cells(&timed));
    cells.extend(findings.cells);
    let metrics = metrics::compute(point, &cells, &timed.pass_ms, verified.metric_buffers)?;

    let mut notes = timed.notes;
    notes.extend(judgement.cautions.iter().map(ToString::to_string));
    notes.extend(findings.notes.iter().map(ToString::to_string));
    notes.extend(metrics.notes);
    let doubt = match judgement.doubt {
        Some(doubt) => Some(doubt.to_string()),
        None if verified.proves_nothing => Some(PROVES_NOTHING.into()),
        None => None,
    };
    let samples = timed.measurement.timing.samples.times();
    let outcome = Outcome {
        status: if doubt.is_some() { Status::Suspect } else { Status::Ok },
        reason: doubt.unwrap_or_default(),
        notes,
        cells,
        pass_ms: timed.pass_ms,
        metrics: metrics.cells,
        samples: if options.keep_samples { samples.to_vec() } else { Vec::new() },
        is_timed_fresh: timed.is_fresh,
        floor_ms: Some(judgement.floor_ms),
        verdict,
        lines: findings.lines,
        exceeded: findings.exceeded,
        ..Outcome::default()
    };
    Ok(with_race(outcome, findings.race))
}

fn timing_cells(timed: &Timed) -> Cells {
    let Measurement { workload, timing, reading } = &timed.measurement;
    let mut cells = Cells::default();
    cells.set(Column::TimeMs, timing.time.median);
    cells.set(Column::TimeLowMs, timing.time.low);
    cells.set(Column::TimeHighMs, timing.time.high);
    cells.set(Column::InvocationNs, timed.auto_invocations.map(|invocations| 1e6 * timing.time.median / invocations));
    cells.set(Column::PaceMs, timed.steadiness.pace_ms);
    cells.set(Column::UnsteadyPct, timed.steadiness.unsteady_pct);
    cells.set(Column::TimeMinMs, timing.time.min);
    cells.set(Column::NoisePct, timing.time.noise_pct);
    cells.set(Column::Samples, timing.samples.times().len());
    cells.set(Column::HostMs, median(timing.samples.host_times()));
    cells.set(Column::OverheadMs, timing.samples.overhead_ms());
    for (kind, amount) in &timed.amounts {
        cells.set(kind.amount_column(), amount.as_ref().map(cell_of));
        cells.set(kind.rate_column(), workload.declared[kind].map(|amount| timing.rate(amount)));
    }
    cells.set(Column::DownloadMs, timed.download_ms);
    cells.set(Column::UploadMs, timed.upload_ms);
    cells.set(Column::ClockMhz, reading.clock_mhz);
    cells.set(Column::PowerW, reading.power_w);
    cells.set(Column::TemperatureC, reading.temperature_c);
    cells
}

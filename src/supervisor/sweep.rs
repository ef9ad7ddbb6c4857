//! Runs every point of an experiment on one device.

use super::ledger::Ledger;
use super::series::Series;
use super::summary::{Summary, outcome_text};
use super::workers::Session;
use crate::cli::terminal::{self, Progress};
use crate::experiment::{Selected, Shard, Space};
use crate::protocol::Task;
use crate::results::Column;
use crate::results::Row;
use crate::support::error::{Kind, Result};
use crate::support::text::printable;
use std::time::{Duration, Instant};

/// A shorter sweep has little time to drift.
const LONG_SWEEP: Duration = Duration::from_secs(5);
const MOST_VERDICTS_SHOWN: usize = 50;

pub struct Sweep<'a> {
    pub space: &'a Space,
    pub shard: Option<Shard>,
    /// The points that pass the filters, and those of them in the shard.
    counts: (u64, u64),
}

impl<'a> Sweep<'a> {
    /// Goes through every filter, so that a faulty one is found before anything is written.
    pub fn new(space: &'a Space, shard: Option<Shard>) -> Result<Self> {
        let count =
            |(all, ours), point: Result<Selected>| point.map(|point| (all + 1, ours + u64::from(point.in_shard)));
        Ok(Self { space, shard, counts: space.selected(shard).try_fold((0, 0), count)? })
    }

    pub fn is_empty(&self) -> bool {
        self.counts.0 == 0
    }

    pub fn has_empty_shard(&self) -> bool {
        self.counts.1 == 0
    }
}

struct Running<'a> {
    sweep: &'a Sweep<'a>,
    ledger: &'a mut Ledger,
    summary: Summary,
    series: Option<Series>,
    verdicts: Vec<String>,
    /// An early point that is fit to be timed again at the end.
    witness: Option<(u64, Row)>,
}

pub fn sweep(sweep: &Sweep, session: &mut Session, ledger: &mut Ledger) -> Result<Summary> {
    let (experiment, started) = (&sweep.space.experiment, Instant::now());
    let title = printable(&format!("{} on {}", experiment.name, sweep.space.device.title()));
    let summary = Summary::new(experiment.metrics.iter().map(|(name, _)| name.clone()).collect());
    let mut running =
        Running { sweep, ledger, summary, series: Series::new(sweep.space), verdicts: Vec::new(), witness: None };
    let measured = running.measure_all(session, &title);
    if running.ledger.has_superseded
        && !running.ledger.seems_invalid()
        && measured.as_ref().err().is_none_or(|error| error.kind() == Kind::Interrupted)
    {
        running.ledger.finish()?;
    }
    measured?;
    let drift = if started.elapsed() > LONG_SWEEP { running.drift(session)? } else { None };
    running.amend(drift)?;
    let Running { mut summary, series, verdicts, ledger, .. } = running;
    if !ledger.seems_invalid() {
        summary.warn();
        let parts = [format!("\n{title}: {}", summary.counts)].into_iter().chain(summary.table());
        terminal::summarise(
            &parts.chain(series.iter().flat_map(Series::fits)).chain(verdicts).collect::<Vec<_>>().join("\n"),
        );
    }
    Ok(summary)
}

impl Running<'_> {
    fn measure_all(&mut self, session: &mut Session, title: &str) -> Result<()> {
        let Sweep { space, shard, counts: (count, in_shard) } = *self.sweep;
        let mut progress = Progress::start(title, in_shard);
        let mut points = space.selected(shard).flatten().filter(|point| point.in_shard);
        loop {
            let blank =
                |point: Selected| (point.index, self.ledger.blank(&space.point(point.index), point.number, count));
            let batch: Vec<(u64, Row)> = points.by_ref().take(session.window()).map(blank).collect();
            if batch.is_empty() {
                return Ok(());
            }
            let task = |(index, blank): &(u64, Row)| Task {
                index: *index,
                known_id: self.ledger.earlier(blank).map(|row| row.text(Column::PointId).into()),
                ..Task::default()
            };
            session.measure(&batch.iter().map(task).collect::<Vec<_>>(), &mut |position, outcome| {
                let (index, blank) = batch[position].clone();
                let floor_ms = outcome.as_ref().and_then(|outcome| outcome.floor_ms).unwrap_or(0.0);
                let review = |row: &mut Row| {
                    self.series.iter_mut().for_each(|series| series.add(&space.point(index), row, floor_ms))
                };
                let row = self.ledger.settle(blank, outcome.as_ref(), review)?;
                if let Some(outcome) = outcome {
                    if !outcome.verdict.is_empty() && self.verdicts.len() < MOST_VERDICTS_SHOWN {
                        let lines: String =
                            outcome.verdict.iter().map(|line| format!("\n  {}", printable(line))).collect();
                        self.verdicts.push(format!("\n{}{lines}", printable(&outcome_text(&row))));
                    }
                    if self.witness.is_none()
                        && row.is_ok()
                        && row.number(Column::TimeMs).is_some_and(|time| (20.0 * floor_ms..200.0).contains(&time))
                    {
                        self.witness = Some((index, row.clone()));
                    }
                }
                progress.step(&outcome_text(&row));
                self.summary.add(&row);
                Ok(())
            })?;
        }
    }

    /// Times an early point again, and says so if the device has changed its pace.
    fn drift(&mut self, session: &mut Session) -> Result<Option<String>> {
        let Some((index, before)) = &self.witness else { return Ok(None) };
        let mut after = before.clone();
        session.measure(&[Task { index: *index, ..Task::default() }], &mut |_, outcome| {
            outcome.iter().for_each(|outcome| outcome.fill(&mut after));
            Ok(())
        })?;
        let threshold = if self.sweep.space.device.is_cpu() { 0.2 } else { 0.02 };
        let ratio = crate::analysis::Ratio::of(before, &after)
            .filter(|ratio| after.is_ok() && (ratio.low > 1.0 + threshold || ratio.high < 1.0 - threshold));
        Ok(ratio.map(|ratio| {
            format!(
                "the device drifted during the sweep: an early point took {:+.1}% at the end",
                100.0 * (ratio.value - 1.0)
            )
        }))
    }

    /// Changes the written rows for what only the end of the sweep shows.
    fn amend(&mut self, drift: Option<String>) -> Result<()> {
        let late = self.series.as_mut().map(|series| series.conclude(self.sweep.shard.is_none())).unwrap_or_default();
        drift.iter().for_each(|drift| terminal::warn(drift));
        if late.is_empty() && drift.is_none() {
            return Ok(());
        }
        let (space, output) = (self.sweep.space, &mut self.ledger.output);
        if !output.is_file() && !late.is_empty() {
            terminal::warn(&format!(
                "{} rows that were written as `ok` are suspect: time does not grow with `scales_with`",
                late.len()
            ));
            for _ in &late {
                self.summary.counts.remove(crate::results::Status::Ok);
                self.summary.counts.add(crate::results::Status::Suspect);
            }
        }
        output.amend(|row| {
            if row.text(Column::Device) == space.device.name
                && row.text(Column::Experiment) == space.experiment.name
                && row.number(Column::TimeMs).is_some()
            {
                drift.iter().for_each(|drift| row.add_note(drift));
            }
            if let Some(series) = self.series.as_ref().filter(|_| late.contains(&row.key())) {
                series.mark(row);
                self.summary.demote(row);
            }
        })
    }
}

//! Runs every point of an experiment on one device.

use super::drift::DriftCheck;
use super::ledger::Ledger;
use super::observer::{Observer, Progress};
use super::resume::KeptRows;
use super::series::{Fit, Revisions, Series};
use super::summary::{Summary, headline};
use super::target::Target;
use super::workers::Session;
use crate::experiment::Selected;
use crate::protocol::{Outcome, Task};
use crate::results::{Column, Row, Status};
use crate::support::error::Result;

const MOST_VERDICTS_KEPT: usize = 50;

/// What a finished sweep has to say.
pub struct Swept {
    pub title: String,
    pub summary: Summary,
    pub metrics: Vec<String>,
    pub fits: Vec<Fit>,
    pub verdicts: Vec<Verdict>,
}

/// An audit's findings for one point.
pub struct Verdict {
    pub headline: String,
    pub lines: Vec<String>,
}

struct Sweep<'a, 'l> {
    target: &'a Target<'a>,
    kept: &'a KeptRows,
    ledger: &'a mut Ledger<'l>,
    observer: &'a dyn Observer,
    progress: Progress<'a>,
    /// The points that are still to be measured.
    remaining: u64,
    summary: Summary,
    series: Option<Series>,
    drift: DriftCheck,
    verdicts: Vec<Verdict>,
}

pub fn sweep(target: &Target, kept: &KeptRows, session: &mut Session, ledger: &mut Ledger) -> Result<Swept> {
    let observer = session.observer();
    let in_shard = target.sweep.map_or(0, |extent| extent.in_shard);
    let mut sweep = Sweep {
        target,
        kept,
        ledger,
        observer,
        progress: Progress::start(observer, &target.title(), in_shard),
        remaining: in_shard,
        summary: Summary::default(),
        series: Series::new(target.space),
        drift: DriftCheck::start(session),
        verdicts: Vec::new(),
    };
    sweep.take_in_kept_rows();
    sweep.measure_the_rest(session)?;
    sweep.note_drift(session)?;
    Ok(Swept {
        title: target.title(),
        summary: sweep.summary,
        metrics: target.space.experiment.metrics.iter().map(|(name, _)| name.clone()).collect(),
        fits: sweep.series.as_ref().map(Series::fits).unwrap_or_default(),
        verdicts: sweep.verdicts,
    })
}

impl Sweep<'_, '_> {
    fn take_in_kept_rows(&mut self) {
        for (index, kept) in self.kept {
            if kept.is_complete {
                if let Some(series) = &mut self.series {
                    series.add_kept(&self.target.space.point(*index), &kept.row);
                }
                self.count(&kept.row);
                self.remaining -= 1;
            }
        }
    }

    fn count(&mut self, row: &Row) {
        self.progress.step(&headline(row));
        self.summary.add(row);
    }

    fn measure_the_rest(&mut self, session: &mut Session) -> Result<()> {
        let kept = self.kept;
        let is_wanted =
            |point: &Selected| point.in_shard && !kept.get(&point.index).is_some_and(|kept| kept.is_complete);
        let mut points = self.target.selected().filter(is_wanted);
        loop {
            let batch: Vec<Selected> = points.by_ref().take(session.window()).collect();
            if batch.is_empty() {
                return Ok(());
            }
            let tasks: Vec<Task> = batch.iter().map(|point| Task { index: point.index, ..Task::default() }).collect();
            session.measure(&tasks, &mut |position, outcome| self.settle(batch[position], outcome))?;
        }
    }

    fn settle(&mut self, point: Selected, outcome: Outcome) -> Result<()> {
        let mut row = self.target.blank_row(point, &self.ledger.origin, self.ledger.header());
        outcome.fill(&mut row);
        if let Some(series) = &mut self.series {
            series.add(&self.target.space.point(point.index), &mut row, outcome.floor_ms);
        }
        self.remaining -= 1;
        // Before the last row is written, so that a file with every row never awaits a judgement.
        let concluded = if self.remaining == 0 { self.conclude_series(&mut row) } else { Ok(()) };
        self.ledger.record(&row, &outcome, self.kept.get(&point.index).map(|kept| &*kept.row))?;
        self.drift.offer(point.index, &row, &outcome);
        self.summary.note_diagnostic(&outcome);
        self.count(&row);
        if !outcome.verdict.is_empty() && self.verdicts.len() < MOST_VERDICTS_KEPT {
            self.verdicts.push(Verdict { headline: headline(&row), lines: outcome.verdict });
        }
        concluded
    }

    /// Judges the rows again by the whole of their series.
    fn conclude_series(&mut self, last_row: &mut Row) -> Result<()> {
        let Some(series) = &mut self.series else { return Ok(()) };
        let is_whole_sweep = self.target.sweep.is_some_and(|extent| extent.shard.is_none());
        let Revisions { suspect: mut late, sound } = series.conclude(is_whole_sweep);
        if late.remove(last_row.text(Column::PointId)) {
            series.mark(last_row);
        }
        if late.is_empty() && sound.is_empty() {
            return Ok(());
        }
        if self.ledger.file().is_none() {
            let count = late.len();
            self.observer.warn(&format!(
                "{count} rows that were written as `ok` are suspect: time does not grow with `scales_with`"
            ));
            self.summary.ok_rows.retain(|row| !late.contains(row.text(Column::PointId)));
            for _ in 0..count {
                self.summary.counts.remove(Status::Ok);
                self.summary.counts.add(Status::Suspect);
            }
        }
        self.ledger.amend(|row, _| {
            if !self.target.owns(row) {
                return;
            }
            let was = row.status();
            if late.contains(row.text(Column::PointId)) {
                series.mark(row);
            } else if sound.contains(row.text(Column::PointId)) {
                Series::clear_mark(row);
            }
            if row.status() != was {
                self.summary.recount(row, was);
            }
        })
    }

    fn note_drift(&mut self, session: &mut Session) -> Result<()> {
        let Some(note) = self.drift.conclude(session, &self.target.space.device)? else { return Ok(()) };
        self.observer.warn(&note);
        self.ledger.amend(|row, origin| {
            if self.target.owns(row) && origin.has_measured(row) && row.status().is_timed() {
                row.add_note(&note);
            }
        })
    }
}

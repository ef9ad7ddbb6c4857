//! Runs every point of an experiment on one device.

use super::draft::Draft;
use super::drift::DriftCheck;
use super::ledger::Ledger;
use super::observer::{Observer, Progress};
use super::pending::awaits_judgement;
use super::resume::KeptRows;
use super::rounds::Visits;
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

/// A point's row, before it is written.
struct Measured {
    index: u64,
    row: Row,
    outcome: Outcome,
}

struct Sweep<'a, 'l> {
    target: &'a Target<'a>,
    kept: &'a KeptRows,
    ledger: &'a mut Ledger<'l>,
    /// In an audit, the rows go through this.
    draft: Option<&'a mut Draft>,
    observer: &'a dyn Observer,
    progress: Progress<'a>,
    /// The points that are still to be measured.
    remaining: u64,
    summary: Summary,
    series: Option<Series>,
    /// Rows that await the judgement of their series: the last one, so that a file with every row never awaits it,
    /// and those of a stream, which cannot be changed later.
    held: Vec<Measured>,
    drift: DriftCheck,
    /// Under `--rounds`, what the points that have no row yet have given so far.
    visits: Visits,
    verdicts: Vec<Verdict>,
}

pub fn sweep(
    target: &Target,
    kept: &KeptRows,
    session: &mut Session,
    ledger: &mut Ledger,
    draft: Option<&mut Draft>,
) -> Result<Swept> {
    let observer = session.observer();
    let in_shard = target.sweep.map_or(0, |extent| extent.in_shard);
    let complete = kept.values().filter(|kept| kept.is_complete).count() as u64;
    let revisits = in_shard.saturating_sub(complete) * u64::from(ledger.rounds.unwrap_or(1) - 1);
    let mut sweep = Sweep {
        target,
        kept,
        ledger,
        draft,
        observer,
        progress: Progress::with_revisits(observer, &target.title(), in_shard, revisits),
        remaining: in_shard,
        summary: Summary::default(),
        series: Series::new(target.space),
        held: Vec::new(),
        drift: DriftCheck::start(session),
        visits: Visits::default(),
        verdicts: Vec::new(),
    };
    sweep.take_in_kept_rows();
    let measured = sweep.measure_the_rest(session).and_then(|()| sweep.conclude_series(session));
    let written = sweep.write_held();
    measured.and(written)?;
    sweep.note_drift(session)?;
    Ok(Swept {
        title: target.title(),
        summary: sweep.summary,
        metrics: target.space.experiment.metrics.iter().map(|(name, _)| name.clone()).collect(),
        fits: sweep.series.as_ref().map(Series::fits).unwrap_or_default(),
        verdicts: sweep.verdicts,
    })
}

fn tasks_for(points: &[Selected]) -> Vec<Task> {
    points.iter().map(|point| Task { index: point.index, ..Task::default() }).collect()
}

impl Sweep<'_, '_> {
    fn take_in_kept_rows(&mut self) {
        for (index, kept) in self.kept {
            if kept.is_complete {
                if let Some(series) = &mut self.series {
                    series.add_kept(*index, &self.target.space.point(*index), &kept.row);
                }
                self.progress.step(&headline(&kept.row));
                self.summary.add(&kept.row);
                self.remaining -= 1;
            }
        }
    }

    fn measure_the_rest(&mut self, session: &mut Session) -> Result<()> {
        let Some(rounds) = self.ledger.rounds else {
            return self.in_batches(session.window(), &mut |sweep, batch| {
                session.measure(&tasks_for(batch), &mut |position, outcome| sweep.settle(batch[position], outcome))
            });
        };
        let visited = self.visit(rounds, session);
        // If that was cut short, the visits so far are still worth their rows.
        let written = self.in_batches(1, &mut |sweep, batch| sweep.settle_visits(batch[0]));
        visited.and(written)
    }

    /// Goes through the points that are still to be measured.
    fn in_batches(&mut self, size: usize, each: &mut dyn FnMut(&mut Self, &[Selected]) -> Result<()>) -> Result<()> {
        let kept = self.kept;
        let is_wanted =
            |point: &Selected| point.in_shard && !kept.get(&point.index).is_some_and(|kept| kept.is_complete);
        let mut points = self.target.selected().filter(is_wanted);
        loop {
            let batch: Vec<Selected> = points.by_ref().take(size).collect();
            if batch.is_empty() {
                return Ok(());
            }
            each(self, &batch)?;
        }
    }

    /// Each round has a worker of its own, as a new process can place its data and its code elsewhere.
    fn visit(&mut self, rounds: u32, session: &mut Session) -> Result<()> {
        for round in 1..=rounds {
            if round > 1 {
                session.end_worker()?;
            }
            self.in_batches(session.window(), &mut |sweep, batch| {
                let is_alike =
                    |a: &Selected, b: &Selected| sweep.visits.is_settled(a.index) == sweep.visits.is_settled(b.index);
                let runs: Vec<&[Selected]> = batch.chunk_by(is_alike).collect();
                for points in runs {
                    sweep.visit_each(points, round == rounds, session)?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Either all of `points` have failed before, or none has.
    fn visit_each(&mut self, points: &[Selected], is_last: bool, session: &mut Session) -> Result<()> {
        let end_visit = |sweep: &mut Self, point: Selected| {
            if is_last {
                return sweep.settle_visits(point);
            }
            sweep.progress.step(&format!("visited {}", sweep.target.space.point(point.index).describe()));
            Ok(())
        };
        if self.visits.is_settled(points[0].index) {
            for point in points {
                end_visit(self, *point)?;
            }
            return Ok(());
        }
        session.measure(&tasks_for(points), &mut |position, outcome| {
            self.visits.add(points[position].index, outcome);
            end_visit(self, points[position])
        })
    }

    fn settle_visits(&mut self, point: Selected) -> Result<()> {
        match self.visits.take(point.index) {
            Some(outcome) => self.settle(point, outcome),
            None => Ok(()),
        }
    }

    fn settle(&mut self, point: Selected, outcome: Outcome) -> Result<()> {
        let mut row = self.target.blank_row(point, &self.ledger.origin, self.ledger.header());
        outcome.fill(&mut row);
        if let Some(series) = &mut self.series {
            series.add(point.index, &self.target.space.point(point.index), &mut row, outcome.floor_ms);
        }
        self.remaining -= 1;
        self.progress.step(&headline(&row));
        let is_streamed = self.ledger.file().is_none() && (row.status().is_timed() || !self.held.is_empty());
        let measured = Measured { index: point.index, row, outcome };
        if self.series.is_some() && (self.remaining == 0 || is_streamed) {
            self.held.push(measured);
            return Ok(());
        }
        self.write(measured)
    }

    fn write(&mut self, Measured { index, row, outcome }: Measured) -> Result<()> {
        let earlier = self.kept.get(&index).map(|kept| &*kept.row);
        // A point that only awaits another ceiling keeps its time if this try gave it none.
        if let Some(earlier) = earlier
            && awaits_judgement(earlier)
            && !row.status().is_timed()
            && row.status() != Status::Wrong
        {
            self.summary.add(earlier);
            return Ok(());
        }
        match &mut self.draft {
            Some(draft) => draft.record(index, &row, &outcome, self.ledger)?,
            None => self.ledger.record(&row, &outcome, earlier)?,
        }
        self.drift.offer(index, &row, &outcome);
        self.summary.note_diagnostic(&outcome);
        self.summary.add(&row);
        if !outcome.verdict.is_empty() && self.verdicts.len() < MOST_VERDICTS_KEPT {
            self.verdicts.push(Verdict { headline: headline(&row), lines: outcome.verdict });
        }
        Ok(())
    }

    fn write_held(&mut self) -> Result<()> {
        for measured in std::mem::take(&mut self.held) {
            self.write(measured)?;
        }
        Ok(())
    }

    /// Judges the rows again by the whole of their series, unless this run has measured nothing.
    fn conclude_series(&mut self, session: &mut Session) -> Result<()> {
        let series = match &mut self.series {
            Some(series) if !self.held.is_empty() => series,
            _ => return Ok(()),
        };
        let is_whole_sweep = self.target.sweep.is_some_and(|extent| extent.shard.is_none());
        let Revisions { suspect: mut late, mut sound } = series.conclude(is_whole_sweep, &mut |indices| {
            let tasks: Vec<Task> = indices.iter().map(|&index| Task { index, ..Task::default() }).collect();
            let mut rows = vec![Row::empty(self.ledger.header()); tasks.len()];
            session.measure(&tasks, &mut |position, outcome| {
                outcome.fill(&mut rows[position]);
                Ok(())
            })?;
            Ok(rows)
        })?;
        for Measured { row, .. } in &mut self.held {
            if late.remove(row.text(Column::PointId)) {
                series.mark(row);
            } else if sound.remove(row.text(Column::PointId)) {
                Series::clear_mark(row);
            }
        }
        if late.is_empty() && sound.is_empty() {
            return Ok(());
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

//! `runner tune`: searches a space within a budget, then lets the finalists race.

use crate::analysis::Goal;
use crate::cli::terminal::{self, Progress};
use crate::experiment::Space;
use crate::protocol::{Effort, Task};
use crate::results::Column;
use crate::results::Row;
use crate::search::Search;
use crate::supervisor::{Ledger, Session, Summary, outcome_text};
use crate::support::error::Result;
use crate::support::text::{joined, printable, shell_word};
use indexmap::IndexMap;

/// Points are proposed so many at a time, whatever the machine, so that a seed means the same everywhere.
pub const BATCH: usize = 8;
const FINALISTS: usize = 5;
const FINAL_ROUNDS: usize = 3;
/// A point that looks this many times worse than the best is not timed to the end.
const HOPELESS: f64 = 1.5;

pub struct Tuning<'a> {
    pub space: &'a Space,
    pub budget: usize,
    pub seed: u64,
    pub by: Option<&'a str>,
}

impl Tuning<'_> {
    /// A tuned row's `point_number` is its place in the whole space, so that a resumed search can find it again.
    fn blank(&self, ledger: &Ledger, index: u64) -> Row {
        let mut row = ledger.blank(&self.space.point(index), index + 1, 0);
        row.set(Column::PointCount, "");
        row
    }

    fn goal(&self, ledger: &Ledger, rows: &IndexMap<u64, Row>) -> Result<Goal> {
        self.by.map_or_else(|| Ok(Goal::default_for(rows.values())), |by| Goal::named(by, &ledger.output.header))
    }

    pub fn run(&self, session: &mut Session, ledger: &mut Ledger) -> Result<Summary> {
        let space = self.space;
        let title = printable(&format!("{} on {}", space.experiment.name, space.device.title()));
        let mut rows = self.search(session, ledger, &title)?;
        let goal = self.goal(ledger, &rows)?;
        rows.sort_by(|_, a, _, b| goal.order(a, b));
        let finalists: Vec<u64> = rows
            .iter()
            .take_while(|(_, row)| goal.cost(row).is_some())
            .take(FINALISTS)
            .map(|(index, _)| *index)
            .collect();
        rows.extend(self.race(&finalists, &goal, session, ledger)?);
        ledger.finish()?;

        let mut summary = Summary::default();
        rows.values().for_each(|row| summary.add(row));
        summary.warn();
        terminal::summarise(&format!("\n{title}: {}", summary.counts));
        let mut standing: Vec<_> =
            finalists.iter().map(|index| (*index, &rows[index])).filter(|(_, row)| row.is_ok()).collect();
        standing.sort_by(|a, b| goal.order(a.1, b.1));
        if let Some((index, winner)) = standing.first() {
            let listing = joined(standing.iter().map(|(_, row)| format!("  {}", printable(&outcome_text(row)))), "\n");
            terminal::summarise(&format!(
                "the finalists, by {}:\n{listing}\nthe winner:",
                printable(&goal.describe(winner))
            ));
            let point = space.point(*index);
            let flag = |(name, value): (&str, &crate::expr::Value)| {
                // A lone list would be taken for several values of the axis.
                let value = if matches!(value, crate::expr::Value::List(_) | crate::expr::Value::Table(_)) {
                    format!("[{}]", value.toml())
                } else {
                    value.toml()
                };
                format!("--set {}", shell_word(&format!("{name}={value}")))
            };
            let flags = joined(point.axis_values().map(flag), " ");
            if ledger.output.is_stdout() { terminal::stderr(&flags) } else { terminal::print(&flags)? }
        }
        Ok(summary)
    }

    fn search(&self, session: &mut Session, ledger: &mut Ledger, title: &str) -> Result<IndexMap<u64, Row>> {
        let space = self.space;
        // A faulty filter would otherwise pass for a space with no points.
        space.point(0).passes_filters()?;
        let is_valid = |index| space.point(index).passes_filters().unwrap_or(false);
        let mut search = Search::new(
            space.axes.iter().map(|values| values.count().max(1)).collect(),
            &is_valid,
            self.seed,
            self.budget,
        );
        let earlier = ledger
            .output
            .earlier
            .iter()
            .filter_map(|(key, row)| Some((key, (row.number(Column::PointNumber)? as u64).checked_sub(1)?)));
        let still_there = |(key, index): &(&crate::results::RowKey, u64)| {
            *index < space.size() && is_valid(*index) && self.blank(ledger, *index).key() == **key
        };
        let mut batch: Vec<u64> = earlier.filter(still_there).map(|(_, index)| index).collect();
        let (mut rows, mut progress) = (IndexMap::new(), Progress::start(title, self.budget.max(batch.len()) as u64));
        loop {
            let goal = self.goal(ledger, &rows)?;
            let effort = search.ranked().first().filter(|_| self.by.is_none_or(|by| by == goal.heading)).map_or(
                Effort::Full,
                |(_, cost)| Effort::UnlessWorse {
                    column: goal.own.unwrap_or(Column::Status),
                    value: if goal.higher_is_better { -cost / HOPELESS } else { cost * HOPELESS },
                },
            );
            let blanks: Vec<Row> = batch.iter().map(|index| self.blank(ledger, *index)).collect();
            let known_id = |blank| ledger.earlier(blank).map(|row| row.text(Column::PointId).into());
            let tasks: Vec<Task> = batch
                .iter()
                .zip(&blanks)
                .map(|(index, blank)| Task {
                    experiment: 0,
                    index: *index,
                    known_id: known_id(blank),
                    effort: effort.clone(),
                })
                .collect();
            session.measure(&tasks, &mut |position, outcome| {
                let row = ledger.settle(blanks[position].clone(), outcome.as_ref(), |_| ())?;
                progress.step(&outcome_text(&row));
                rows.insert(batch[position], row);
                Ok(())
            })?;
            let goal = self.goal(ledger, &rows)?;
            rows.iter().for_each(|(index, row)| search.observe(*index, goal.cost(row)));
            batch = search.propose(BATCH.min(self.budget.saturating_sub(search.tried())));
            if batch.is_empty() {
                return Ok(rows);
            }
        }
    }

    /// Times the finalists in turn, several times over, and keeps each one's middle result.
    fn race(
        &self,
        finalists: &[u64],
        goal: &Goal,
        session: &mut Session,
        ledger: &mut Ledger,
    ) -> Result<Vec<(u64, Row)>> {
        let order = finalists.iter().cycle().take(finalists.len() * FINAL_ROUNDS);
        let tasks: Vec<Task> = order.map(|index| Task { index: *index, ..Task::default() }).collect();
        let mut results = IndexMap::<u64, Vec<_>>::new();
        session.measure(&tasks, &mut |position, outcome| {
            let (index, mut row) = (tasks[position].index, self.blank(ledger, tasks[position].index));
            outcome.iter().for_each(|outcome| outcome.fill(&mut row));
            results.entry(index).or_default().push(row);
            Ok(())
        })?;
        let mut middles = Vec::new();
        for (index, mut rounds) in results {
            rounds.sort_by(|a, b| goal.order(a, b));
            // A finalist that fails in any round is out.
            let mut row =
                rounds.swap_remove(if rounds.iter().all(Row::is_ok) { FINAL_ROUNDS / 2 } else { FINAL_ROUNDS - 1 });
            row.add_note(&format!("a finalist: the middle of {FINAL_ROUNDS} interleaved timings"));
            if ledger.output.is_file() {
                ledger.output.push(&row)?;
                ledger.has_superseded = true;
            }
            middles.push((index, row));
        }
        Ok(middles)
    }
}

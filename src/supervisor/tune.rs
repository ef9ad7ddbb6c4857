//! `runner tune`: searches a space within a budget, lets the finalists race, and checks the winner.

use super::ledger::Ledger;
use super::observer::Progress;
use super::resume::KeptRows;
use super::summary::{Summary, headline};
use super::target::Target;
use super::winner::WinnerCheck;
use super::workers::Session;
use crate::analysis::Goal;
use crate::expr::Value;
use crate::protocol::{Effort, Outcome, Task};
use crate::results::Row;
use crate::search::{BATCH, Search};
use crate::support::error::Result;
use indexmap::IndexMap;

const FINALISTS: usize = 5;
const FINAL_ROUNDS: usize = 3;
const FINALIST_NOTE: &str = "a finalist: the middle of 3 interleaved timings";
/// A point that looks this many times worse than the best is not timed to the end.
const HOPELESS: f64 = 1.5;

/// What the user asked of a search.
pub struct Tuning<'a> {
    pub budget: usize,
    pub seed: u64,
    pub by: Option<&'a str>,
}

/// What a finished search has to say.
pub struct Tuned {
    pub title: String,
    pub summary: Summary,
    pub goal: Goal,
    /// Those that stayed `ok`, the winner first.
    pub finalists: Vec<Row>,
    /// The winner's value on each axis.
    pub winner: Vec<(String, Value)>,
}

struct Tuner<'a, 'l> {
    tuning: &'a Tuning<'a>,
    target: &'a Target<'a>,
    kept: &'a KeptRows,
    ledger: &'a mut Ledger<'l>,
    /// Every point so far, by its index.
    rows: IndexMap<u64, Row>,
    has_measured: bool,
    summary: Summary,
}

/// One timing of a finalist.
struct Round {
    row: Row,
    outcome: Outcome,
}

impl Tuning<'_> {
    pub(super) fn run(
        &self,
        target: &Target,
        kept: &KeptRows,
        session: &mut Session,
        ledger: &mut Ledger,
    ) -> Result<Tuned> {
        let rows = IndexMap::new();
        let mut tuner =
            Tuner { tuning: self, target, kept, ledger, rows, has_measured: false, summary: Summary::default() };
        tuner.search(session)?;
        let goal = tuner.goal()?;
        let mut finalists = tuner.checked_finalists(&goal, session)?;
        let Tuner { rows, mut summary, .. } = tuner;
        for row in rows.values() {
            summary.add(row);
        }
        finalists.retain(|index| rows[index].is_ok());
        finalists.sort_by(|a, b| goal.order(&rows[a], &rows[b]));
        let mut winner = Vec::new();
        if let Some(index) = finalists.first() {
            winner.extend(target.space.point(*index).axis_values().map(|(name, value)| (name.into(), value.clone())));
        }
        let finalists = finalists.iter().map(|index| rows[index].clone()).collect();
        Ok(Tuned { title: target.title(), summary, goal, finalists, winner })
    }
}

impl Tuner<'_, '_> {
    fn goal(&self) -> Result<Goal> {
        match self.tuning.by {
            Some(by) => Goal::named(by, self.ledger.header()),
            None => Ok(Goal::default_for(self.rows.values())),
        }
    }

    fn row_of(&self, index: u64, outcome: &Outcome) -> Row {
        let mut row = self.target.blank_row(Target::searched_point(index), &self.ledger.origin, self.ledger.header());
        outcome.fill(&mut row);
        row
    }

    fn search(&mut self, session: &mut Session) -> Result<()> {
        let Tuning { budget, seed, .. } = *self.tuning;
        let space = self.target.space;
        let is_valid = |index| space.point(index).passes_filters().unwrap_or(false);
        let shape = space.axes.iter().map(|values| values.count().max(1)).collect();
        let mut search = Search::new(shape, &is_valid, seed, budget);
        let progress = Progress::start(session.observer(), &self.target.title(), budget.max(self.kept.len()) as u64);
        let mut batch = Vec::new();
        for (index, kept) in self.kept {
            self.rows.insert(*index, Row::clone(&kept.row));
            if kept.is_complete {
                progress.step(&headline(&kept.row));
            } else {
                batch.push(*index);
            }
        }
        loop {
            let best_cost = search.ranked().first().map(|(_, cost)| *cost);
            let effort = effort_beside(best_cost, &self.goal()?);
            self.measure(&batch, &effort, session, &progress)?;
            let goal = self.goal()?;
            for (index, row) in &self.rows {
                search.observe(*index, goal.cost(row));
            }
            batch = search.propose(BATCH.min(budget.saturating_sub(search.tried())));
            if batch.is_empty() {
                return Ok(());
            }
        }
    }

    fn measure(&mut self, batch: &[u64], effort: &Effort, session: &mut Session, progress: &Progress) -> Result<()> {
        let tasks: Vec<Task> =
            batch.iter().map(|&index| Task { index, effort: effort.clone(), ..Task::default() }).collect();
        session.measure(&tasks, &mut |position, outcome| {
            let index = batch[position];
            let row = self.row_of(index, &outcome);
            self.ledger.record(&row, &outcome, self.rows.get(&index))?;
            self.summary.note_diagnostic(&outcome);
            progress.step(&headline(&row));
            self.rows.insert(index, row);
            self.has_measured = true;
            Ok(())
        })
    }

    /// The `ok` points, the best first.
    fn ranked(&mut self, goal: &Goal) -> Vec<u64> {
        self.rows.sort_by(|_, a, _, b| goal.order(a, b));
        self.rows.iter().filter(|(_, row)| goal.cost(row).is_some()).map(|(index, _)| *index).collect()
    }

    /// Finalists whose best has been checked for races. If that puts them all out, the next best get their final.
    fn checked_finalists(&mut self, goal: &Goal, session: &mut Session) -> Result<Vec<u64>> {
        let mut check = WinnerCheck::new(self.target);
        loop {
            let finalists = self.finalists(goal, session)?;
            let mut contenders: Vec<u64> =
                finalists.iter().copied().filter(|index| goal.cost(&self.rows[index]).is_some()).collect();
            if contenders.is_empty() {
                return Ok(finalists);
            }
            // A point that missed the final can lead the file after it, and `best` would name that one.
            for index in self.ranked(goal) {
                let row = &mut self.rows[&index];
                check.check(index, row, session, self.ledger)?;
                if !row.is_ok() {
                    contenders.retain(|contender| *contender != index);
                } else if contenders.contains(&index) {
                    return Ok(finalists);
                } else if contenders.is_empty() {
                    break;
                }
            }
        }
    }

    /// The best points, after their race.
    fn finalists(&mut self, goal: &Goal, session: &mut Session) -> Result<Vec<u64>> {
        let mut ranked = self.ranked(goal);
        let has_raced = |index: &u64| self.rows[index].has_note(FINALIST_NOTE);
        let is_decided = !self.has_measured && ranked.first().is_some_and(has_raced);
        if is_decided {
            ranked.retain(has_raced);
        }
        ranked.truncate(FINALISTS);
        if !is_decided {
            self.race(&ranked, goal, session)?;
        }
        Ok(ranked)
    }

    /// Times the finalists in turn, several times over, and keeps each one's middle result.
    fn race(&mut self, finalists: &[u64], goal: &Goal, session: &mut Session) -> Result<()> {
        let order = finalists.repeat(FINAL_ROUNDS);
        let tasks: Vec<Task> = order.iter().map(|&index| Task { index, ..Task::default() }).collect();
        let mut timings = IndexMap::<u64, Vec<Round>>::new();
        session.measure(&tasks, &mut |position, outcome| {
            let index = order[position];
            timings.entry(index).or_default().push(Round { row: self.row_of(index, &outcome), outcome });
            Ok(())
        })?;
        for (index, mut rounds) in timings {
            rounds.sort_by(|a, b| goal.order(&a.row, &b.row));
            // A finalist that fails in any round is out.
            let chosen = if rounds.iter().all(|round| round.row.is_ok()) { FINAL_ROUNDS / 2 } else { FINAL_ROUNDS - 1 };
            let Round { mut row, outcome } = rounds.swap_remove(chosen);
            row.add_note(FINALIST_NOTE);
            self.ledger.record(&row, &outcome, self.rows.get(&index))?;
            self.rows.insert(index, row);
        }
        Ok(())
    }
}

/// Lets the worker drop a point early that cannot come near the best so far.
fn effort_beside(best_cost: Option<f64>, goal: &Goal) -> Effort {
    let (Some(cost), Some(column)) = (best_cost, goal.own) else { return Effort::Full };
    if !goal.is_natural() {
        return Effort::Full;
    }
    Effort::UnlessWorse { column, value: if goal.higher_is_better { -cost / HOPELESS } else { cost * HOPELESS } }
}

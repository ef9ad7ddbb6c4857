//! `runner tune`: searches a space within a budget, lets the finalists race, and checks the winner.

use super::ledger::Ledger;
use super::observer::Progress;
use super::problems::Problems;
use super::resume::KeptRows;
use super::summary::{Summary, headline};
use super::target::Target;
use super::winner::WinnerCheck;
use super::workers::Session;
use crate::analysis::Goal;
use crate::expr::Value;
use crate::protocol::{Effort, Outcome, Task};
use crate::results::Row;
use crate::search::Search;
use crate::support::error::{Error, Result};
use crate::support::text::counted;
use indexmap::{IndexMap, IndexSet};

const FINALISTS: usize = 5;
const FINAL_ROUNDS: usize = 3;
const FINALIST_NOTE: &str = "a finalist: the middle of 3 interleaved timings";
/// A point that looks this many times worse than the best is not timed to the end.
const HOPELESS: f64 = 1.5;

/// Trying each problem's winner on the others takes at most one part in this many of the budget.
const BUDGET_PER_CROSSED: usize = 4;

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
    /// One for each problem that has a winner.
    pub solved: Vec<Solved>,
    /// All that were tried, but for any that missed its final and only now leads the winner.
    pub rows: Vec<Row>,
}

/// How the final of one problem ended.
pub struct Solved {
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
    problems: &'a Problems,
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
        let problems = &Problems::of(target.space);
        if problems.count() > self.budget as u64 {
            let error = Error::invalid(format!("the budget is too small for {}", counted(problems.count(), "problem")));
            return Err(error.help("raise --budget, or narrow the problem's axes with --set"));
        }
        let (rows, summary) = (IndexMap::new(), Summary::default());
        let mut tuner = Tuner { tuning: self, target, kept, ledger, problems, rows, has_measured: false, summary };
        tuner.search(session)?;
        let goal = tuner.goal()?;
        let mut solved = Vec::new();
        let mut late_leaders = Vec::new();
        for problem in 0..problems.count() {
            let finalists = tuner.checked_finalists(problem, &goal, session)?;
            let mut ranked = tuner.ranked(problem, &goal);
            late_leaders.extend(ranked.iter().copied().take_while(|index| !finalists.contains(index)));
            ranked.retain(|index| finalists.contains(index));
            solved.extend(tuner.solved_by(&ranked));
        }
        let Tuner { mut rows, mut summary, .. } = tuner;
        for row in rows.values() {
            summary.add(row);
        }
        rows.retain(|index, _| !late_leaders.contains(index));
        rows.sort_by_key(|index, _| problems.problem_of(*index));
        Ok(Tuned { title: target.title(), summary, goal, solved, rows: rows.into_values().collect() })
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

    fn solved_by(&self, finalists: &[u64]) -> Option<Solved> {
        let point = self.target.space.point(*finalists.first()?);
        let winner = point.axis_values().map(|(name, value)| (name.into(), value.clone())).collect();
        Some(Solved { finalists: finalists.iter().map(|index| self.rows[index].clone()).collect(), winner })
    }

    fn search(&mut self, session: &mut Session) -> Result<()> {
        let Tuning { budget, seed, .. } = *self.tuning;
        let (space, problems) = (self.target.space, self.problems);
        let progress = Progress::start(session.observer(), &self.target.title(), budget.max(self.kept.len()) as u64);
        let mut incomplete = Vec::new();
        for (index, kept) in self.kept {
            self.rows.insert(*index, Row::clone(&kept.row));
            if kept.is_complete {
                progress.step(&headline(&kept.row));
            } else {
                incomplete.push(*index);
            }
        }
        self.measure(&incomplete, &Effort::Full, session, &progress)?;

        let count = problems.count() as usize;
        let is_valid = |index| space.point(index).passes_filters().unwrap_or(false);
        let validators: Vec<_> = (0..problems.count())
            .map(|problem| move |configuration| is_valid(problems.index(problem, configuration)))
            .collect();
        let mut searches: Vec<Search> = Vec::new();
        for is_valid in &validators {
            searches.push(Search::new(problems.shape_of_configurations(), is_valid, seed, budget / count));
        }
        let for_crossing = (count * (count - 1)).min(budget / BUDGET_PER_CROSSED).min(budget - count);
        self.search_until(budget - for_crossing, &mut searches, session, &progress)?;
        let mut crossed = self.winners_on_other_problems()?;
        crossed.retain(|index| is_valid(*index));
        crossed.truncate(budget.saturating_sub(self.rows.len()));
        self.measure(&crossed, &Effort::Full, session, &progress)?;
        self.search_until(budget, &mut searches, session, &progress)
    }

    /// Gives the problems a batch each in turn, until `total` points are tried or none is left.
    fn search_until(
        &mut self,
        total: usize,
        searches: &mut [Search],
        session: &mut Session,
        progress: &Progress,
    ) -> Result<()> {
        let count = searches.len();
        let mut is_exhausted = vec![false; count];
        while self.rows.len() < total && is_exhausted.contains(&false) {
            let goal = self.goal()?;
            for (index, row) in &self.rows {
                let search = &mut searches[self.problems.problem_of(*index) as usize];
                search.observe(self.problems.configuration_of(*index), goal.cost(row));
            }
            for (problem, search) in searches.iter_mut().enumerate() {
                let share = (total - self.rows.len()).div_ceil(count - problem).min(search.batch());
                if share == 0 || is_exhausted[problem] {
                    continue;
                }
                let batch: Vec<u64> = search
                    .propose(share)
                    .into_iter()
                    .map(|proposed| self.problems.index(problem as u64, proposed))
                    .collect();
                is_exhausted[problem] = batch.is_empty();
                let best_cost = search.ranked().first().map(|(_, cost)| *cost);
                self.measure(&batch, &effort_beside(best_cost, &goal), session, progress)?;
            }
        }
        Ok(())
    }

    /// The points that it takes to tell which of the best configurations so far loses least over all problems.
    fn winners_on_other_problems(&self) -> Result<Vec<u64>> {
        let goal = self.goal()?;
        let mut points = IndexSet::new();
        for problem in 0..self.problems.count() {
            let Some(&best) = self.ranked(problem, &goal).first() else { continue };
            let configuration = self.problems.configuration_of(best);
            points.extend((0..self.problems.count()).map(|other| self.problems.index(other, configuration)));
            if points.len() > self.tuning.budget {
                break;
            }
        }
        Ok(points.into_iter().filter(|index| !self.rows.contains_key(index)).collect())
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

    /// A problem's `ok` points, the best first.
    fn ranked(&self, problem: u64, goal: &Goal) -> Vec<u64> {
        let mut ranked: Vec<u64> = self.rows.keys().copied().collect();
        ranked.retain(|index| self.problems.problem_of(*index) == problem && goal.cost(&self.rows[index]).is_some());
        ranked.sort_by(|a, b| goal.order(&self.rows[a], &self.rows[b]));
        ranked
    }

    /// Finalists whose best has been checked for races. If that puts them all out, the next best get their final.
    fn checked_finalists(&mut self, problem: u64, goal: &Goal, session: &mut Session) -> Result<Vec<u64>> {
        let mut check = WinnerCheck::new(self.target);
        loop {
            let finalists = self.finalists(problem, goal, session)?;
            let mut contenders: Vec<u64> =
                finalists.iter().copied().filter(|index| goal.cost(&self.rows[index]).is_some()).collect();
            if contenders.is_empty() {
                return Ok(finalists);
            }
            // A point that missed the final can lead the file after it, and `best` would name that one.
            for index in self.ranked(problem, goal) {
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
    fn finalists(&mut self, problem: u64, goal: &Goal, session: &mut Session) -> Result<Vec<u64>> {
        let mut ranked = self.ranked(problem, goal);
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

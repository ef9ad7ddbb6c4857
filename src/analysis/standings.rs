//! Who wins a sweep: for each problem, and over all of them.

use super::circumstances::mixed_speeds;
use super::goal::Goal;
use super::group::{SweepName, grouped};
use super::steadiness::doubt_between;
use crate::experiment::is_part_of;
use crate::results::{Column, Row, describe_axes};
use crate::support::error::{Result, unknown};
use indexmap::IndexMap;

/// What the user asks of some rows.
#[derive(Clone, Copy, Default)]
pub struct Question<'a> {
    pub by: Option<&'a str>,
    /// The columns that choose the problem, in place of those that the rows name.
    pub per: &'a [String],
}

/// The winners of one experiment on one device.
pub struct Standings<'a> {
    pub name: SweepName<'a>,
    pub goal: Goal,
    /// The headings that choose the problem. With none, all rows are of one.
    pub problem: Vec<&'a str>,
    pub winners: Vec<Winner<'a>>,
    /// The problems that no `ok` row solves.
    pub unsolved: Vec<String>,
    /// None with one problem, or if no configuration is `ok` for all.
    pub overall: Option<Overall>,
    /// Why the rows may not be rivals at all.
    pub caveat: Option<String>,
}

/// The best row of one problem.
pub struct Winner<'a> {
    /// Such as `n=1024`.
    pub problem: String,
    pub row: &'a Row,
    /// The rows that cannot be told from it, the best first.
    pub ties: Vec<&'a Row>,
    /// Whether some only tie because the device was unsteady.
    pub is_in_doubt: bool,
    pub runner_up: Option<&'a Row>,
    /// How much worse that is.
    pub margin_pct: Option<f64>,
    /// How much worse the overall choice is here.
    pub overall_loss_pct: Option<f64>,
}

/// The configuration whose worst loss against a problem's winner is the least.
pub struct Overall {
    pub configuration: String,
    pub worst_loss_pct: f64,
}

impl<'a> Standings<'a> {
    pub fn of_each_sweep(rows: impl IntoIterator<Item = &'a Row>, question: Question) -> Result<Vec<Self>> {
        grouped(rows, SweepName::of).into_iter().map(|(name, rows)| Self::new(name, &rows, question)).collect()
    }

    fn new(name: SweepName<'a>, rows: &[&'a Row], question: Question) -> Result<Self> {
        let goal = match question.by {
            Some(by) => Goal::named(by, &rows[0].header)?,
            None => Goal::default_for(rows.iter().copied()),
        };
        let problem = problem_headings(rows, question.per)?;
        let mut standings = Self {
            name,
            goal,
            problem,
            winners: Vec::new(),
            unsolved: Vec::new(),
            overall: None,
            caveat: mixed_speeds(rows),
        };
        let mut solved = Vec::new();
        for (problem, mut rows) in grouped(rows.iter().copied(), |row| standings.problem_of(row)) {
            rows.retain(|row| standings.goal.cost(row).is_some());
            rows.sort_by(|a, b| standings.goal.order(a, b));
            if rows.is_empty() {
                standings.unsolved.push(problem);
            } else {
                standings.winners.push(Winner::among(&rows, problem, &standings.goal));
                solved.push(rows);
            }
        }
        if solved.len() > 1 {
            standings.choose_overall(&solved);
        }
        Ok(standings)
    }

    fn problem_of(&self, row: &Row) -> String {
        if self.problem.is_empty() {
            return String::new();
        }
        describe_axes(self.problem.iter().map(|heading| (heading, row.text_under(heading))))
    }

    /// A row's axes without those of the problem.
    pub fn configuration_of(&self, row: &Row) -> String {
        describe_axes(row.axes().filter(|(heading, _)| !self.problem.contains(heading)))
    }

    /// `solved` has the rows of each winner's problem, the best first.
    fn choose_overall(&mut self, solved: &[Vec<&Row>]) {
        let mut losses: IndexMap<String, Vec<f64>> = IndexMap::new();
        for (position, rows) in solved.iter().enumerate() {
            for row in rows {
                let so_far = losses.entry(self.configuration_of(row)).or_default();
                if so_far.len() == position {
                    so_far.extend(self.goal.loss_pct(rows[0], row));
                }
            }
        }
        let worst = |losses: &[f64]| losses.iter().copied().fold(0.0, f64::max);
        losses.retain(|_, losses| losses.len() == solved.len());
        let least = losses.into_iter().min_by(|(_, a), (_, b)| worst(a).total_cmp(&worst(b)));
        let Some((configuration, losses)) = least else { return };
        self.overall = Some(Overall { configuration, worst_loss_pct: worst(&losses) });
        for (winner, loss_pct) in self.winners.iter_mut().zip(losses) {
            winner.overall_loss_pct = Some(loss_pct);
        }
    }

    /// Whether the rows differ in more than their problem, so that there was something to choose.
    pub fn has_contest(&self) -> bool {
        self.winners.iter().any(|winner| winner.runner_up.is_some())
    }
}

/// A linked axis stands for all its fields.
fn problem_headings<'a>(rows: &[&'a Row], per: &[String]) -> Result<Vec<&'a str>> {
    let header = &rows[0].header;
    // A resumed file's latest rows are of the experiment as it is now.
    let latest = rows.iter().max_by_key(|row| row.text(Column::StartedAt)).unwrap_or(&rows[0]);
    let mut names: Vec<&str> = per.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.extend(latest.text(Column::Problem).split_whitespace());
    }
    let mut headings = Vec::new();
    for name in names {
        let parts: Vec<&str> =
            header.names().iter().map(String::as_str).filter(|part| is_part_of(part, name)).collect();
        if parts.is_empty() {
            return Err(unknown("column", name, header.names()));
        }
        headings.extend(parts);
    }
    Ok(headings)
}

impl<'a> Winner<'a> {
    /// `rows` are ranked, and not empty.
    fn among(rows: &[&'a Row], problem: String, goal: &Goal) -> Self {
        let (row, runner_up) = (rows[0], rows.get(1).copied());
        let margin_pct = runner_up.and_then(|other| goal.loss_pct(row, other));
        let mut winner =
            Self { problem, row, ties: Vec::new(), is_in_doubt: false, runner_up, margin_pct, overall_loss_pct: None };
        for other in &rows[1..] {
            if goal.cannot_tell_apart(row, other, 1.0) {
                winner.ties.push(other);
            } else if goal.cannot_tell_apart(row, other, doubt_between(row, other)) {
                winner.ties.push(other);
                winner.is_in_doubt = true;
            }
        }
        winner
    }
}

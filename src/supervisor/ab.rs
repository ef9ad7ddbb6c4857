//! `runner ab`: checks both sides of each pair as a run would, and then has the worker time them in turns.

use super::observer::Progress;
use super::pairing::Pair;
use super::rows::Origin;
use super::workers::{Session, Workers};
use crate::device::ceilings::Ceilings;
use crate::experiment::Space;
use crate::protocol::{Duel, Effort, Options, Outcome, Purpose, Setup, Task, Terms};
use crate::results::{Column, Header, Outputs, Row, Status, Verdict};
use crate::support::digest::random;
use crate::support::error::{Error, Result};
use crate::support::text::printable;
use indexmap::{IndexMap, IndexSet};

/// So few that their pipelines are still remembered when their turn comes.
const PAIRS_AT_ONCE: usize = 32;
const A: usize = 0;
const B: usize = 1;

/// The two experiments on one device, which may be one and the same, and the points to compare.
pub struct Match<'a> {
    pub a: &'a Space,
    pub b: &'a Space,
    pub pairs: Vec<Pair>,
}

/// One pair's row, and whether it counts against B.
pub struct Judged {
    pub row: Row,
    fails: bool,
}

impl Judged {
    pub fn is_regression(&self, any_output: bool) -> bool {
        let differs = self.row.text(Column::Outputs).parse() == Ok(Outputs::Differ);
        self.fails || self.row.text(Column::RatioVerdict).parse() == Ok(Verdict::Slower) || (differs && !any_output)
    }
}

/// All that the matches of one command share.
pub struct Referee<'a> {
    pub terms: Terms,
    pub options: Options,
    pub header: &'a Header,
    pub origin: Origin,
}

impl Referee<'_> {
    /// Gives `record` each pair's row as soon as its turn is over.
    pub fn judge(
        &self,
        game: &Match,
        workers: &mut Workers,
        record: &mut dyn FnMut(Judged) -> Result<()>,
    ) -> Result<()> {
        let device = &*game.b.device;
        let sources = vec![game.a.experiment.source.clone(), game.b.experiment.source.clone()];
        let setup =
            Setup { device: device.clone(), sources, options: self.options.clone(), ceilings: Ceilings::load(device) };
        let mut session = Session::new(workers, setup);
        let title = printable(&format!("{} on {}", game.b.experiment.name, device.title()));
        let progress = Progress::start(session.observer(), &title, game.pairs.len() as u64);
        for pairs in game.pairs.chunks(PAIRS_AT_ONCE) {
            let checked = check(pairs, &mut session)?;
            for pair in pairs {
                let judged =
                    self.judge_pair(game, pair, [&checked[&(A, pair.a)], &checked[&(B, pair.b)]], &mut session)?;
                let row = &judged.row;
                let result = if row.is_ok() { row.text(Column::RatioVerdict) } else { row.status().name() };
                progress.step(&format!("{}: {result}", row.describe()));
                record(judged)?;
            }
        }
        session.close()
    }

    fn judge_pair(&self, game: &Match, pair: &Pair, [a, b]: [&Outcome; 2], session: &mut Session) -> Result<Judged> {
        let mut row = self.origin.row(self.header, &game.b.point(pair.b));
        row.set(Column::Baseline, pair.baseline.as_str());
        row.set(Column::Status, b.status);
        row.set(Column::Reason, b.reason.replace('\n', " "));
        row.set(Column::TimeMs, b.cells.number(Column::TimeMs));
        if a.status != Status::Ok {
            row.add_note(&format!("A is {}: {}", a.status.name(), a.reason.replace('\n', " ")));
        }
        if a.status != Status::Ok || b.status != Status::Ok {
            let is_newly_suspect = b.status == Status::Suspect && a.status != Status::Suspect;
            return Ok(Judged { row, fails: b.status.is_failure() || is_newly_suspect });
        }
        let duel = Duel {
            experiment: A,
            index: pair.a,
            terms: Terms { seed: random(self.terms.seed, pair.b), ..self.terms },
            // Restoring data changes what is in the caches, so both sides get it or neither.
            from_fresh: a.is_timed_fresh || b.is_timed_fresh,
        };
        let task = Task { experiment: B, index: pair.b, purpose: Purpose::Duel(duel), ..Task::default() };
        row.set(Column::TimeMs, None::<f64>);
        session.measure(&[task], &mut |_, outcome| {
            row.set(Column::Status, outcome.status);
            row.set(Column::Reason, outcome.reason.replace('\n', " "));
            row.set(Column::Notes, outcome.notes.join("; "));
            row.set_all(&outcome.cells);
            Ok(())
        })?;
        Ok(Judged { fails: !row.is_ok(), row })
    }
}

/// A short ordinary run of each point, by its side and its index.
fn check(pairs: &[Pair], session: &mut Session) -> Result<IndexMap<(usize, u64), Outcome>> {
    let points: IndexSet<(usize, u64)> = pairs.iter().flat_map(|pair| [(A, pair.a), (B, pair.b)]).collect();
    let mut tasks = Vec::new();
    for &(experiment, index) in &points {
        tasks.push(Task { experiment, index, effort: Effort::Coarse, ..Task::default() });
    }
    let mut outcomes = IndexMap::new();
    session.measure(&tasks, &mut |position, outcome| {
        outcomes.insert(points[position], outcome);
        Ok(())
    })?;
    // An experiment that is at fault wherever it is tried is a bad file, and no regression.
    let mut of_b = outcomes.iter().filter(|((side, _), _)| *side == B).map(|(_, outcome)| &outcome.diagnostic);
    if let Some(Some(diagnostic)) = of_b.next()
        && of_b.all(Option::is_some)
    {
        return Err(Error::rendered(diagnostic));
    }
    Ok(outcomes)
}

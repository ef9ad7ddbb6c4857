//! Whether the declared work counts some that cannot happen.
//!
//! Dead code alone is no fault, and neither is a nominal count above what the code does. It takes both: a gap between
//! the declaration and the live work, and work that is not live to fill it.

use super::account::{Account, FEW_ROUNDS, JobRun, MANY_ROUNDS, amount};
use crate::experiment::{DeclaredWork, WorkKind};
use crate::plan::Launch;
use crate::shader::Location;
use crate::shader::{Evidence, Fate};
use enum_map::EnumMap;
use std::fmt;

/// So much of the declared work must be lost.
const LEAST_SHARE: f64 = 0.1;
/// The gap may be a little less, as a declaration leaves out the live work around its loop.
const LEAST_GAP: f64 = 0.09;
/// Code that is switched off is mostly another variant, which no declaration means. It fills a gap if the declaration
/// is within this share of all the code,
const CLOSE_FIT: f64 = 0.03;
/// or if the gap is larger than a nominal count's, and nothing shows that the output is right without that code.
const GROSS_GAP: f64 = 0.4;
/// A nominal count may have so many operations for each invocation that cost nothing, such as a negation.
const FREE_OPERATIONS: f64 = 2.0;
/// A loop of unknown length is counted if this share of its work is not live.
const SHARE_WORTH_COUNTING: f64 = 0.05;
/// Work that the data has a say in cannot change a verdict while it is below this share of the declared work.
const NEGLIGIBLE_SHARE: f64 = 0.01;

/// What a point says of its work.
#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub work: &'a DeclaredWork<f64>,
    /// Whether its output passed checks that the run was needed for.
    pub is_verified: bool,
}

/// Declared work that cannot happen. It displays as a row's `reason`.
#[derive(Clone, Debug, PartialEq)]
pub struct DeadWork {
    pub kind: WorkKind,
    pub share: f64,
    /// That of most of it,
    pub fate: Fate,
    /// and the line that has most of that.
    pub location: Option<Location>,
}

/// What the code shows without a run.
#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    /// What is lost if every branch that the data decides is taken.
    pub found: Option<DeadWork>,
    /// Whether a counting run could show otherwise.
    pub needs_counts: bool,
}

impl Survey {
    pub fn of(run: JobRun, declared: Declaration) -> Self {
        let mut survey = Self::default();
        let claims = claims(run, declared);
        if !claims.is_empty()
            && let Some(few) = Account::of(run, |_| FEW_ROUNDS)
            && let Some(many) = Account::of(run, |_| MANY_ROUNDS)
        {
            for claim in claims {
                survey.add(claim, &few, &many);
            }
        }
        survey
    }

    fn add(&mut self, claim: Claim, few: &Account, many: &Account) {
        let least = few.amounts(claim.kind);
        let most = many.amounts(claim.kind);
        let has_much_dead = least[Fate::Dead] >= LEAST_SHARE * claim.amount;
        if most == least {
            let found = claim.lost_in(few);
            let is_exact = amount(&few.inexact, claim.kind) < NEGLIGIBLE_SHARE * claim.amount;
            self.needs_counts |= !is_exact && (has_much_dead || found.is_some());
            self.found = self.found.take().or(found);
        } else {
            let in_loops = |fate| most[fate] - least[fate];
            let lost = in_loops(Fate::Dead) + in_loops(Fate::Skipped) + in_loops(Fate::Replaced);
            self.needs_counts |= has_much_dead
                || lost > SHARE_WORTH_COUNTING * in_loops(Fate::Live)
                || least[Fate::Skipped] + least[Fate::Replaced] >= LEAST_SHARE * claim.amount
                || least[Fate::Idle] > 0.0;
        }
    }
}

impl DeadWork {
    /// `lanes` gives the lanes that entered each block of a launch's shader in a counting run.
    pub fn by_counts<'a>(run: JobRun, declared: Declaration, lanes: impl Fn(&Launch) -> &'a [f64]) -> Option<Self> {
        let account = Account::of(run, |launch| Evidence::Counted(lanes(launch)))?;
        claims(run, declared).into_iter().find_map(|claim| claim.lost_in(&account))
    }
}

/// One kind of declared work.
#[derive(Clone, Copy)]
struct Claim {
    kind: WorkKind,
    amount: f64,
    is_verified: bool,
}

fn claims(run: JobRun, declared: Declaration) -> Vec<Claim> {
    // The code does not show how many bytes a draw or a cooperative matrix moves.
    let shows_bytes = |launch: &Launch| launch.program.is_compute() && launch.interface.tiles.is_empty();
    let mut claims = Vec::new();
    for (kind, amount) in declared.work {
        if let Some(amount) = amount.filter(|amount| *amount > 0.0)
            && (kind != WorkKind::Bytes || run.job.timed_launches().all(shows_bytes))
        {
            claims.push(Claim { kind, amount, is_verified: declared.is_verified });
        }
    }
    claims
}

impl Claim {
    fn lost_in(self, account: &Account) -> Option<DeadWork> {
        let shares = account.amounts(self.kind).map(|_, amount| amount / self.amount);
        let gap = 1.0 - shares[Fate::Live];
        let mut filling = EnumMap::<Fate, f64>::default();
        filling[Fate::Dead] = shares[Fate::Dead];
        let is_gross =
            !self.is_verified && gap >= GROSS_GAP && gap * self.amount > FREE_OPERATIONS * account.invocations;
        // No declaration means both an arm and the one that replaces it, so their sum fits only by chance.
        if is_gross || (gap - shares[Fate::Dead] - shares[Fate::Skipped]).abs() <= CLOSE_FIT {
            filling[Fate::Skipped] = shares[Fate::Skipped];
        }
        if is_gross {
            filling[Fate::Replaced] = shares[Fate::Replaced];
        }
        if is_gross && shares[Fate::Idle] > 0.0 {
            filling[Fate::Idle] = (gap - filling.values().sum::<f64>()).max(0.0);
        }
        let filled: f64 = filling.values().sum();
        if gap < LEAST_GAP || filled < LEAST_SHARE {
            return None;
        }
        let (fate, _) = filling.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
        let lines = account.lost_by_line.iter().filter(|((of, _), _)| *of == fate);
        let worst = lines.rev().max_by(|(_, a), (_, b)| amount(a, self.kind).total_cmp(&amount(b, self.kind)));
        let location = worst.map(|((_, location), _)| location.clone());
        Some(DeadWork { kind: self.kind, share: gap.min(filled), fate, location })
    }
}

impl fmt::Display for DeadWork {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let key = self.kind.key();
        write!(out, "{:.0}% of the declared `{key}` cannot happen: ", 100.0 * self.share)?;
        match &self.location {
            Some(Location { file, line }) => write!(out, "the work at {file}:{line}")?,
            None => write!(out, "that work")?,
        }
        let (cause, remedy) = match self.fate {
            Fate::Live | Fate::Dead => ("reaches no store, and is optimised away", "store its result"),
            Fate::Skipped | Fate::Replaced => ("is behind a condition that never holds", "check the constants"),
            Fate::Idle => ("is in a loop that never runs", "check the constants"),
        };
        write!(out, " {cause}; {remedy}, or leave it out of `{key}`")
    }
}

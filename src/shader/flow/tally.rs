//! Adds up a module's work for one invocation of a launch.

use super::places::{Arrival, Test, Way};
use super::rounds::rounds;
use super::terms::Given;
use super::work::Work;
use crate::shader::location::Location;
use crate::shader::mix::Mix;
use std::collections::{HashMap, HashSet};

/// What to go by where the data decides how often code runs.
#[derive(Clone, Copy)]
pub enum Evidence<'a> {
    /// Both sides of such a branch run, and such a loop makes this many rounds.
    Assumed { rounds: f64 },
    /// The lanes that entered each block in a counting run.
    Counted(&'a [f64]),
}

/// What becomes of some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, enum_map::Enum)]
pub enum Fate {
    /// It runs, and reaches a store.
    Live,
    /// It reaches no store.
    Dead,
    /// It is behind a condition that fails for every invocation.
    Skipped,
    /// The same, but other work runs in its place, as in the other arm of an `if`.
    Replaced,
    /// It is in a loop that makes no round, so there is no telling how much it stands for. One round is counted.
    Idle,
}

/// Some work of one invocation.
pub struct Entry<'a> {
    pub fate: Fate,
    pub mix: &'a Mix,
    pub times: f64,
    /// Whether `times` owes nothing to the [`Evidence`].
    pub is_exact: bool,
    pub location: Option<&'a Location>,
}

/// How often control gets to a place.
#[derive(Clone, Copy)]
struct Reach {
    /// `Live` where it does; else `times` is how often it would.
    fate: Fate,
    times: f64,
    /// Whether the data has no say in it,
    is_exact: bool,
    /// and whether it has none since the start of the innermost call or loop.
    is_locally_exact: bool,
    /// Counts are by block, so those of a loop that several calls share cannot be laid to any one of them.
    is_pooled: bool,
    spread: Spread,
}

/// How the visits of a place are spread over the rounds of the unrolled loops around it.
#[derive(Clone, Copy, PartialEq)]
enum Spread {
    NoSuchLoop,
    Even,
    /// The rounds whose work is dead may be just those that do not get here.
    Unknown,
}

struct Reckoning<'a> {
    work: &'a Work,
    push: &'a [u8],
    evidence: Evidence<'a>,
    /// How many calls run each loop, by the label of its header.
    callers: HashMap<Option<u32>, usize>,
    /// The places whose branch always goes to an arm that has work of its own.
    choices: HashSet<usize>,
    reaches: Vec<Reach>,
}

impl Work {
    /// All the work of one invocation that is given these push constants.
    pub fn tally(&self, push: &[u8], evidence: Evidence) -> Vec<Entry<'_>> {
        let choices = self.choices(push);
        let mut reckoning =
            Reckoning { work: self, push, evidence, callers: HashMap::new(), choices, reaches: Vec::new() };
        for place in self.places.iter().filter(|place| matches!(place.arrival, Arrival::Loop { .. })) {
            *reckoning.callers.entry(place.block).or_default() += 1;
        }
        for place in 0..self.places.len() {
            let reach = reckoning.reach(place);
            reckoning.reaches.push(reach);
        }
        let mut entries = Vec::new();
        for portion in &self.portions {
            let Reach { fate, times, is_exact, is_pooled, spread, .. } = reckoning.reaches[portion.place];
            let location = portion.location.as_ref();
            let fate_of_dead = if is_pooled { fate } else { fate.max(Fate::Dead) };
            entries.push(Entry { fate, mix: &portion.live, times, is_exact, location });
            entries.push(Entry { fate: fate_of_dead, mix: &portion.dead, times, is_exact, location });
            if portion.dead_once_unrolled != Mix::default() {
                let fate = if spread == Spread::Unknown { fate } else { fate_of_dead };
                entries.push(Entry { fate, mix: &portion.dead_once_unrolled, times, is_exact, location });
            }
        }
        entries
    }

    fn choices(&self, push: &[u8]) -> HashSet<usize> {
        let mut leads_to_work = vec![false; self.places.len()];
        for portion in &self.portions {
            leads_to_work[portion.place] = true;
        }
        let mut choices = HashSet::new();
        for (position, place) in self.places.iter().enumerate().rev() {
            if !leads_to_work[position] {
                continue;
            }
            match &place.arrival {
                Arrival::Start => {}
                Arrival::With(before) | Arrival::Loop { before, .. } => leads_to_work[*before] = true,
                // What follows the meeting of several arms belongs to none of them.
                Arrival::By(ways) if ways.iter().any(|way| way.from() != ways[0].from()) => {}
                Arrival::By(ways) => {
                    for way in ways {
                        leads_to_work[way.from()] = true;
                        if let Way::When { from, holds } = *way
                            && self.terms.value(holds, Given { push, counter: None }) == Some(1)
                        {
                            choices.insert(from);
                        }
                    }
                }
            }
        }
        choices
    }
}

impl Reckoning<'_> {
    fn reach(&self, place: usize) -> Reach {
        let start = Reach {
            fate: Fate::Live,
            times: 1.0,
            is_exact: true,
            is_locally_exact: true,
            is_pooled: false,
            spread: Spread::NoSuchLoop,
        };
        match &self.work.places[place].arrival {
            Arrival::Start => start,
            Arrival::With(other) => {
                let reach = self.reaches[*other];
                Reach { is_locally_exact: reach.is_locally_exact || self.work.places[place].call == place, ..reach }
            }
            Arrival::By(ways) => self.by_any(ways, place).unwrap_or(start),
            Arrival::Loop { before, test } => {
                let mut reach = self.each_round(self.reaches[*before], *test, place);
                if reach.spread == Spread::NoSuchLoop && self.work.unrolled_loops.binary_search(&place).is_ok() {
                    reach.spread = Spread::Even;
                }
                reach
            }
        }
    }

    fn by_any(&self, ways: &[Way], place: usize) -> Option<Reach> {
        let mut reach = ways.iter().map(|way| self.along(*way)).reduce(Reach::or)?;
        if reach.fate == Fate::Live && !reach.is_locally_exact {
            reach.times = self.counted(place).unwrap_or(reach.times);
        }
        Some(reach)
    }

    fn along(&self, way: Way) -> Reach {
        let (from, holds) = match way {
            Way::Always { from } => (from, Some(1)),
            Way::When { from, holds } => (from, self.work.terms.value(holds, Given { push: self.push, counter: None })),
            Way::Perhaps { from } => (from, None),
        };
        let reach = self.reaches[from];
        match holds {
            Some(0) if self.choices.contains(&from) => Reach { fate: reach.fate.max(Fate::Replaced), ..reach },
            Some(0) => Reach { fate: reach.fate.max(Fate::Skipped), ..reach },
            Some(_) => reach,
            None => reach.inexact(),
        }
    }

    fn each_round(&self, before: Reach, test: Option<Test>, place: usize) -> Reach {
        let most = test.and_then(|test| rounds(&self.work.terms, test, place, self.push));
        let times = |rounds: f64| before.times * rounds;
        match (most, self.evidence) {
            (Some(0), _) => Reach { fate: Fate::Idle, ..before },
            (Some(rounds), _) if before.fate != Fate::Live || test.is_some_and(|test| test.is_only_exit) => {
                Reach { times: times(rounds as f64), is_locally_exact: true, ..before }
            }
            (None, _) if before.fate != Fate::Live => Reach { fate: Fate::Idle, ..before },
            (_, Evidence::Assumed { rounds }) => {
                Reach { times: times(most.map_or(rounds, |most| most as f64)), ..before.inexact() }
            }
            (_, Evidence::Counted(_)) => {
                let is_pooled = before.is_pooled || self.callers[&self.work.places[place].block] > 1;
                Reach { times: self.counted(place).unwrap_or(before.times), is_pooled, ..before.inexact() }
            }
        }
    }

    /// By the visits of its block for each call of its function.
    fn counted(&self, place: usize) -> Option<f64> {
        let Evidence::Counted(lanes) = self.evidence else { return None };
        let lanes_at = |place: usize| lanes.get(*self.work.counters.get(&self.work.places[place].block?)?);
        let call = self.work.places[place].call;
        Some(self.reaches.get(call)?.times * lanes_at(place)? / lanes_at(call)?.max(1.0))
    }
}

impl Reach {
    fn inexact(self) -> Self {
        let spread = if self.spread == Spread::Even { Spread::Unknown } else { self.spread };
        Self { is_exact: false, is_locally_exact: false, spread, ..self }
    }

    /// Where two ways meet. Each was given all that came to their fork, so they do not add up.
    fn or(self, other: Self) -> Self {
        if self.fate != other.fate {
            return if self.fate < other.fate { self } else { other };
        }
        Self { times: self.times.max(other.times), is_pooled: self.is_pooled || other.is_pooled, ..self.inexact() }
    }
}

//! The branches and loops that constants decide, alike in every call of their function.

use super::places::{Arrival, Place, Test, Way};
use super::terms::{Formula, Given, Terms};
use super::walk::Walk;
use crate::shader::globals::Globals;
use crate::shader::types::{Resolver, Specialisation};
use rspirv::dr;
use rspirv::spirv::Word;
use std::collections::HashMap;
use std::hash::Hash;

/// Only a point that is counted pays for this walk, and a driver takes far longer over the probes that it saves.
const EFFORT_FACTOR: usize = 16;
/// No driver unrolls a longer loop whole.
const MOST_REPEATS: u64 = 1 << 14;

/// What is known of a module's control flow before it runs. Blocks go by their labels.
#[derive(Debug, Default)]
pub struct Decisions {
    /// Whether the branch from one block to another is always or never taken.
    pub branches: HashMap<(Word, Word), bool>,
    /// How often the test of each loop lets it go on, by its header. It may still be left by another way.
    pub repeats: HashMap<Word, u64>,
}

impl Decisions {
    /// Nothing is known of code that cannot be followed.
    pub fn of(module: &dr::Module, entry: Word, globals: &Globals, values: &Specialisation) -> Self {
        let resolver = &mut Resolver::new(globals, values);
        let mut walk = Walk::new(module, entry, resolver);
        walk.most_effort *= EFFORT_FACTOR;
        match walk.through(entry, resolver) {
            Some(walk) => Self::at(&walk.places, &walk.terms),
            None => Self::default(),
        }
    }

    fn at(places: &[Place], terms: &Terms) -> Self {
        let mut walks: HashMap<Word, usize> = HashMap::new();
        let mut branches: HashMap<_, Vec<_>> = HashMap::new();
        let mut loops: HashMap<_, Vec<_>> = HashMap::new();
        for (position, place) in places.iter().enumerate() {
            let Some(block) = place.block else { continue };
            if let Arrival::Loop { test, .. } = &place.arrival {
                loops.entry(block).or_default().push(test.and_then(|test| repeats(terms, test, position)));
                continue;
            }
            *walks.entry(block).or_default() += 1;
            let Arrival::By(ways) = &place.arrival else { continue };
            // Several cases of a switch may lead to one block.
            for ways in ways.chunk_by(|a, b| a.from() == b.from()) {
                let Some(from) = places[ways[0].from()].block else { continue };
                branches.entry((from, block)).or_default().push(is_taken(terms, ways));
            }
        }
        branches.retain(|(from, _), answers| walks.get(from) == Some(&answers.len()));
        Self { branches: unanimous(branches), repeats: unanimous(loops) }
    }
}

/// The answers that every call gave alike.
fn unanimous<K: Eq + Hash, V: Copy + PartialEq>(answers: HashMap<K, Vec<Option<V>>>) -> HashMap<K, V> {
    let mut agreed = HashMap::new();
    for (question, answers) in answers {
        if let Some(&Some(first)) = answers.first()
            && answers.iter().all(|answer| *answer == Some(first))
        {
            agreed.insert(question, first);
        }
    }
    agreed
}

/// Whether any of the ways is taken, if constants decide that.
fn is_taken(terms: &Terms, ways: &[Way]) -> Option<bool> {
    let mut is_taken = false;
    for way in ways {
        let Way::When { holds, .. } = *way else { return None };
        is_taken |= terms.constant(Some(holds))? != 0;
    }
    Some(is_taken)
}

/// Follows the counter round by round, as an answer that is only likely would spoil exact counts.
fn repeats(terms: &Terms, test: Test, place: usize) -> Option<u64> {
    if terms.in_first_round(test.stays, place, &[])? == 0 {
        return Some(0);
    }
    let carried = terms.counter_in(test.stays, place)?;
    let Formula::Carried { first, next: Some(next), .. } = terms.formula(carried) else { return None };
    let given = |counter| Given { push: &[], counter: Some((carried, counter)) };
    let mut counter = terms.value(first, Given::default())?;
    for repeats in 1..=MOST_REPEATS {
        counter = terms.value(next, given(counter))?;
        if terms.value(test.stays, given(counter))? == 0 {
            return Some(repeats);
        }
    }
    None
}

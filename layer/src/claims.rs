//! Chooses the dispatches to save.
//!
//! The copies must be recorded with a dispatch, before anyone knows whether it will be submitted. So a few command buffers
//! may claim one launch at a time, and a claim lapses with its command buffer.

use crate::recording::{Launch, MOST_VARIANTS, Program};
use std::collections::HashMap;
use std::sync::Arc;

const MOST_CLAIMS: usize = 3;
/// A dispatch that changes nothing cannot show that a replay is right, so later ones get a try too.
const MOST_TRIES: usize = 4;

/// A first dispatch is often a warm-up with little to do. It is replaced once so many have taken so many times as long.
const SLOWER_DISPATCHES: usize = 3;
const FAR_SLOWER: f64 = 4.0;

/// Counts against a launch and its family while it lives.
pub struct Claim {
    _counted: [Arc<()>; 2],
}

#[derive(Default)]
struct Progress {
    /// One count for each living claim, and one of its own.
    claims: Arc<()>,
    tries: usize,
    /// For a launch 0 or 1, and for a family its launches.
    saved: usize,
    is_settled: bool,
    /// The time of the dispatch that was saved, and how many have since been far slower.
    saved_ms: Option<f64>,
    slower: usize,
}

impl Progress {
    fn claims(&self) -> usize {
        Arc::strong_count(&self.claims) - 1
    }
}

/// Launches that differ only in push constants, and in their size if that is indirect.
#[derive(PartialEq, Eq, Hash)]
struct Family {
    program: Arc<Program>,
    groups: Option<[u32; 3]>,
}

impl Family {
    fn of(launch: &Launch) -> Self {
        Self { program: launch.program.clone(), groups: (!launch.is_indirect).then_some(launch.groups) }
    }
}

/// How far each launch is from being saved.
#[derive(Default)]
pub struct Claims {
    launches: HashMap<Launch, Progress>,
    families: HashMap<Family, Progress>,
}

/// What came of a dispatch that was claimed.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Changed,
    Unchanged,
    Refused,
}

impl Claims {
    /// None if this dispatch need not be saved.
    pub fn claim(&mut self, launch: &Launch) -> Option<Claim> {
        let family = self.families.entry(Family::of(launch)).or_default();
        if family.saved >= MOST_VARIANTS || family.claims() >= MOST_VARIANTS * MOST_CLAIMS {
            return None;
        }
        // Which launch an indirect dispatch is shows only once it has run.
        if launch.is_indirect {
            let has_room = family.tries + family.claims() < MOST_VARIANTS * MOST_CLAIMS;
            return has_room.then(|| Claim { _counted: [family.claims.clone(), Arc::default()] });
        }
        let own = self.launches.entry(launch.clone()).or_default();
        let is_wanted = !own.is_settled && own.claims() < MOST_CLAIMS;
        is_wanted.then(|| Claim { _counted: [family.claims.clone(), own.claims.clone()] })
    }

    /// Whether the copies of a claimed dispatch that has run are still of use.
    pub fn is_wanted(&mut self, launch: &Launch) -> bool {
        let family = self.families.entry(Family::of(launch)).or_default();
        family.tries += 1;
        match self.launches.get(launch) {
            Some(own) if own.is_settled => false,
            Some(own) if own.saved > 0 => true,
            _ => family.saved < MOST_VARIANTS,
        }
    }

    /// For every dispatch that has run, as it may show that another should be saved.
    pub fn see(&mut self, launch: &Launch, ms: Option<f64>) {
        match self.launches.get_mut(launch) {
            Some(own) => {
                own.slower += usize::from(own.saved_ms.is_some_and(|saved_ms| ms > Some(FAR_SLOWER * saved_ms)));
                own.is_settled &= own.slower < SLOWER_DISPATCHES || own.tries >= MOST_TRIES;
            }
            None if launch.is_indirect => {
                let family = self.families.entry(Family::of(launch)).or_default();
                if family.saved < MOST_VARIANTS {
                    family.tries = 0;
                    self.launches.insert(launch.clone(), Progress::default());
                }
            }
            None => {}
        }
    }

    pub fn is_saved(&self, launch: &Launch) -> bool {
        self.launches.get(launch).is_some_and(|own| own.saved > 0)
    }

    pub fn note(&mut self, launch: &Launch, outcome: Outcome, ms: Option<f64>) {
        let own = self.launches.entry(launch.clone()).or_default();
        // A refusal counts too, or a program that cannot be saved would be tried with every frame's constants.
        if own.tries == 0 {
            self.families.entry(Family::of(launch)).or_default().saved += 1;
        }
        own.tries += 1;
        if outcome != Outcome::Refused {
            own.saved = 1;
        }
        if outcome == Outcome::Changed {
            own.saved_ms = ms;
            own.slower = 0;
        }
        own.is_settled = outcome == Outcome::Changed || own.tries >= MOST_TRIES;
    }
}

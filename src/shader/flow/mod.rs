//! Where a shader's data goes: through calls, variables, components and shared memory, after specialisation.
//!
//! A [`walk`] goes through the code once and builds a [`graph`] of scalar values. What is behind a store is live, and
//! what is behind a branch or an index steers it. Wherever the walk cannot tell, values depend on more, never less.

mod control;
mod decisions;
mod frame;
mod graph;
mod loops;
mod memory;
mod operate;
mod outline;
mod parts;
mod places;
mod pointer;
mod rounds;
mod tally;
mod terms;
#[cfg(test)]
mod tests;
mod unroll;
mod walk;
mod work;

use super::costs::Costs;
use super::globals::Globals;
use super::spirv;
use super::types::{Resolver, Specialisation};
use crate::support::cache::Memo;
pub use decisions::Decisions;
pub(super) use outline::{Outline, is_componentwise, merge_of};
pub(super) use parts::Splits;
use rspirv::dr;
use rspirv::spirv::{Decoration, Word};
use std::collections::HashMap;
use std::sync::Arc;
pub use tally::{Entry, Evidence, Fate};
use unroll::Unrolled;
use walk::Walk;
pub use work::Work;

/// Enough for the points that are compiled together. One that is forgotten is only worked out again.
const REMEMBERED_FLOWS: usize = 256;

/// What a shader does with the contents of a buffer or an image. Where that is unclear, it does all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ContentUse {
    /// By a load, a sample or an atomic.
    pub is_read: bool,
    pub is_written: bool,
    /// Whether what is read can decide a branch or a loop.
    pub steers_control: bool,
    /// Whether it can decide where a buffer, an image or shared memory is accessed.
    pub steers_address: bool,
}

impl ContentUse {
    const ANY: Self = Self { is_read: true, is_written: true, steers_control: true, steers_address: true };

    pub fn add(&mut self, other: Self) {
        self.is_written |= other.is_written;
        self.is_read |= other.is_read;
        self.steers_control |= other.steers_control;
        self.steers_address |= other.steers_address;
    }
}

/// What following an entry point's data found.
#[derive(Debug)]
pub struct Flow {
    /// By set and binding. None if the code could not be followed.
    bound: Option<HashMap<(u32, u32), ContentUse>>,
    /// The use of all that is reached by address.
    pub addressed: ContentUse,
    /// None if the code could not be followed.
    pub work: Option<Work>,
}

impl Flow {
    const UNKNOWN: Self = Self { bound: None, addressed: ContentUse::ANY, work: None };

    fn of(module: &dr::Module, entry: Word, globals: &Globals, values: &Specialisation) -> Self {
        let resolver = &mut Resolver::new(globals, values);
        let Some(walk) = Walk::new(module, entry, resolver).through(entry, resolver) else {
            return Self::UNKNOWN;
        };
        let [read, control, address] =
            [&walk.ends.reads, &walk.ends.conditions, &walk.ends.addresses].map(|ends| walk.graph.behind(ends));
        let stored_images = walk.graph.behind(&walk.ends.stored_images);
        let use_of = |contents| ContentUse {
            is_written: walk.ends.stored.contains(&contents) || stored_images.has(contents),
            is_read: read.has(contents),
            steers_control: control.has(contents),
            steers_address: address.has(contents),
        };
        let mut bound: HashMap<_, ContentUse> = HashMap::new();
        for &(variable, contents) in &walk.contents {
            let Some(binding) = globals.number(variable, Decoration::Binding) else { continue };
            let set = globals.number(variable, Decoration::DescriptorSet).unwrap_or(0);
            bound.entry((set, binding)).or_default().add(use_of(contents));
        }
        let addressed = use_of(walk.addressed);
        let unrolled = Unrolled::after(&walk, module, entry, resolver).unwrap_or_default();
        let work = Work::of(walk, unrolled, module, entry, Costs::new(module, globals, values));
        Self { bound: Some(bound), addressed, work: Some(work) }
    }

    /// The use of what is bound there.
    pub fn use_of(&self, set: u32, binding: u32) -> ContentUse {
        match &self.bound {
            Some(bound) => bound.get(&(set, binding)).copied().unwrap_or_default(),
            None => ContentUse::ANY,
        }
    }
}

/// The flow of one entry point, for any values of its specialisation constants.
pub enum Flows {
    Fixed(Arc<Flow>),
    /// The words are kept, as they are far smaller than the parsed module.
    BySpecialisation {
        words: Vec<u32>,
        entry: Word,
        known: Memo<Specialisation, Arc<Flow>>,
    },
}

impl Flows {
    /// For a module that has no specialisation constants.
    pub fn fixed(module: &dr::Module, entry: Word, globals: &Globals) -> Self {
        Self::Fixed(Arc::new(Flow::of(module, entry, globals, &Specialisation::new())))
    }

    pub fn by_specialisation(words: Vec<u32>, entry: Word) -> Self {
        Self::BySpecialisation { words, entry, known: Memo::new(REMEMBERED_FLOWS) }
    }

    pub fn get(&self, globals: &Globals, values: &Specialisation) -> Arc<Flow> {
        match self {
            Self::Fixed(flow) => flow.clone(),
            Self::BySpecialisation { words, entry, known } => known.get(values.clone(), || match spirv::parse(words) {
                Ok(module) => Arc::new(Flow::of(&module, *entry, globals, values)),
                Err(_) => Arc::new(Flow::UNKNOWN),
            }),
        }
    }
}

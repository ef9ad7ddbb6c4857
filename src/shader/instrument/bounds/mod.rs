//! The probe that keeps accesses within their arrays and buffers, and reports those that were not.
//!
//! [`Checks`] lists what must hold of a module's accesses. Many checks can be settled from what a launch is given;
//! the copy makes those that stay open.

mod addresses;
mod guards;
mod proof;
mod ranges;
mod report;
mod runaway;
mod tracer;
mod verdicts;

pub use super::accesses::Origin;
use super::accesses::{Access, Accesses, Extent, Length, Listing, Step};
use super::rewriter::Rewriter;
use super::{entry_function, spirv};
use crate::shader::globals::Globals;
use crate::shader::location::Location;
use crate::shader::module::Module;
use crate::shader::types::{Resolver, Specialisation};
use crate::support::error::{Error, Result};
pub use proof::{Given, Need, Span};
use ranges::Formulas;
pub use ranges::Inputs;
pub use report::{Excess, Fault, Report};
use rspirv::spirv::{StorageClass, Word};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use tracer::Tracer;

/// The pipeline that a module is checked for.
pub struct Rules<'a> {
    pub values: &'a Specialisation,
    /// The length of each array of descriptors, by set and binding.
    pub descriptor_counts: BTreeMap<(u32, u32), u32>,
    /// The sets and bindings of buffers so large that a driver may give a wrong length for them.
    pub huge_buffers: BTreeSet<(u32, u32)>,
    /// Whether robust buffer access makes it legal to go past a binding's end.
    pub is_robust: bool,
    /// Whether the compiler may have turned a guarded load into a load and a choice.
    pub may_load_eagerly: bool,
}

/// One thing that must hold of an access. A step is named by its position among the pointer's.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Test {
    /// The caller's indices were in range.
    Inherited,
    Index(usize),
    /// A cooperative matrix ends within the array that it starts in.
    TileEnd(usize),
    Texel,
    /// The bytes lie in one of the job's buffers.
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Check {
    access: usize,
    test: Test,
}

/// All that must hold for an entry point to stay within bounds. A check is named by its position.
pub struct Checks {
    accesses: Vec<Access>,
    checks: Vec<Check>,
    formulas: Formulas,
    /// Where in the push constants an address stands, by the id of the pointer that it becomes.
    pushed_addresses: HashMap<Word, u64>,
    /// The count of descriptors at each set and binding whose sizes the host lists,
    listed_bindings: BTreeMap<(u32, u32), u32>,
    /// and the largest of them.
    most_descriptors: u32,
    /// Why some access has no checks, or too few.
    pub gap: Option<Error>,
}

/// Where a check is in the shader, and what it is about.
pub struct Site<'a> {
    pub location: Option<&'a Location>,
    pub origin: &'a Origin,
    /// The struct member that holds the array.
    pub member: Option<&'a str>,
}

impl Checks {
    pub fn of(original: &Module, rules: &Rules) -> Result<Self> {
        let module = spirv::parse(&original.code)?;
        let globals = Globals::of(&module);
        let listing = Listing::of(&module, entry_function(&module, original)?, &globals);
        let mut resolver = Resolver::new(&globals, rules.values);
        let Accesses { followed: mut accesses, mut gap } = Accesses::of(&listing, &mut resolver);
        let mut tracer = Tracer::new(&listing, &mut resolver);
        let mut checks = Vec::new();
        let mut pushed_addresses = HashMap::new();
        for (position, access) in accesses.iter_mut().enumerate() {
            if !rules.may_load_eagerly {
                access.conditions.clear();
            }
            let (tests, missing) = tests_of(access, rules);
            checks.extend(tests.into_iter().map(|test| Check { access: position, test }));
            gap = gap.or(missing.map(Error::unsupported));
            let pointer = &access.pointer;
            for step in &pointer.steps {
                tracer.trace(step.index.id);
            }
            if pointer.origin == Origin::Address
                && let Some(offset) = tracer.push_offset(pointer.root)
            {
                pushed_addresses.insert(pointer.root, offset);
            }
        }
        let mut listed_bindings = rules.descriptor_counts.clone();
        listed_bindings.retain(|binding, count| *count > 1 || rules.huge_buffers.contains(binding));
        let most_descriptors = listed_bindings.values().copied().max().unwrap_or(1);
        Ok(Self {
            accesses,
            checks,
            formulas: tracer.formulas,
            pushed_addresses,
            listed_bindings,
            most_descriptors,
            gap,
        })
    }

    /// A copy of `original` that makes the checks which `needs` has open. It takes a [`Self::blank_report`] for `buffers` spans
    /// at `binding` of set 0.
    pub fn guard(&self, original: &Module, needs: &[Need], binding: u32, buffers: usize) -> Result<Module> {
        let module = spirv::parse(&original.code)?;
        let entry = entry_function(&module, original)?;
        let globals = Globals::of(&module);
        let shader = module.clone();
        let listing = Listing::of(&shader, entry, &globals);
        let mut rewriter = Rewriter::new(module, entry, &globals);
        let probe = guards::Probe { checks: self, needs, listing: &listing, entry, binding, buffers };
        probe.add_to(&mut rewriter).map_err(|_| Error::unsupported("the shader's control flow cannot be rewritten"))?;
        Module::new(&rewriter.finish(), &[], Some(&original.reflection.entry), None)
    }

    /// Whether `other` has the same checks in the same order, as another compilation of the same source should.
    pub fn is_like(&self, other: &Self) -> bool {
        let shapes = |access: &Access| (std::mem::discriminant(&access.effect), access.pointer.class);
        self.checks == other.checks && self.accesses.iter().map(shapes).eq(other.accesses.iter().map(shapes))
    }

    pub fn site(&self, check: usize) -> Site<'_> {
        let Check { access, test } = self.checks[check];
        let Access { location, pointer, .. } = &self.accesses[access];
        let member = match test {
            Test::Index(step) | Test::TileEnd(step) => pointer.steps[step].member.as_deref(),
            _ => None,
        };
        Site { location: location.as_ref(), origin: &pointer.origin, member }
    }
}

/// The tests of an access in the order in which they are made, and the reason if one is missing.
/// It settles the length of an array of descriptors too.
fn tests_of(access: &mut Access, rules: &Rules) -> (Vec<Test>, Option<&'static str>) {
    let pointer = &mut access.pointer;
    let is_tile = matches!(access.extent, Extent::Tile { .. });
    let is_bound = matches!(pointer.class, StorageClass::Uniform | StorageClass::StorageBuffer);
    // Cooperative matrices have a feature of their own for this.
    let is_covered = rules.is_robust && is_bound && !is_tile;
    let mut tests = Vec::new();
    let mut missing = None;
    if pointer.is_inherited {
        tests.push(Test::Inherited);
    }
    for (position, step) in pointer.steps.iter_mut().enumerate() {
        if let (Length::Descriptors(count @ None), Origin::Binding { set, binding }) =
            (&mut step.length, &pointer.origin)
        {
            *count = rules.descriptor_counts.get(&(*set, *binding)).map(|count| (*count).into());
        }
        match step.length {
            Length::Descriptors(None) => missing = Some("an array of descriptors is passed to a function"),
            Length::Fixed(_) | Length::RestOfBuffer { .. } if is_covered => {}
            Length::Open => {}
            _ => tests.push(Test::Index(position)),
        }
    }
    let is_array = |step: &&Step| !matches!(step.length, Length::Descriptors(_));
    match access.extent {
        _ if pointer.origin == Origin::Address => tests.push(Test::Address),
        Extent::Tile { .. } if pointer.steps.iter().filter(is_array).count() == 1 => {
            tests.push(Test::TileEnd(pointer.steps.len() - 1));
        }
        Extent::Tile { .. } => {
            missing = Some("a cooperative matrix lies in nested arrays, so only its start is checked");
        }
        Extent::Texel { .. } if !rules.is_robust => tests.push(Test::Texel),
        _ => {}
    }
    (tests, missing)
}

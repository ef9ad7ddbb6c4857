//! The probe that records the addresses which a sample of workgroups touches.
//!
//! Every workgroup runs, but only the sampled ones write a log. A [`Layout`] says which those are and how much room
//! each has. The shader reads that from its buffer, so one pipeline serves every dispatch and every layout.

mod exchanges;
mod layout;
mod log;
mod operands;
mod record;
mod recorder;
mod sites;
mod stamp;
#[cfg(test)]
mod tests;
mod uses;

use super::accesses::Listing;
use super::rewriter::{Built, Rewriter};
use super::splice::Place;
use super::{entry_function, spirv};
use crate::shader::globals::Globals;
use crate::shader::module::Module;
use crate::shader::types::{Resolver, Specialisation};
use crate::support::error::{Error, Result};
pub use layout::{Demand, Layout, strata};
pub use log::{Bound, BoundBuffer};
use operands::Operands;
pub use record::{AccessKind, Lane, Request, Site, Space, Trace, TracedWorkgroup};
use recorder::Recorder;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::LoopControl;
use sites::{Home, Watched};
use stamp::Stamp;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// The pipeline that a module is traced for.
pub struct Target<'a> {
    pub values: &'a Specialisation,
    /// A free binding in set 0, for the log.
    pub binding: u32,
    /// The invocations in a workgroup.
    pub invocations: u32,
    /// The sets and bindings of the storage buffers.
    pub storage_buffers: BTreeSet<(u32, u32)>,
}

/// The copy of a module that records its accesses, and what it takes to read its logs.
pub struct Probe {
    /// None if there is no access to record.
    pub module: Option<Arc<Module>>,
    pub sites: Vec<Site>,
    /// Why the first access that has no site has none.
    pub left_out: Option<String>,
    /// One for each site.
    homes: Vec<Home>,
    stamp: Stamp,
}

impl Probe {
    pub fn new(original: &Module, target: &Target) -> Result<Self> {
        let shader = spirv::parse(&original.code)?;
        let entry = entry_function(&shader, original)?;
        let globals = Globals::of(&shader);
        let listing = Listing::of(&shader, entry, &globals);
        let mut resolver = Resolver::new(&globals, target.values);
        let watched = Watched::of(&listing, &mut resolver, &target.storage_buffers)?;
        let stamp = Stamp::new(watched.accesses.len(), watched.has_subgroup_barriers());
        let mut module = None;
        if !watched.accesses.is_empty() {
            let mut rewriter = Rewriter::new(shader.clone(), entry, &globals);
            let writer = Writer { listing: &listing, watched: &watched, stamp, target, entry };
            writer.add_to(&mut rewriter).map_err(|cause| Error::runtime(format!("cannot add the log: {cause}")))?;
            module = Some(Arc::new(Module::new(&rewriter.finish(), &[], Some(&original.reflection.entry), None)?));
        }
        let (sites, homes) = watched.accesses.into_iter().map(|one| (one.site, one.home)).unzip();
        Ok(Self { module, sites, left_out: watched.left_out, homes, stamp })
    }
}

/// Puts a call of the recorder before each access and each barrier.
struct Writer<'a> {
    listing: &'a Listing<'a>,
    watched: &'a Watched,
    stamp: Stamp,
    target: &'a Target<'a>,
    entry: u32,
}

impl Writer<'_> {
    fn add_to(&self, rewriter: &mut Rewriter) -> Built<()> {
        let function_count = rewriter.code.module_ref().functions.len();
        let recorder = Recorder::new(rewriter, self.target, self.stamp)?;
        rewriter.replace_entry(&[recorder.start, self.entry])?;
        let mut sites_at: HashMap<Place, Vec<usize>> = HashMap::new();
        for (site, watched) in self.watched.accesses.iter().enumerate() {
            sites_at.entry(watched.access.place).or_default().push(site);
        }
        let operands = Operands { listing: self.listing };
        rewriter.rewrite(function_count, |rewriter, place, instruction| {
            for &site in sites_at.get(&place).into_iter().flatten() {
                let watched = &self.watched.accesses[site];
                let [low, high] = operands.words(rewriter, watched, &instruction)?;
                let tag = operands.tag(rewriter, watched, Stamp::tag_of(site))?;
                recorder.record(rewriter, tag, low, high)?;
            }
            if let Some(scope) = self.watched.barriers.get(&place) {
                recorder.pass_barrier(rewriter, *scope)?;
            }
            rewriter.keep(with_unroll_hint_reversed(instruction))
        })
    }
}

/// The hint was meant for a body without the recorder in it. Unrolled now, the loop can keep a driver busy for a long
/// time, and some unroll it unasked.
fn with_unroll_hint_reversed(mut instruction: Instruction) -> Instruction {
    for operand in &mut instruction.operands {
        if let Operand::LoopControl(control) = operand
            && control.contains(LoopControl::UNROLL)
        {
            control.toggle(LoopControl::UNROLL | LoopControl::DONT_UNROLL);
        }
    }
    instruction
}

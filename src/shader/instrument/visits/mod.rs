//! The probe that counts the subgroups and lanes that enter each basic block.
//!
//! Most blocks need no code of their own, as a [`derivation`] gives their visits from those of others. The rest get
//! [`probes`], whose counts end in a [`table`].

mod derivation;
mod paths;
mod probes;
mod table;
#[cfg(test)]
mod tests;

use super::blocks::{Block, ControlFlow, Target};
use super::entry_function;
use super::rewriter::Rewriter;
use crate::shader::flow::Decisions;
use crate::shader::globals::Globals;
use crate::shader::module::Module;
use crate::shader::spirv;
use crate::support::error::{Error, Result};
use derivation::Derivation;
use paths::Paths;
use probes::Subject;
use std::sync::Arc;
use table::Slots;

/// A driver's time grows much faster than a shader's branches. With counters in more, it can take minutes.
const MOST_PROBES: usize = 2000;

/// How often a block was entered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Visits {
    pub subgroups: f64,
    pub lanes: f64,
    /// The entries by that `SubgroupId` which entered most often, summed over workgroups. In a draw, all entries.
    pub busiest: f64,
}

/// A module that counts the subgroups and lanes that enter each basic block.
pub struct Instrumented {
    pub module: Arc<Module>,
    /// The entry point's first block comes first.
    pub blocks: Vec<Block>,
    derivation: Derivation,
    slots: Slots,
}

impl Instrumented {
    /// The size of the buffer of zeros to bind for the counters.
    pub fn counter_bytes(&self) -> u64 {
        self.slots.buffer_bytes()
    }

    /// The visits of each block, from that buffer after a run.
    pub fn visits(&self, counters: &[u8]) -> Result<Vec<Visits>> {
        let mut visits = vec![Visits::default(); self.blocks.len()];
        for table in self.slots.read(counters) {
            if !table.is_whole() {
                let error = Error::unsupported("the driver ended a loop early, and may have in the timed runs too");
                return Err(error.help("Mesa 22.3 allows an invocation 65,535 rounds in all; make the loops shorter"));
            }
            let subgroups = self.for_every_block(&table.subgroups);
            let lanes = self.for_every_block(&table.lanes);
            for (block, visits) in visits.iter_mut().enumerate() {
                visits.subgroups += subgroups[block];
                visits.lanes += lanes[block];
                visits.busiest = visits.busiest.max(subgroups[block]);
            }
        }
        Ok(visits)
    }

    fn for_every_block(&self, by_slot: &[f64]) -> Vec<f64> {
        let mut counts = vec![0.0; self.blocks.len()];
        for (block, count) in self.slots.blocks().zip(by_slot) {
            counts[block] = *count;
        }
        self.derivation.complete(&mut counts);
        counts
    }
}

pub fn instrument(original: &Module, target: &Target) -> Result<Instrumented> {
    let module = spirv::parse(&original.code)?;
    let stage = original.reflection.stage;
    let entry = entry_function(&module, original)?;
    let globals = Globals::of(&module);
    let flow = ControlFlow::of(&module, entry, &globals, target);
    if flow.blocks.is_empty() {
        return Err(spirv::malformed("the entry point has no code"));
    }
    let paths = Paths::new(&flow, &Decisions::of(&module, entry, &globals, target.values));
    let derivation = Derivation::of(&paths);
    let slots = Slots::new(&paths, &derivation, stage);

    if slots.blocks().count() > MOST_PROBES {
        return Err(Error::unsupported(format!(
            "counters in over {MOST_PROBES} branches could take minutes to compile"
        )));
    }

    let mut rewriter = Rewriter::new(module, entry, &globals);
    probes::add(&mut rewriter, &Subject { entry, stage, flow: &flow, binding: target.binding }, &slots)
        .map_err(|cause| Error::runtime(format!("cannot add the counters: {cause}")))?;
    let module = Arc::new(Module::new(&rewriter.finish(), &[], Some(&original.reflection.entry), None)?);
    Ok(Instrumented { module, blocks: flow.blocks, derivation, slots })
}

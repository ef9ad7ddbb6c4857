//! Makes a copy of a module that reports what it does as it runs.
//!
//! A probe is a module that adds its own buffer, function and calls through the one [`Rewriter`], and that reads
//! its buffer after the run. [`visits`] is the probe that counts who enters each block, and [`bounds`] the one that
//! guards the [`accesses`] to memory.

mod accesses;
mod blocks;
pub mod bounds;
mod rewriter;
mod splice;
pub mod trace;
mod visits;

use super::globals::Globals;
use super::module::Module;
use super::spirv::{self, word};
use crate::support::error::{Error, Result};
use blocks::ControlFlow;
pub use blocks::{Block, Target};
use rewriter::Rewriter;
use rspirv::dr;
use rspirv::spirv::Word;
use std::sync::Arc;
pub use visits::Visits;

/// A module that counts the subgroups and lanes that enter each basic block.
pub struct Instrumented {
    pub module: Arc<Module>,
    /// The entry point's first block comes first.
    pub blocks: Vec<Block>,
}

impl Instrumented {
    /// The size of the buffer of zeros to bind for the counters.
    pub fn counter_bytes(&self) -> u64 {
        visits::buffer_bytes(self.blocks.len())
    }

    /// The visits of each block, from that buffer after a run.
    pub fn visits(&self, counters: &[u8]) -> Vec<Visits> {
        visits::read(counters, self.blocks.len())
    }
}

/// The id of the function that `original` starts in. `parsed` is its code.
fn entry_function(parsed: &dr::Module, original: &Module) -> Result<Word> {
    Ok(word(spirv::entry_point(parsed, Some(&original.reflection.entry))?, 1).unwrap_or(0))
}

pub fn instrument(original: &Module, target: &Target) -> Result<Instrumented> {
    let module = spirv::parse(&original.code)?;
    let name = Some(original.reflection.entry.as_str());
    let entry = entry_function(&module, original)?;
    let globals = Globals::of(&module);
    let ControlFlow { blocks, positions } = ControlFlow::of(&module, entry, &globals, target);
    if blocks.is_empty() {
        return Err(spirv::malformed("the entry point has no code"));
    }
    let mut rewriter = Rewriter::new(module, entry, &globals);
    visits::add_probe(&mut rewriter, &positions, blocks.len(), target.binding)
        .map_err(|cause| Error::runtime(format!("cannot add the counters: {cause}")))?;
    Ok(Instrumented { module: Arc::new(Module::new(&rewriter.finish(), &[], name, None)?), blocks })
}

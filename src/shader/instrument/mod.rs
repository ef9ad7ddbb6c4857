//! Makes a copy of a module that reports what it does as it runs.
//!
//! A probe is a module that adds its own buffer, function and calls through the one [`rewriter`], and that reads
//! its buffer after the run. [`visits`] is the probe that counts who enters each block, [`bounds`] the one that
//! guards the [`accesses`] to memory, and [`trace`] the one that records their addresses.

mod accesses;
mod blocks;
pub mod bounds;
mod rewriter;
mod splice;
pub mod trace;
mod visits;

use super::module::Module;
use super::spirv::{self, word};
use crate::support::error::Result;
pub(super) use blocks::file_names;
pub use blocks::{Block, Target};
use rspirv::dr;
use rspirv::spirv::Word;
pub use visits::{Instrumented, Visits, instrument};

/// The id of the function that `original` starts in. `parsed` is its code.
fn entry_function(parsed: &dr::Module, original: &Module) -> Result<Word> {
    Ok(word(spirv::entry_point(parsed, Some(&original.reflection.entry))?, 1).unwrap_or(0))
}

//! What the targets in `fuzz/` feed. Not part of a normal build.
//!
//! Each function takes any bytes, must return, and says whether it accepted them.

use crate::analysis::{self, Comparison, Question, Standings, Style};
use crate::device::Device;
use crate::experiment::{Experiment, ExperimentFile, Space};
use crate::expr::{Expr, Value};
use crate::report;
use crate::results::Table;
use crate::shader::instrument::bounds::{Checks, Given, Inputs, Rules};
use crate::shader::{Macro, Module, Options, Request, ShaderSource, Specialisation, Stage, instrument};
use crate::support::error::{Place, Result};
use crate::support::files;
use std::sync::Arc;

// These keep one input quick.
const MOST_POINTS: u64 = 10_000;
const MOST_MACRO_REPEATS: u64 = 4;
const LARGEST_BLOCK_WRITTEN: u64 = 4096;

/// The text of an experiment file.
pub fn experiment(bytes: &[u8]) -> bool {
    is_accepted(try_experiment(bytes))
}

/// A macro's code, a second macro's code and a source, separated by `~`.
pub fn macros(bytes: &[u8]) -> bool {
    is_accepted(try_macros(bytes))
}

/// A SPIR-V module.
pub fn spirv(bytes: &[u8]) -> bool {
    is_accepted(try_spirv(bytes))
}

/// A file of results.
pub fn csv(bytes: &[u8]) -> bool {
    is_accepted(try_csv(bytes))
}

fn is_accepted(result: Result<()>) -> bool {
    if let Err(error) = &result {
        // An error quotes the input, so wording it must not panic either.
        error.render();
    }
    result.is_ok()
}

fn try_experiment(bytes: &[u8]) -> Result<()> {
    let file = ExperimentFile { path: "fuzz.toml".into(), text: files::decode(bytes)?, ..Default::default() };
    let space = Space::new(Arc::new(Experiment::parse(file)?), Arc::new(Device::generic()), MOST_POINTS)?;
    for index in [0, space.size() - 1] {
        let point = space.point(index);
        point.describe();
        // The requirements are tried even where a filter fails.
        let filtered = point.passes_filters();
        point.check_requirements()?;
        filtered?;
    }
    Ok(())
}

fn try_macros(bytes: &[u8]) -> Result<()> {
    let text = files::decode(bytes)?;
    let mut parts = text.splitn(3, '~');
    let mut options = Options { workgroup: Some([8, 1, 1]), ..Options::plain(Stage::Compute) };
    let repeat = bytes.len() as u64 % (MOST_MACRO_REPEATS + 1);
    for name in ["A", "B"] {
        let Some(code) = parts.next() else { break };
        let code = Expr::template(code, &Place::whole("fuzz", code))?.per_element(&vec![("n", Value::Int(3))])?;
        options.macros.push(Macro { name: name.into(), code, repeat });
    }
    let source = Arc::new(ShaderSource::inline(parts.next().unwrap_or("").into(), "fuzz".as_ref(), 1));
    let request = Request { source, include: Vec::new(), options };
    request.text(&request.definitions()?, true);
    Ok(())
}

fn try_spirv(bytes: &[u8]) -> Result<()> {
    let module = Module::new(bytes, &[], None, None)?;
    let values = Specialisation::from([(0, 5)]);
    let interface = module.reflection.interface(&values)?;
    let bound_blocks = interface.bindings.iter().map(|binding| &binding.block);
    for block in bound_blocks.chain(&interface.push) {
        if block.size < LARGEST_BLOCK_WRITTEN {
            block.listing();
            let ones = Value::list(block.members().iter().map(|_| Value::list([1u32; 4])));
            // Most blocks refuse these values, which says nothing of the module.
            let _ = block.write(&ones, 0, &mut Vec::new());
        }
    }
    let target = instrument::Target {
        values: &values,
        binding: 9,
        subgroup_size: 32,
        invocations: 256,
        texel_bytes: Default::default(),
    };
    instrument::instrument(&module, &target)?;
    let rules = Rules {
        huge_buffers: [(0, 1)].into(),
        values: &values,
        descriptor_counts: Default::default(),
        is_robust: false,
        may_load_eagerly: true,
    };
    let checks = Checks::of(&module, &rules)?;
    let mut needs = checks.no_needs();
    let inputs = Inputs { push: bytes, workgroup: interface.workgroup, groups: Some([2; 3]) };
    checks.add_needs(&Given { inputs, bound_bytes: Default::default(), buffers: &[] }, &mut needs);
    checks.guard(&module, &needs, 9, 1)?;
    Ok(())
}

fn try_csv(bytes: &[u8]) -> Result<()> {
    let rows = Table::parse(bytes)?.rows;
    report::page(&rows, &[]);
    for standings in Standings::of_each_sweep(&rows, Question::default())? {
        standings.render(Style::Markdown);
    }
    analysis::json(&rows);
    analysis::merge(rows.clone());
    let comparison = Comparison::new(&rows, &rows, analysis::Rules::default())?;
    comparison.render(Style::Markdown);
    report::page(&comparison.rows("old").1, &[]);
    Ok(())
}

/// Property tests try the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 64, rng_seed, failure_persistence: None, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use crate::shader::{Compiler, Stage};
    use crate::support::digest::random;

    const TRIALS: u64 = 400;
    const BYTES_DAMAGED: u64 = 3;

    /// `sample` with a few of its bytes replaced by others of its own.
    fn damaged(sample: &[u8], trial: u64) -> Vec<u8> {
        let mut damaged = sample.to_vec();
        for hit in 0..BYTES_DAMAGED {
            let to = random(trial, hit) as usize % sample.len();
            let from = random(trial, hit + BYTES_DAMAGED) as usize % sample.len();
            damaged[to] = sample[from];
        }
        damaged
    }

    /// A whole sample is accepted, and damage to it is refused or accepted but never panics.
    fn survives_damage(target: fn(&[u8]) -> bool, sample: &[u8]) {
        assert!(target(sample));
        let mut refused = 0;
        for trial in 0..TRIALS {
            if !target(&damaged(sample, trial)) {
                refused += 1;
            }
        }
        assert!(refused > 0);
    }

    #[test]
    fn each_target_survives_damaged_samples() {
        survives_damage(super::experiment, include_bytes!("../experiments/matmul.toml"));
        survives_damage(super::macros, b"x += ${i * n}; // a\n~A A~/* c */ #version 450\nvoid main() { B }");
        survives_damage(super::csv, b"experiment,device,n,status,time_ms,axes\ne,d,1,ok,1.5,n\ne,d,2,ok,2.5,n\n");
        let module = Compiler::new(None).built_in(include_str!("../shaders/matmul.comp"), Stage::Compute).unwrap();
        survives_damage(super::spirv, &module.bytes());
    }
}

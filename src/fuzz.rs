//! What the targets in `fuzz/` feed: each takes any bytes, and must return. Not part of a normal build.

use crate::analysis;
use crate::device::Device;
use crate::experiment::{self, Experiment, Space};
use crate::expr::{Expr, Value};
use crate::report;
use crate::results::{Row, Sheet};
use crate::shader::{self, Macro, Module, Options, Request, Specialisation, Stage, instrument};
use crate::support::error::{Place, Result};
use crate::support::files;
use std::sync::Arc;

fn attempt(work: impl FnOnce() -> Result<()>) -> bool {
    work().map_err(|error| error.render()).is_ok()
}

pub fn experiment(bytes: &[u8]) -> bool {
    attempt(|| {
        let source =
            experiment::ExperimentFile { path: "fuzz.toml".into(), text: files::decode(bytes)?, ..Default::default() };
        let space = Space::new(Arc::new(Experiment::parse(source)?), Arc::new(Device::generic()), 10_000)?;
        [0, space.size() - 1].into_iter().map(|index| space.point(index)).try_for_each(|point| {
            point.describe();
            point.passes_filters().and(point.check_requirements())
        })
    })
}

/// A macro's code, a second macro's code and a source, separated by `~`.
pub fn macros(bytes: &[u8]) -> bool {
    attempt(|| {
        let text = files::decode(bytes)?;
        let mut parts = text.splitn(3, '~');
        let mut options = Options { workgroup: Some([8, 1, 1]), ..Options::plain(Stage::Compute) };
        for (name, code) in ["A", "B"].into_iter().zip(&mut parts) {
            let code = Expr::template(code, &Place::whole("fuzz", code))?.per_element(&vec![("n", Value::Int(3))])?;
            options.macros.push(Macro { name: name.into(), code, repeat: bytes.len() as u64 % 5 });
        }
        let source = Arc::new(shader::ShaderSource::inline(parts.next().unwrap_or("").into(), "fuzz".as_ref(), 1));
        let request = Request { source, include: Vec::new(), options };
        request.definitions().map(|definitions| drop(request.text(&definitions, true)))
    })
}

pub fn spirv(bytes: &[u8]) -> bool {
    attempt(|| {
        let (module, values) = (Module::new(bytes, &[], None, None)?, Specialisation::from([(0, 5)]));
        let interface = module.reflection.interface(&values)?;
        for block in interface
            .bindings
            .iter()
            .map(|binding| &binding.block)
            .chain(&interface.push)
            .filter(|block| block.size < 4096)
        {
            let ones = Value::list(block.members().iter().map(|_| Value::list([1u32; 4])));
            let _ = (block.listing(), block.write(&ones, 0, &mut Vec::new()));
        }
        let target =
            instrument::Target { values: &values, binding: 9, subgroup_size: 32, texel_bytes: Default::default() };
        instrument::instrument(&module, &target).map(drop)
    })
}

pub fn csv(bytes: &[u8]) -> bool {
    attempt(|| {
        let rows: Vec<Row> = Sheet::new(&files::decode(bytes)?)?.rows().collect::<Result<_>>()?;
        report::page(&rows);
        analysis::best(&rows, None)?;
        analysis::merge(rows.clone());
        analysis::Comparison::new(&rows, &rows, 5.0, false).map(|comparison| drop(comparison.render(true)))
    })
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

    /// A whole sample is accepted, and damage to it is refused or accepted but never panics.
    fn survives_damage(target: fn(&[u8]) -> bool, sample: &[u8]) {
        assert!(target(sample));
        let refused = (0..400).filter(|&trial| {
            let mut damaged = sample.to_vec();
            for hit in 0..3 {
                damaged[random(trial, hit) as usize % sample.len()] =
                    sample[random(trial, hit + 3) as usize % sample.len()];
            }
            !target(&damaged)
        });
        assert!(refused.count() > 0);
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

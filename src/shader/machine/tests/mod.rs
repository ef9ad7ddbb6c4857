mod arrays;
mod chains;
mod staging;
mod work;

use super::price::Price;
use super::{Chain, Latencies, LineForecast, Model};
use crate::shader::instrument::{Block, Target, Visits, instrument};
use crate::shader::{Compiler, Module, Options, Request, ShaderSource, Specialisation, Stage};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

const DECLARATIONS: &str = "#version 460
    #extension GL_EXT_control_flow_attributes : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(push_constant) uniform Inputs { uint n, never; float y, z; };
    layout(binding = 0) buffer A { float a[]; };
    layout(binding = 1) buffer B { float b[]; };
    layout(binding = 2) buffer U { uint u[]; };
    layout(binding = 3, rgba32f) uniform image2D picture;
    layout(constant_id = 0) const uint SIZE = 8;
    layout(constant_id = 1) const float SCALE = 1.0;
    shared uint tile[256];
    float step_on(float x) { return x * y + z; }
    float scaled(float x, float by) { return x * by; }
    void add_to(inout float sums[8], uint at, float x) { sums[at] += x; }
    void main() { uint id = gl_GlobalInvocationID.x; float x = a[id];
";

/// The line that a test's code starts on.
const FIRST_LINE: u32 = 16;
const LATENCIES: Latencies = Latencies { arithmetic: 4.0, transcendental: 16.0, buffer_load: 400.0, shared_load: 30.0 };

/// A kernel that has `id` and a loaded `x`, and stores `x` after its own code.
struct Kernel {
    module: Arc<Module>,
    values: Specialisation,
    blocks: Vec<Block>,
    visits: Vec<Visits>,
}

impl Kernel {
    /// `forks` are the rounds of each loop and the share that takes each `if`, in the order of the source.
    fn new(code: &str, forks: &[f64]) -> Self {
        Self::specialised(code, forks, Specialisation::new())
    }

    fn specialised(code: &str, forks: &[f64], values: Specialisation) -> Self {
        let module = compiled(code, false);
        let texel_bytes = HashMap::from([((0, 3), 16)]);
        let target = Target { values: &values, binding: 4, subgroup_size: 32, invocations: 256, texel_bytes };
        let blocks = instrument(&module, &target).unwrap().blocks;
        let visits = visits(&blocks, forks);
        Self { module, values, blocks, visits }
    }

    fn lines(&self) -> Vec<LineForecast> {
        Model::of(&self.module, &self.values).unwrap().lines(&self.blocks, &self.visits)
    }

    /// For one invocation.
    fn total(&self) -> Price {
        let mut total = Price::default();
        for line in self.lines() {
            let LineForecast { mix, instructions, integer_multiplies, indexed_bytes, .. } = line;
            let price = Price { mix, instructions, integer_multiplies, indexed_bytes, other: line.other_instructions };
            total.add(&price, self.visits[line.block].lanes);
        }
        total
    }

    fn chain(&self) -> Chain {
        Model::of(&self.module, &self.values).unwrap().chain(&self.visits, &LATENCIES).unwrap()
    }
}

fn compiled(code: &str, optimize: bool) -> Arc<Module> {
    let text = format!("{DECLARATIONS}{code}\nb[id] = x; }}");
    let source = Arc::new(ShaderSource::inline(text, Path::new("kernel"), 1));
    let options = Options { lines: true, optimize, ..Options::plain(Stage::Compute) };
    Compiler::new(None).compile(&Request { source, include: Vec::new(), options }).module.clone().unwrap()
}

/// Those of one invocation. A loop's rounds are not made fewer by a `break` in it.
fn visits(blocks: &[Block], forks: &[f64]) -> Vec<Visits> {
    let mut counts = vec![0.0; blocks.len()];
    counts[0] = 1.0;
    let mut forks = forks.iter();
    let mut entries = HashMap::new();
    for (position, block) in blocks.iter().enumerate() {
        if block.is_loop {
            entries.insert(block.merge.unwrap(), counts[position]);
            counts[position] *= forks.next().unwrap() + 1.0;
        }
        let count = counts[position];
        for &callee in &block.callees {
            counts[callee] += count;
        }
        match block.successors[..] {
            [only] if only > position => counts[only] += count,
            [taken, other] => {
                let left = entries.get(&other).copied().unwrap_or_else(|| count * (1.0 - forks.next().unwrap()));
                counts[taken] += count - left;
                counts[other] += left;
            }
            _ => {}
        }
    }
    assert!(forks.next().is_none(), "there are more forks than the code has");
    counts.into_iter().map(|count| Visits { subgroups: count, lanes: count, busiest: count }).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, slack: f64, code: &str) {
    assert!((found - expected).abs() <= slack + 1e-6, "{found} is not {expected}: {code}");
}

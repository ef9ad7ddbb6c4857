//! Which jobs need a guarded copy, and which can share one.

use super::*;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space};
use rspirv::spirv::Op;

/// For each value of `n`, the copy of a shader that runs `body` in 256 invocations; none if it needs none.
fn copies(body: &str, values: &[u32]) -> Vec<Option<Arc<Module>>> {
    let text = format!(
        r#"[sweep]
n = {values:?}
[kernel]
code = """
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Floats {{ float at[]; }};
layout(push_constant) uniform Inputs {{ Floats far; uint n; }};
layout(binding = 0) buffer A {{ float a[]; }};
shared float slots[64];
void main() {{ uint i = gl_GlobalInvocationID.x; {body}; }}"""
workgroup = 64
groups = 4
push = {{ far = "address('a')", n = "n" }}
[buffers]
a = {{ type = "f32", length = "n" }}"#
    );
    let file = ExperimentFile { path: "e.toml".into(), text, ..ExperimentFile::default() };
    let experiment = Arc::new(Experiment::parse(file).unwrap());
    let most = u64::from(u32::MAX);
    let device =
        Device { max_buffer_bytes: most, max_allocation_bytes: most, memory_bytes: 4 * most, ..Device::generic() };
    let space = Space::new(experiment, Arc::new(device), MOST_SWEPT_POINTS).unwrap();
    let inputs = plan::Inputs::new(Compiler::new(None));
    let maker = GuardMaker::default();
    let mut modules = Vec::new();
    for index in 0..space.size() {
        let point = space.point(index);
        let guards = maker.guards(&point, &plan::plan(&point, &inputs).job.unwrap());
        assert_eq!(guards.note, None);
        modules.push(guards.copies.values().next().map(|copy| copy.module.clone()));
    }
    modules
}

#[test]
fn a_copy_is_made_only_where_an_index_may_be_out_of_range() {
    let fitting = [
        ("a[9] = 1", 10),
        ("a[i] = 1", 256),
        ("a[2 * i + 1] = a[n - 1]", 512),
        ("a[uint(a[0]) % 100] = 1", 100),
        ("slots[gl_LocalInvocationIndex] = 1; a[i >> 6] = slots[i & 63]", 4),
        ("far.at[3] = 1", 4),
        ("far.at[i] = 1", 256),
    ];
    for (body, length) in fitting {
        let needs_copy: Vec<bool> = copies(body, &[length - 1, length]).iter().map(Option::is_some).collect();
        assert_eq!(needs_copy, [true, false], "{body}");
    }
    for body in ["a[i - 1] = 1", "i += n; a[i] = 1", "a[uint(a[0])] = 1", "if (n > 9) i = n; a[i] = 1"] {
        assert!(copies(body, &[1000])[0].is_some(), "{body}");
    }
}

#[test]
fn points_that_differ_in_lengths_and_push_constants_share_a_copy() {
    let modules = copies("if (i < n) a[i] = far.at[i]", &[10, 11, 200]);
    let digests: Vec<Digest> = modules.into_iter().map(|module| module.unwrap().digest).collect();
    assert!(digests.iter().all(|digest| *digest == digests[0]));
}

fn count_of(opcode: Op, module: &Module) -> usize {
    let module = rspirv::dr::load_words(&module.code).unwrap();
    module.all_inst_iter().filter(|instruction| instruction.class.opcode == opcode).count()
}

#[test]
fn the_driver_is_not_asked_for_the_length_of_a_huge_buffer() {
    let modules = copies("a[uint(a[0])] = 1", &[(1 << 29) - 1, 1 << 29]);
    let asked: Vec<usize> = modules.iter().flatten().map(|module| count_of(Op::ArrayLength, module)).collect();
    assert_eq!(asked, [1, 0]);
}

#[test]
fn the_copy_does_not_search_for_the_buffer_of_a_pushed_address() {
    let choices = |body| count_of(Op::Select, copies(body, &[10])[0].as_ref().unwrap());
    assert!(choices("far.at[i] = 1") < choices("Floats moved = far; if (i > 5) moved = Floats(far); moved.at[i] = 1"));
}

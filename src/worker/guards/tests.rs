//! Which jobs need a guarded copy, and which can share one.

use super::*;
use crate::experiment::{Experiment, ExperimentFile, MOST_SWEPT_POINTS, Space};

/// For each value of `n`, the digest of the copy of a shader that runs `body` in 256 invocations; none if it needs none.
fn copies(body: &str, values: &[u32]) -> Vec<Option<Digest>> {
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
    let space = Space::new(experiment, Arc::new(Device::generic()), MOST_SWEPT_POINTS).unwrap();
    let inputs = plan::Inputs::new(Compiler::new(None));
    let maker = GuardMaker::default();
    let mut digests = Vec::new();
    for index in 0..space.size() {
        let point = space.point(index);
        let guards = maker.guards(&point, &plan::plan(&point, &inputs).job.unwrap());
        assert_eq!(guards.note, None);
        digests.push(guards.copies.values().next().map(|copy| copy.module.digest));
    }
    digests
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
    let digests = copies("if (i < n) a[i] = far.at[i]", &[10, 11, 200]);
    assert!(digests[0].is_some() && digests.iter().all(|digest| *digest == digests[0]));
}

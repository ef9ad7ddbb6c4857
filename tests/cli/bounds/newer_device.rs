//! What only the newer lavapipe can show.

use super::*;

/// Debian's lavapipe ends every loop by itself, and has no cooperative matrices.
fn with_newer_device() -> Sandbox {
    let mut sandbox = Sandbox::with_two_devices();
    let drivers = &mut sandbox.environment[0].1;
    drivers.truncate(drivers.find(':').unwrap());
    sandbox
}

const SEARCHES: &[Case] = &[
    ("uint k = i; while (a[k] != 101) k++; sums[i] = k", "timeout", "load out of bounds: `a` at index"),
    ("uint k = i; while (true) { if (a[k] == 101) break; k++; } sums[i] = k", "timeout", "a loop did not end"),
    ("uint k = i; do k++; while (a[k] != 101); sums[i] = k", "timeout", "a loop did not end"),
    ("uint k = lane; while (a[k] != 101) k++; sums[i] = k", "ok", ""),
    ("uint k = i; while (a[k] > 0) k++; sums[i] = k", "suspect", "load out of bounds"),
];

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn a_search_that_runs_off_its_array_is_ended() {
    let sandbox = with_newer_device();
    sandbox.write("k.comp", DECLARATIONS);
    for optimize in [false, true] {
        sandbox.write("e.toml", sweep_of(SEARCHES, "k.comp", &format!("optimize = {optimize}{RESOURCES}")));
        assert_cases(&sandbox, SEARCHES);
    }
}

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn each_lane_is_held_against_the_descriptor_that_it_chose() {
    let source = "#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) buffer Part { float first; float at[]; } parts[];
layout(binding = 1) uniform sampler2D pictures[];
void main() { uint i = gl_LocalInvocationID.x; BODY; }";
    let rest = r#"workgroup = 8
groups = 1
bind = { parts = ["short", "long"], pictures = ["x", "x"] }
[buffers]
short = { type = "f32", length = 8 }
long = { type = "f32", length = 9 }
[images]
x = { format = "r32f", extent = [4, 4] }
[measure]
max_time_s = 0"#;
    let cases = [
        ("parts[nonuniformEXT(i % 2)].at[i] = 1", "ok", ""),
        ("parts[nonuniformEXT(1 - i % 2)].at[i] = 1", "wrong", "`short` (member `at`) at index 7, of length 7"),
        ("parts[1].at[i] = texture(pictures[nonuniformEXT(i % 3)], vec2(0)).x", "suspect", "`pictures` at index 2"),
    ];
    let sandbox = with_newer_device();
    sandbox.write("k.comp", source).write("e.toml", sweep_of(&cases, "k.comp", rest));
    assert_cases(&sandbox, &cases);
}

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn cooperative_matrices_are_checked_to_their_last_element() {
    let source = "#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(binding = 0) buffer A { float16_t a[]; };
layout(binding = 0) buffer Quads { uvec4 quads[]; };
void main() {
    coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, a, 0, 8, 0);
    BODY;
}";
    let rest = "workgroup = 'device.subgroup_size'\ngroups = 1\n[buffers]\na = { type = 'f16', length = 128 }\n\
        [measure]\nmax_time_s = 0";
    let cases = [
        ("coopMatStore(m, a, 8, 16, 0)", "ok", ""),
        ("coopMatStore(m, a, 16, 16, 1)", "wrong", "`a` at index 135, of length 128"),
        ("coopMatLoad(m, quads, 8, 1, 0); coopMatStore(m, a, 0, 8, 0)", "ok", ""),
        ("coopMatLoad(m, quads, 9, 1, 0); coopMatStore(m, a, 0, 8, 0)", "suspect", "at index 16, of length 16"),
    ];
    let sandbox = with_newer_device();
    sandbox.write("k.comp", source).write("e.toml", sweep_of(&cases, "k.comp", rest));
    assert_cases(&sandbox, &cases);
}

//! Kernels that read what their last run left.

use crate::sandbox::{Row, Sandbox, number};

const FRESH: &str = "timed on fresh data";

/// An experiment over `left`, which holds 4,096 counts of 2,000; `keys` may add to its table.
fn over_counts(body: &str, keys: &str) -> String {
    format!(
        "[kernel]
workgroup = 64
extent = 512
code = '''
layout(binding = 0) buffer Left {{ uint left[]; }};
layout(binding = 1) buffer Sink {{ float sink[]; }};
float spin(uint rounds) {{
    float x = gl_GlobalInvocationID.x;
    for (; rounds > 0; rounds--) x = x * 0.5 + 1;
    return x;
}}
void main() {{ uint i = gl_GlobalInvocationID.x; {body} }}'''
[buffers]
left = {{ type = 'u32', length = 4096, init = 2000 {keys} }}
sink = {{ type = 'f32', length = 4096 }}
[measure]
max_time_s = 0.05
min_samples = 5"
    )
}

fn only_row(experiment: &str) -> Row {
    let row = Sandbox::new().measure(experiment, 0).remove(0);
    assert_eq!(row["status"], "ok", "{row:?}");
    row
}

#[test]
fn work_that_the_first_run_uses_up_is_timed_on_fresh_data_unless_it_is_to_persist() {
    let body = "sink[i] = spin(10 * left[i]); left[i] = 0;";
    let unset = only_row(&over_counts(body, ""));
    let persisting = only_row(&over_counts(body, ", reset = false"));
    let restored = only_row(&over_counts(body, ", reset = true"));
    assert!(unset["notes"].contains(FRESH) && unset["notes"].contains("`left`"), "{unset:?}");
    assert!(!persisting["notes"].contains(FRESH) && !restored["notes"].contains(FRESH));
    assert!(number(&unset, "time_min_ms") > 5.0 * number(&persisting, "time_min_ms"), "{unset:?} {persisting:?}");
    assert_ne!(unset["point_id"], persisting["point_id"]);
}

#[test]
fn a_buffer_that_is_only_written_or_only_read_is_left_alone() {
    for body in ["sink[i] = spin(left[i]);", "sink[left[i]] = 1;", "left[i] = i; sink[i] = 2;"] {
        assert!(!only_row(&over_counts(body, ""))["notes"].contains("fresh"), "{body}");
    }
}

#[test]
fn a_list_that_is_appended_to_never_meets_its_old_count() {
    let body = "for (int n = 0; n < 4; n++) sink[atomicAdd(left[0], 1)] = 1;";
    let row = only_row(&over_counts(body, ""));
    assert!(row["notes"].contains("what a run leaves in `left` may move"), "{row:?}");
}

#[test]
fn what_a_set_up_pass_or_a_later_pass_wrote_is_restored_too() {
    let experiment = "
[[kernel]]
timed = false
code = 'layout(binding = 0) buffer Left { uint left; }; void main() { left = 20000; }'
[[kernel]]
workgroup = 64
extent = 512
code = '''
layout(binding = 0) readonly buffer Left { uint left; };
layout(binding = 1) writeonly buffer Sink { float sink[]; };
void main() {
    float x = gl_GlobalInvocationID.x;
    for (uint k = 0; k < left; k++) x = x * 0.5 + 1;
    sink[gl_GlobalInvocationID.x] = x;
}'''
[[kernel]]
copy = { from = 'zero', to = 'left' }
[buffers]
left = { type = 'u32', length = 1 }
zero = { type = 'u32', length = 1 }
sink = { type = 'f32', length = 4096 }
[measure]
max_time_s = 0.05";
    assert!(only_row(experiment)["notes"].contains(FRESH));
}

#[test]
fn an_image_is_restored_like_a_buffer() {
    let experiment = "
[kernel]
workgroup = [8, 8]
extent = [32, 16]
code = '''
layout(binding = 0, r32ui) uniform uimage2D left;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    float x = at.x;
    for (uint k = imageLoad(left, at).x; k > 0; k--) x = x * 0.5 + 1;
    imageStore(left, at, uvec4(x));
}'''
[images]
left = { format = 'r32ui', extent = [32, 16], init = { random = [15000, 20000] } }
[measure]
max_time_s = 0.05";
    assert!(only_row(experiment)["notes"].contains(FRESH));
}

#[test]
fn a_count_is_taken_for_cleared_only_if_a_copy_replaces_all_of_its_buffer() {
    let append = "
[[kernel]]
workgroup = 64
code = '''
layout(binding = 0) buffer Queue { uint count, rejected; };
layout(binding = 1) writeonly buffer List { uint list[]; };
void main() { list[atomicAdd(count, 1)] = rejected; }'''
[buffers]
Queue = { type = 'u32', length = 2 }
zeros = { type = 'u32', length = 2 }
list = { type = 'u32', length = 64 }
[measure]
max_time_s = 0";
    let partly = "code = 'layout(binding = 0) buffer Queue { uint count, rejected; }; void main() { rejected = 0; }'";
    assert!(only_row(&format!("[[kernel]]\n{partly}{append}"))["notes"].contains(FRESH));
    let wholly = "copy = { from = 'zeros', to = 'Queue' }";
    assert!(!only_row(&format!("[[kernel]]\n{wholly}{append}"))["notes"].contains(FRESH));
}

//! `groups = "auto"` beside other passes and checks.

use crate::sandbox::{Sandbox, column, number};

const FIXED_THEN_AUTO: &str = "
[sweep]
rounds = [20, 2000]
[[kernel]]
code = 'layout(binding = 0) buffer B { float sink; }; void main() { sink = 0.5; }'
[[kernel]]
workgroup = 32
groups = 'auto'
code = '''
layout(binding = 0) buffer B { float sink; };
void main() {
    float x = gl_GlobalInvocationID.x * 1e-6;
    for (int n = 0; n < ${rounds}; n++) x = x * x + 0.1;
    if (x == 0.37) sink = x;
}'''
[buffers]
sink = { type = 'f32', length = 1 }
[measure]
max_time_s = 0
auto_ms = 20";

#[test]
fn a_row_counts_the_invocations_of_the_pass_that_was_sized() {
    let rows = Sandbox::new().measure(FIXED_THEN_AUTO, 0);
    for row in &rows {
        assert_eq!(row["workgroup_x"], "32");
        assert_eq!(number(row, "invocations"), 32.0 * number(row, "groups_x") * number(row, "groups_y"));
    }
    assert!(number(&rows[0], "invocations") > number(&rows[1], "invocations"), "{rows:?}");
}

const COUNTED: &str = "
[sweep]
size = [64, 16, 32]
step = [1, 2]
[kernel]
workgroup = 'size'
groups = 'auto'
code = 'layout(binding = 0) buffer B { uint count; }; void main() { atomicAdd(count, ${step}); }'
[buffers]
count = { type = 'u32', length = 1 }
[verify.count]
point = { size = 16, step = 1 }
[measure]
max_time_s = 0";

#[test]
fn a_reference_point_runs_as_many_invocations_as_the_point_that_it_checks() {
    let rows = Sandbox::new().measure(COUNTED, 1);
    assert_eq!(column(&rows, "status"), ["ok", "wrong", "ok", "wrong", "ok", "wrong"]);
}

const WORKS_ONCE: &str = "
[[kernel]]
workgroup = 32
groups = 'auto'
code = '''
layout(binding = 0) buffer B { uint rounds; float sink; };
void main() {
    float x = gl_GlobalInvocationID.x * 1e-6;
    for (uint n = rounds; n > 0; n--) x = x * x + 0.1;
    if (x == 0.37) sink = x;
}'''
[[kernel]]
code = 'layout(binding = 0) buffer B { uint rounds; }; void main() { rounds = 0; }'
[buffers]
B = { type = 'u32', length = 2, init = 50000 }
[measure]
max_time_s = 0";

#[test]
fn a_kernel_that_uses_its_work_up_is_sized_on_fresh_data() {
    let row = &Sandbox::new().measure(WORKS_ONCE, 0)[0];
    assert!(number(row, "invocations") <= 8192.0, "{row:?}");
}

//! `groups = "auto"` beside other passes and checks.

use crate::sandbox::{Sandbox, number};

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

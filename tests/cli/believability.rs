//! Kernels that lie.

use crate::sandbox::*;

/// A long chain whose result is never stored, stored under a condition that is always false, or kept alive.
const CHAIN: &str = r#"
[sweep]
end = ["", "if (float(gl_LocalInvocationIndex) < -1.0) sink = x;", "if (x == 0.1) sink = x;"]
[kernel]
code = """
layout(binding = 0) buffer B { float sink; };
void main() {
    float x = gl_GlobalInvocationID.x, y = 1 / (x + 2), z = x + 1;
    BODY
    ${end}
}
"""
macros.BODY = { code = "x = x * y + z;", repeat = 10000 }
workgroup = 128
groups = 200
WORK
[buffers]
sink = { type = "f32", length = 1 }
[measure]
max_time_s = 0.05
"#;

/// A loop that claims to scale with `steps`, and stops at `cap`.
const CAPPED_LOOP: &str = r#"
[sweep]
cap = [100000, 2000]
steps = [20, 200, 2000, 20000]
[kernel]
code = """
layout(push_constant) uniform P { uint steps; };
layout(binding = 0) buffer B { float sink; };
void main() {
    float x = gl_GlobalInvocationID.x;
    for (uint k = 0; k < steps; k++) x = sin(x);
    if (x == 2) sink = x;
}
"""
push = ["min(steps, cap)"]
workgroup = 64
groups = 64
[buffers]
sink = { type = "f32", length = 1 }
[measure]
scales_with = "steps"
max_time_s = 0.1
"#;

#[test]
fn dead_work_is_suspect_with_no_hint_and_live_work_is_not() {
    let sandbox = Sandbox::new();
    for work in ["", "flops = '20000 * invocations'"] {
        let rows = sandbox.measure(&CHAIN.replace("WORK", work), 0);
        assert_eq!(column(&rows, "status"), ["suspect", "suspect", "ok"], "{rows:?}");
        assert!(rows[0]["reason"].contains("optimised away") && rows[1]["reason"].contains("optimised away"));
    }
    sandbox.run("best results/e.csv").expect(0).says("x == 0.1");
    sandbox.run("e.toml --resume --strict").expect(1);
}

#[test]
fn time_that_stops_growing_is_suspect() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", CAPPED_LOOP).run("e.toml").expect(0).says("× steps").says("the largest part is");
    assert_eq!(column(&sandbox.rows("results/e.csv"), "status"), ["ok", "ok", "ok", "ok", "ok", "ok", "ok", "suspect"]);
    sandbox.run("e.toml --set cap=1000 --set 'steps=[1000, 10000, 100000]'").expect(0);
    assert_eq!(column(&sandbox.rows("results/e.csv"), "status"), ["ok", "suspect", "suspect"]);
}

#[test]
fn a_metric_that_is_not_finite_is_an_empty_cell_with_a_note() {
    let experiment = format!("[params]\nn = 0\n{QUICK}[metrics]\nratio = '1 / n'\nhuge = '1e308 * 10'");
    let rows = Sandbox::new().measure(&experiment, 0);
    assert_eq!([&rows[0]["ratio"], &rows[0]["huge"]], ["", ""]);
    assert!(rows[0]["notes"].contains("division by zero") && rows[0]["notes"].contains("no `huge`"));
}

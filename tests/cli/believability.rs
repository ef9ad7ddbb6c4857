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

/// Two chains in a loop whose rounds come from a buffer, so that only a counting run can weigh them.
const TWO_CHAINS: &str = r#"
[sweep]
optimize = [false, true]
case = [
  { kept = "x + w", chains = 2 },
  { kept = "x", chains = 1 },
  { kept = "x", chains = 2 },
]
[kernel]
source = "chains.comp"
defines = { KEPT = "${case.kept}" }
optimize = "optimize"
workgroup = 64
groups = 4
flops = "2 * case.chains * 300 * invocations"
[buffers]
rounds = { type = "u32", length = 1, init = 300 }
sink = { type = "f32", length = 256 }
[measure]
max_time_s = 0
"#;

const CHAINS: &str = "layout(binding = 0) readonly buffer A { uint rounds; };
layout(binding = 1) buffer B { float sink[]; };
void main() {
    float x = gl_GlobalInvocationID.x * 1e-4, w = x, z = 0.1;
    for (uint round = 0; round < rounds; round++) {
        x = x * x + z;
        w = w * w - z;
    }
    sink[gl_GlobalInvocationID.x] = KEPT;
}";

#[test]
fn dead_work_is_suspect_only_where_it_is_declared() {
    let sandbox = Sandbox::new();
    sandbox.write("chains.comp", CHAINS);
    let rows = sandbox.measure(TWO_CHAINS, 0);
    assert_eq!(column(&rows, "status"), ["ok", "ok", "suspect", "ok", "ok", "suspect"], "{rows:?}");
    for reason in [&rows[2]["reason"], &rows[5]["reason"]] {
        assert!(reason.starts_with("50% of the declared `flops` cannot happen"), "{reason}");
        assert!(reason.contains("chains.comp:7 reaches no store"), "{reason}");
    }
}

#[test]
fn dead_work_is_counted_in_a_shader_of_many_blocks() {
    let sandbox = Sandbox::new();
    let branches = "if (gl_LocalInvocationIndex == 70) z = sink[0];".repeat(60);
    sandbox.write("chains.comp", CHAINS.replace("    for (", &format!("{branches} for (")));
    sandbox.write("e.toml", TWO_CHAINS).run("e.toml --set optimize=false").expect(0);
    assert_eq!(column(&sandbox.rows("results/e.csv"), "status"), ["ok", "ok", "suspect"]);
}

#[test]
fn a_rate_is_held_against_the_ceiling_of_its_own_type() {
    let experiment = r#"
[sweep]
type = ["double", "float16_t"]
[kernel]
code = """
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer B { float sink; };
void main() { ${type} x = ${type}(sink); sink = float(x * x); }
"""
flops = 1e15
[buffers]
sink = { type = "f32", length = 1 }
[measure]
max_time_s = 0
"#;
    let rows = Sandbox::new().measure(experiment, 0);
    assert_eq!(column(&rows, "status"), ["suspect", "suspect"], "{rows:?}");
    assert!(rows[0]["reason"].contains("fp64 GFLOPS"), "{rows:?}");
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

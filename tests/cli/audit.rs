//! `runner audit` on kernels whose answers are known.

use crate::sandbox::*;

const SHADER: &str = r#"#version 450
layout(binding = 0) buffer Data { float data[]; };
#include "square.glsl"
void main() {
    uint id = gl_GlobalInvocationID.x;
    if (id >= 1000) return;
    float x = data[id];
    if (id / TOGETHER % 4 == 0) {
        x = square(x) * x + 1.0;
    }
    for (uint k = 0; k < id % 8; k++) {
        x = sin(x);
    }
    data[id] = x;
}"#;

const EXPERIMENT: &str = r#"
[sweep]
together = [1, 64]
[kernel]
source = "k.comp"
defines = { TOGETHER = "${together}" }
workgroup = 64
extent = 1024
vulkan = "1.3"
flops = 1
[buffers]
data = { type = "f32", length = 1024, init = 0.5 }
[verify.data]
point = { together = "${together}" }
"#;

fn line<'a>(lines: &'a [Row], together: &str, file: &str, line: &str) -> &'a Row {
    lines.iter().find(|row| row["together"] == together && row["file"].ends_with(file) && row["line"] == line).unwrap()
}

/// The parts share a sandbox, as the first audit in one has to measure the ceilings.
#[test]
fn counts_are_exact_and_idle_lanes_are_traced_to_their_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("k.comp", SHADER);
    sandbox.write("square.glsl", "float square(float x) {\n    return x * x;\n}");
    sandbox.write("e.toml", EXPERIMENT);
    sandbox
        .run("audit e.toml --lines lines.csv --emit out --report")
        .expect(0)
        .says("the loop at k.comp:11 diverges")
        .says("`flops` declares 1, but 750");
    assert_counts_are_exact(&sandbox);
    assert_idle_lanes_are_on_their_lines(&sandbox);
    assert_instrumented_modules_are_valid(&sandbox);

    // The ceilings are saved now, so an ordinary run is placed under them too.
    assert!(number(&sandbox.measure(EXPERIMENT, 0)[0], "roof_pct") > 0.0);
    sandbox.write("e.toml", EXPERIMENT.replace("workgroup = 64", "workgroup = 2"));
    sandbox.run("audit e.toml").expect(0).says("subgroups start partly filled");
    assert_shipped_experiments_get_their_known_answers(&sandbox);
}

fn assert_counts_are_exact(sandbox: &Sandbox) {
    let rows = sandbox.rows("results/e.audit.csv");
    assert_eq!(column(&rows, "counted_flops"), ["750", "768"]);
    assert_eq!(column(&rows, "counted_bytes"), ["8000", "8000"]);
    assert_eq!(column(&rows, "counted_transcendentals"), ["3500", "3500"]);
}

fn assert_idle_lanes_are_on_their_lines(sandbox: &Sandbox) {
    let lines = sandbox.rows("lines.csv");
    for (together, lane_use, executions) in [("1", "25", "250"), ("64", "100", "256")] {
        for row in [line(&lines, together, "k.comp", "9"), line(&lines, together, "square.glsl", "2")] {
            assert_eq!([&row["lane_use_pct"], &row["executions"]], [lane_use, executions]);
        }
    }
    assert!(sandbox.read("results/e.audit.html").contains("x = square(x) * x + 1.0;"));
}

fn assert_instrumented_modules_are_valid(sandbox: &Sandbox) {
    let modules = sandbox.list("out", "counting.spv");
    assert_eq!(modules.len(), 2);
    for module in modules {
        finish(sandbox.program("spirv-val").args(["--target-env", "vulkan1.3"]).arg(module)).expect(0);
    }
}

fn assert_shipped_experiments_get_their_known_answers(sandbox: &Sandbox) {
    sandbox.run("examples .").expect(0);
    sandbox
        .run("audit experiments/divergence.toml --set ways=4")
        .expect(0)
        .says("the branch at divergence.comp:9 diverges");
    let reference = audited(sandbox, "fma_reference.toml");
    assert!((number(&reference, "counted_flops") / 256e6 - 1.0).abs() < 1e-3);
    let saxpy = audited(sandbox, "saxpy.toml --set n=1000000 --set width=4 --set size=128");
    assert_eq!([&saxpy["counted_flops"], &saxpy["counted_bytes"]], ["2000000", "12000000"]);
    assert_eq!(audited(sandbox, "dispatch_overhead.toml --set groups=1 --set dispatches=1")["bound"], "overhead");
    let [computed, drawn] = ["compute", "fragment"]
        .map(|stage| audited(sandbox, &format!("branch_count.toml --set stage={stage} --set branches=4")));
    for counted in ["buffer_bytes_loaded", "image_bytes_stored"] {
        assert!(number(&drawn, counted) > 0.0 && drawn[counted] == computed[counted], "{drawn:?} {computed:?}");
    }
}

/// The first row of the audit of a shipped experiment.
fn audited(sandbox: &Sandbox, arguments: &str) -> Row {
    let finished = sandbox.run(&format!("audit experiments/{arguments} --out -")).expect(0);
    parse(&finished.stdout).remove(0)
}

//! The sectors, bank conflicts and contention that an audit finds, on subgroups of 8 lanes.

use crate::sandbox::*;

const DECLARATIONS: &str = r#"#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_basic : require
layout(binding = 0) buffer Source { uint source[]; };
layout(binding = 1) buffer Target { uint target[]; };
layout(binding = 2) buffer Part { uint at[]; } parts[2];
layout(binding = 3) buffer Wide { uvec4 first; layout(row_major) mat4 matrix; uvec4 quads[]; };
layout(binding = 4) uniform Settings { uint zero; };
layout(buffer_reference) buffer Far { uint at[]; };
layout(push_constant) uniform Inputs { Far far; };
struct Mixed { bool flag; double large; vec3 place; uint16_t small[2]; };
shared uint tile[2048];
shared uvec4 shared_quads[128];
shared Mixed mixed[64];
void main() {
    uint id = gl_GlobalInvocationID.x, lane = gl_LocalInvocationID.x;
    BODY;
}"#;

/// 32 subgroups.
const RESOURCES: &str = r#"
source = "k.comp"
defines = { BODY = "${body}" }
workgroup = 64
groups = 4
push = { far = "address('source')" }
bind = { 0 = "source", 1 = "target", 2 = ["source", "target"], 3 = "wide", 4 = "settings" }
[buffers]
source = { type = "u32", length = 16384 }
target = { type = "u32", length = 16384 }
wide = { type = "u32", length = 4096 }
settings = { type = "u32", length = 4 }
[measure]
max_time_s = 0
"#;

const COLUMNS: [&str; 7] = [
    "sectors_loaded",
    "sectors_stored",
    "coalescing_pct",
    "shared_load_passes",
    "shared_store_passes",
    "bank_ways",
    "atomic_ways",
];

/// A shader's body, and its [`COLUMNS`]. A dash is an empty cell.
const CASES: &[(&str, &str)] = &[
    ("target[id] = source[id] + zero", "32 32 100 0 0 - -"),
    ("target[8 * id] = source[id]", "32 256 22.22 0 0 - -"),
    ("target[id] = source[id + 1] + source[5]", "96 32 53.12 0 0 - -"),
    ("quads[id] = quads[id + 1]", "128 160 88.89 0 0 - -"),
    ("target[id] = far.at[2 * id]", "64 32 66.67 0 0 - -"),
    ("parts[1].at[id] = parts[zero].at[4 * id]", "128 32 40 0 0 - -"),
    ("if (lane % 2 == 0) target[id] = 1; else target[8 * id] = 2; target[id] += 3", "32 192 42.86 0 0 - -"),
    ("for (uint k = 0; k < lane % 8; k++) target[256 * k + id] = k", "0 224 50 0 0 - -"),
    ("tile[lane] = id; barrier(); target[id] = tile[32 * lane]", "0 32 100 256 32 4.5 -"),
    ("tile[33 * (lane % 32) + lane / 32] = id; barrier(); target[id] = tile[0]", "0 32 100 32 32 1 -"),
    ("shared_quads[lane] = uvec4(id); barrier(); quads[id] = shared_quads[2 * lane]", "0 160 80 64 32 1.5 -"),
    (
        "mixed[lane] = Mixed(id > 9, id, vec3(id), uint16_t[](uint16_t(1), uint16_t(2))); subgroupBarrier()",
        "0 0 - 0 128 2 -",
    ),
    ("atomicAdd(target[lane / 4], 1)", "0 0 25 0 0 - 4"),
    ("atomicAdd(tile[0], 1); atomicAdd(tile[lane], 1)", "0 0 - 0 0 1 4.5"),
    // Far more than a log holds, and then a site that only its tail can show.
    (
        "uint s = 0; for (uint k = 0; k < 6000; k++) s += source[(8 * k + lane) % 16384]; target[8 * id] = s",
        "192000 256 99.88 0 0 - -",
    ),
    ("target[id] = uint(matrix[lane % 4].length()) + uint(length(matrix[lane % 4]))", "- - 100 - - - -"),
];

/// Saves an audit the measuring of ceilings, which these tests do not look at.
fn with_peaks(sandbox: Sandbox) -> Sandbox {
    sandbox.run("peak --only dispatch --out dispatch.csv").expect(0);
    let saved = format!("{ROOT}/tests/releases/format-1/outputs/peaks.json");
    std::fs::copy(saved, &sandbox.list("cache/peaks", ".json")[0]).unwrap();
    sandbox
}

fn cells(row: &Row) -> String {
    COLUMNS.map(|name| if row[name].is_empty() { "-" } else { &row[name] }).join(" ")
}

fn audit(sandbox: &Sandbox, experiment: &str) -> Vec<Row> {
    sandbox.write("e.toml", experiment).run("audit e.toml --lines lines.csv --emit out").expect(0);
    sandbox.rows("results/e.audit.csv")
}

fn audit_bodies(sandbox: &Sandbox, bodies: &[&str], keys: &str) -> Vec<Row> {
    sandbox.write("k.comp", DECLARATIONS);
    audit(sandbox, &format!("[sweep]\nbody = {bodies:?}\n[kernel]\n{keys}{RESOURCES}"))
}

/// The parts share a sandbox, as the first audit in one has to measure the device.
#[test]
fn traffic_is_that_of_the_addresses() {
    let sandbox = with_peaks(Sandbox::new());
    assert_each_case_has_its_cells(&sandbox);
    assert_a_sample_stands_for_a_large_grid(&sandbox);
    assert_dispatches_and_passes_are_summed(&sandbox);
    for module in sandbox.list("out", "tracing.spv") {
        finish(sandbox.program("spirv-val").args(["--target-env", "vulkan1.3"]).arg(module)).expect(0);
    }
}

fn assert_each_case_has_its_cells(sandbox: &Sandbox) {
    let bodies: Vec<&str> = CASES.iter().map(|(body, _)| *body).collect();
    let rows = audit_bodies(sandbox, &bodies, "");
    let found: Vec<String> = rows.iter().map(|row| format!("{}: {}", row["body"], cells(row))).collect();
    let wanted: Vec<String> = CASES.iter().map(|(body, cells)| format!("{body}: {cells}")).collect();
    assert_eq!(found.join("\n"), wanted.join("\n"));
    assert!(rows[CASES.len() - 1]["notes"].contains("not traced in full: a column of a row-major matrix"));
    assert_eq!(sandbox.list("out", "tracing.spv").len(), CASES.len());
}

/// The stride depends on every coordinate of the workgroup, and the grid has far more than are traced.
fn assert_a_sample_stands_for_a_large_grid(sandbox: &Sandbox) {
    let experiment = r#"
[kernel]
code = """
layout(binding = 0) buffer Target { uint target[]; };
void main() {
    uvec3 at = gl_WorkGroupID;
    uint stride = 1 + at.x % 2 + at.y / 16 + at.z / 31 * 4;
    target[stride * gl_LocalInvocationIndex] = 1;
}"""
workgroup = 8
groups = [32, 32, 32]
vulkan = "1.3"
[buffers]
target = { type = "u32", length = 64 }
[measure]
max_time_s = 0
"#;
    let sectors = number(&audit(sandbox, experiment)[0], "sectors_stored");
    assert!((sectors / (32768.0 * 2.125) - 1.0).abs() < 0.02, "{sectors}");
}

const PASSES: &str = r#"
[[kernel]]
name = "same"
source = "k.comp"
defines = { FIRST = 1 }
workgroup = 8
groups = 10
repeat = 50
push = { stride = 1 }
[[kernel]]
name = "growing"
source = "k.comp"
defines = { FIRST = 0 }
workgroup = 8
groups = "4 - pass"
repeat = 4
push = { stride = "2 ** pass" }
[buffers]
target = { type = "u32", length = 1024 }
[measure]
max_time_s = 0
"#;

fn assert_dispatches_and_passes_are_summed(sandbox: &Sandbox) {
    let shader = r#"#version 450
layout(binding = 0) buffer Target { uint target[]; };
layout(push_constant) uniform Inputs { uint stride; };
#include "mark.glsl"
void main() {
    mark(stride * gl_GlobalInvocationID.x);
}"#;
    sandbox.write("k.comp", shader).write("mark.glsl", "void mark(uint at) {\n    target[at] = FIRST;\n}");
    // 500 sectors, and then 4 + 3 * 2 + 2 * 4 + 8 for 10 subgroups.
    assert_eq!(cells(&audit(sandbox, PASSES)[0]), "0 526 96.96 0 0 - -");
    for line in sandbox.rows("lines.csv") {
        let is_store = line["file"].ends_with("mark.glsl") && line["line"] == "2";
        assert_eq!([&line["coalescing_pct"], &line["bank_ways"]], [if is_store { "96.96" } else { "" }, ""]);
    }
}

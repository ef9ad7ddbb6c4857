//! Races on shared memory are found, and their honest twins pass.

use crate::ceilings::with_ceilings;
use crate::sandbox::*;

/// A case is two statements, on lines 13 and 14, with what stands between them.
const SHADER: &str = "#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
shared uint tile[64];
shared uint8_t bytes[64];
shared uint flag; shared uvec4 bodies[64];
void wait() { barrier(); }
#define HALVE(span) if (lane < span && span <= gl_SubgroupSize) tile[lane] += tile[lane + span];
void main() {
    uint lane = gl_LocalInvocationIndex, x = source[gl_GlobalInvocationID.x];
    FIRST
    SECOND
    target[gl_GlobalInvocationID.x] = x;
}";

const BUFFERS: &str = r#"
[buffers]
source = { type = "u32", length = 256, init = "random" }
target = { type = "u32", length = 256 }
[measure]
max_time_s = 0
"#;

const FILL: &str = "tile[lane] = x;";
const SWAP: &str = "x = tile[lane ^ 1];";
const READ_TOO_SOON: &str = ":13 writes `tile` and ";

/// Audits these files as one sweep. A case's reason must hold its text, or be empty as that is.
#[track_caller]
fn assert_reasons(sandbox: &Sandbox, cases: &[(String, &str)]) {
    let files: Vec<&String> = cases.iter().map(|(file, _)| file).collect();
    let kernel = "[kernel]\nsource = '${shader}'\nworkgroup = 64\ngroups = 4\nbind = { 0 = 'source', 1 = 'target' }";
    sandbox.write("e.toml", format!("[sweep]\nshader = {files:?}\n{kernel}\n{BUFFERS}"));
    sandbox.run("audit e.toml").expect(0);
    let rows = sandbox.rows("results/e.audit.csv");
    assert_eq!(rows.len(), cases.len());
    for (row, (file, reason)) in rows.iter().zip(cases) {
        let status = if reason.is_empty() { "ok" } else { "suspect" };
        assert!(row["status"] == status && row["reason"].contains(reason), "{file}: {row:?}");
        assert!(number(row, "time_ms") > 0.0 && !row["notes"].contains("not traced"), "{file}: {}", row["notes"]);
    }
}

#[track_caller]
fn assert_glsl(cases: &[(&str, &str, &str)]) {
    let sandbox = with_ceilings(&[]);
    let mut files = Vec::new();
    for (number, (first, second, reason)) in cases.iter().enumerate() {
        let file = format!("{number}/k.comp");
        sandbox.write(&file, SHADER.replace("FIRST", first).replace("SECOND", second));
        files.push((file, *reason));
    }
    assert_reasons(&sandbox, &files);
}

#[test]
fn only_a_control_barrier_that_holds_both_invocations_orders_them() {
    let whole = "k.comp:13 writes `tile` and k.comp:14 reads it from another invocation, with no barrier between; \
        put barrier() between them";
    assert_glsl(&[
        (FILL, SWAP, whole),
        ("tile[lane] = x; barrier();", SWAP, ""),
        ("tile[lane] = x; wait();", SWAP, ""),
        ("tile[lane] = x; memoryBarrierShared();", SWAP, READ_TOO_SOON),
        ("tile[lane] = x; subgroupMemoryBarrier(); x = subgroupAdd(x);", "x += tile[lane ^ 1];", READ_TOO_SOON),
        ("tile[lane] = x; subgroupBarrier();", SWAP, ""),
        ("tile[lane] = x; subgroupBarrier();", "x = tile[63 - lane];", "which a subgroup barrier does not wait for"),
        ("if (lane % 2 == 0) { subgroupBarrier(); tile[lane] = x; } subgroupBarrier();", "x = tile[lane & ~1];", ""),
    ]);
}

#[test]
fn a_loop_needs_a_barrier_at_its_end_and_the_last_subgroup_of_a_reduction_its_own() {
    let round = "for (uint round = 0; round < 3; round++) { tile[lane] = x; wait();";
    let unrolled = |fence: &str| {
        let steps = [16, 8, 4, 2, 1].map(|span| format!("HALVE({span}) {fence}"));
        format!("if (gl_SubgroupID == 0) {{ {} x = tile[0]; }}", steps.join(" "))
    };
    assert_glsl(&[
        (round, "x += tile[63 - lane]; }", "put barrier() after line 14, before line 13 next runs"),
        (round, "x += tile[63 - lane]; wait(); }", ""),
        ("tile[lane] = x; barrier();", &unrolled(""), "k.comp:14 writes `tile` and k.comp:14 reads it"),
        ("tile[lane] = x; barrier();", &unrolled("subgroupBarrier();"), ""),
    ]);
}

#[test]
fn bytes_flags_and_atomics_race_only_where_they_conflict() {
    let count = "tile[lane] = 0; barrier(); atomicAdd(tile[x % 64], 1);";
    assert_glsl(&[
        ("bytes[lane] = uint8_t(x);", "barrier(); x = bytes[lane ^ 1];", ""),
        ("bytes[lane] = uint8_t(x);", "x = bytes[lane ^ 1];", "writes `bytes`"),
        ("flag = 0; barrier(); if (x % 2 == 0) flag = 1;", "barrier(); x = flag;", ""),
        ("flag = x;", "barrier(); x = flag;", "let one invocation write each element"),
        (count, "barrier(); x = tile[lane];", ""),
        ("tile[lane] = x; atomicMax(flag, x);", SWAP, READ_TOO_SOON),
        ("atomicMin(tile[0], x); atomicMax(flag, x);", "x = tile[0];", "atomic access to `tile`"),
        ("uvec3 place = bodies[lane ^ 1].xyz; x += place.x + place.z;", "bodies[lane].w = x;", ""),
        ("uvec2 place = bodies[lane ^ 1].xw; x += place.x + place.y;", "bodies[lane].w = x;", "reads `bodies`"),
        (count, "x = tile[lane];", "k.comp:13 makes an atomic access to `tile` and k.comp:14 reads it"),
    ]);
}

#[test]
fn hlsl_and_spirv_without_lines_or_names_are_checked_too() {
    let hlsl = "StructuredBuffer<uint> source : register(t0);
RWStructuredBuffer<uint> target : register(u1);
groupshared uint tile[64];
[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    tile[lane] = source[id.x]; FENCE
    target[id.x] = tile[lane ^ 1];
}";
    let sandbox = with_ceilings(&[]);
    sandbox.write("racing.hlsl", hlsl.replace("FENCE", ""));
    sandbox.write("honest.hlsl", hlsl.replace("FENCE", "GroupMemoryBarrierWithGroupSync();"));
    for name in ["racing", "honest"] {
        let kernel = format!("[kernel]\nsource = '{name}.hlsl'\ngroups = 4\n{BUFFERS}");
        sandbox.write("e.toml", kernel).run(&format!("check e.toml --emit {name}")).expect(0);
        let arguments = ["--strip-debug", "-o", &format!("{name}.spv")];
        finish(sandbox.program("spirv-opt").args(arguments).arg(&sandbox.list(name, ".spv")[0])).expect(0);
    }
    let by_line = "racing.hlsl:6 writes `tile` and racing.hlsl:7 reads it from another invocation, with no barrier \
        between; put GroupMemoryBarrierWithGroupSync() between them";
    let cases = [
        ("racing.hlsl", by_line),
        ("honest.hlsl", ""),
        ("racing.spv", "one instruction writes shared memory and one reads it"),
        ("honest.spv", ""),
    ];
    assert_reasons(&sandbox, &cases.map(|(file, reason)| (file.into(), reason)));
}

/// Sweeps what stands between filling `tile` and reading the element of invocation `lane ^ apart`.
fn exchange(fences: &[&str], apart: u32, rest: &str) -> String {
    let code =
        SHADER.replace("FIRST", "tile[lane] = x; ${fence}").replace("SECOND", &format!("x = tile[lane ^ {apart}];"));
    let kernel = format!("[kernel]\nworkgroup = 64\ngroups = 4\ncode = '''{code}'''");
    format!("[sweep]\nfence = {fences:?}\n{kernel}{BUFFERS}[verify.target]\nexpr = 'source[i ^ {apart}]'\n{rest}")
}

#[test]
fn the_audit_of_a_wrong_row_names_the_race_before_the_mismatch() {
    let sandbox = with_ceilings(&[]);
    // Lavapipe runs a workgroup's subgroups one after another, so the first reads what the last has not yet written.
    sandbox.write("e.toml", exchange(&["", "barrier(); tile[lane] = 0; barrier();"], 63, ""));
    sandbox.run("audit e.toml").expect(1);
    let rows = sandbox.rows("results/e.audit.csv");
    assert_eq!(column(&rows, "status"), ["wrong", "wrong"]);
    assert!(rows[0]["reason"].contains("put barrier() between them; 128 of"), "{}", rows[0]["reason"]);
    assert!(rows[1]["reason"].starts_with("256 of"), "{}", rows[1]["reason"]);
}

#[test]
fn a_search_passes_over_a_winner_that_races_and_needs_no_ceilings() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", exchange(&["", "barrier();"], 1, "[metrics]\ncost = '2 if fence else 1'"));
    let finished = sandbox.run("tune e.toml --budget 2 --by cost").expect(0).says("writes `tile`");
    assert_eq!(finished.stdout.lines().filter(|line| line.contains("--set") && line.contains("barrier();")).count(), 1);
    let mut rows = sandbox.rows("results/e.tune.csv");
    rows.sort_by_key(|row| row["fence"].len());
    assert_eq!(column(&rows, "status"), ["suspect", "ok"]);
    assert!(rows[1]["notes"].contains("a trace shows no race") && !sandbox.path("cache/peaks").exists());

    let before = sandbox.read("results/e.tune.csv");
    sandbox.run("tune e.toml --budget 2 --by cost --resume").expect(0);
    assert_eq!(sandbox.read("results/e.tune.csv"), before);
    sandbox.run("best results/e.tune.csv --by cost").expect(0).says("fence=barrier();");
}

#[test]
fn a_quad_may_overwrite_what_it_has_loaded_for_a_quad_operation() {
    let experiment = r#"
        [sweep]
        call = ["subgroupQuadSwapHorizontal", "abs"]
        [kernel]
        code = """
        #extension GL_KHR_shader_subgroup_quad : require
        layout(binding = 0) buffer Out { float result[]; };
        shared float kept[32];
        float fetch(uint at) { return kept[at]; }
        float paired(float own) { return own + ${call}(own); }
        void main() {
            uint lane = gl_LocalInvocationID.x;
            kept[lane] = lane;
            barrier();
            float sum = paired(fetch(lane));
            if (lane % 4 == 0) kept[lane + 1] = sum + 7;
            barrier();
            result[lane] = kept[lane];
        }"""
        workgroup = 32
        [buffers]
        result = { type = "f32", length = 32 }"#;
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", experiment).run("audit e.toml").expect(0);
    assert_eq!(column(&sandbox.rows("results/e.audit.csv"), "status"), ["ok", "suspect"]);
}

//! Slang, WGSL and HLSL get what GLSL has.

use crate::sandbox::*;
use std::path::PathBuf;

const WGSL: &str = "struct Inputs { offset: f32, weights: vec2f }
var<immediate> inputs: Inputs;
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@group(0) @binding(1) var<uniform> extra: f32;
@id(7) override scale: u32 = 1;
override width = 1u;
@compute @workgroup_size(width)
fn run(@builtin(global_invocation_id) id: vec3u) {
    var x = f32(id.x * scale) + inputs.offset * inputs.weights[1] + extra;
    if id.x % 4 == 0 {
        x = sqrt(x * x);
    }
    STEPS
    data[id.x] = TWICE(x) + f32(WORKGROUP_X);
}";

const SLANG: &str = r#"import lib.some_math;
struct Inputs { float offset; float weights[2]; };
[[vk::push_constant]] ConstantBuffer<Inputs> inputs;
struct Extra { float extra; }; ConstantBuffer<Extra> extra;
[vk::constant_id(7)] const uint scale = 1;
[shader("fragment")] float4 unrelated() : SV_Target { return 0; }
[shader("compute")] [numthreads(WORKGROUP_X, 1, 1)]
void run(uint3 id : SV_DispatchThreadID, uniform RWStructuredBuffer<float> data) {
    float x = id.x * scale + inputs.offset * inputs.weights[1] + extra.extra;
    if (id.x % 4 == 0) {
        x = sqrt(x * x);
    }
    STEPS
    data[id.x] = doubled(x) + WORKGROUP_X;
}"#;

/// It needs the experiment's definitions too.
const MODULE: &str = "float doubled(float x) {\n    return TWICE(x);\n}";

const EXPERIMENT: &str = r#"
[params]
length = 256
[sweep]
language = ["slang", "wgsl"]
size = [16, 32]
[kernel]
source = "k.${language}"
include = "deep"
defines = { "TWICE(a)" = "(2 * a)" }
macros.STEPS = { code = "x += ${i}.0;", repeat = "size // 4" }
workgroup = "size"
extent = 256
spec = { scale = "size // 8" }
push = { offset = 0.5, weights = [1, 4] }
[buffers]
data = { type = "f32", length = "length" }
extra = { fields = { extra = 3 } }
[verify.data]
expr = "2 * (i * (size // 8) + 5 + sum(k for k in range(size // 4))) + size"
[measure]
max_time_s = 0
"#;

fn both_languages() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.wgsl", WGSL).write("k.slang", SLANG).write("deep/lib/some-math.slang", MODULE);
    sandbox.write("e.toml", EXPERIMENT);
    sandbox
}

fn slangc() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path).map(|folder| folder.join("slangc")).find(|program| program.is_file());
    found.expect("no slangc: run scripts/test")
}

#[test]
fn defines_macros_constants_and_workgroups_are_swept() {
    let rows = both_languages().measure(EXPERIMENT, 0);
    assert_eq!(column(&rows, "status"), ["ok"; 4]);
    assert_eq!(column(&rows, "workgroup_x"), ["16", "32", "16", "32"]);
    assert!(rows[0]["compiler"].starts_with("slang 20") && rows[2]["compiler"].starts_with("naga "), "{rows:?}");
    assert!(rows[2]["notes"].contains("naga's checks that `safety` calls `division`"), "{rows:?}");
}

#[test]
fn slangc_and_the_library_give_the_same_and_a_missing_slang_skips_its_rows() {
    let mut sandbox = both_languages();
    let by_library = sandbox.measure(EXPERIMENT, 0);
    sandbox.environment.push(("RUNNER_SLANG", slangc().display().to_string()));
    sandbox.run("e.toml --no-cache").expect(0);
    assert_eq!(column(&sandbox.rows("results/e.csv"), "point_id"), column(&by_library, "point_id"));
    assert_eq!(column(&sandbox.rows("results/e.csv"), "status"), ["ok"; 4]);

    sandbox.environment.push(("RUNNER_SLANG", "nowhere/slangc".into()));
    sandbox.run("check e.toml").expect(2).says("RUNNER_SLANG is nowhere/slangc: cannot run");
    sandbox.environment.extend([("RUNNER_SLANG", "".into()), ("PATH", "".into()), ("VULKAN_SDK", "nowhere".into())]);
    let rows = sandbox.measure(EXPERIMENT, 0);
    assert_eq!(column(&rows, "status"), ["skipped", "skipped", "ok", "ok"]);
    assert!(rows[0]["reason"].contains("install the Vulkan SDK"), "{rows:?}");
    sandbox.run("init k.slang").expect(1).says("RUNNER_SLANG");

    let sdk = sandbox.path("sdk");
    std::fs::create_dir(&sdk).unwrap();
    std::os::unix::fs::symlink(slangc().parent().unwrap(), sdk.join("bin")).unwrap();
    sandbox.environment.push(("VULKAN_SDK", sdk.display().to_string()));
    sandbox.run("e.toml --resume").expect(0);
    assert_eq!(column(&sandbox.rows("results/e.csv"), "status"), ["ok"; 4]);
}

#[test]
fn an_import_is_part_of_the_cache_key_and_the_id_however_it_was_saved() {
    let sandbox = both_languages();
    let before = sandbox.measure(EXPERIMENT, 0);
    sandbox.write("deep/lib/some-math.slang", format!("\u{feff}{}", MODULE.replace('\n', "\r\n")));
    assert_eq!(column(&sandbox.measure(EXPERIMENT, 0), "point_id"), column(&before, "point_id"));
    // One beside the shader hides the other.
    sandbox.write("lib/some-math.slang", MODULE.replace("TWICE(x)", "3 * x"));
    let after = sandbox.measure(EXPERIMENT, 1);
    assert_eq!(column(&after, "status"), ["wrong", "wrong", "ok", "ok"]);
    assert!(after[0]["point_id"] != before[0]["point_id"] && after[2]["point_id"] == before[2]["point_id"]);
}

#[test]
fn errors_bounds_and_the_audit_name_the_users_lines() {
    let sandbox = both_languages();
    sandbox.run("audit e.toml --set size=32 --lines lines.csv").expect(0);
    let lines = sandbox.rows("lines.csv");
    for file in ["k.slang", "k.wgsl"] {
        let branch = lines.iter().find(|row| row["file"] == file && row["line"] == "11").unwrap();
        assert_eq!((number(branch, "executions"), number(branch, "lane_use_pct")), (64.0, 25.0), "{branch:?}");
        assert!(branch["source"].contains("sqrt"), "{branch:?}");
    }
    assert!(lines.iter().any(|row| row["file"].ends_with("some-math.slang") && row["line"] == "2"), "{lines:?}");
    assert!(!lines.iter().any(|row| row["file"] == "k.wgsl" && row["line"] == "1"), "{lines:?}");
    let names_checks = |row: &Row| row["verdict"].contains("naga's checks that `safety` calls `division`");
    assert_eq!(Vec::from_iter(sandbox.rows("results/e.audit.csv").iter().map(names_checks)), [false, true]);

    sandbox.run("e.toml --set size=32 --set length=250").expect(1);
    for row in sandbox.rows("results/e.csv") {
        let expected = format!("k.{}:14: store out of bounds: `data` at index 25", row["language"]);
        assert!(row["reason"].starts_with(&expected), "{row:?}");
    }

    sandbox
        .write("k.wgsl", WGSL.replace("sqrt(x * x)", "sqrt(y)"))
        .write("deep/lib/some-math.slang", MODULE.replace("(x)", "(y)"));
    sandbox
        .run("check e.toml")
        .expect(1)
        .says("k.wgsl:11: no definition")
        .says("some-math.slang:2: undefined identifier 'y'");
    sandbox.write("k.wgsl", WGSL.replace("sqrt(x * x)", "id.x")).run("check e.toml").expect(1).says("k.wgsl:11: ");
}

#[test]
fn inline_code_takes_a_language_and_keeps_the_experiments_lines() {
    let sandbox = Sandbox::new();
    for (language, declaration, main) in [
        (
            "wgsl",
            "@group(0) @binding(0) var<storage, read_write> out: array<u32>;",
            "@compute fn f(@builtin(global_invocation_id) id: vec3u)",
        ),
        ("slang", "RWStructuredBuffer<uint> out;", "void main(uint3 id : SV_DispatchThreadID)"),
        ("hlsl", "RWStructuredBuffer<uint> out;", "[numthreads(8, 1, 1)] void CSMain(uint3 id : SV_DispatchThreadID)"),
    ] {
        let experiment = format!(
            "[kernel]\nlanguage = '{language}'\ncode = '''\n{declaration}\n{main} {{\nout[id.x] = id.x + 1;\n}}'''\n\
             workgroup = 8\n[buffers.result]\ntype = 'u32'\nlength = 8\n[verify.result]\nexpr = 'i + 1'\n[measure]\nmax_time_s = 0"
        );
        let experiment = experiment.replace("out[", "result[").replace(" out", " result");
        assert_eq!(sandbox.measure(&experiment, 0)[0]["status"], "ok");
        sandbox
            .write("e.toml", experiment.replace("id.x + 1", "nope"))
            .run("check e.toml")
            .expect(1)
            .says("e.toml:6: ");
        let mistyped = experiment.replace("workgroup = 8", "entry = 'mian'\nworkgroup = 8");
        sandbox.write("e.toml", mistyped).run("check e.toml").expect(2).says("unknown entry point `mian`");
    }
}

#[test]
fn wgsl_overrides_are_checked() {
    let sandbox = both_languages();
    for (from, to, message) in [
        ("scale = \"size // 8\"", "scale = 1.5", "`scale`: expected an integer"),
        ("scale = \"size // 8\"", "scale = -1", "does not fit u32"),
        ("spec = { scale", "spec = { scael", "did you mean `scale`?"),
        ("scale = \"size // 8\"", "width = 4", "set the override `width` to both 4 and 16"),
    ] {
        sandbox
            .write("e.toml", EXPERIMENT.replace(from, to))
            .run("check e.toml --set language=wgsl")
            .expect(2)
            .says(message);
    }
    sandbox.write("e.toml", EXPERIMENT.replace("spec = { scale", "spec = { 7")).run("e.toml").expect(0);
    sandbox.write("k.wgsl", WGSL.replace("u32 = 1;", "u32;")).write("e.toml", EXPERIMENT.replace("spec =", "#"));
    sandbox.run("check e.toml --set language=wgsl").expect(2).says("has no default");
}

#[test]
fn nagas_checks_can_be_switched() {
    let experiment = r#"
        [sweep]
        safe = [true, false]
        [kernel]
        language = "wgsl"
        code = """
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        var<workgroup> total: array<atomic<u32>, 4>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) id: u32) {
            for (var k = 0u; k < data[8]; k++) { atomicAdd(&total[0], 6 / data[8]); }
            workgroupBarrier();
            data[id + 9] = atomicLoad(&total[0]);
        }"""
        safety = { loops = "safe", division = "safe", zeroing = "safe", indices = "safe" }
        [buffers]
        data = { type = "u32", length = 16, init = 3 }
        [verify.data]
        expr = "48 if i > 8 else 3""#;
    let rows = Sandbox::new().measure(experiment, 1);
    assert!(
        rows[0]["status"] == "ok" && rows[0]["notes"].contains("`loops`, `division`, `zeroing`, `indices`"),
        "{rows:?}"
    );
    assert!(rows[1]["reason"].contains("store out of bounds") && !rows[1]["notes"].contains("naga"), "{rows:?}");
}

#[test]
fn hlsl_that_glslang_refuses_is_pointed_to_slang() {
    let shader = "ByteAddressBuffer source : register(t0);\nRWStructuredBuffer<float> copied : register(u0);\n\
                  [numthreads(4, 1, 1)] void CSMain(uint3 id : SV_DispatchThreadID) { copied[id.x] = source.Load<float>(4 * id.x); }";
    let experiment = "[kernel]\nsource = 'k.hlsl'\nbind = { 100 = 'a', 200 = 'b' }\n[buffers]\n\
                      a = { type = 'f32', length = 4, init = 'random' }\nb = { type = 'f32', length = 4 }\n[verify.b]\nexpr = 'a[i]'";
    let sandbox = Sandbox::new();
    sandbox.write("k.hlsl", shader).write("e.toml", experiment);
    sandbox.run("check e.toml").expect(1).says("k.hlsl:3:").says("`language = \"slang\"` takes the rest");
    assert_eq!(sandbox.measure(&experiment.replace("bind =", "language = 'slang'\nbind ="), 0)[0]["status"], "ok");
    sandbox.run("init k.hlsl").expect(0).says("language = \"slang\"");
}

#[test]
fn an_image_without_a_format_needs_only_what_is_done_with_it() {
    let experiment = "[kernel]\nlanguage = 'slang'\ncode = 'RWTexture2D<float4> picture; void main() { picture[uint2(0)] = 1; }'\n\
                      [images]\npicture = { format = 'rgba8', extent = [1, 1] }\n[verify.picture]\nexpr = 255";
    assert_eq!(Sandbox::new().measure(experiment, 0)[0]["status"], "ok");
}

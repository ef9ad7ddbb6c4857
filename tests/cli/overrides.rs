//! `overrides`: the experiment's workgroup and defines in place of a source's own.

use crate::sandbox::*;

const HEADER: &str = "#define TILE 4 // the source's own\n";

const GLSL: &str = "#version 450
#include \"tile.h\"
layout(local_size_x = 8, local_size_y = 1) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[gl_GlobalInvocationID.x] = gl_LocalInvocationID.x + 100 * TILE; }";

const HLSL: &str = "#include \"tile.h\"
RWStructuredBuffer<uint> data;
[numthreads(8, 1, 1)]
void CSMain(uint3 id : SV_DispatchThreadID, uint3 local : SV_GroupThreadID) { data[id.x] = local.x + 100 * TILE; }";

const WGSL: &str = "const TILE = 4u;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(8)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let tile = TILE;
    data[id.x] = local.x + 100 * tile;
}";

const EXPERIMENT: &str = r#"
[sweep]
file = ["k.comp", "k.hlsl", "k.slang", "k.wgsl"]
size = [4, 32]
[kernel]
source = "${file}"
workgroup = "size"
extent = 64
defines = { TILE = "${size + 1}" }
overrides = ["workgroup", "TILE"]
[buffers]
data = { type = "u32", length = 64 }
[measure]
max_time_s = 0
[verify.data]
expr = "i % size + 100 * (size + 1)"
"#;

fn sources() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("tile.h", HEADER)
        .write("k.comp", GLSL)
        .write("k.hlsl", HLSL)
        .write("k.slang", HLSL)
        .write("k.wgsl", WGSL);
    sandbox
}

#[test]
fn every_language_takes_them_and_without_them_says_how() {
    let sandbox = sources();
    assert_eq!(column(&sandbox.measure(EXPERIMENT, 0), "status"), ["ok"; 8]);
    for (kept, remedy) in
        [("\"workgroup\"", "list its name in `overrides`"), ("\"TILE\"", "add `overrides = [\"workgroup\"]`")]
    {
        sandbox.write("e.toml", EXPERIMENT.replace("\"workgroup\", \"TILE\"", kept));
        for file in ["k.comp", "k.hlsl", "k.slang", "k.wgsl"] {
            assert_ne!(sandbox.run(&format!("check e.toml --set file={file}")).says(remedy).status, 0);
        }
    }
    sandbox
        .write("e.toml", EXPERIMENT.replace("\"TILE\"]", "\"TIEL\"]"))
        .run("check e.toml")
        .expect(2)
        .says("`TIEL` no value");
}

#[test]
fn what_glsl_works_out_from_its_workgroup_follows_the_override() {
    let sandbox = sources();
    let shader = GLSL.replace("void main() { data[gl_GlobalInvocationID.x] = gl_LocalInvocationID.x", 
        "shared uint all[gl_WorkGroupSize.x];\nvoid main() { all[gl_LocalInvocationID.x] = 0; data[gl_GlobalInvocationID.x] = \
         gl_GlobalInvocationID.x % gl_WorkGroupSize.x + all[gl_LocalInvocationID.x]");
    sandbox.write("k.comp", shader).write("e.toml", EXPERIMENT).run("e.toml --set file=k.comp").expect(0);
    assert_eq!(column(&sandbox.rows("results/e.csv"), "shared_bytes"), ["16", "128"]);
}

#[test]
fn ready_spirv_is_resized_with_a_note_unless_it_is_verified() {
    let sandbox = sources();
    let ready = EXPERIMENT.replace("defines =", "#").replace(", \"TILE\"]", "]").replace("(size + 1)\"", "4\"");
    // Vulkan 1.3 has the sizes as ids, and earlier ones as literals and as a constant.
    for vulkan in ["1.1", "1.3"] {
        let plain = format!(
            "[kernel]\nsource = 'k.comp'\nvulkan = '{vulkan}'\n[buffers]\ndata = {{ type = 'u32', length = 8 }}"
        );
        sandbox.write("plain.toml", plain).run(&format!("check plain.toml --emit {vulkan}")).expect(0);
        std::fs::rename(&sandbox.list(vulkan, ".spv")[0], sandbox.path("k.spv")).unwrap();
        sandbox.write("e.toml", &ready).run("e.toml --set file=k.spv").expect(0);
        let rows = sandbox.rows("results/e.csv");
        assert_eq!(column(&rows, "workgroup_x"), ["4", "32"]);
        assert!(rows.iter().all(|row| row["status"] == "ok" && !row["notes"].contains("overridden")), "{rows:?}");
    }
    sandbox.write("e.toml", ready.split("[verify").next().unwrap()).run("e.toml --set file=k.spv").expect(0);
    assert!(sandbox.rows("results/e.csv")[0]["notes"].contains("may count on its own"));
}

#[test]
fn a_name_that_cannot_change_the_source_is_refused() {
    let sandbox = sources();
    sandbox.write(
        "e.toml",
        EXPERIMENT.replace("\"TILE\"]", "\"TILE\", \"TILES\"]").replace("{ TILE", "{ TILES = 1, TILE"),
    );
    for file in ["k.comp", "k.hlsl", "k.slang", "k.wgsl"] {
        let finished = sandbox.run(&format!("check e.toml --set file={file}"));
        assert_ne!(finished.says("unknown name `TILES`").says("did you mean").status, 0);
    }
    sandbox.write("e.toml", EXPERIMENT).write("tile.h", "const uint TILE = 4;");
    assert_ne!(sandbox.run("check e.toml --set file=k.comp").says("`TILE` is a `const`").status, 0);
}

#[test]
fn a_constant_of_wgsl_keeps_the_type_of_its_expression() {
    let sandbox = sources();
    for value in ["1.0 / 4.0", "f32(8)"] {
        let halved = WGSL.replace("4u", value).replace("100 * tile", "u32(200 * (tile / 2))");
        sandbox.write("k.wgsl", halved).write("e.toml", EXPERIMENT);
        sandbox.run("e.toml --set file=k.wgsl --set size=4").expect(0);
    }
}

#[test]
fn only_a_check_of_what_comes_of_the_shader_drops_the_note() {
    let sandbox = sources();
    let unchecked = EXPERIMENT.split("[verify").next().unwrap().replace("[kernel]", "[[kernel]]");
    let unchecked = unchecked.replace("[measure]", "other = { type = 'u32', length = 64 }\n[measure]");
    for (second, has_note) in
        [("fill = { buffer = 'other', value = 700 }", true), ("copy = { from = 'data', to = 'other' }", false)]
    {
        sandbox.write("e.toml", format!("{unchecked}[[kernel]]\n{second}\n[verify.other]\nholds = 'output[i] > 0'"));
        sandbox.run("e.toml --set file=k.comp --set size=4").expect(0);
        assert_eq!(sandbox.rows("results/e.csv")[0]["notes"].contains("no `[verify]` checks"), has_note);
    }
}

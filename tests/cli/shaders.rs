//! Users' own shaders: interfaces, data, passes and checks.

use crate::sandbox::*;

const ENGINE_SHADER: &str = r#"#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_buffer_reference : require
#include <common.glsl>
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float SCALE = 1.0;
layout(constant_id = 2) const bool ENABLED = false;
struct Light { vec3 color; float power[2]; };
layout(buffer_reference) buffer Far { float far[]; };
layout(push_constant, scalar) uniform Push { uint8_t small; int16_t medium; uint64_t large; Far pointer; } push;
layout(set = 2, binding = 5) uniform Scene { mat3 turn; layout(row_major) mat2x3 skew; Light lights[2]; } scene;
layout(set = 0, binding = 1) readonly buffer Parts { float values[]; } parts[2];
layout(set = 0, binding = 3) buffer AsFloats { float floats[]; };
layout(set = 0, binding = 3) buffer AsWords { uint words[]; };
void main() {
    if (gl_GlobalInvocationID.x != 0) return;
    float seen[] = { SCALE, float(ENABLED), push.small, push.medium, float(push.large >> 40), push.pointer.far[2], scene.turn[2][1],
        scene.skew[1][2], scene.lights[1].color.z, scene.lights[1].power[1], parts[1].values[3], gl_WorkGroupSize.x, twice(4.0) };
    for (int k = 0; k < seen.length(); k++) floats[k] = seen[k];
    words[13] = floatBitsToUint(14.0);
}"#;

const ENGINE_EXPERIMENT: &str = r#"
[kernel]
source = "k.comp"
include = "lib"
workgroup = 12
spec = { SCALE = 0.5, 2 = true }
push = { small = 200, medium = -300, large = "5 << 40", pointer = "address('far') + 4" }
bind = { "2.5" = "uniforms", Parts = ["first", "second"], 3 = "out" }
[buffers]
uniforms.fields = { turn = [[1, 2, 3], [4, 5, 6], [7, 8, 9]], skew = [1, 2, 3, 4, 5, 6], lights = [0, { color = [1, 2, 3.5], power = [4, 5] }] }
first = { type = "f32", length = 4 }
second = { type = "f32", length = 4, init = { expr = "i * 11" }, memory = "host" }
far = { type = "f32", length = 4, init = { expr = "i + 70" }, memory = "mapped" }
out = { type = "f32", length = 14, memory = "host_cached" }
[verify.out]
expr = "[0.5, 1, 200, -300, 5, 73, 8, 6, 3.5, 5, 33, 12, 8, 14][i]"
[measure]
max_time_s = 0
"#;

fn engine() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.comp", ENGINE_SHADER).write("lib/common.glsl", "float twice(float x) { return 2.0 * x; }");
    sandbox
}

#[test]
fn every_kind_of_member_arrives_without_counting_an_offset() {
    let sandbox = engine();
    assert_eq!(sandbox.measure(ENGINE_EXPERIMENT, 0)[0]["status"], "ok");
    sandbox.measure(&ENGINE_EXPERIMENT.replace("workgroup = 12", "workgroup = 12\noptimize = true\nvulkan = '1.3'"), 0);
    sandbox.measure(&ENGINE_EXPERIMENT.replace("medium = -300", "medium = -301"), 1);
}

#[test]
fn a_gap_in_the_interface_lists_the_interface() {
    let sandbox = engine();
    for (from, to, message) in [
        ("small = 200, ", "", "small: u8, medium: i16, large: u64, pointer: address"),
        ("small = 200", "small = 256", "does not fit u8"),
        (", 3 = \"out\"", "", "nothing is bound to 0.3"),
        ("Parts =", "Pats =", "0.1 `parts`/`Parts`/`values` (storage buffer)"),
        ("SCALE", "SCAL", "SCALE (id 1)"),
    ] {
        sandbox.write("e.toml", ENGINE_EXPERIMENT.replace(from, to)).run("e.toml").expect(2).says(message);
    }
    assert!(!sandbox.path("results/e.csv").exists());
}

#[test]
fn init_prints_an_experiment_that_runs() {
    let sandbox = engine();
    sandbox.write("blur.comp", "#version 450\nlayout(local_size_x = 8, local_size_y = 8) in;\nlayout(binding = 0) uniform sampler2D a;\nlayout(binding = 1, r32f) uniform image2D b;\nvoid main() { imageStore(b, ivec2(gl_GlobalInvocationID.xy), texture(a, vec2(0.5))); }");
    for arguments in ["k.comp -I lib", "blur.comp"] {
        sandbox
            .write("e.toml", sandbox.run(&format!("init {arguments}")).expect(0).stdout)
            .run("check e.toml")
            .expect(0);
        sandbox.run("e.toml").expect(0);
    }
}

const DOUBLING: &str = r#"
[sweep]
variant = ["right", "short", "also right", "nan"]
[kernel]
code = """
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float doubled[]; };
void main() {
    uint k = gl_GlobalInvocationID.x;
    if (k < ${99 if variant == 'short' else 100}) doubled[k] = ${'uintBitsToFloat(~0u)' if variant == 'nan' else '2 * source[k]'};
}"""
workgroup = 16
extent = 100
bytes = 800
[buffers]
source = { type = "f32", length = 100, init = { random = [1, 2], seed = 5 } }
doubled = { type = "f32", length = 100 }
[measure]
max_time_s = 0
[verify.doubled]
"#;

#[test]
fn an_off_by_one_is_wrong_against_an_expression_a_point_and_a_file() {
    let sandbox = Sandbox::new();
    sandbox
        .write("e.toml", format!("{DOUBLING}expr = '2 * source[i]'"))
        .run("e.toml --set variant=right --dump dump")
        .expect(0);
    std::fs::rename(&sandbox.list("dump", "doubled.npy")[0], sandbox.path("expected.npy")).unwrap();
    for check in ["expr = '2 * source[i]'", "point = { variant = 'right' }", "file = 'expected.npy'"] {
        let rows = sandbox.measure(&format!("{DOUBLING}{check}"), 1);
        assert_eq!(column(&rows, "status"), ["ok", "wrong", "ok", "wrong"], "{check}");
        assert!(
            rows[1]["reason"]
                .starts_with("1 of 100 elements of `doubled` are wrong; the first is doubled[99] = 0, expected ")
        );
        assert_eq!(rows[1]["gb_per_s"], "");
    }
    for leniency in ["where = 'i < 99'", "max_wrong_pct = 1"] {
        assert_eq!(sandbox.measure(&format!("{DOUBLING}expr = '2 * source[i]'\n{leniency}"), 1)[1]["status"], "ok");
    }
    sandbox
        .write("e.toml", format!("{DOUBLING}expr = '0'\nwhere = 'i < 0'"))
        .run("e.toml")
        .expect(2)
        .says("nothing is checked");
}

#[test]
fn passes_repeat_copy_and_start_from_their_set_up() {
    let kernel = "code = '''layout(push_constant) uniform P { uint add; }; layout(binding = 0) buffer B { uint total; };\nvoid main() { atomicAdd(total, add); }'''";
    let experiment = format!(
        "[sweep]\nsync = ['barrier', 'submit']\n\
         [[kernel]]\n{kernel}\npush = [100]\ntimed = false\n\
         [[kernel]]\n{kernel}\npush = ['pass + 1']\nrepeat = 4\nsync = '${{sync}}'\nname = 'adding'\nops = 'pass'\n\
         [[kernel]]\n{kernel}\npush = [1000]\nwhen = false\n\
         [[kernel]]\ncopy = {{ from = 'total', to = 'copied' }}\nname = 'copying'\n\
         [buffers]\ntotal = {{ type = 'u32', length = 1, init = 7, reset = true, upload = true }}\ncopied = {{ type = 'u32', length = 1, download = true }}\n\
         [verify.copied]\nexpr = 'total[0] + 10'\n[metrics]\nseen = 'copied[0]'\n[measure]\nmax_time_s = 0\ncache = 'cold'"
    );
    for row in Sandbox::new().measure(&experiment, 0) {
        assert_eq!([&row["seen"], &row["ops"]], ["117", "6"]);
        assert!(["adding_ms", "copying_ms", "upload_ms", "download_ms"].iter().all(|name| number(&row, name) > 0.0));
    }
}

#[test]
fn reset_restores_the_data_before_every_run() {
    // Once the flag is set, a run never ends.
    let experiment = "[sweep]\nreset = [true, false]\n[kernel]\ncode = '''layout(binding = 0) coherent buffer B { uint flag; };\n\
        void main() { for (uint k = 0; flag != 0; k++) atomicOr(flag, 1); atomicOr(flag, 1); }'''\ngroups = [1, 1, 1]\n\
        [buffers]\nflag = { type = 'u32', length = 2, init = { expr = 'i' }, reset = 'reset' }\n[measure]\nmax_time_s = 0\ntimeout_s = 2";
    let rows = Sandbox::new();
    rows.write("e.toml", experiment).run("e.toml");
    let rows = rows.rows("results/e.csv");
    // An older lavapipe ends the loop after 65,535 rounds.
    assert!(
        rows[0]["status"] == "ok"
            && (rows[1]["status"] == "timeout"
                || number(&rows[1], "time_min_ms") > 3.0 * number(&rows[0], "time_min_ms")),
        "{rows:?}"
    );
}

#[test]
fn hlsl_and_ready_spirv_run() {
    let sandbox = Sandbox::new();
    sandbox.write("k.hlsl", "StructuredBuffer<uint> a : register(t0);\nRWStructuredBuffer<uint> b : register(u0);\ncbuffer C : register(b0) { uint add; };\n\
        [numthreads(WORKGROUP_X, 1, 1)] void shift(uint3 id : SV_DispatchThreadID) { b[id.x] = a[id.x] + add; }");
    let rest = "\nentry = 'shift'\nworkgroup = 8\nextent = 32\n[buffers]\na = { type = 'u32', length = 32, init = { expr = 'i' } }\nb = { type = 'u32', length = 32 }\n\
        C.fields = { add = 5 }\n[verify.b]\nexpr = 'i + 5'\n[measure]\nmax_time_s = 0";
    sandbox.write("e.toml", format!("[kernel]\nsource = 'k.hlsl'{rest}")).run("e.toml --emit out").expect(0);
    std::fs::rename(&sandbox.list("out", ".spv")[0], sandbox.path("k.spv")).unwrap();
    sandbox.measure(&format!("[kernel]\nsource = 'k.spv'{rest}"), 0);
    sandbox
        .write("e.toml", sandbox.read("e.toml").replace("workgroup = 8", "workgroup = 16"))
        .run("e.toml")
        .expect(2)
        .says("is 8x1x1, but");
}

#[test]
fn images_are_drawn_sampled_dumped_and_loaded() {
    let sandbox = Sandbox::new();
    let drawing = "[sweep]\ntriangles = [1, 2, 3, 77]\n[kernel]\nstage = 'fragment'\ncolor = 'drawn'\ntriangles = 'triangles'\n\
        code = '''layout(location = 0) in vec2 at; layout(location = 0) out vec4 color; layout(binding = 0) buffer B { uint pixels; };\n\
        void main() { color = vec4(floor(at * vec2(40, 30)) / 255, 0, 1); atomicAdd(pixels, 1); }'''\n\
        [buffers]\npixels = { type = 'u32', length = 1 }\n[images]\ndrawn = { format = 'rgba8', extent = [40, 30] }\n\
        [verify]\npixels.expr = 1200\ndrawn.expr = '[i // 4 % 40, i // 160, 0, 255][i % 4]'\n[measure]\nmax_time_s = 0";
    sandbox.write("e.toml", drawing).run("e.toml --dump dump").expect(0).says("4 ok");
    std::fs::rename(&sandbox.list("dump", ".png")[0], sandbox.path("drawn.png")).unwrap();
    let sampling = "[kernel]\nextent = [39, 30]\ncode = '''layout(binding = 0) uniform sampler2D loaded; layout(binding = 1, r32f) uniform image2D mean;\n\
        void main() { ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(mean, at, texture(loaded, (at + vec2(1, 0.5)) / vec2(40, 30)) * 255); }'''\n\
        [images]\nloaded = { format = 'rgba32f', init.file = 'drawn.png', filter = 'linear' }\nmean = { format = 'r32f', extent = [39, 30] }\n\
        [verify.mean]\nexpr = 'i % 39 + 0.5'\natol = 0.02\n[measure]\nmax_time_s = 0";
    sandbox.measure(sampling, 0);
    sandbox.measure(&sampling.replace("linear", "nearest"), 1);
}

#[test]
fn every_element_type_is_filled_and_read_alike() {
    let experiment = "[sweep]\ntype = ['u8', 'i8', 'u16', 'i16', 'u32', 'i32', 'u64', 'i64', 'f16', 'bf16', 'f32', 'f64']\n\
        [kernel]\ncopy = { from = 'a', to = 'b' }\n[buffers]\na = { type = '${type}', length = 1001, init = 'random' }\nb = { type = '${type}', length = 1001, init = 3 }\n\
        [verify.b]\nexpr = 'a[i]'\n[metrics]\nspread = 'sum(b[k] > b[k + 1] for k in range(1000))'\n[measure]\nmax_time_s = 0";
    let rows = Sandbox::new().measure(experiment, 0);
    assert!(rows.len() == 12 && rows.iter().all(|row| (450.0..550.0).contains(&number(row, "spread"))));
}

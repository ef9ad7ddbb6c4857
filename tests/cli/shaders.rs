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

const BLUR_SHADER: &str = "#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D a;
layout(binding = 1, r32f) uniform image2D b;
void main() { imageStore(b, ivec2(gl_GlobalInvocationID.xy), texture(a, vec2(0.5))); }";

/// The names that `init` would first think of for these are the same.
const NAMESAKES_SHADER: &str = "
layout(binding = 0) buffer A { float values[]; } a[2];
layout(binding = 1) buffer binding_0_2 { float values[]; } a_0;
layout(binding = 2) buffer device { float values[]; } i[1];
layout(binding = 3) buffer B { float values[]; } b_1;
layout(binding = 4) buffer C { float values[]; } b[2];
void main() { a[0].values[0] = a_0.values[0] + i[0].values[0] + b_1.values[0] + b[1].values[0]; }";

#[test]
fn init_prints_an_experiment_that_runs() {
    let sandbox = engine();
    sandbox.write("blur.comp", BLUR_SHADER).write("namesakes.comp", NAMESAKES_SHADER);
    for arguments in ["k.comp -I lib", "blur.comp", "namesakes.comp"] {
        let starter = sandbox.run(&format!("init {arguments}")).expect(0).stdout;
        sandbox.write("e.toml", starter);
        sandbox.run("check e.toml").expect(0);
        sandbox.run("e.toml").expect(0);
    }
}

/// Moves the first file in `folder` whose name ends so to `name`.
fn keep_output(sandbox: &Sandbox, folder: &str, ending: &str, name: &str) {
    std::fs::rename(&sandbox.list(folder, ending)[0], sandbox.path(name)).unwrap();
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
    sandbox.write("e.toml", format!("{DOUBLING}expr = '2 * source[i]'"));
    sandbox.run("e.toml --set variant=right --dump dump").expect(0);
    keep_output(&sandbox, "dump", "doubled.npy", "expected.npy");
    for check in ["expr = '2 * source[i]'", "point = { variant = 'right' }", "file = 'expected.npy'"] {
        let rows = sandbox.measure(&format!("{DOUBLING}{check}"), 1);
        assert_eq!(column(&rows, "status"), ["ok", "wrong", "ok", "wrong"], "{check}");
        let reason = "1 of 100 elements of `doubled` are wrong; the first is doubled[99] = 0, expected ";
        assert!(rows[1]["reason"].starts_with(reason));
        assert_eq!(rows[1]["gb_per_s"], "");
    }
    for leniency in ["where = 'i < 99'", "max_wrong_pct = 1"] {
        let rows = sandbox.measure(&format!("{DOUBLING}expr = '2 * source[i]'\n{leniency}"), 1);
        assert_eq!(rows[1]["status"], "ok");
    }
    sandbox.write("e.toml", format!("{DOUBLING}expr = '0'\nwhere = 'i < 0'"));
    sandbox.run("e.toml").expect(2).says("nothing is checked");
}

const ADDING_SHADER: &str = "
layout(push_constant) uniform P { uint add; };
layout(binding = 0) buffer B { uint total; };
void main() { atomicAdd(total, add); }";

const PASSES: &str = "
[sweep]
sync = ['barrier', 'submit']
[[kernel]]
source = 'add.comp'
push = [100]
timed = false
[[kernel]]
source = 'add.comp'
push = ['pass + 1']
repeat = 4
sync = '${sync}'
name = 'adding'
ops = 'pass'
[[kernel]]
source = 'add.comp'
push = [1000]
when = false
[[kernel]]
copy = { from = 'total', to = 'copied' }
name = 'copying'
[buffers]
total = { type = 'u32', length = 1, init = 7, reset = true, upload = true }
copied = { type = 'u32', length = 1, download = true }
[verify.copied]
expr = 'total[0] + 10'
[metrics]
seen = 'copied[0]'
[measure]
max_time_s = 0
cache = 'cold'";

#[test]
fn passes_repeat_copy_and_start_from_their_set_up() {
    for row in Sandbox::new().write("add.comp", ADDING_SHADER).measure(PASSES, 0) {
        assert_eq!(row["seen"], "117");
        assert_eq!(row["ops"], "6");
        for time in ["adding_ms", "copying_ms", "upload_ms", "download_ms"] {
            assert!(number(&row, time) > 0.0, "{time}");
        }
    }
}

/// Once the flag is set, a run never ends.
const ENDS_ONLY_ONCE: &str = "
[sweep]
reset = [true, false]
[kernel]
code = '''
layout(binding = 0) coherent buffer B { uint flag; };
void main() {
    for (uint k = 0; flag != 0; k++) atomicOr(flag, 1);
    atomicOr(flag, 1);
}'''
groups = [1, 1, 1]
[buffers]
flag = { type = 'u32', length = 2, init = { expr = 'i' }, reset = 'reset' }
[measure]
max_time_s = 0
timeout_s = 2";

#[test]
fn reset_restores_the_data_before_every_run() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", ENDS_ONLY_ONCE).run("e.toml");
    let rows = sandbox.rows("results/e.csv");
    assert_eq!(rows[0]["status"], "ok", "{rows:?}");
    // An older lavapipe ends the loop after 65,535 rounds.
    if rows[1]["status"] != "timeout" {
        assert!(number(&rows[1], "time_min_ms") > 3.0 * number(&rows[0], "time_min_ms"), "{rows:?}");
    }
}

const HLSL_SHADER: &str = "
StructuredBuffer<uint> a : register(t0);
RWStructuredBuffer<uint> b : register(u0);
cbuffer C : register(b0) { uint add; };
[numthreads(WORKGROUP_X, 1, 1)]
void shift(uint3 id : SV_DispatchThreadID) { b[id.x] = a[id.x] + add; }";

const HLSL_EXPERIMENT: &str = "
[kernel]
source = 'k.hlsl'
entry = 'shift'
workgroup = 8
extent = 32
[buffers]
a = { type = 'u32', length = 32, init = { expr = 'i' } }
b = { type = 'u32', length = 32 }
C.fields = { add = 5 }
[verify.b]
expr = 'i + 5'
[measure]
max_time_s = 0";

#[test]
fn hlsl_and_ready_spirv_run() {
    let sandbox = Sandbox::new();
    sandbox.write("k.hlsl", HLSL_SHADER).write("e.toml", HLSL_EXPERIMENT);
    sandbox.run("e.toml --emit out").expect(0);
    keep_output(&sandbox, "out", ".spv", "k.spv");
    sandbox.run("init k.spv -D N=1").expect(2).says("cannot change compiled SPIR-V");
    let ready = HLSL_EXPERIMENT.replace("k.hlsl", "k.spv");
    sandbox.measure(&ready, 0);
    sandbox.write("e.toml", ready.replace("workgroup = 8", "workgroup = 16"));
    sandbox.run("e.toml").expect(2).says("is 8x1x1, but");
}

const ENTRIES_SHADER: &str = "#version 450
layout(binding = 0) buffer B { float cells[]; };
void apply() { cells[gl_GlobalInvocationID.x] += 2.0; }
#if HAS_MAIN
void main() { cells[gl_GlobalInvocationID.x] = 3.0; }
#endif";

const ENTRIES_EXPERIMENT: &str = "
[sweep]
has_main = [0, 1]
optimize = [false, true]
[kernel]
source = 'k.comp'
entry = 'apply'
defines.HAS_MAIN = 'has_main'
optimize = 'optimize'
workgroup = 8
extent = 32
[buffers]
cells = { type = 'f32', length = 32 }
[verify.cells]
expr = 2
[measure]
max_time_s = 0";

#[test]
fn glsl_starts_at_the_function_that_entry_names() {
    let sandbox = Sandbox::new();
    sandbox.write("k.comp", ENTRIES_SHADER);
    assert_eq!(column(&sandbox.measure(ENTRIES_EXPERIMENT, 0), "status"), ["ok"; 4]);

    sandbox.run("audit e.toml --out audit.csv --lines lines.csv").expect(0);
    assert_eq!(column(&sandbox.rows("audit.csv"), "counted_fp32"), ["32"; 4]);
    assert_eq!(column(&sandbox.rows("lines.csv"), "line"), ["3"; 4]);

    sandbox.write("e.toml", ENTRIES_EXPERIMENT.replace("'apply'", "'aply'"));
    sandbox.run("e.toml").expect(2).says("k.comp: unknown entry point `aply`").says("did you mean `apply`?");
}

const DRAWING: &str = "
[sweep]
triangles = [1, 2, 3, 77]
[kernel]
stage = 'fragment'
color = 'drawn'
triangles = 'triangles'
code = '''
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 color;
layout(binding = 0) buffer B { uint pixels; };
void main() {
    color = vec4(floor(at * vec2(40, 30)) / 255, 0, 1);
    atomicAdd(pixels, 1);
}'''
[buffers]
pixels = { type = 'u32', length = 1 }
[images]
drawn = { format = 'rgba8', extent = [40, 30] }
[verify]
pixels.expr = 1200
drawn.expr = '[i // 4 % 40, i // 160, 0, 255][i % 4]'
[measure]
max_time_s = 0";

const SAMPLING: &str = "
[kernel]
extent = [39, 30]
code = '''
layout(binding = 0) uniform sampler2D loaded;
layout(binding = 1, r32f) uniform image2D mean;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID);
    imageStore(mean, at, texture(loaded, (at + vec2(1, 0.5)) / vec2(40, 30)) * 255);
}'''
[images]
loaded = { format = 'rgba32f', init.file = 'drawn.png', filter = 'linear' }
mean = { format = 'r32f', extent = [39, 30] }
[verify.mean]
expr = 'i % 39 + 0.5'
atol = 0.02
[measure]
max_time_s = 0";

#[test]
fn images_are_drawn_sampled_dumped_and_loaded() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", DRAWING).run("e.toml --dump dump").expect(0).says("4 ok");
    keep_output(&sandbox, "dump", ".png", "drawn.png");
    sandbox.measure(SAMPLING, 0);
    sandbox.measure(&SAMPLING.replace("linear", "nearest"), 1);
}

const EVERY_TYPE: &str = "
[sweep]
type = ['u8', 'i8', 'u16', 'i16', 'u32', 'i32', 'u64', 'i64', 'f16', 'bf16', 'f32', 'f64']
[kernel]
copy = { from = 'a', to = 'b' }
[buffers]
a = { type = '${type}', length = 1001, init = 'random' }
b = { type = '${type}', length = 1001, init = 3 }
[verify.b]
expr = 'a[i]'
[metrics]
spread = 'sum(b[k] > b[k + 1] for k in range(1000))'
[measure]
max_time_s = 0";

#[test]
fn every_element_type_is_filled_and_read_alike() {
    let rows = Sandbox::new().measure(EVERY_TYPE, 0);
    assert_eq!(rows.len(), 12);
    for row in &rows {
        assert!((450.0..550.0).contains(&number(row, "spread")), "{row:?}");
    }
}

#[test]
#[ignore = "needs NEWER_MESA"]
fn compute_shaders_take_derivatives_in_workgroups_of_whole_quads() {
    let experiment = r#"
        [sweep]
        height = [2, 4]
        [kernel]
        language = "slang"
        code = """
        RWStructuredBuffer<float> slopes;
        [DerivativeGroupQuad] [numthreads(4, 2, 1)] void main(uint3 id : SV_DispatchThreadID) {
            slopes[id.y * 4 + id.x] = ddx(3.0 * id.x) + ddy(10.0 * id.y);
        }"""
        workgroup = [4, "height"]
        overrides = "workgroup"
        [buffers]
        slopes = { type = "f32", length = "4 * height" }
        [verify.slopes]
        expr = 13"#;
    let rows = Sandbox::on_newer_lavapipe().measure(experiment, 0);
    assert_eq!(column(&rows, "status"), ["ok", "ok"]);
    let glsl = "#extension GL_NV_compute_shader_derivatives : require\n\
                layout(local_size_x_id = 0, local_size_y_id = 1, local_size_x = 2, local_size_y = 2) in;\n\
                layout(derivative_group_quadsNV) in; void main() {}";
    let sandbox = Sandbox::on_newer_lavapipe();
    sandbox.write("k.comp", glsl);
    sandbox
        .write("e.toml", "[kernel]\nsource = 'k.comp'\nworkgroup = [4, 3]")
        .run("check e.toml")
        .says("an even width and height");
    assert_eq!(sandbox.measure("[kernel]\nsource = 'k.comp'\nworkgroup = [4, 2]", 0)[0]["status"], "ok");
    assert!(Sandbox::new().measure(experiment, 1)[0]["reason"].contains("lacks computeDerivative"));
}

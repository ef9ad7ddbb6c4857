//! Accesses out of bounds are found, and their honest twins pass.

mod newer_device;
mod ready_spirv;
mod unguarded_runs;

use crate::sandbox::*;

/// A shader whose `main` goes on with `BODY`, for 128 invocations. `a` holds 101 floats.
const DECLARATIONS: &str = "#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
struct Particle { vec2 place; float history[2]; };
layout(binding = 0) buffer A { float a[]; };
layout(binding = 0) buffer Quads { vec4 quads[]; };
layout(binding = 0) buffer Particles { uint count; Particle particles[]; };
layout(binding = 0) buffer Halves { float16_t halves[]; };
layout(binding = 0) buffer Bytes { uint8_t bytes[]; };
layout(binding = 1) buffer Out { float sums[]; };
layout(binding = 2) buffer Tally { uint tally[]; };
layout(binding = 3) uniform Table { vec4 rows[4]; mat4 turn; };
layout(binding = 4, r32ui) uniform uimageBuffer texels;
layout(binding = 5, r32f) uniform image2D picture;
layout(push_constant) uniform Inputs { uint n; float weights[3]; };
layout(constant_id = 0) const uint SLOTS = 64;
shared float slots[SLOTS];
shared float tile[16][16];
void main() {
    uint i = gl_GlobalInvocationID.x, lane = gl_LocalInvocationID.x;
    BODY;
}";

const RESOURCES: &str = r#"
workgroup = 64
groups = 2
push = { n = 100, weights = [1, 2, 3] }
spec = { SLOTS = 48 }
[buffers]
a = { type = "f32", length = 101, init = { expr = "i + 1" } }
sums = { type = "f32", length = 128 }
tally = { type = "u32", length = 8 }
Table = { type = "f32", length = 32 }
texels = { type = "u32", length = 100 }
[images]
picture = { format = "r32f", extent = [4, 4] }
[measure]
max_time_s = 0
"#;

/// A body, the status that it must get, and words of its reason.
type Case = (&'static str, &'static str, &'static str);

/// An experiment with a point for each case, whose body is the define `BODY` of the file `source`.
fn sweep_of(cases: &[Case], source: &str, rest: &str) -> String {
    let bodies: Vec<&str> = cases.iter().map(|(body, ..)| *body).collect();
    format!("[sweep]\nbody = {bodies:?}\n[kernel]\nsource = '{source}'\ndefines = {{ BODY = '${{body}}' }}\n{rest}")
}

fn is_failure(status: &str) -> bool {
    status != "ok" && status != "suspect"
}

#[track_caller]
fn assert_cases(sandbox: &Sandbox, cases: &[Case]) {
    let run = sandbox.run("e.toml");
    assert_ne!(run.status, 2, "{}", run.stderr);
    let rows = sandbox.rows("results/e.csv");
    assert_eq!(rows.len(), cases.len(), "{run:?}");
    for (row, (body, status, words)) in rows.iter().zip(cases) {
        let said = format!("{body}: {} {}", row["reason"], row["notes"]);
        assert!(row["status"] == *status && row["reason"].contains(words), "{} for {said}", row["status"]);
        assert!(!row["notes"].contains("not checked"), "{said}");
        assert_eq!(row["time_ms"].is_empty(), is_failure(status), "{said}");
    }
    run.expect(i32::from(cases.iter().any(|(_, status, _)| is_failure(status))));
}

#[track_caller]
fn assert_glsl(cases: &[Case], kernel_keys: &str, ending: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("k.comp", DECLARATIONS);
    sandbox.write("e.toml", sweep_of(cases, "k.comp", &format!("{kernel_keys}{RESOURCES}{ending}")));
    assert_cases(&sandbox, cases);
}

const EVERY_KIND: &[Case] = &[
    (
        "if (i < 102) a[i] = 1",
        "wrong",
        "k.comp:22: store out of bounds: `a` at index 101, of length 101 (1 invocation)",
    ),
    ("a[i] = 1", "wrong", "of length 101 (27 invocations)"),
    ("if (i <= n) a[i] = 1", "ok", ""),
    (
        "sums[i] = a[i % 64 - 1]",
        "suspect",
        "k.comp:22: load out of bounds: `a` at index 4294967295 (-1), of length 101",
    ),
    ("sums[i] = a[int(lane) - 1]", "suspect", "at index -1,"),
    ("sums[i] = i < n ? a[i] : 0", "ok", ""),
    ("sums[i] = float(i < n && a[i] > 0)", "ok", ""),
    ("a[101] = 1", "wrong", "at index 101"),
    ("if (n > 200) a[200] = 1; a[100] = 1", "ok", ""),
    ("atomicAdd(tally[lane / 7], 1)", "wrong", "`tally` at index"),
    ("uint k = 0; do sums[i] += atomicAdd(tally[k], 1); while (++k < n / 12)", "ok", ""),
    ("uint k = 0; do tally[k] = k; while (++k < n / 11)", "wrong", "`tally` at index 8, of length 8"),
    ("if (i < 26) sums[i] = quads[i].w", "suspect", "`a` (member `quads`) at index 25, of length 25"),
    ("if (i <= n) sums[i] = quads[i / 4][i % 4] + quads[i / 4].x", "ok", ""),
    ("if (i <= n + 1) quads[i / 4][i % 4] = 1", "wrong", "at index 25, of length 25 (1 invocation)"),
    ("if (i < 24) particles[i].history[i / 11] = 1", "wrong", "(member `history`) at index 2, of length 2"),
    (
        "if (i < 25) { Particle p = particles[i]; sums[i] = p.place.x + p.history[1]; }",
        "suspect",
        "index 24, of length 24",
    ),
    ("sums[i] = float(halves[i + 75])", "suspect", "index 202, of length 202"),
    ("bytes[i + 277] = uint8_t(uint(bytes[i * n / 50]))", "wrong", "index 404, of length 404"),
    ("sums[i] = rows[lane / 15].x", "suspect", "`Table` (member `rows`) at index 4, of length 4"),
    ("sums[i] = turn[lane / 16][lane % 5]", "suspect", "at index 4, of length 4"),
    ("sums[i] = weights[lane / 21]", "suspect", "the push constants (member `weights`) at index 3, of length 3"),
    ("if (lane < 49) slots[lane] = 1; barrier(); sums[i] = slots[0]", "wrong", "`slots` at index 48, of length 48"),
    (
        "tile[lane / 16][lane % 16] = 1; barrier(); sums[i] = tile[0][lane % 17]",
        "suspect",
        "shared memory `tile` at index 16",
    ),
    ("if (i <= n) imageStore(texels, int(i), uvec4(1))", "wrong", "`texels` at index 100, of length 100"),
    ("if (i <= n) imageAtomicAdd(texels, int(i), 1)", "wrong", "`texels` at index 100, of length 100"),
    ("if (i < n) sums[i] = imageLoad(texels, int(i)).x", "ok", ""),
    ("imageStore(picture, ivec2(i), vec4(1))", "ok", ""),
    ("sums[i + 1] = a[lane - 1]", "wrong", "of length 128 (1 invocation); k.comp:22: load out of bounds: `a`"),
];

#[test]
fn every_kind_of_access_is_checked() {
    assert_glsl(EVERY_KIND, "", "");
}

#[test]
fn optimised_shaders_give_the_same_answers() {
    assert_glsl(&EVERY_KIND[..15], "optimize = true", "");
}

#[test]
fn a_load_out_of_bounds_gives_zero_and_is_named_where_a_check_fails() {
    let cases = [
        ("sums[i] = a[i]", "suspect", "the time is that of a slower copy"),
        ("sums[i] = a[i + 1]", "wrong", "load out of bounds"),
        ("sums[i] = i <= n ? a[i] : 0", "ok", ""),
    ];
    assert_glsl(&cases, "", "[verify.sums]\nexpr = 'i + 1 if i <= 100 else 0'");
}

#[test]
fn robust_access_covers_bindings_and_nothing_else() {
    let cases = [
        ("a[i] = a[i + 100000000]", "ok", ""),
        ("imageStore(texels, int(i), uvec4(1))", "ok", ""),
        ("slots[lane] = 1; barrier(); a[i] = slots[0]", "wrong", "`slots`"),
        ("a[i] = weights[lane]", "suspect", "push constants"),
    ];
    assert_glsl(&cases, "", "robust = true");
}

#[test]
fn both_keys_can_be_swept_and_enter_the_id_only_where_they_change_something() {
    let sandbox = Sandbox::new();
    sandbox.write("k.comp", DECLARATIONS.replace("BODY", "a[i] = 1"));
    let experiment = |keys: &str| {
        format!("[sweep]\non = [false, true]\nagain = [1, 2]\n[kernel]\nsource = 'k.comp'{RESOURCES}{keys}")
    };
    let unset = sandbox.measure(&experiment(""), 1);
    let robust = sandbox.measure(&experiment("robust = 'on != (again == 2)'"), 1);
    assert_eq!(column(&robust, "status"), ["wrong", "ok", "ok", "wrong"]);
    let unchecked = sandbox.measure(&experiment("bounds = 'on'"), 1);
    assert_eq!(column(&unchecked, "status"), ["ok", "ok", "wrong", "wrong"]);
    for (row, unset) in robust.iter().chain(&unchecked).zip(unset.iter().cycle()) {
        assert_eq!(row["point_id"] == unset["point_id"], row["status"] == "wrong");
    }
}

#[test]
fn addresses_are_held_against_the_buffers() {
    let source = "#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer One { float value; };
layout(buffer_reference, buffer_reference_align = 8) buffer Links { Floats to[]; };
layout(push_constant) uniform Inputs { Floats a; Floats b; Links links; uint n; };
void put(Floats into, uint index) { into.at[index] = 1; }
void main() {
    uint i = gl_GlobalInvocationID.x;
    BODY;
}";
    let rest = r#"workgroup = 64
groups = 1
push = { a = "address('a')", b = "address('b')", links = "address('links')", n = 63 }
[buffers]
a = { type = "f32", length = 63 }
b = { type = "f32", length = 64 }
links = { type = "u64", length = 2, init = { expr = "address('b') if i else address('a')" } }
[measure]
max_time_s = 0
robust = true"#;
    let cases = [
        ("b.at[i] = 1", "ok", ""),
        ("a.at[i] = 1", "wrong", "k.comp:11: store out of bounds: `a`, by address, at index 63, of length 63"),
        ("if (i < n) put(a, i); put(b, i)", "ok", ""),
        ("put(a, i)", "wrong", "k.comp:8: store"),
        ("b.at[i] = a.at[int(i) - 1]", "suspect", "`a`, by address, at index -1,"),
        ("(One(a) + i).value = 1", "wrong", "`a`, by address, at index 63"),
        ("One(uint64_t(a) + (uint64_t(b) - uint64_t(a))).value = 1", "wrong", "`a`, by address"),
        ("Floats(uint64_t(b) + 256).at[-1 - int(i)] = 1", "ok", ""),
        ("Floats(uint64_t(b) + 260).at[-2 - int(i)] = 1", "ok", ""),
        ("b.at[i] = links.to[i / 32 + 1].at[0]", "suspect", "`links`, by address, at index 2, of length 2"),
        ("links.to[i / n].at[i] = 1", "ok", ""),
        ("links.to[1 - i / n].at[i] = 1", "wrong", "`a`, by address, at index 63"),
        ("One(uint64_t(4096 + 4 * i)).value = 1", "wrong", "is in no buffer (64 invocations)"),
        ("b.at[i] = One(uint64_t(4033 + n)).value", "suspect", "the address 0x1000 is in no buffer"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("k.comp", source).write("e.toml", sweep_of(&cases, "k.comp", rest));
    assert_cases(&sandbox, &cases);
}

#[test]
fn an_array_of_descriptors_names_the_buffer_that_was_chosen() {
    let source = "layout(binding = 0) buffer Part { float at[]; } parts[2];
void main() { uint i = gl_LocalInvocationID.x, group = gl_WorkGroupID.x; BODY; }";
    let rest = r#"workgroup = 8
groups = 3
bind = { parts = ['long', 'short'] }
[buffers]
long = { type = "f32", length = 8 }
short = { type = "f32", length = 7 }
[measure]
max_time_s = 0"#;
    let cases = [
        ("parts[0].at[i] = 1", "ok", ""),
        ("parts[1].at[i] = 1", "wrong", "`short` (member `at`) at index 7, of length 7"),
        ("parts[group % 2].at[i] = 1", "wrong", "`short`"),
        ("parts[group].at[0] = 1", "wrong", "the descriptors of `parts` at index 2, of length 2"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("k.comp", source).write("e.toml", sweep_of(&cases, "k.comp", rest));
    assert_cases(&sandbox, &cases);
}

#[test]
fn hlsl_is_not_accused_of_the_side_that_it_discards() {
    let source = "StructuredBuffer<float4> a : register(t0);
RWStructuredBuffer<float4> sums : register(u1);
float4 fetch(StructuredBuffer<float4> from, uint index) { return from[index]; }
[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    uint i = id.x;
    BODY;
}";
    let rest = "groups = 1\n[buffers]\na = { type = 'f32', length = 252 }\nsums = { type = 'f32', length = 256 }\n[measure]\nmax_time_s = 0";
    let cases = [
        ("sums[i] = i < 63 ? 2 * a[i] : 0", "ok", ""),
        ("sums[i] = i >= 63 ? 0 : a[i].x", "ok", ""),
        ("if (i < 63 && a[i].x == 0) sums[i] = 1", "ok", ""),
        ("sums[i] = i > 0 ? a[i] : 0", "suspect", "k.hlsl:7: load out of bounds: `a` at index 63, of length 63"),
        ("sums[i] = fetch(a, i)", "suspect", "k.hlsl:3: load"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("k.hlsl", source).write("e.toml", sweep_of(&cases, "k.hlsl", rest));
    assert_cases(&sandbox, &cases);
}

#[test]
fn a_fragment_shader_reports_even_where_it_discards() {
    let source = "layout(binding = 0) readonly buffer A { float a[]; };
layout(location = 0) out vec4 color;
void main() { uint x = uint(gl_FragCoord.x); BODY; }";
    let rest = "extent = [8, 8]\n[buffers]\na = { type = 'f32', length = 7 }\n[measure]\nmax_time_s = 0";
    let cases = [
        ("color = vec4(a[min(x, 6)])", "ok", ""),
        ("color = vec4(a[x])", "suspect", "k.frag:3: load out of bounds: `a` at index 7, of length 7 (8 invocations)"),
        ("if (a[x] == 0) discard; color = vec4(1)", "suspect", "at index 7"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write("k.frag", source).write("e.toml", sweep_of(&cases, "k.frag", rest));
    assert_cases(&sandbox, &cases);
}

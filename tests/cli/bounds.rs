//! Accesses out of bounds are found, and their honest twins pass.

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
    let source = "RWStructuredBuffer<float4> a : register(u0);
RWStructuredBuffer<float4> sums : register(u1);
float4 fetch(RWStructuredBuffer<float4> from, uint index) { return from[index]; }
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

/// The store would kill the worker, were it ever dispatched unguarded.
const WILD: &str = r#"code = """
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference) buffer Pointer { float value; };
layout(binding = 0) buffer Sink { float sink; };
void main() {
    if (gl_WorkGroupID.x >= ${from}) Pointer(4096ul + 4 * gl_GlobalInvocationID.x).value = 1;
    sink = 1;
}"""
workgroup = 8
"#;
const SINK: &str = "[buffers]\nsink = { type = 'f32', length = 1 }\n[measure]\nmax_time_s = 0\n";

#[test]
fn nothing_dispatches_a_shader_that_stores_out_of_bounds() {
    let sandbox = Sandbox::new();
    let statuses = |experiment: String| -> Vec<String> {
        sandbox.measure(&experiment, 1).iter().map(|row| row["status"].clone()).collect()
    };
    let sweep = "[sweep]\nfrom = [1, 1000]\n";
    let set_up =
        format!("{sweep}[[kernel]]\n{WILD}groups = 2\ntimed = false\n[[kernel]]\ncode = 'void main() {{}}'\n{SINK}");
    assert_eq!(statuses(set_up)[0], "wrong");
    assert_eq!(statuses(format!("{sweep}[kernel]\n{WILD}groups = 'auto'\n{SINK}")), ["wrong", "ok"]);

    let plain = format!("{sweep}[kernel]\n{WILD}groups = 2\n{SINK}");
    assert_eq!(statuses(format!("{plain}[verify.sink]\npoint = {{ from = 1 }}")), ["wrong", "error"]);
    let reason = &sandbox.rows("results/e.csv")[1]["reason"];
    assert!(reason.contains("the reference point") && reason.contains("store out of bounds"), "{reason}");

    sandbox.write("e.toml", plain).run("e.toml --dump dumps").expect(1);
    assert_eq!(sandbox.list("dumps", ".npy").len(), 2);
}

#[test]
fn sizing_goes_on_after_a_load_out_of_bounds() {
    let loads = WILD.replace(
        "Pointer(4096ul + 4 * gl_GlobalInvocationID.x).value = 1",
        "sink = Pointer(4096ul + 4 * gl_WorkGroupID.x).value",
    );
    let rows = Sandbox::new().measure(&format!("[params]\nfrom = 1\n[kernel]\n{loads}groups = 'auto'\n{SINK}"), 0);
    assert!(rows[0]["status"] == "suspect" && rows[0]["reason"].contains("load out of bounds"), "{rows:?}");
    assert!(number(&rows[0], "invocations") > 8.0);
}

#[test]
fn later_runs_are_checked_where_contents_are_asked_to_persist() {
    let append = r#"[sweep]
again = [false, true]
[kernel]
code = """
layout(binding = 0) buffer Count { uint count; };
layout(binding = 1) buffer List { uint list[]; };
void main() { list[atomicAdd(count, 1)] = 1; }"""
workgroup = 8
groups = 1
[buffers]
count = { type = "u32", length = 1, reset = "again" }
list = { type = "u32", length = 8 }
[measure]
max_time_s = 0"#;
    assert_eq!(column(&Sandbox::new().measure(append, 1), "status"), ["wrong", "ok"]);
}

/// No names and no lines. One function gets a pointer to an element and another the whole buffer, and the loop
/// around `BODY` is a single block.
const ASSEMBLY: &str = r#"OpCapability Shader
OpCapability Int64
OpCapability VariablePointers
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize 8 1 1
OpDecorate %id BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%long = OpTypeInt 64 1
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %uint
%to_input = OpTypePointer Input %uint
%plain = OpTypeFunction %void
%of_word = OpTypeFunction %void %to_word %bool
%of_block = OpTypeFunction %void %to_block %uint
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%seven = OpConstant %uint 7
%far = OpConstant %long 4294967296
%always = OpConstantTrue %bool
%buffer = OpVariable %to_block StorageBuffer
%id = OpVariable %to_input Input
%put_if = OpFunction %void None %of_word
%target = OpFunctionParameter %to_word
%wanted = OpFunctionParameter %bool
%put_start = OpLabel
OpSelectionMerge %put_end None
OpBranchConditional %wanted %put %put_end
%put = OpLabel
OpStore %target %one
OpBranch %put_end
%put_end = OpLabel
OpReturn
OpFunctionEnd
%put_at = OpFunction %void None %of_block
%whole = OpFunctionParameter %to_block
%at = OpFunctionParameter %uint
%at_start = OpLabel
%chosen = OpAccessChain %to_word %whole %zero %at
%handed_on = OpFunctionCall %void %put_if %chosen %always
OpReturn
OpFunctionEnd
%main = OpFunction %void None %plain
%start = OpLabel
%i = OpLoad %uint %id
%inside = OpULessThan %bool %i %seven
%first = OpAccessChain %to_word %buffer %zero %zero
%own = OpAccessChain %to_word %buffer %zero %i
OpBranch %loop
%loop = OpLabel
%round = OpPhi %uint %zero %start %next %loop
%next = OpIAdd %uint %round %one
BODY
%goes_on = OpULessThan %bool %next %seven
OpLoopMerge %end %loop None
OpBranchConditional %goes_on %loop %end
%end = OpLabel
OpReturn
OpFunctionEnd"#;

#[test]
fn ready_spirv_is_followed_through_calls_and_copies_or_else_noted() {
    let cases = [
        ("%call = OpFunctionCall %void %put_if %own %inside", "ok", ""),
        ("%call = OpFunctionCall %void %put_if %own %always", "wrong", "1.spv: store out of bounds: `a` at index 7,"),
        ("%call = OpFunctionCall %void %put_at %buffer %round", "ok", ""),
        ("%call = OpFunctionCall %void %put_at %buffer %next", "wrong", "`a` at index 7, of length 7"),
        ("OpCopyMemory %first %own", "suspect", "load out of bounds"),
        ("OpCopyMemory %own %first", "wrong", "store out of bounds"),
        ("%p = OpAccessChain %to_word %buffer %zero %far\nOpStore %p %one", "wrong", "at index 4294967296,"),
        ("%p = OpAccessChain %to_word %buffer %zero %round\nOpStore %p %one", "ok", ""),
        ("%p = OpSelect %to_word %inside %own %first\nOpStore %p %one", "ok", ""),
    ];
    let sandbox = Sandbox::new();
    for (number, (body, ..)) in cases.iter().enumerate() {
        sandbox.write("k.txt", ASSEMBLY.replace("BODY", body));
        let arguments = ["--target-env", "vulkan1.1", "k.txt", "-o", &format!("{number}.spv")];
        finish(sandbox.program("spirv-as").args(arguments)).expect(0);
    }
    let experiment = "[sweep]\nn = { from = 0, to = 7 }\n[kernel]\nsource = '${n}.spv'\nbind = { 0 = 'a' }\n\
        [buffers]\na = { type = 'u32', length = 7 }\n[measure]\nmax_time_s = 0";
    assert_cases(sandbox.write("e.toml", experiment), &cases[..8]);
    let rows = sandbox.measure(&experiment.replace("from = 0, to = 7", "from = 8, to = 8"), 0);
    assert!(rows[0]["notes"].contains("bounds are not checked in full: the shader chooses between pointers"));
}

/// Debian's lavapipe ends every loop by itself, and has no cooperative matrices.
fn with_newer_device() -> Sandbox {
    let mut sandbox = Sandbox::with_two_devices();
    let drivers = &mut sandbox.environment[0].1;
    drivers.truncate(drivers.find(':').unwrap());
    sandbox
}

const SEARCHES: &[Case] = &[
    ("uint k = i; while (a[k] != 101) k++; sums[i] = k", "timeout", "load out of bounds: `a` at index"),
    ("uint k = i; while (true) { if (a[k] == 101) break; k++; } sums[i] = k", "timeout", "a loop did not end"),
    ("uint k = i; do k++; while (a[k] != 101); sums[i] = k", "timeout", "a loop did not end"),
    ("uint k = lane; while (a[k] != 101) k++; sums[i] = k", "ok", ""),
    ("uint k = i; while (a[k] > 0) k++; sums[i] = k", "suspect", "load out of bounds"),
];

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn a_search_that_runs_off_its_array_is_ended() {
    let sandbox = with_newer_device();
    sandbox.write("k.comp", DECLARATIONS);
    for optimize in [false, true] {
        sandbox.write("e.toml", sweep_of(SEARCHES, "k.comp", &format!("optimize = {optimize}{RESOURCES}")));
        assert_cases(&sandbox, SEARCHES);
    }
}

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn each_lane_is_held_against_the_descriptor_that_it_chose() {
    let source = "#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) buffer Part { float first; float at[]; } parts[];
layout(binding = 1) uniform sampler2D pictures[];
void main() { uint i = gl_LocalInvocationID.x; BODY; }";
    let rest = r#"workgroup = 8
groups = 1
bind = { parts = ["short", "long"], pictures = ["x", "x"] }
[buffers]
short = { type = "f32", length = 8 }
long = { type = "f32", length = 9 }
[images]
x = { format = "r32f", extent = [4, 4] }
[measure]
max_time_s = 0"#;
    let cases = [
        ("parts[nonuniformEXT(i % 2)].at[i] = 1", "ok", ""),
        ("parts[nonuniformEXT(1 - i % 2)].at[i] = 1", "wrong", "`short` (member `at`) at index 7, of length 7"),
        ("parts[1].at[i] = texture(pictures[nonuniformEXT(i % 3)], vec2(0)).x", "suspect", "`pictures` at index 2"),
    ];
    let sandbox = with_newer_device();
    sandbox.write("k.comp", source).write("e.toml", sweep_of(&cases, "k.comp", rest));
    assert_cases(&sandbox, &cases);
}

#[test]
#[ignore = "needs NEWER_MESA; scripts/test runs it where that is set"]
fn cooperative_matrices_are_checked_to_their_last_element() {
    let source = "#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(binding = 0) buffer A { float16_t a[]; };
layout(binding = 0) buffer Quads { uvec4 quads[]; };
void main() {
    coopmat<float16_t, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, a, 0, 8, 0);
    BODY;
}";
    let rest = "workgroup = 'device.subgroup_size'\ngroups = 1\n[buffers]\na = { type = 'f16', length = 128 }\n\
        [measure]\nmax_time_s = 0";
    let cases = [
        ("coopMatStore(m, a, 8, 16, 0)", "ok", ""),
        ("coopMatStore(m, a, 16, 16, 1)", "wrong", "`a` at index 135, of length 128"),
        ("coopMatLoad(m, quads, 8, 1, 0); coopMatStore(m, a, 0, 8, 0)", "ok", ""),
        ("coopMatLoad(m, quads, 9, 1, 0); coopMatStore(m, a, 0, 8, 0)", "suspect", "at index 16, of length 16"),
    ];
    let sandbox = with_newer_device();
    sandbox.write("k.comp", source).write("e.toml", sweep_of(&cases, "k.comp", rest));
    assert_cases(&sandbox, &cases);
}

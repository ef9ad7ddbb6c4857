//! What `runner init` prints runs as it is, within its buffers.

use crate::sandbox::*;

/// The starter for `shader`, and its rows, which must all be `ok`.
#[track_caller]
fn start(name: &str, shader: &str, flags: &str) -> (String, Vec<Row>) {
    let sandbox = Sandbox::new();
    let starter = sandbox.write(name, shader).run(&format!("init {name} {flags}")).expect(0).stdout;
    let rows = sandbox.measure(&format!("{starter}\n[measure]\nmax_time_s = 0"), 0);
    assert!(rows.iter().all(|row| row["status"] == "ok"), "{starter}\n{rows:?}");
    (starter, rows)
}

#[test]
fn a_literal_workgroup_is_swept_only_where_it_cannot_matter() {
    let shader = "#version 450\n#define ROUNDS 8\nlayout(local_size_x = 10, local_size_y = 10) in;
        layout(binding = 0) uniform Grid { ivec2 particleCount; uint numIterations; };
        struct Particle { uint next; float mass; };
        layout(binding = 1) buffer Cloth { Particle cloth[]; };
        void main() {
            uint at = gl_GlobalInvocationID.y * particleCount.x + gl_GlobalInvocationID.x;
            for (uint k = 0; k < numIterations * ROUNDS; k++) cloth[at].mass += cloth[cloth[at].next].mass;
        }";
    let (starter, rows) = start("k.comp", shader, "");
    assert_eq!(column(&rows, "workgroup_x"), ["10", "8", "16", "32"]);
    assert!(starter.contains("# rounds_value = [4, 8, 16]") && starter.contains("numIterations = 1 "), "{starter}");
    let (starter, rows) = start("k.comp", &shader.replace("Global", "Local"), "");
    assert!(rows.len() == 1 && starter.contains("# overrides = [\"workgroup\"]"), "{starter}");
}

#[test]
fn wgsl_gets_its_overrides_and_one_of_its_entry_points() {
    let shader = "struct Settings { size: vec2u, gain: f32 }
        @group(0) @binding(0) var<uniform> settings: Settings;
        @group(1) @binding(0) var<storage, read_write> cells: array<f32>;
        override block = 8; override bias = 0.1; override rounds: u32; override wide: bool = true;
        @compute @workgroup_size(block, block) fn first(@builtin(global_invocation_id) id: vec3u) {
            if wide { cells[id.y * settings.size.x + id.x] = settings.gain * bias * f32(rounds); }
        }
        @compute @workgroup_size(1) fn second() { cells[0] = 1; }";
    let (starter, rows) = start("k.wgsl", shader, "");
    assert_eq!(column(&rows, "workgroup_y"), ["4", "8", "16"]);
    for line in ["entry = \"first\"", "spec.bias = 0.1 ", "spec.rounds = 1 ", "spec.wide = true", "fields.gain = 1.0"] {
        assert!(starter.contains(line), "{line}: {starter}");
    }
    assert!(start("k.wgsl", shader, "--entry second").0.contains("entry = \"second\""));
}

#[test]
fn slang_gets_its_arrays_matrices_and_addresses_of_addresses() {
    let shader = "struct Inputs { float4 weights[2]; float2x3 turn; uint count; float** rows; };
        [[vk::push_constant]] ConstantBuffer<Inputs> inputs;
        [shader(\"compute\")] [numthreads(64, 1, 1)] void fill(uint3 id : SV_DispatchThreadID) {
            if (id.x < inputs.count) inputs.rows[id.x / 64][id.x] = inputs.weights[1].x + inputs.turn[1][2];
        }";
    let (starter, _) = start("k.slang", shader, "");
    assert!(starter.contains("push.weights = [[1.0,") && starter.contains("address('addresses')"), "{starter}");
}

#[test]
fn a_pixel_shader_is_never_run_as_a_compute_shader() {
    let sandbox = Sandbox::new();
    let shader = "float4 PSMain(float2 at : TEXCOORD0) : SV_Target { return float4(at, 0, 1); }";
    for file in ["p.hlsl", "p.slang"] {
        let starter = sandbox.write(file, shader).run(&format!("init {file}")).expect(0).stdout;
        sandbox.write("e.toml", starter).run("e.toml").expect(0);
    }
    sandbox.write("e.toml", "[kernel]\nsource = 'p.slang'\nstage = 'compute'\nentry = 'PSMain'\nworkgroup = 8");
    assert_ne!(sandbox.run("check e.toml").says("a compute shader cannot").status, 0);
}

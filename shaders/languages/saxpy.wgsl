struct Inputs { a: f32, count: u32, row: u32 }
var<immediate> inputs: Inputs;
@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4f>;

@compute @workgroup_size(256)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    let index = id.y * inputs.row + id.x;
    if index < inputs.count { y[index] = inputs.a * x[index] + y[index]; }
}

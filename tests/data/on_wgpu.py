"""Three rounds of heat spreading over a texture, through wgpu, for the tests of `runner capture`."""

import hashlib
from array import array

import wgpu  # type: ignore[import-not-found]

SIDE = 64
SHADER = """
@group(0) @binding(0) var<storage, read_write> heat: array<f32>;
@group(0) @binding(1) var stored: texture_storage_2d<rgba16float, write>;
@group(0) @binding(2) var sampled: texture_2d<f32>;
@group(0) @binding(3) var linear: sampler;

@compute @workgroup_size(8, 8)
fn store(@builtin(global_invocation_id) id: vec3u) {
    textureStore(stored, id.xy, vec4f(heat[id.y * textureDimensions(stored).x + id.x]));
}

@compute @workgroup_size(8, 8)
fn spread(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(sampled);
    heat[id.y * size.x + id.x] = textureSampleLevel(sampled, linear, vec2f(id.xy) / vec2f(size), 0).x;
}
"""


def main() -> None:
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    start = array("f", (index * index % 17 for index in range(SIDE * SIDE)))
    heat = device.create_buffer_with_data(data=start, usage="STORAGE|COPY_SRC")
    usage = "STORAGE_BINDING|TEXTURE_BINDING"
    view = device.create_texture(size=(SIDE, SIDE, 1), format="rgba16float", usage=usage).create_view()
    linear = device.create_sampler(mag_filter="linear", min_filter="linear")
    module = device.create_shader_module(code=SHADER)
    bound: dict[str, dict[int, object]] = {"store": {0: heat, 1: view}, "spread": {0: heat, 2: view, 3: linear}}
    steps = []
    for entry, resources in bound.items():
        pipeline = device.create_compute_pipeline(layout="auto", compute={"module": module, "entry_point": entry})
        entries = [{"binding": binding, "resource": resource} for binding, resource in resources.items()]
        steps.append((pipeline, device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)))

    encoder = device.create_command_encoder()
    for pipeline, group in steps * 3:
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, group)
        compute.dispatch_workgroups(SIDE // 8, SIDE // 8)
        compute.end()
    device.queue.submit([encoder.finish()])
    print(hashlib.sha256(device.queue.read_buffer(heat)).hexdigest())


main()

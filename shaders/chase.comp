#version 460
// One invocation follows a chain of loads. It goes on where its last run stopped, so it covers the whole buffer.
layout(local_size_x = 1) in;
layout(push_constant) uniform Inputs { uint steps; };
layout(binding = 0) readonly buffer Data { uint data[]; };
layout(binding = 1) buffer Cursor { uint cursor; };

void main() {
    // The id keeps the loads off the scalar path that some devices have for uniform addresses.
    uint position = cursor + gl_GlobalInvocationID.x;
    for (uint step = 0; step < steps; step += 4) position = data[data[data[data[position]]]];
    cursor = position;
}

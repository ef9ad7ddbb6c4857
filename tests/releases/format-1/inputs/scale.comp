#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float SCALE = 1.0;
#include <scale.glsl>
layout(push_constant) uniform Push { uint count; };
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };
layout(set = 1, binding = 2) uniform Settings { vec2 offset; };

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= count) return;
    TYPE x = scaled(source[index]);
    STEPS
    target[index] = x + offset.y;
}

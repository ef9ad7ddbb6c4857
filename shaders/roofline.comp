#version 460
#include "linear_id.glsl"
layout(push_constant) uniform Inputs { uint rounds; float z; };
layout(binding = 0) readonly buffer Source { vec4 source[]; };
layout(binding = 1) writeonly buffer Target { vec4 target[]; };

void main() {
    vec4 x = source[invocation_index()];
    for (uint round = 0; round < rounds; round++) { BODY }
    target[invocation_index()] = x;
}

#version 460
#include "common.glsl"
// Copies with any number of workgroups. The experiment gives the twin more of them.
layout(push_constant) uniform Inputs { uint count; };

void main() {
    uint invocations = gl_NumWorkGroups.x * WORKGROUP_X;
    for (uint at = gl_GlobalInvocationID.x; at < count; at += invocations) target[at] = source[at];
}

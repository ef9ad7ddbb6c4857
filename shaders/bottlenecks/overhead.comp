#version 460
#include "common.glsl"
// Copies one slice. The experiment gives the twin all slices as one.
layout(push_constant) uniform Inputs { uint first; };

void main() {
    uvec4 at = first + group_index() * 4 * WORKGROUP_X + gl_LocalInvocationID.x + uvec4(0, 1, 2, 3) * WORKGROUP_X;
    uvec4 words = uvec4(source[at.x], source[at.y], source[at.z], source[at.w]);
    for (uint part = 0; part < 4; part++) target[at[part]] = words[part];
}

#version 460
#include "common.glsl"
// Stirs each element in one of two ways, by its place.
layout(push_constant) uniform Inputs { uint rounds; };

void main() {
    uint lane = gl_LocalInvocationID.x;
#if FIXED
    // The first half of the workgroup takes the even places.
    lane = lane * 2 % WORKGROUP_X + lane * 2 / WORKGROUP_X;
#endif
    uint at = group_index() * WORKGROUP_X + lane;
    uvec4 x = source[at] + uvec4(0, 1, 2, 3);
    if (at % 2 == 0) {
        for (uint round = 0; round < rounds; round++) x = x * (x | 1) + 12345;
    } else {
        for (uint round = 0; round < rounds; round++) x = x * (x | 3) + 54321;
    }
    target[at] = x.x + x.y + x.z + x.w;
}

#version 460
#include "linear_id.glsl"
// Each workgroup reads the next stretch of a buffer, wrapping around at its end.
layout(push_constant) uniform Inputs { uint mask, rounds, never; };
layout(binding = 0) readonly buffer Data { uvec4 data[]; };
layout(binding = 1) writeonly buffer Cursor { uint cursor; };

void main() {
    uint position = group_index() * rounds * 4 * WORKGROUP_X + gl_LocalInvocationID.x;
    uvec4 sum = uvec4(0);
    for (uint round = 0; round < rounds; round++, position += 4 * WORKGROUP_X) {
        sum += data[position & mask] ^ data[(position + WORKGROUP_X) & mask];
        sum += data[(position + 2 * WORKGROUP_X) & mask] ^ data[(position + 3 * WORKGROUP_X) & mask];
    }
    if (sum.x + sum.y + sum.z + sum.w == never) cursor = 0;
}

#version 460
#include "common.glsl"
// Sums sixteen hashes. The table of them is `source`.

uint hash(uint index) {
#if FIXED
    uint product = index * 2654435761u;
    return product ^ product >> 15;
#else
    return source[index];
#endif
}

void main() {
    uint first = group_index() * 16 * WORKGROUP_X + gl_LocalInvocationID.x, sum = 0;
    for (uint step = 0; step < 16; step++) sum += hash(first + step * WORKGROUP_X);
    target[invocation_index()] = sum;
}

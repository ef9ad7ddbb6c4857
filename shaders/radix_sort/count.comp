#version 460
// How many keys of each tile, and of all tiles, have each digit.
#include "common.glsl"
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Counts { uint counts[]; };
layout(binding = 2) buffer Totals { uint totals[]; };

shared uint found[DIGITS];

void main() {
    uint lane = gl_LocalInvocationID.x;
    for (uint digit = lane; digit < DIGITS; digit += WORKGROUP_X) found[digit] = 0;
    barrier();
    for (uint k = 0; k < PER_INVOCATION; k++) {
        uint index = gl_WorkGroupID.x * TILE + k * WORKGROUP_X + lane;
        if (index < count) atomicAdd(found[digit_of(source[index])], 1);
    }
    barrier();
    for (uint digit = lane; digit < DIGITS; digit += WORKGROUP_X) {
        counts[digit * tiles + gl_WorkGroupID.x] = found[digit];
        atomicAdd(totals[digit], found[digit]);
    }
}

#version 460
// Turns the counts of one digit into the place where each tile's first key of that digit belongs.
#include "common.glsl"
layout(binding = 0) buffer Counts { uint counts[]; };
layout(binding = 1) readonly buffer Totals { uint totals[]; };

shared uint sums[WORKGROUP_X];

void main() {
    uint lane = gl_LocalInvocationID.x;
    uint digit = gl_WorkGroupID.x;
    uint share = (tiles + WORKGROUP_X - 1) / WORKGROUP_X;
    uint first = digit * tiles + min(lane * share, tiles);
    uint end = digit * tiles + min(lane * share + share, tiles);

    uint own = 0;
    for (uint index = first; index < end; index++) own += counts[index];
    sums[lane] = own;
    barrier();

    uint place = 0;
    for (uint lower = 0; lower < digit; lower++) place += totals[lower];
    for (uint earlier = 0; earlier < lane; earlier++) place += sums[earlier];
    for (uint index = first; index < end; index++) {
        uint keys = counts[index];
        counts[index] = place;
        place += keys;
    }
}

#version 460
#include "common.glsl"
// A histogram of 64 bins.
shared uint bins[64];

void main() {
    uint lane = gl_LocalInvocationID.x, first = group_index() * 64 * WORKGROUP_X + lane;
#if FIXED
    if (lane < 64) bins[lane] = 0;
    barrier();
    for (uint step = 0; step < 64; step++) atomicAdd(bins[source[first + step * WORKGROUP_X] % 64], 1);
    barrier();
    if (lane < 64) atomicAdd(target[lane], bins[lane]);
#else
    for (uint step = 0; step < 64; step++) atomicAdd(target[source[first + step * WORKGROUP_X] % 64], 1);
#endif
}

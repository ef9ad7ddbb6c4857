#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "common.glsl"
// Each workgroup sums each of sixteen rows.
shared uint sums[WORKGROUP_X];

void main() {
    uint lane = gl_LocalInvocationID.x, first_row = group_index() * 16;
#if FIXED
    sums[lane] = 0;
    barrier();
    for (uint row = 0; row < 16; row++) {
        uint sum = subgroupAdd(source[(first_row + row) * WORKGROUP_X + lane]);
        if (subgroupElect()) atomicAdd(sums[row], sum);
    }
    barrier();
    if (lane < 16) target[first_row + lane] = sums[lane];
#else
    for (uint row = 0; row < 16; row++) {
        sums[lane] = source[(first_row + row) * WORKGROUP_X + lane];
        for (uint reach = WORKGROUP_X / 2; reach > 0; reach /= 2) {
            barrier();
            if (lane < reach) sums[lane] += sums[lane + reach];
        }
        if (lane == 0) target[first_row + row] = sums[0];
        barrier();
    }
#endif
}

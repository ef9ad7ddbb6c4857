#version 460
#if SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
// Each workgroup adds up its share of `values`, and writes one sum.
layout(push_constant) uniform Inputs { uint count; };
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };
shared uint partial[WORKGROUP_X];

void main() {
    uint lane = gl_LocalInvocationID.x, sum = 0;
    for (uint index = gl_GlobalInvocationID.x; index < count; index += gl_NumWorkGroups.x * WORKGROUP_X) sum += values[index];
#if SUBGROUPS
    sum = subgroupAdd(sum);
    if (subgroupElect()) partial[gl_SubgroupID] = sum;
    barrier();
    if (gl_SubgroupID == 0) {
        sum = 0;
        for (uint index = gl_SubgroupInvocationID; index < gl_NumSubgroups; index += gl_SubgroupSize) sum += partial[index];
        sum = subgroupAdd(sum);
        if (subgroupElect()) sums[gl_WorkGroupID.x] = sum;
    }
#else
    partial[lane] = sum;
    for (uint span = WORKGROUP_X / 2; span > 0; span /= 2) {
        barrier();
        if (lane < span) partial[lane] += partial[lane + span];
    }
    if (lane == 0) sums[gl_WorkGroupID.x] = partial[0];
#endif
}

#version 460
#include "common.glsl"
// Raises each element to the power 2^doublings.
layout(push_constant) uniform Inputs { uint doublings; };

void main() {
    uint first = group_index() * 4 * WORKGROUP_X + gl_LocalInvocationID.x;
    uvec4 at = first + uvec4(0, 1, 2, 3) * WORKGROUP_X;
    uvec4 base = uvec4(source[at.x], source[at.y], source[at.z], source[at.w]) | 1, power = uvec4(1);
#if FIXED
    power = base;
    for (uint step = 0; step < doublings; step++) power *= power;
#else
    for (uint step = 0; step < 1 << doublings; step++) power *= base;
#endif
    for (uint part = 0; part < 4; part++) target[at[part]] = power[part];
}

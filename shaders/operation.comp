#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
// Repeats OPERATION(a, b) along CHAINS chains. Each result feeds the next two, so no chain folds.
layout(push_constant) uniform Inputs { uint rounds; float never; };
layout(binding = 0) buffer Cells { uint cells[]; };
shared uint local_cells[WORKGROUP_X];

void main() {
    uint lane = gl_LocalInvocationID.x, cell = gl_GlobalInvocationID.x & 0xffff;
    T y = T(lane + 3), a[CHAINS], b[CHAINS];
    for (uint chain = 0; chain < CHAINS; chain++) {
        a[chain] = T(gl_GlobalInvocationID.x % 61 + 2 * chain + 1);
        b[chain] = T(lane % 59 + 4 * chain + 3);
    }
    for (uint round = 0; round < rounds; round++) { BODY }
    T sum = T(0);
    for (uint chain = 0; chain < CHAINS; chain++) sum += a[chain] + b[chain];
    if (float(sum) == never) cells[0] = 1;
}

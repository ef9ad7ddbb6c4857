#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : enable
// c = a * b for N x N row-major matrices. Each invocation computes one element, straight from the buffers.
layout(binding = 0) readonly buffer A { ELEMENT a[]; };
layout(binding = 1) readonly buffer B { ELEMENT b[]; };
layout(binding = 2) writeonly buffer C { ELEMENT c[]; };

void main() {
    uint row = gl_WorkGroupID.y * TILE_M + gl_LocalInvocationIndex / TILE_N;
    uint column = gl_WorkGroupID.x * TILE_N + gl_LocalInvocationIndex % TILE_N;
    float sum = 0.0;
    for (uint k = 0; k < N; k++) sum += float(a[row * N + k]) * float(b[k * N + column]);
    c[row * N + column] = ELEMENT(sum);
}

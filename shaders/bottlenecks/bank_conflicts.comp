#version 460
#include "common.glsl"
// Transposes each 32 x 32 tile of a square matrix in its place.
#if FIXED
shared uint tile[32][33];
#else
shared uint tile[32][32];
#endif

void main() {
    uint x = gl_LocalInvocationID.x % 32, top = gl_LocalInvocationID.x / 32;
    uint corner = group_index() / (SIDE / 32) * 32 * SIDE + group_index() % (SIDE / 32) * 32;
    for (uint y = 0; y < 32; y += WORKGROUP_X / 32) tile[x][top + y] = source[corner + (top + y) * SIDE + x];
    barrier();
    for (uint y = 0; y < 32; y += WORKGROUP_X / 32) target[corner + (top + y) * SIDE + x] = tile[top + y][x];
}

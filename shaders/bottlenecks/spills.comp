#version 460
#include "common.glsl"
// Each invocation finds how often the commonest of 16 kinds occurs among its 64 elements.
#if FIXED
shared uint table[16][WORKGROUP_X];
#define COUNT(kind) table[kind][gl_LocalInvocationID.x]
#else
uint counts[16];
#define COUNT(kind) counts[kind]
#endif

void main() {
    uint first = group_index() * 64 * WORKGROUP_X + gl_LocalInvocationID.x, most = 0;
    for (uint kind = 0; kind < 16; kind++) COUNT(kind) = 0;
    for (uint step = 0; step < 64; step++) COUNT(source[first + step * WORKGROUP_X] % 16)++;
    for (uint kind = 0; kind < 16; kind++) most = max(most, COUNT(kind));
    target[invocation_index()] = most;
}

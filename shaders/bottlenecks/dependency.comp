#version 460
#include "common.glsl"
// Each invocation sums a list, whose elements lie `stride` apart.
layout(push_constant) uniform Inputs { uint stride, steps; };
layout(binding = 2) readonly buffer Links { uint links[]; };

void main() {
    uint at = invocation_index(), sum = 0;
    for (uint step = 0; step < steps; step++) {
        sum += source[at];
#if FIXED
        at += stride;
#else
        at = links[at];
#endif
    }
    target[invocation_index()] = sum;
}

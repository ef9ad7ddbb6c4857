#version 460
#include "common.glsl"
// Adds one to each element of a square matrix.

void main() {
    uint along = invocation_index() % SIDE, across = invocation_index() / SIDE;
#if FIXED
    uint at = across * SIDE + along;
#else
    uint at = along * SIDE + across;
#endif
    target[at] = source[at] + 1;
}

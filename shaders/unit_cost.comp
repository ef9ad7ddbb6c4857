#version 460
#include "linear_id.glsl"
// Repeats one STEP, sixteen times a round.
layout(push_constant) uniform Inputs { uint rounds, mask, zero, never; };
layout(binding = 0) buffer Data { uint data[]; };
layout(binding = 1) buffer Kept { uint cursor, sink; };
#if SHARED
shared uint cells[2048];
#endif

// Starts a cache line that no neighbour, in space or in time, uses.
#define OWN_LINE(i) ((((group_index() * rounds + round) * 16 + i) * WORKGROUP_X + lane) * 32 * 1021 & mask)

void main() {
    uint lane = gl_LocalInvocationID.x, id = invocation_index(), sum = id, at = 0;
    // Each lane has operands of its own, as a chain with uniform ones can be faster.
    float x = id * 1e-9, y = 0.5 + lane * 1e-4, z = 0.25 + id * 1e-8;
#if SHARED
    for (uint cell = lane; cell < 2048; cell += WORKGROUP_X) cells[cell] = (cell + 33 + zero) % 2048;
    barrier();
#endif
#if ARRAY
    uint own[32];
    for (uint element = 0; element < 32; element++) own[element] = id + element;
#endif
#if CHASE
    // From the start again it would find its whole path in a cache. The id keeps it off any scalar path.
    at = cursor + id;
#endif
    for (uint round = 0; round < rounds; round++) {
        STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
        STEP(8) STEP(9) STEP(10) STEP(11) STEP(12) STEP(13) STEP(14) STEP(15)
    }
#if CHASE
    cursor = at;
#endif
#if SHARED
    barrier();
    sum += cells[lane];
#endif
    if (sum + at == never && x != z) sink = 1;
}

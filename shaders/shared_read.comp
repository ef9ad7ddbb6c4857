#version 460
// Reads shared memory, with neighbouring lanes STRIDE elements apart. LOADS reads 16 of them.
layout(push_constant) uniform Inputs { uint rounds, never; };
layout(binding = 0) writeonly buffer Sink { uint sink; };
shared VECTOR cells[SPAN + 16 * 32];

void main() {
    uint lane = gl_LocalInvocationID.x;
    for (uint cell = lane; cell < cells.length(); cell += WORKGROUP_X) cells[cell] = VECTOR(cell * never + uvec4(0, 1, 2, 3));
    barrier();
    VECTOR sum = VECTOR(0);
    for (uint round = 0; round < rounds; round++) {
        // The start moves, or the loads would be lifted out of the loop.
        uint start = (lane * STRIDE + 32 * round) % SPAN;
        LOADS
    }
    if (sum == VECTOR(never)) sink = 1;
}

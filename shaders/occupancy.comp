#version 460
// Counts the workgroups that are alive at once, while each waits on a chain of loads.
layout(push_constant) uniform Inputs { uint steps, mask; float never; };
layout(binding = 0) coherent buffer Counters { uint alive, most_alive; float sink; } counters;
layout(binding = 1) readonly buffer Chain { uint chain[]; };
#if SHARED_WORDS
shared float ballast[SHARED_WORDS];
#endif

void main() {
    uint lane = gl_LocalInvocationID.x;
    if (lane == 0) atomicMax(counters.most_alive, atomicAdd(counters.alive, 1) + 1);
    barrier();

    // Each of these stays in a register for the whole loop.
    float live[LIVE_VALUES];
    START_VALUES
    uint position = gl_GlobalInvocationID.x & mask;
    for (uint step = 0; step < steps; step++) {
        position = chain[position];
        float loaded = float(position) * 1e-9;
        UPDATE_VALUES
    }
    float sum = 0.0;
    SUM_VALUES
#if SHARED_WORDS
    ballast[(position + lane) % SHARED_WORDS] = sum;
    barrier();
    sum += ballast[lane % SHARED_WORDS];
#endif
    if (sum == never) counters.sink = sum;

    barrier();
    if (lane == 0) atomicAdd(counters.alive, -1);
}

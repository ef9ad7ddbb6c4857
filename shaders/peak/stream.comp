#version 460
#include "../linear_id.glsl"
// Reads, writes or copies a whole buffer once, VECTORS of 16 bytes for each invocation.
layout(push_constant) uniform Inputs { uint never; };
layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) writeonly buffer Target { uvec4 target[]; };

void main() {
    uint first = group_index() * VECTORS * WORKGROUP_X + gl_LocalInvocationID.x;
    uvec4 values[VECTORS], sum = uvec4(0);
    for (uint vector = 0; vector < VECTORS; vector++) {
        uint index = first + vector * WORKGROUP_X;
#if READS
        values[vector] = source[index];
#else
        // Data that repeats might be compressed.
        values[vector] = (index ^ never) * uvec4(2654435761u, 2246822519u, 3266489917u, 668265263u);
#endif
    }
    for (uint vector = 0; vector < VECTORS; vector++) {
#if WRITES
        target[first + vector * WORKGROUP_X] = values[vector];
#else
        sum ^= values[vector];
#endif
    }
    if (sum == uvec4(never)) target[0] = sum;
}

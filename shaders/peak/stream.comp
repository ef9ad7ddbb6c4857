#version 460
#include "../linear_id.glsl"
// Reads, writes or copies a whole buffer once, VECTORS of 16 bytes for each invocation. EACH_LOAD and EACH_USE repeat
// the two macros below: some drivers would keep an array in memory.
layout(push_constant) uniform Inputs { uint never; };
layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) writeonly buffer Target { uvec4 target[]; };

#define AT(k) (first + k * WORKGROUP_X)
#if READS
#define LOAD(k) uvec4 value##k = source[AT(k)];
#else
// Data that repeats might be compressed.
#define LOAD(k) uvec4 value##k = (AT(k) ^ never) * uvec4(2654435761u, 2246822519u, 3266489917u, 668265263u);
#endif
#if WRITES
#define USE(k) target[AT(k)] = value##k;
#else
#define USE(k) sum ^= value##k;
#endif

void main() {
    uint first = group_index() * VECTORS * WORKGROUP_X + gl_LocalInvocationID.x;
    uvec4 sum = uvec4(0);
    EACH_LOAD
    EACH_USE
    if (sum == uvec4(never)) target[0] = sum;
}

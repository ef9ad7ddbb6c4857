#version 460
#include "../linear_id.glsl"
// Fills a buffer or an image with data that nothing can compress, far sooner than the host could send it.
uvec4 noise(uint seed) {
    uvec4 bits = (4 * seed + uvec4(0, 1, 2, 3)) * 2654435761u;
    bits = (bits ^ bits >> 15) * 2246822519u;
    return bits ^ bits >> 13;
}

#if IMAGE
layout(binding = 0, rgba32f) writeonly uniform image2D picture;
void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    imageStore(picture, ivec2(at), vec4(noise(at.y << 16 | at.x) >> 8) / 16777216.0);
}
#else
layout(binding = 0) writeonly buffer Source { uvec4 source[]; };
void main() { source[invocation_index()] = noise(invocation_index()); }
#endif

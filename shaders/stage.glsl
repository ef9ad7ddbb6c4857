// Runs `uint shade(uvec2 pixel)` for each pixel, as a fragment shader or as a compute shader.
#if FRAGMENT
layout(location = 0) out vec4 color;

void main() {
    color = unpackUnorm4x8(shade(uvec2(gl_FragCoord.xy)));
}
#else
layout(binding = 1, rgba8) writeonly uniform image2D picture;

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (all(lessThan(pixel, imageSize(picture)))) imageStore(picture, ivec2(pixel), unpackUnorm4x8(shade(pixel)));
}
#endif

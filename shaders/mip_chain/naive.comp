#version 460
// One level from the last: each texel is the mean of four.
layout(binding = 0, rgba16f) readonly uniform image2D source;
layout(binding = 1, rgba16f) writeonly uniform image2D target;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(texel, imageSize(target)))) return;
    vec4 sum = vec4(0);
    for (int corner = 0; corner < 4; corner++) sum += imageLoad(source, 2 * texel + ivec2(corner % 2, corner / 2));
    imageStore(target, texel, sum / 4);
}

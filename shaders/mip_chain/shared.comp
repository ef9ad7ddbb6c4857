#version 460
// Four levels at once: a workgroup takes 16 by 16 texels down to one, and keeps the levels between in shared memory.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba16f) readonly uniform image2D source;
layout(binding = 1, rgba16f) writeonly uniform image2D targets[4];

shared vec4 kept[8][8];

// The invocation whose place is a multiple of 2^LEVEL stores the mean of its own value and three neighbours'.
#define REDUCE(LEVEL) \
    barrier(); \
    if (all(equal(own % (1 << LEVEL), ivec2(0)))) { \
        ivec2 other = own + (1 << (LEVEL - 1)); \
        mean = (mean + kept[own.y][other.x] + kept[other.y][own.x] + kept[other.y][other.x]) / 4; \
        kept[own.y][own.x] = mean; \
        imageStore(targets[LEVEL], texel >> LEVEL, mean); \
    }

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    ivec2 own = ivec2(gl_LocalInvocationID.xy);
    vec4 mean = vec4(0);
    for (int corner = 0; corner < 4; corner++) mean += imageLoad(source, 2 * texel + ivec2(corner % 2, corner / 2)) / 4;
    imageStore(targets[0], texel, mean);
    kept[own.y][own.x] = mean;
    REDUCE(1)
    REDUCE(2)
    REDUCE(3)
}

#version 460
// BRANCHES is a long run of `if`s, each with arithmetic and a load of its own.
layout(push_constant) uniform Inputs { uint count; };
layout(binding = 0) readonly buffer Table { uint table[]; };

uint shade(uvec2 pixel) {
    uint state = pixel.x * 7919 + pixel.y * 104729;
    uint taken = (pixel.x / 8 + pixel.y / 8 * 61) % count;
    BRANCHES
    return state;
}

#include "stage.glsl"

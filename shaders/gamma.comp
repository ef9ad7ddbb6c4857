#version 460
#if !PACKED
#extension GL_EXT_shader_8bit_storage : require
#define ELEMENT uint8_t
#else
#define ELEMENT uint
#endif
// Gamma-corrects an 8-bit RGB image: an invocation takes a pixel's three bytes, or one packed word.
layout(push_constant) uniform Inputs { uint width, height, repeats; float zero; };
layout(binding = 0) readonly buffer Source { ELEMENT source[]; };
layout(binding = 1) writeonly buffer Corrected { ELEMENT corrected[]; };

// The mean of `repeats` equal results. The compiler cannot know that `zero` is 0, so it computes each.
vec4 correct(vec4 value) {
    vec4 sum = vec4(0.0);
    for (uint repeat = 0; repeat < repeats; repeat++) sum += pow(value + sum * zero, vec4(2.4));
    return sum / float(repeats);
}

void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
#if PACKED
    uint words = width * 3 / 4;
    if (at.x >= words || at.y >= height) return;
    corrected[at.y * words + at.x] = packUnorm4x8(correct(unpackUnorm4x8(source[at.y * words + at.x])));
#else
    if (at.x >= width || at.y >= height) return;
    uint first = 3 * (at.y * width + at.x);
    vec3 pixel = vec3(uint(source[first]), uint(source[first + 1]), uint(source[first + 2])) / 255.0;
    uvec3 result = uvec3(correct(vec4(pixel, 1.0)).rgb * 255.0 + 0.5);
    for (uint channel = 0; channel < 3; channel++) corrected[first + channel] = uint8_t(result[channel]);
#endif
}

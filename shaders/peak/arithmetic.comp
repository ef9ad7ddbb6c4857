#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_EXT_integer_dot_product : enable
#extension GL_EXT_bfloat16 : enable
// Advances independent values of type T by STEP(x, w), where w is the next value. They are variables of their own, as
// some drivers would keep an array in memory. WIDE(x) is x as a vec4.
layout(push_constant) uniform Inputs { uint rounds; float scale, never; };
layout(binding = 0) writeonly buffer Sink { float sink; };

// Every component starts differently, or the compiler would compute only one of them.
T start(uint number) { return T(vec4(gl_LocalInvocationID.x % 8 + 16 * number + uvec4(1, 3, 5, 7)) * scale); }

void main() {
    T y = start(8), z = start(9);
    START
    for (uint round = 0; round < rounds; round++) { BODY }
    vec4 sum = vec4(0.0);
    SUM
    if (dot(sum, sum) == never) sink = sum.x;
}

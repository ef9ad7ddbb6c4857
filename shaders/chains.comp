#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_EXT_integer_dot_product : enable
#extension GL_EXT_bfloat16 : enable
// Advances CHAINS independent values of type T by STEP, which BODY repeats.
// WIDE(x) is x as a vec4.
layout(push_constant) uniform Inputs { uint rounds; float scale, never; };
layout(binding = 0) writeonly buffer Sink { float sink; };

// Every component starts differently, or the compiler would compute only one of them.
T start(uint number) { return T(vec4(gl_LocalInvocationID.x % 8 + 16 * number + uvec4(1, 3, 5, 7)) * scale); }

void main() {
    T y = start(CHAINS), z = start(CHAINS + 1), x[CHAINS];
    for (uint chain = 0; chain < CHAINS; chain++) x[chain] = start(chain);
    for (uint round = 0; round < rounds; round++) { BODY }
    vec4 sum = vec4(0.0);
    for (uint chain = 0; chain < CHAINS; chain++) sum += WIDE(x[chain]);
    if (dot(sum, sum) == never) sink = sum.x;
}

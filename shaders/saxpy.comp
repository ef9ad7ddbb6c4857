#version 460
#include "linear_id.glsl"
layout(push_constant) uniform Inputs { float a; uint vectors; };
layout(binding = 0) readonly buffer X { VECTOR x[]; };
layout(binding = 1) buffer Y { VECTOR y[]; };

void main() {
    uint index = invocation_index();
    if (index < vectors) y[index] = a * x[index] + y[index];
}

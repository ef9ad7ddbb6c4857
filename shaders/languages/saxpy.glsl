#version 460
layout(local_size_x = 256) in;
layout(push_constant) uniform Inputs { float a; uint count; uint row; };
layout(binding = 0) readonly buffer X { vec4 x[]; };
layout(binding = 1) buffer Y { vec4 y[]; };

void main() {
    uint index = gl_GlobalInvocationID.y * row + gl_GlobalInvocationID.x;
    if (index < count) y[index] = a * x[index] + y[index];
}

#version 460
// Samples every texel of an image once, ROWS of them for each invocation.
layout(push_constant) uniform Inputs { float never; };
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) writeonly buffer Sink { float sink; };

void main() {
    vec2 texel = 1.0 / vec2(textureSize(picture, 0));
    vec2 first = vec2(gl_GlobalInvocationID.x, gl_WorkGroupID.y * WORKGROUP_Y * ROWS + gl_LocalInvocationID.y) + 0.5;
    vec4 sum = vec4(0.0);
    for (uint row = 0; row < ROWS; row++) sum += textureLod(picture, (first + vec2(0, row * WORKGROUP_Y)) * texel, 0.0);
    if (dot(sum, sum) == never) sink = sum.x;
}

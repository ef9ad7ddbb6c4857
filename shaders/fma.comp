#version 460
// BODY advances up to four independent values. Each starts differently, or the compiler would merge them.
layout(push_constant) uniform Inputs { float never; };
layout(binding = 0) writeonly buffer Sink { float sink; };

void main() {
    float seed = float(gl_GlobalInvocationID.x) * 1e-9;
    float y = 0.5 + seed, z = 0.125 - seed * 0.01;
    float x0 = seed + 0.05, x1 = seed + 0.1, x2 = seed + 0.15, x3 = seed + 0.2;

    BODY

    float sum = CHAINS == 1 ? x0 : CHAINS == 2 ? x0 + x1 : x0 + x1 + x2 + x3;
    // The compiler cannot know that this never holds, so it must keep the work.
    if (sum == never) sink = sum;
}

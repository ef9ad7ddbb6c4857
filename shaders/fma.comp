#version 460
// BODY advances CHAINS independent values. Each starts differently, or the compiler would merge them.
layout(push_constant) uniform Inputs { float never; };
layout(binding = 0) writeonly buffer Sink { float sink; };

void main() {
    float seed = float(gl_GlobalInvocationID.x) * 1e-9;
    float y = 0.5 + seed, z = 0.125 - seed * 0.01;
    float x[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) x[chain] = seed + 0.05 * float(chain + 1);

    BODY

    float sum = x[0];
    for (int chain = 1; chain < CHAINS; chain++) sum += x[chain];
    // The compiler cannot know that this never holds, so it must keep the work.
    if (sum == never) sink = sum;
}

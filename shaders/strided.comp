#version 460
#include "linear_id.glsl"
// Neighbouring invocations read elements `stride` apart. Later ones take those in between, so each is read once.
layout(push_constant) uniform Inputs { uint stride, per_sweep, never; };
layout(binding = 0) readonly buffer Data { VECTOR data[]; };
layout(binding = 1) writeonly buffer Sink { uint sink; };

void main() {
    uint index = invocation_index(), sweep_mask = per_sweep - 1, shift = findLSB(per_sweep);
    VECTOR value = data[(index & sweep_mask) * stride + (index >> shift)];
    if (value == VECTOR(never)) sink = 1;
}

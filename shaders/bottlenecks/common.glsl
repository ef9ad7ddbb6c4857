#include "../linear_id.glsl"
// Each kernel here has a planted fault. With FIXED it computes the same without it.
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) buffer Target { uint target[]; };

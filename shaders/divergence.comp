#version 460
// Every invocation takes one of WAYS branches of equal work: by its lane, or together with its subgroup.
layout(push_constant) uniform Inputs { uint rounds; float never; };
layout(binding = 0) writeonly buffer Sink { float sink; };

void main() {
    uint way = gl_GlobalInvocationID.x / TOGETHER % WAYS;
    vec2 x = vec2(gl_GlobalInvocationID.x) * vec2(1e-9, 2e-9);
    switch (way) {
        BRANCHES
    }
    if (x.x + x.y == never) sink = x.x;
}

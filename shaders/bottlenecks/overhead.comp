#version 460
#include "common.glsl"
// Copies one slice. The experiment gives the twin all slices as one.
layout(push_constant) uniform Inputs { uint first; };

void main() {
    target[first + invocation_index()] = source[first + invocation_index()];
}

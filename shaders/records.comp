#version 460
#extension GL_EXT_scalar_block_layout : require
#include "linear_id.glsl"
struct Record { vec3 position; vec3 velocity; float weights[3]; };
layout(binding = 0, LAYOUT) readonly buffer Records { Record records[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };

void main() {
    Record record = records[invocation_index()];
    vec3 sum = record.position + record.velocity + vec3(record.weights[0], record.weights[1], record.weights[2]);
    sums[invocation_index()] = sum.x + sum.y + sum.z;
}

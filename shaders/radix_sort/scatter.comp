#version 460
// Moves each key to its place. Keys with the same digit keep their order, which the later rounds rest on.
#include "common.glsl"
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(binding = 2) readonly buffer Counts { uint counts[]; };

const uint WORDS = WORKGROUP_X / 32;
shared uint next_place[DIGITS];
// A bit for each invocation whose present key has the digit.
shared uint holders[WORDS][DIGITS];

void main() {
    uint lane = gl_LocalInvocationID.x;
    uint own_word = lane / 32;
    uint own_bit = 1u << (lane % 32);
    for (uint digit = lane; digit < DIGITS; digit += WORKGROUP_X) {
        next_place[digit] = counts[digit * tiles + gl_WorkGroupID.x];
        for (uint word = 0; word < WORDS; word++) holders[word][digit] = 0;
    }
    barrier();
    for (uint k = 0; k < PER_INVOCATION; k++) {
        uint index = gl_WorkGroupID.x * TILE + k * WORKGROUP_X + lane;
        bool has_key = index < count;
        uint key = has_key ? source[index] : 0;
        uint digit = digit_of(key);
        if (has_key) atomicOr(holders[own_word][digit], own_bit);
        barrier();
        uint before = bitCount(holders[own_word][digit] & (own_bit - 1));
        for (uint word = 0; word < own_word; word++) before += bitCount(holders[word][digit]);
        if (has_key) target[next_place[digit] + before] = key;
        barrier();
        if (has_key) {
            atomicAdd(next_place[digit], 1);
            atomicAnd(holders[own_word][digit], ~own_bit);
        }
        barrier();
    }
}

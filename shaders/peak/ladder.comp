#version 460
// One cycle through `lines` lines of 64 bytes. With LAYS it is written. Else it is read once, quickly, which leaves the
// caches as a whole turn would, and then one invocation follows it for `steps` loads. Both are in one dispatch, as a
// driver may empty caches between two.
layout(push_constant) uniform Inputs { uint lines, steps; };
#if LAYS
layout(binding = 0) writeonly buffer Chain { uint chain[]; };
#else
layout(binding = 0) readonly buffer Chain { uint chain[]; };
layout(binding = 1) writeonly buffer Sink { uint sink; };
#endif

// The word at which a step of the cycle lands. Even lines all come before odd ones, as a cache may fetch pairs. Within a
// block the order defeats prefetchers, and the blocks come in turn, so that translating addresses costs little.
uint word_of(uint step) {
    uint pairs = lines / 2, block = min(pairs & -pairs, 8192u);
    step -= step >= lines ? lines : 0;
    uint odd = uint(step >= pairs), pair = step - odd * pairs;
    uint scrambled = pair * (pair + 1) / 2 * 40503u;
    return 16 * (2 * ((pair & ~(block - 1)) | (scrambled & (block - 1))) + odd);
}

void main() {
    uint id = gl_GlobalInvocationID.x;
#if LAYS
    for (uint step = id; step < lines; step += gl_NumWorkGroups.x * WORKGROUP_X) chain[word_of(step)] = word_of(step + 1);
#else
    uint seen = 0;
    for (uint first = 0; first < lines; first += 8 * WORKGROUP_X) {
#define READ(k) seen |= chain[word_of(min(first + k * WORKGROUP_X + id, lines - 1))];
        READ(0) READ(1) READ(2) READ(3) READ(4) READ(5) READ(6) READ(7)
        barrier();
    }
    // Always 0, which no compiler knows. It also keeps the loads off the scalar path that some devices have.
    uint position = seen % 16;
    if (id == position) {
#define FOUR(at) chain[chain[chain[chain[at]]]]
        for (uint step = 0; step < steps; step += 16) position = FOUR(FOUR(FOUR(FOUR(position))));
        sink = position;
    }
#endif
}

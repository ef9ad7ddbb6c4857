#version 460
// Each entry point has a twin of the same name in kernels.cu.
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
shared uint tile[32][32 + PAD];
shared uint sums[256];
shared uvec4 quads[512];

void copy() {
    uvec2 at = gl_GlobalInvocationID.xy;
    target[at.y * SIDE + at.x] = source[at.y * SIDE + at.x];
}

void column() {
    uvec2 at = gl_GlobalInvocationID.xy;
    target[at.x * SIDE + at.y] = source[at.y * SIDE + at.x];
}

void tiled() {
    uvec2 at = gl_GlobalInvocationID.xy, local = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 32;
    tile[local.y][local.x] = source[at.y * SIDE + at.x];
    barrier();
    target[(corner.x + local.y) * SIDE + corner.y + local.x] = tile[local.x][local.y];
}

// The data decides the addresses, and which lanes store.
void gather() {
    uint id = gl_GlobalInvocationID.x, key = source[id];
    if (key % 3 == 0) target[id] = source[(id & ~255) + key % 256];
}

// A sum whose lanes lie further apart at each level.
void tree() {
    uint lane = gl_LocalInvocationID.x;
    sums[lane] = source[gl_GlobalInvocationID.x];
    barrier();
    for (uint reach = 1; reach < 256; reach *= 2) {
        uint at = 2 * reach * lane;
        if (at < 256) sums[at] += sums[at + reach];
        barrier();
    }
    if (lane == 0) target[gl_WorkGroupID.x] = sums[0];
}

// Loads that start inside a sector, and stores of one field of three.
void stencil() {
    uint id = gl_GlobalInvocationID.x;
    target[3 * id + 1] = source[id + 3] + source[id + SIDE] + source[2 * id + 9];
}

// Sixteen bytes for each lane: two apart, and as a broadcast.
void wide() {
    uint lane = gl_LocalInvocationID.x, value = source[gl_GlobalInvocationID.x];
    quads[lane] = value * uvec4(1, 3, 5, 7);
    quads[lane + 256] = value + uvec4(1, 3, 5, 7);
    barrier();
    uvec4 sum = quads[2 * lane] * quads[lane / 32];
    target[gl_GlobalInvocationID.x] = sum.x + sum.y + sum.z + sum.w;
}

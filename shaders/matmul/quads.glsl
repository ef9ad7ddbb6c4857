#extension GL_EXT_control_flow_attributes : require
// The parts of a tiled product that moves four floats at a time. The includer defines STAGES, the copies of each tile.
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { vec4 b[]; };
layout(binding = 2) writeonly buffer C { vec4 c[]; };
const uint ACROSS = TILE_N / COLUMNS, DOWN = TILE_M / ROWS, INVOCATIONS = ACROSS * DOWN;
const uint A_QUADS = TILE_M * TILE_K / 4 / INVOCATIONS, B_QUADS = TILE_K * TILE_N / 4 / INVOCATIONS;
// The tile of a is transposed, so that one load gives four rows. Its padding spreads the stores over the banks.
shared vec4 tile_a[STAGES][TILE_K][TILE_M / 4 + 1];
shared vec4 tile_b[STAGES][TILE_K][TILE_N / 4];

struct Operands { vec4 a[ROWS / 4], b[COLUMNS / 4]; };
vec4 fetched_a[A_QUADS], fetched_b[B_QUADS];
vec4 sums[ROWS][COLUMNS / 4];

// The invocation's first quad of columns and of rows.
uvec2 place() {
    uint index = gl_LocalInvocationIndex;
    // 32 lanes cover 8 x 4 places, in squares of 2 x 2: neighbours that want the same quad share a pass through the banks.
    uint block = index / 32, lane = index % 32;
    return uvec2(block % (ACROSS / 8) * 8 + lane / 2 % 8, block / (ACROSS / 8) * 4 + lane / 16 * 2 + lane % 2);
}

void clear_sums() {
    [[unroll]] for (uint row = 0; row < ROWS; row++)
        [[unroll]] for (uint quad = 0; quad < COLUMNS / 4; quad++) sums[row][quad] = vec4(0.0);
}

void fetch_tiles(uint start) {
    uint top = gl_WorkGroupID.y * TILE_M, left = gl_WorkGroupID.x * TILE_N, index = gl_LocalInvocationIndex;
    [[unroll]] for (uint quad = 0; quad < A_QUADS; quad++) {
        // Four rows of one column, so that the transposed tile is stored in whole quads.
        uint at = (top + index / TILE_K * 4) * N + index % TILE_K + start + quad * (INVOCATIONS / TILE_K * 4 * N);
        fetched_a[quad] = vec4(a[at], a[at + N], a[at + 2 * N], a[at + 3 * N]);
    }
    [[unroll]] for (uint quad = 0; quad < B_QUADS; quad++) {
        uint row = start + index / (TILE_N / 4) + quad * (INVOCATIONS / (TILE_N / 4));
        fetched_b[quad] = b[row * (N / 4) + left / 4 + index % (TILE_N / 4)];
    }
}

void share_tiles(uint stage) {
    uint index = gl_LocalInvocationIndex;
    [[unroll]] for (uint quad = 0; quad < A_QUADS; quad++)
        tile_a[stage][index % TILE_K][index / TILE_K + quad * (INVOCATIONS / TILE_K)] = fetched_a[quad];
    [[unroll]] for (uint quad = 0; quad < B_QUADS; quad++)
        tile_b[stage][index / (TILE_N / 4) + quad * (INVOCATIONS / (TILE_N / 4))][index % (TILE_N / 4)] = fetched_b[quad];
}

Operands load_operands(uint stage, uint k) {
    Operands operands;
    [[unroll]] for (uint quad = 0; quad < ROWS / 4; quad++) operands.a[quad] = tile_a[stage][k][place().y + quad * DOWN];
    [[unroll]] for (uint quad = 0; quad < COLUMNS / 4; quad++) operands.b[quad] = tile_b[stage][k][place().x + quad * ACROSS];
    return operands;
}

void multiply(Operands operands) {
    [[unroll]] for (uint row = 0; row < ROWS; row++)
        [[unroll]] for (uint quad = 0; quad < COLUMNS / 4; quad++) sums[row][quad] += operands.a[row / 4][row % 4] * operands.b[quad];
}

void store_sums() {
    uint top = gl_WorkGroupID.y * TILE_M + place().y * 4, left = gl_WorkGroupID.x * (TILE_N / 4) + place().x;
    [[unroll]] for (uint row = 0; row < ROWS; row++)
        [[unroll]] for (uint quad = 0; quad < COLUMNS / 4; quad++)
            c[(top + row / 4 * DOWN * 4 + row % 4) * (N / 4) + left + quad * ACROSS] = sums[row][quad];
}

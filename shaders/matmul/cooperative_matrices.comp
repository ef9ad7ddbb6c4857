#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// The product of f16 matrices on the matrix units. Each subgroup sums ROWS x COLUMNS elements, as matrices of the device's shape.
// Tiles move in units of eight elements, which are one uvec4. TILE_K is at most 64, and an even number of slices of SHAPE_K.
layout(binding = 0) readonly buffer A { uvec4 a[]; };
layout(binding = 1) readonly buffer B { uvec4 b[]; };
layout(binding = 2) writeonly buffer C { float16_t c[]; };
#define MATRIX(type, rows, columns, use) coopmat<type, gl_ScopeSubgroup, rows, columns, use>
const uint ACROSS = TILE_N / COLUMNS, INVOCATIONS = gl_WorkGroupSize.x, SLICES = TILE_K / SHAPE_K;
const uint A_WIDTH = TILE_K / 8, A_STRIDE = A_WIDTH + PAD, A_UNITS = TILE_M * A_WIDTH / INVOCATIONS;
const uint B_WIDTH = TILE_N / 8, B_STRIDE = B_WIDTH + PAD, B_UNITS = TILE_K * B_WIDTH / INVOCATIONS;
shared uvec4 tile_a[STAGES * TILE_M * A_STRIDE];
shared uvec4 tile_b[STAGES * TILE_K * B_STRIDE];

uvec4 fetched_a[A_UNITS], fetched_b[B_UNITS];
MATRIX(float16_t, SHAPE_M, SHAPE_K, gl_MatrixUseA) from_a[2][ROWS / SHAPE_M];
MATRIX(float16_t, SHAPE_K, SHAPE_N, gl_MatrixUseB) from_b[2][COLUMNS / SHAPE_N];
MATRIX(float, SHAPE_M, SHAPE_N, gl_MatrixUseAccumulator) sums[ROWS / SHAPE_M][COLUMNS / SHAPE_N];

// Eight lanes store their units in one pass, if their rows are chosen to start in different banks.
uint row_of_a(uint unit) {
    const uint TOGETHER = 8 / A_WIDTH;
    uint row = gl_LocalInvocationIndex / A_WIDTH;
    return row / 8 * 8 + row % TOGETHER * A_WIDTH + row % 8 / TOGETHER + unit * (INVOCATIONS / A_WIDTH);
}

uint row_of_b(uint unit) { return gl_LocalInvocationIndex / B_WIDTH + unit * (INVOCATIONS / B_WIDTH); }

void fetch_tiles(uint start) {
    uint top = gl_WorkGroupID.y * TILE_M, left = gl_WorkGroupID.x * B_WIDTH, index = gl_LocalInvocationIndex;
    [[unroll]] for (uint unit = 0; unit < A_UNITS; unit++) fetched_a[unit] = a[(top + row_of_a(unit)) * (N / 8) + start / 8 + index % A_WIDTH];
    [[unroll]] for (uint unit = 0; unit < B_UNITS; unit++) fetched_b[unit] = b[(start + row_of_b(unit)) * (N / 8) + left + index % B_WIDTH];
}

void share_tiles(uint stage) {
    uint index = gl_LocalInvocationIndex;
    [[unroll]] for (uint unit = 0; unit < A_UNITS; unit++) tile_a[(stage * TILE_M + row_of_a(unit)) * A_STRIDE + index % A_WIDTH] = fetched_a[unit];
    [[unroll]] for (uint unit = 0; unit < B_UNITS; unit++) tile_b[(stage * TILE_K + row_of_b(unit)) * B_STRIDE + index % B_WIDTH] = fetched_b[unit];
}

void load_operands(uint stage, uint slice) {
    uint first_a = (stage * TILE_M + gl_SubgroupID / ACROSS * ROWS) * A_STRIDE + slice * SHAPE_K / 8;
    uint first_b = (stage * TILE_K + slice * SHAPE_K) * B_STRIDE + gl_SubgroupID % ACROSS * (COLUMNS / 8);
    [[unroll]] for (uint row = 0; row < ROWS / SHAPE_M; row++)
        coopMatLoad(from_a[slice % 2][row], tile_a, first_a + row * SHAPE_M * A_STRIDE, A_STRIDE, gl_CooperativeMatrixLayoutRowMajor);
    [[unroll]] for (uint column = 0; column < COLUMNS / SHAPE_N; column++)
        coopMatLoad(from_b[slice % 2][column], tile_b, first_b + column * SHAPE_N / 8, B_STRIDE, gl_CooperativeMatrixLayoutRowMajor);
}

#define MULTIPLY(slice, first_row, end_row) \
    [[unroll]] for (uint row = first_row; row < end_row; row++) \
        [[unroll]] for (uint column = 0; column < COLUMNS / SHAPE_N; column++) \
            sums[row][column] = coopMatMulAdd(from_a[(slice) % 2][row], from_b[(slice) % 2][column], sums[row][column]);

void main() {
    const uint DOWN = ROWS / SHAPE_M, EARLY = DOWN * EARLY_QUARTERS / 4;
    [[unroll]] for (uint row = 0; row < DOWN; row++)
        [[unroll]] for (uint column = 0; column < COLUMNS / SHAPE_N; column++)
            sums[row][column] = MATRIX(float, SHAPE_M, SHAPE_N, gl_MatrixUseAccumulator)(0.0);
    fetch_tiles(0);
    share_tiles(0);
    fetch_tiles(TILE_K);
    barrier();
    uint stage = 0;
    load_operands(stage, 0);
    [[dont_unroll]] for (uint start = 0; start < N; start += TILE_K) {
        [[unroll]] for (uint slice = 0; slice < SLICES - 1; slice++) {
            load_operands(stage, slice + 1);
            MULTIPLY(slice, 0, DOWN)
        }
        // The last slice is in registers, so the tiles are replaced while the matrix units work on it.
        if (STAGES == 1) barrier();
        stage = (stage + 1) % STAGES;
        share_tiles(stage);
        fetch_tiles((start + 2 * TILE_K) % N);
        MULTIPLY(SLICES - 1, 0, EARLY)
        barrier();
        load_operands(stage, 0);
        MULTIPLY(SLICES - 1, EARLY, DOWN)
    }
    uint top = gl_WorkGroupID.y * TILE_M + gl_SubgroupID / ACROSS * ROWS, left = gl_WorkGroupID.x * TILE_N + gl_SubgroupID % ACROSS * COLUMNS;
    [[unroll]] for (uint row = 0; row < DOWN; row++)
        [[unroll]] for (uint column = 0; column < COLUMNS / SHAPE_N; column++)
            coopMatStore(MATRIX(float16_t, SHAPE_M, SHAPE_N, gl_MatrixUseAccumulator)(sums[row][column]), c,
                         (top + row * SHAPE_M) * N + left + column * SHAPE_N, N, gl_CooperativeMatrixLayoutRowMajor);
}

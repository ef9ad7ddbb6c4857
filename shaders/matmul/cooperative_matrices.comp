#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// The product of f16 matrices on the matrix units. Each subgroup keeps ROWS x COLUMNS sums of type SUM, as matrices of the device's shape.
// Data moves in units of eight elements, which are one uvec4. TILE_K is at most 64, and an even number of slices of SHAPE_K.
layout(binding = 0) readonly buffer A { uvec4 a[]; };
layout(binding = 1) readonly buffer B { uvec4 b[]; };
layout(binding = 2) writeonly buffer C { uvec4 c[]; };

#define MATRIX(type, rows, columns, use) coopmat<type, gl_ScopeSubgroup, rows, columns, use>
#define SUMS(type) MATRIX(type, SHAPE_M, SHAPE_N, gl_MatrixUseAccumulator)
const uint ACROSS = TILE_N / COLUMNS, SUBGROUPS = TILE_M / ROWS * ACROSS, INVOCATIONS = gl_WorkGroupSize.x;
const uint SLICES = TILE_K / SHAPE_K, DOWN = ROWS / SHAPE_M, WIDE = COLUMNS / SHAPE_N;
// Rows are padded by a unit, so that those of one matrix start in different banks.
const uint A_WIDTH = TILE_K / 8, A_STRIDE = A_WIDTH + 1, A_UNITS = TILE_M * A_WIDTH / INVOCATIONS;
const uint B_WIDTH = TILE_N / 8, B_STRIDE = B_WIDTH + 1, B_UNITS = TILE_K * B_WIDTH / INVOCATIONS;
const uint C_WIDTH = COLUMNS / 8, C_STRIDE = C_WIDTH + 1;
const uint B_START = TILE_M * A_STRIDE;
// The tile of a and then that of b; at the end, a strip of c for each subgroup.
shared uvec4 tiles[max(B_START + TILE_K * B_STRIDE, SUBGROUPS * SHAPE_M * C_STRIDE)];

uvec4 fetched_a[A_UNITS], fetched_b[B_UNITS];
MATRIX(float16_t, SHAPE_M, SHAPE_K, gl_MatrixUseA) from_a[2][DOWN];
MATRIX(float16_t, SHAPE_K, SHAPE_N, gl_MatrixUseB) from_b[2][WIDE];
SUMS(SUM) sums[DOWN][WIDE];

// The invocation's first column and row in the tile of a. Eight lanes store in one pass, as their rows are in different banks.
uvec2 place_in_a() {
    const uint TOGETHER = 8 / A_WIDTH;
    uint row = gl_LocalInvocationIndex / A_WIDTH;
    return uvec2(gl_LocalInvocationIndex % A_WIDTH, row / 8 * 8 + row % TOGETHER * A_WIDTH + row % 8 / TOGETHER);
}

uvec2 place_in_b() { return uvec2(gl_LocalInvocationIndex % B_WIDTH, gl_LocalInvocationIndex / B_WIDTH); }

void fetch_tiles(uint start) {
    uint first_a = (gl_WorkGroupID.y * TILE_M + place_in_a().y) * (N / 8) + place_in_a().x + start / 8;
    uint first_b = (start + place_in_b().y) * (N / 8) + gl_WorkGroupID.x * B_WIDTH + place_in_b().x;
    [[unroll]] for (uint unit = 0; unit < A_UNITS; unit++) fetched_a[unit] = a[first_a + unit * (INVOCATIONS / A_WIDTH) * (N / 8)];
    [[unroll]] for (uint unit = 0; unit < B_UNITS; unit++) fetched_b[unit] = b[first_b + unit * (INVOCATIONS / B_WIDTH) * (N / 8)];
}

void share_tiles() {
    [[unroll]] for (uint unit = 0; unit < A_UNITS; unit++)
        tiles[(place_in_a().y + unit * (INVOCATIONS / A_WIDTH)) * A_STRIDE + place_in_a().x] = fetched_a[unit];
    [[unroll]] for (uint unit = 0; unit < B_UNITS; unit++)
        tiles[B_START + (place_in_b().y + unit * (INVOCATIONS / B_WIDTH)) * B_STRIDE + place_in_b().x] = fetched_b[unit];
}

void load_operands(uint slice) {
    uint first_a = gl_SubgroupID / ACROSS * ROWS * A_STRIDE + slice * SHAPE_K / 8;
    uint first_b = B_START + slice * SHAPE_K * B_STRIDE + gl_SubgroupID % ACROSS * C_WIDTH;
    [[unroll]] for (uint column = 0; column < WIDE; column++)
        coopMatLoad(from_b[slice % 2][column], tiles, first_b + column * SHAPE_N / 8, B_STRIDE, gl_CooperativeMatrixLayoutRowMajor);
    [[unroll]] for (uint row = 0; row < DOWN; row++)
        coopMatLoad(from_a[slice % 2][row], tiles, first_a + row * SHAPE_M * A_STRIDE, A_STRIDE, gl_CooperativeMatrixLayoutRowMajor);
}

#define MULTIPLY(slice, first_row, end_row) \
    [[unroll]] for (uint row = first_row; row < end_row; row++) \
        [[unroll]] for (uint column = 0; column < WIDE; column++) \
            sums[row][column] = coopMatMulAdd(from_a[(slice) % 2][row], from_b[(slice) % 2][column], sums[row][column]);

// Through shared memory, as a matrix that is stored straight to c goes in pieces too small for the caches.
void store_sums() {
    const uint LANES = INVOCATIONS / SUBGROUPS;
    uint top = gl_WorkGroupID.y * TILE_M + gl_SubgroupID / ACROSS * ROWS;
    uint left = gl_WorkGroupID.x * B_WIDTH + gl_SubgroupID % ACROSS * C_WIDTH;
    uint strip = gl_SubgroupID * SHAPE_M * C_STRIDE;
    [[unroll]] for (uint row = 0; row < DOWN; row++) {
        [[unroll]] for (uint column = 0; column < WIDE; column++)
            coopMatStore(SUMS(float16_t)(sums[row][column]), tiles, strip + column * SHAPE_N / 8, C_STRIDE, gl_CooperativeMatrixLayoutRowMajor);
        subgroupBarrier();
        [[unroll]] for (uint first = 0; first < SHAPE_M * C_WIDTH; first += LANES) {
            uint x = (first + gl_SubgroupInvocationID) % C_WIDTH, y = (first + gl_SubgroupInvocationID) / C_WIDTH;
            c[(top + row * SHAPE_M + y) * (N / 8) + left + x] = tiles[strip + y * C_STRIDE + x];
        }
        subgroupBarrier();
    }
}

void main() {
    [[unroll]] for (uint row = 0; row < DOWN; row++)
        [[unroll]] for (uint column = 0; column < WIDE; column++) sums[row][column] = SUMS(SUM)(0.0);
    fetch_tiles(0);
    share_tiles();
    fetch_tiles(TILE_K);
    barrier();
    load_operands(0);
    [[dont_unroll]] for (uint start = 0; start < N; start += TILE_K) {
        [[unroll]] for (uint slice = 0; slice < SLICES - 1; slice++) {
            load_operands(slice + 1);
            MULTIPLY(slice, 0, DOWN)
        }
        // The last slice is in registers, so the matrix units have work while the tiles are replaced.
        barrier();
        share_tiles();
        // The last two fetches wrap around and go unused, which costs less than a branch.
        fetch_tiles((start + 2 * TILE_K) % N);
        MULTIPLY(SLICES - 1, 0, DOWN / 2)
        barrier();
        load_operands(0);
        MULTIPLY(SLICES - 1, DOWN / 2, DOWN)
    }
    barrier();
    store_sums();
}

#version 460
#extension GL_EXT_control_flow_attributes : require
// A workgroup copies tiles of a and b to shared memory, and each invocation sums ROWS x COLUMNS elements from them.
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
const uint ACROSS = TILE_N / COLUMNS, DOWN = TILE_M / ROWS, INVOCATIONS = ACROSS * DOWN;
shared float tile_a[TILE_M][TILE_K + 1];  // padded against bank conflicts
shared float tile_b[TILE_K][TILE_N];

void main() {
    uint top = gl_WorkGroupID.y * TILE_M, left = gl_WorkGroupID.x * TILE_N;
    uint x = gl_LocalInvocationIndex % ACROSS, y = gl_LocalInvocationIndex / ACROSS;
    float sums[ROWS * COLUMNS];
    [[unroll]] for (uint element = 0; element < ROWS * COLUMNS; element++) sums[element] = 0.0;
    for (uint start = 0; start < N; start += TILE_K) {
        for (uint index = gl_LocalInvocationIndex; index < TILE_M * TILE_K; index += INVOCATIONS)
            tile_a[index / TILE_K][index % TILE_K] = a[(top + index / TILE_K) * N + start + index % TILE_K];
        for (uint index = gl_LocalInvocationIndex; index < TILE_K * TILE_N; index += INVOCATIONS)
            tile_b[index / TILE_N][index % TILE_N] = b[(start + index / TILE_N) * N + left + index % TILE_N];
        barrier();
        [[unroll]] for (uint k = 0; k < TILE_K; k++) {
            float from_b[COLUMNS];
            [[unroll]] for (uint column = 0; column < COLUMNS; column++) from_b[column] = tile_b[k][x + column * ACROSS];
            [[unroll]] for (uint row = 0; row < ROWS; row++) {
                float from_a = tile_a[y + row * DOWN][k];
                [[unroll]] for (uint column = 0; column < COLUMNS; column++) sums[row * COLUMNS + column] += from_a * from_b[column];
            }
        }
        barrier();
    }
    [[unroll]] for (uint element = 0; element < ROWS * COLUMNS; element++)
        c[(top + y + element / COLUMNS * DOWN) * N + left + x + element % COLUMNS * ACROSS] = sums[element];
}

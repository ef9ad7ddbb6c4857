#version 460
#extension GL_EXT_control_flow_attributes : require
// c = a * b, for square row-major matrices whose size is a multiple of every tile size.
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const bool NAIVE = false;
// A workgroup computes TILE_M x TILE_N elements, and an invocation ROWS x COLUMNS of them.
layout(constant_id = 3) const uint TILE_M = 16;
layout(constant_id = 4) const uint TILE_N = 16;
layout(constant_id = 5) const uint TILE_K = 16;
layout(constant_id = 6) const uint ROWS = 1;
layout(constant_id = 7) const uint COLUMNS = 1;
layout(constant_id = 8) const uint PAD = 0;
layout(constant_id = 9) const bool TRANSPOSE = false;
layout(push_constant) uniform Inputs { uint n; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
shared float tile_a[(TILE_M + PAD) * (TILE_K + PAD)];
shared float tile_b[TILE_K * TILE_N];

uint in_tile_a(uint row, uint k) { return TRANSPOSE ? k * (TILE_M + PAD) + row : row * (TILE_K + PAD) + k; }

void naive() {
    uvec2 at = gl_GlobalInvocationID.xy;
    float sum = 0.0;
    for (uint k = 0; k < n; k++) sum += a[at.y * n + k] * b[k * n + at.x];
    c[at.y * n + at.x] = sum;
}

void tiled() {
    const uint ACROSS = TILE_N / COLUMNS, INVOCATIONS = ACROSS * (TILE_M / ROWS);
    uint top = gl_WorkGroupID.y * TILE_M, left = gl_WorkGroupID.x * TILE_N;
    uint first_row = gl_LocalInvocationID.y * ROWS, first_column = gl_LocalInvocationID.x;
    float sums[ROWS * COLUMNS];
    [[unroll]] for (uint element = 0; element < ROWS * COLUMNS; element++) sums[element] = 0.0;
    for (uint start = 0; start < n; start += TILE_K) {
        for (uint index = gl_LocalInvocationIndex; index < TILE_M * TILE_K; index += INVOCATIONS)
            tile_a[in_tile_a(index / TILE_K, index % TILE_K)] = a[(top + index / TILE_K) * n + start + index % TILE_K];
        for (uint index = gl_LocalInvocationIndex; index < TILE_K * TILE_N; index += INVOCATIONS)
            tile_b[index] = b[(start + index / TILE_N) * n + left + index % TILE_N];
        barrier();
        for (uint k = 0; k < TILE_K; k++) {
            float from_b[COLUMNS];
            [[unroll]] for (uint column = 0; column < COLUMNS; column++) from_b[column] = tile_b[k * TILE_N + first_column + column * ACROSS];
            [[unroll]] for (uint row = 0; row < ROWS; row++) {
                float from_a = tile_a[in_tile_a(first_row + row, k)];
                [[unroll]] for (uint column = 0; column < COLUMNS; column++) sums[row * COLUMNS + column] += from_a * from_b[column];
            }
        }
        barrier();
    }
    [[unroll]] for (uint element = 0; element < ROWS * COLUMNS; element++)
        c[(top + first_row + element / COLUMNS) * n + left + first_column + element % COLUMNS * ACROSS] = sums[element];
}

void main() {
    if (NAIVE) naive(); else tiled();
}

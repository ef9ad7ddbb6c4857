#version 460
// The tiled product, with every load four floats wide.
#define STAGES 1
#include "quads.glsl"

void main() {
    clear_sums();
    for (uint start = 0; start < N; start += TILE_K) {
        fetch_tiles(start);
        share_tiles(0);
        barrier();
        [[unroll]] for (uint k = 0; k < TILE_K; k++) multiply(load_operands(0, k));
        barrier();
    }
    store_sums();
}

#version 460
// Everything is loaded a turn before it is needed: the next tiles during this pair's products, and the next operands during these.
#define STAGES 2
#include "quads.glsl"

void main() {
    clear_sums();
    fetch_tiles(0);
    share_tiles(0);
    fetch_tiles(TILE_K);
    barrier();
    uint stage = 0;
    Operands next = load_operands(stage, 0);
    [[dont_unroll]] for (uint start = 0; start < N; start += TILE_K) {
        [[unroll]] for (uint k = 0; k < TILE_K; k++) {
            Operands current = next;
            if (k == TILE_K - 1) {
                stage ^= 1;
                share_tiles(stage);
                // The last two fetches wrap around and go unused, which costs less than a branch.
                fetch_tiles((start + 2 * TILE_K) % N);
                barrier();
            }
            next = load_operands(stage, (k + 1) % TILE_K);
            multiply(current);
        }
    }
    store_sums();
}

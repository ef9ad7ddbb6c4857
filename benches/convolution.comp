#version 460
// Each invocation makes COLUMNS x ROWS pixels: side by side, or a workgroup's width apart if STRIDED.
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };

const uvec2 TILE = uvec2(WORKGROUP_X * COLUMNS, WORKGROUP_Y * ROWS);
const uint TAPS = 5;
#if STAGED
shared float staged[TILE.y + TAPS - 1][TILE.x + TAPS - 1];
#define PIXEL(x, y) staged[y][x]
#else
#define PIXEL(x, y) source[corner + (y) * PITCH + (x)]
#endif

void main() {
    uvec2 lane = gl_LocalInvocationID.xy;
    uint corner = gl_WorkGroupID.y * TILE.y * PITCH + gl_WorkGroupID.x * TILE.x;
#if STAGED
    for (uint y = lane.y; y < TILE.y + TAPS - 1; y += WORKGROUP_Y) {
        for (uint x = lane.x; x < TILE.x + TAPS - 1; x += WORKGROUP_X) staged[y][x] = source[corner + y * PITCH + x];
    }
    barrier();
#endif
    for (uint row = 0; row < ROWS; row++) {
        for (uint column = 0; column < COLUMNS; column++) {
            uint x = STRIDED == 1 ? lane.x + column * WORKGROUP_X : lane.x * COLUMNS + column;
            uint y = lane.y * ROWS + row;
            float sum = 0;
            for (uint tap = 0; tap < TAPS * TAPS; tap++) sum += PIXEL(x + tap % TAPS, y + tap / TAPS) * (1.0 / (tap + 2));
            target[corner + y * PITCH + x] = sum;
        }
    }
}

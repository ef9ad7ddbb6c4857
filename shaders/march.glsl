#version 460
// Marches a ray through random voxels. It uses integers alone, so both stages give exactly the same picture.
#if BY_ADDRESS
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) ACCESS buffer World { uint voxels[]; };
layout(push_constant) uniform Inputs { World world; uint mask, steps; };
#else
layout(binding = 0) ACCESS buffer World { uint voxels[]; } world;
layout(push_constant) uniform Inputs { uint mask, steps; };
#endif

uint shade(uvec2 pixel) {
    uvec3 position = uvec3(pixel << 8, 0), direction = uvec3(pixel >> 1, 256);
    uint light = 0;
    for (uint step = 0; step < steps; step++) {
        uvec3 cell = position >> 8;
        uint voxel = world.voxels[(cell.x + (cell.y << 10) + (cell.z << 20) + cell.z * 977) & mask];
        if (voxel % 256 == 0) return light ^ voxel;
        if (voxel % 64 == 1) direction = direction.yxz + uvec3(voxel >> 26, voxel >> 27, 0);
        else if (voxel % 8 == 2) light += (voxel >> 4) & 0x03030303;
        else if (voxel % 8 == 3) position += direction * (voxel >> 30);
        position += direction;
    }
    return light;
}

#include "stage.glsl"

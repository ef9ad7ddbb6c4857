#version 460
// Covers the target with as many triangles as the first instance's number says.
layout(location = 0) out vec2 position;

void main() {
    uint triangles = gl_InstanceIndex, triangle = gl_VertexIndex / 3, corner = gl_VertexIndex % 3;
    if (triangles == 1) {
        position = vec2(corner & 1, corner >> 1) * 2.0;
    } else {
        // Rows of strips; the first rows take one more triangle each until the remainder is used up.
        uint rows = max(1, uint(sqrt(triangles / 2))), fewer = triangles / rows, longer_rows = triangles % rows;
        bool longer = triangle < longer_rows * (fewer + 1);
        uint in_row = fewer + uint(longer), counted = longer ? triangle : triangle - longer_rows;
        uint vertex = counted % in_row + corner, lower = vertex & 1;
        position = vec2(vertex / 2, counted / in_row + lower) / vec2((in_row + 1 - lower) / 2, rows);
    }
    gl_Position = vec4(position * 2.0 - 1.0, 0.0, 1.0);
}

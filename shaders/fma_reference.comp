#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) writeonly buffer Sink { float value; };
layout(push_constant) uniform Inputs { Sink sink; float never; };

void main() {
    vec3 id = vec3(gl_GlobalInvocationID);
    float x = id.x, y = 1.0 / (id.y + 2.0), z = id.x + id.y + 1.0;

    BODY

    if (x == never) sink.value = x;
}

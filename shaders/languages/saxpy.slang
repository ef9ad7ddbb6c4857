StructuredBuffer<float4> x;
RWStructuredBuffer<float4> y;

[shader("compute")]
[numthreads(256, 1, 1)]
void saxpy(uint3 id : SV_DispatchThreadID, uniform float a, uniform uint count, uniform uint row) {
    let index = id.y * row + id.x;
    if (index < count) y[index] = a * x[index] + y[index];
}

struct Inputs { float a; uint count; uint row; };
[[vk::push_constant]] ConstantBuffer<Inputs> inputs;
[[vk::binding(0)]] StructuredBuffer<float4> x;
[[vk::binding(1)]] RWStructuredBuffer<float4> y;

[numthreads(256, 1, 1)]
void saxpy(uint3 id : SV_DispatchThreadID) {
    uint index = id.y * inputs.row + id.x;
    if (index < inputs.count) y[index] = inputs.a * x[index] + y[index];
}

[[vk::binding(0)]] RWStructuredBuffer<uint> total : register(u0);
[numthreads(1, 1, 1)] void main() { total[0] += 2; }

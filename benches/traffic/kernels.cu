// The CUDA twins of kernels.comp. Each runs once, in the order of the sweep in kernels.toml.
#include <cuda_runtime.h>

constexpr unsigned SIDE = 8192;
constexpr unsigned INVOCATIONS = 1 << 23;

__global__ void fill(unsigned *source) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    source[i] = i * i * 2654435761u >> 8;
}

__global__ void copy(const unsigned *source, unsigned *target) {
    unsigned x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    target[y * SIDE + x] = source[y * SIDE + x];
}

__global__ void column(const unsigned *source, unsigned *target) {
    unsigned x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
    target[x * SIDE + y] = source[y * SIDE + x];
}

template <unsigned PAD> __global__ void tiled(const unsigned *source, unsigned *target) {
    __shared__ unsigned tile[32][32 + PAD];
    unsigned left = blockIdx.x * 32, top = blockIdx.y * 32;
    tile[threadIdx.y][threadIdx.x] = source[(top + threadIdx.y) * SIDE + left + threadIdx.x];
    __syncthreads();
    target[(left + threadIdx.y) * SIDE + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void gather(const unsigned *source, unsigned *target) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, key = source[id];
    if (key % 3 == 0) target[id] = source[(id & ~255u) + key % 256];
}

__global__ void tree(const unsigned *source, unsigned *target) {
    __shared__ unsigned sums[256];
    unsigned lane = threadIdx.x;
    sums[lane] = source[blockIdx.x * blockDim.x + lane];
    __syncthreads();
    for (unsigned reach = 1; reach < blockDim.x; reach *= 2) {
        unsigned at = 2 * reach * lane;
        if (at < 256) sums[at] += sums[at + reach];
        __syncthreads();
    }
    if (lane == 0) target[blockIdx.x] = sums[0];
}

__global__ void stencil(const unsigned *source, unsigned *target) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    target[3 * id + 1] = source[id + 3] + source[id + SIDE] + source[2 * id + 9];
}

__global__ void wide(const unsigned *source, unsigned *target) {
    __shared__ uint4 quads[512];
    unsigned lane = threadIdx.x, id = blockIdx.x * blockDim.x + lane, value = source[id];
    quads[lane] = make_uint4(value, value * 3, value * 5, value * 7);
    quads[lane + 256] = make_uint4(value + 1, value + 3, value + 5, value + 7);
    __syncthreads();
    uint4 a = quads[2 * lane], b = quads[lane / 32];
    target[id] = a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

int main() {
    unsigned *source, *target;
    cudaMalloc(&source, sizeof(unsigned) * SIDE * SIDE);
    cudaMalloc(&target, sizeof(unsigned) * SIDE * SIDE);
    fill<<<SIDE * SIDE / 256, 256>>>(source);
    dim3 tiles(SIDE / 32, SIDE / 32), square(32, 32);
    copy<<<tiles, square>>>(source, target);
    column<<<tiles, square>>>(source, target);
    tiled<0><<<tiles, square>>>(source, target);
    tiled<1><<<tiles, square>>>(source, target);
    gather<<<INVOCATIONS / 256, 256>>>(source, target);
    tree<<<INVOCATIONS / 256, 256>>>(source, target);
    stencil<<<INVOCATIONS / 256, 256>>>(source, target);
    wide<<<INVOCATIONS / 256, 256>>>(source, target);
    return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}

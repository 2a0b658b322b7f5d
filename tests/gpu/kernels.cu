// One kernel for each resource that the driver reports. It is compiled under several register caps.

extern "C" __global__ void tiled(float* data, int index) {
  __shared__ float tile[1000];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[index];
}

extern "C" __global__ void dynamic(float* data, int index) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = staged[index];
}

// Has a stack frame, and spills nothing.
extern "C" __global__ void lookup(float* data, int count) {
  float table[300];
#pragma unroll 1
  for (int i = 0; i < count; ++i) table[i % 300] = data[i];
  data[threadIdx.x] = table[count % 300];
}

// Keeps 64 values alive, so it spills under a low cap.
__device__ __forceinline__ void Accumulate(float* data, int count) {
  float sums[64] = {};
#pragma unroll 1
  for (int k = 0; k < count; ++k) {
#pragma unroll
    for (int i = 0; i < 64; ++i) sums[i] = sums[i] * data[k] + data[k + i];
  }
#pragma unroll
  for (int i = 0; i < 64; ++i) data[i * count + threadIdx.x] = sums[i];
}

extern "C" __global__ void hungry(float* data, int count) { Accumulate(data, count); }

extern "C" __device__ __noinline__ void callee(float* data, int count) { Accumulate(data, count); }

// Its spills and its stack are those of the function that it calls.
extern "C" __global__ void caller(float* data, int count) { callee(data, count); }

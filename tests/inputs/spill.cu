// 80 live values, in a kernel that may have 64 registers.
#ifndef INLINING
#define INLINING __forceinline__
#endif

__device__ INLINING float inner(const float* a, int n) {
  float acc[80];
#pragma unroll
  for (int i = 0; i < 80; i++) acc[i] = a[i * 256 + threadIdx.x];
  for (int k = 0; k < n; k++) {
    float x = a[k];
#pragma unroll
    for (int i = 0; i < 80; i++) acc[i] = acc[i] * x + acc[(i + 7) % 80];
  }
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 80; i++) sum += acc[i];
  return sum;
}

extern "C" __global__ void __launch_bounds__(256, 4) outer(const float* a, float* o, int n) {
#ifdef TO_SHARED
  asm volatile(".pragma \"enable_smem_spilling\";");
#endif
  o[threadIdx.x] = inner(a, n);
}

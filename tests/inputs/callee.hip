// All the work, and all the spills, are in `body`. -DINLINING=__forceinline__ moves them to
// `caller`.
#include "mini_hip.h"

#ifndef INLINING
#define INLINING __noinline__
#endif

typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef float float4 __attribute__((ext_vector_type(4)));

__device__ INLINING void body(const half4* in, float4* out, int n) {
  float4 c[48];
#pragma unroll
  for (int i = 0; i < 48; ++i) c[i] = out[i * 1024 + THREAD];
  for (int k = 0; k < n; ++k) {
    half4 a = in[k * 1024 + THREAD];
#pragma unroll
    for (int i = 0; i < 48; ++i) c[i] = __builtin_amdgcn_mfma_f32_16x16x16f16(a, a, c[i], 0, 0, 0);
  }
#pragma unroll
  for (int i = 0; i < 48; ++i) out[i * 1024 + THREAD] = c[i];
}

extern "C" __global__ __launch_bounds__(1024, 1) void caller(const half4* in, float4* out, int n) {
  body(in, out, n);
}

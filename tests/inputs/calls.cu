// Each way of calling, for both vendors.
#ifdef __HIP__
#include "mini_hip.h"
#else
#define THREAD threadIdx.x
#endif

__device__ __noinline__ float leaf(float* p, int n) { return p[n] * 2; }

__device__ __noinline__ float with_array(float* p, int n) {
  float a[20];
  for (int i = 0; i < 20; ++i) a[i] = p[i];
  a[n] = 3;
  return a[n * 3 % 20] + a[2];
}

__device__ __noinline__ float middle(float* p, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += leaf(p, i);
  return sum;
}

__device__ __noinline__ float tail(float* p, int n) { return with_array(p, n + 1); }

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

extern "C" __global__ void plain(float* p) { p[THREAD] = 1; }

extern "C" __global__ void nested(float* p, int n) {
  for (int i = 0; i < n; ++i) p[THREAD] += middle(p, THREAD + i);
}

extern "C" __global__ void tail_call(float* p) { p[THREAD] = tail(p, THREAD); }

extern "C" __global__ void recursive(int* p) { p[THREAD] = fibonacci(THREAD); }

#ifdef OPEN_CALLS
extern __device__ float elsewhere(float* p);

extern "C" __global__ void external(float* p) { p[THREAD] = elsewhere(p); }

extern "C" __global__ void through_pointer(float* p, float (*function)(float*, int)) {
  p[THREAD] = function(p, 1);
}
#endif

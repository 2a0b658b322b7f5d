// Kernels that need a loader: calls, constant tables, variables, and pointers to each of those.
#include "mini_hip.h"

struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);

__attribute__((constant)) extern const int kPrimes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
__device__ int start = 1000;
__device__ int zeroed[64];
__attribute__((device, visibility("default"))) int exported = 70000;
__device__ const int* const kEnds[2] = {&kPrimes[7], &start};

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int squared(int x) { return x * x; }
__device__ int (*steps[2])(int) = {twice, squared};

extern "C" __global__ __launch_bounds__(64, 1) void tables(int* out, int step) {
  const int i = THREAD;
  zeroed[i] += kPrimes[i % 8];
  out[i] = steps[step](twice(i)) + *(volatile int*)&zeroed[i] + *kEnds[i % 2] + exported;
}

#ifdef UNDEFINED
__attribute__((device, visibility("default"))) int elsewhere(int);
extern __attribute__((device, visibility("default"))) int foreign;
extern "C" __global__ void calls_out(int* out) { out[THREAD] = elsewhere(THREAD); }
extern "C" __global__ void reads_out(int* out) { out[THREAD] = foreign; }
#endif

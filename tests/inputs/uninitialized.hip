// Kernels that read what nothing has written. With -DMENDED none does. Tests find a line by its
// last comment.
#include "traffic_kernels.h"

#ifdef MENDED
#define IF_MENDED(code) code
#else
#define IF_MENDED(code)
#endif

// The last thread writes nothing, as at the edge of a tile.
template <typename T>
__device__ __forceinline__ void fill(T* tile, const T* in) {
  if (THREAD < 255 IF_MENDED(+1)) tile[THREAD] = in[THREAD];
  barrier();
}

KERNEL sum(const float* in, float* out) {
  __shared__ float tile[256];
  fill(tile, in);
  float total = 0;
  for (int i = THREAD % 64; i < 256; i += 64) total += tile[i];  // read sum
  out[THREAD] = total;                                           // use sum
}

// The NaN in unwritten LDS loses, so the result is right by luck.
KERNEL maximum(const float* in, float* out) {
  __shared__ float tile[256];
  fill(tile, in);
  const float other = tile[255 - THREAD];            // read maximum
  out[THREAD] = __builtin_fmaxf(in[THREAD], other);  // use maximum
}

KERNEL minimum(const float* in, float* out) {
  __shared__ float tile[256];
  fill(tile, in);
  const float other = tile[255 - THREAD];       // read minimum
  out[THREAD] = __builtin_fminf(-5.0f, other);  // use minimum
}

KERNEL flag(const int* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in);
  const int is_set = tile[255 - THREAD];  // read flag
  out[THREAD] = is_set != 0;              // use flag
}

KERNEL address(const int* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in);
  const int index = tile[255 - THREAD];  // read address
  const int value = in[index & 255];     // use address
  out[THREAD] = value;
}

KERNEL handed_on(const float* in, float* out) {
  __shared__ float tile[256], doubled[256];
  fill(tile, in);
  const float value = tile[255 - THREAD];  // read handed_on
  doubled[THREAD] = 2 * value;
  barrier();
  out[THREAD] = doubled[(THREAD + 100) % 256];  // use handed_on
}

KERNEL histogram(const int* in, int* out) {
  __shared__ int counts[256];
  IF_MENDED(counts[THREAD] = 0; barrier());
  __atomic_fetch_add(&counts[in[THREAD] & 255], 1, __ATOMIC_RELAXED);  // read histogram
  barrier();
  out[THREAD] = counts[in[THREAD] & 255];  // use histogram
}

KERNEL accumulate(const float* in, float* out) {
  __shared__ float totals[256];
  IF_MENDED(totals[THREAD] = 0);
  barrier();
  totals[THREAD] += in[THREAD];  // read accumulate
  barrier();
  out[THREAD] = totals[255 - THREAD];  // use accumulate
}

KERNEL local_array(const int* in, int* out) {
  volatile int values[64];
  for (int i = 0; i < 63 IF_MENDED(+1); ++i) values[i] = in[i];
  const int value = values[THREAD % 64];  // read local_array
  out[THREAD] = value;                    // use local_array
}

// It reads the unwritten element, and selects another value.
KERNEL masked(const float* in, float* out) {
  __shared__ float tile[256];
  fill(tile, in);
  const float value = static_cast<volatile float*>(tile)[255 - THREAD];
  out[THREAD] = THREAD == 0 ? 0 : value;
}

KERNEL no_barrier(const float* in, float* out) {
  __shared__ float tile[256];
  tile[THREAD] = in[THREAD];
  out[THREAD] = tile[255 - THREAD];
}

KERNEL reduce_with_no_barrier(const int* in, int* out) {
  __shared__ volatile int tile[256];
  tile[THREAD] = in[THREAD];
  if (THREAD < 128) tile[THREAD] = tile[THREAD] + tile[THREAD + 128];
  if (THREAD < 64) out[THREAD] = tile[THREAD + 64];
}

KERNEL endless(const int* in, int* out) {
  __shared__ int tile[256];
  fill(tile, in);
  const unsigned count = tile[255];  // read endless
  int x = 0;
  for (unsigned i = 0; i < count; ++i) x = x * x + 1;
  out[THREAD] = x;
}

// Kernels that use memory badly, and their mended twins. Tests find a line by its last comment.
#include "traffic_kernels.h"

template <typename T, int kPitch>
__device__ __forceinline__ T sum_rows(const T* in) {
  __shared__ T tile[64][kPitch];
  for (int i = THREAD; i < 64 * 32; i += 256) tile[i / 32][i % 32] = in[i];
  barrier();
  T sum = 0;
  for (int i = 0; i < 32; ++i) sum = sum * 0.5f + tile[THREAD % 64][i];  // lane for each row
  return sum;
}
KERNEL rows(const float* in, float* out) { out[THREAD] = sum_rows<float, 32>(in); }
KERNEL padded_rows(const float* in, float* out) { out[THREAD] = sum_rows<float, 36>(in); }
KERNEL wide_rows(const Float4* in, Float4* out) { out[THREAD] = sum_rows<Float4, 32>(in); }
KERNEL padded_wide_rows(const Float4* in, Float4* out) { out[THREAD] = sum_rows<Float4, 33>(in); }

KERNEL rows_before_long_work(const float* in, float* out) {
  float x = sum_rows<float, 32>(in);
  for (int i = 0; i < 30000; ++i) x = x * x + 0.25f;
  out[THREAD] = x;
}

KERNEL one_counter(const int* in, int* out) {
  __shared__ int counts[64];
  if (THREAD < 64) counts[THREAD] = 0;
  barrier();
  for (int i = 0; i < 8; ++i) __atomic_fetch_add(&counts[in[i * 256 + THREAD]], 1, 0);  // count
  barrier();
  if (THREAD < 64) out[THREAD] = counts[THREAD];
}

KERNEL read_column(const Float4* in, Float4* out) {
  const Float4 value = in[THREAD * 64 + BLOCK];  // column
  out[BLOCK * 256 + THREAD] = value;
}
KERNEL read_row(const Float4* in, Float4* out) {
  out[BLOCK * 256 + THREAD] = in[BLOCK * 64 + THREAD];
}

KERNEL walk_own_row(const float* in, float* out) {
  float sum = 0;
#pragma nounroll
  for (int i = 0; i < 64; ++i) sum += in[THREAD * 64 + i];  // own row
  out[THREAD] = sum;
}

struct Record {
  Float4 fields[8];
};
KERNEL one_field(const Record* in, Float4* out) {
  const Float4 value = in[THREAD].fields[3];  // field
  out[THREAD] = value;
}
KERNEL all_fields(const Record* in, Float4* out) {
  Float4 sum = in[THREAD].fields[0];
  sum += in[THREAD].fields[1] * in[THREAD].fields[2];
  sum += in[THREAD].fields[3] * in[THREAD].fields[4];
  sum += in[THREAD].fields[5] * in[THREAD].fields[6];
  out[THREAD] = sum + in[THREAD].fields[7];
}

KERNEL short_tile_rows(const float* in, float* out) {
  out[THREAD] = in[THREAD / 8 * 256 + THREAD % 8];
}

KERNEL look_up(const int* in, int* out) { out[THREAD] = in[in[THREAD]]; }

KERNEL column_after_long_work(const float* in, float* out) {
  float sum = 0;
  for (int i = 0; i < 256; ++i) sum += in[i * 256 + THREAD];
  out[THREAD * 64] = sum;
}

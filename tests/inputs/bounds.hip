// Kernels that stray when their argument `n` says so. Each stray access is on a line that ends with
// its kernel's name.
#include "mini_hip.h"

#define KERNEL extern "C" __global__ void

static __device__ __forceinline__ void Barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

KERNEL store_bytes(char* out, int n) {
  out[(int)THREAD + n] = 1;  // store_bytes
}

KERNEL load_words(int* out, const int* in, int n) {
  const int value = in[(int)THREAD + n];  // load_words
  out[THREAD] = value;
}

KERNEL count(int* counts, int n) {
  __atomic_fetch_add(&counts[THREAD * n], 1, __ATOMIC_RELAXED);  // count
}

// Each of these is widened to the word around its element. The buffer has `n` elements.
#define ADD(place) __hip_atomic_fetch_add(place, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)

KERNEL add_bytes(char* counts, unsigned n) {
  ADD(&counts[THREAD % n]);  // add_bytes
}

KERNEL add_shorts(short* counts, unsigned n) {
  ADD(&counts[THREAD % n]);  // add_shorts
}

KERNEL add_halves(_Float16* counts, unsigned n) {
  ADD(&counts[THREAD % n]);  // add_halves
}

KERNEL add_one_half(_Float16* counts, unsigned n) {
  ADD(&counts[n - 1]);  // add_one_half
}

typedef _Float16 Halves __attribute__((ext_vector_type(2)));
KERNEL add_packed(__attribute__((address_space(1))) Halves* pairs, unsigned n) {
#ifndef __GFX11__
  Halves one = 0;
  one[THREAD % n % 2] = 1;
  __builtin_amdgcn_global_atomic_fadd_v2f16(&pairs[THREAD % n / 2], one);  // add_packed
#endif
}

KERNEL add_shared(short* out, unsigned n) {
  __shared__ short counts[3];
  if (THREAD < 3) counts[THREAD] = 0;
  Barrier();
  ADD(&counts[THREAD % n]);  // add_shared
  Barrier();
  if (THREAD < 3) out[THREAD] = counts[THREAD];
}

KERNEL load_shared_word(int* out) {
  extern __shared__ int dynamic_words[];
  if (THREAD < 6) ((char*)dynamic_words)[THREAD] = 1;
  Barrier();
  const int value = dynamic_words[THREAD % 2];  // load_shared_word
  out[THREAD] = value;
}

KERNEL chase(int* out, int* const* pointers) {
  const int value = *pointers[THREAD];  // chase
  out[THREAD] = value;
}

KERNEL shared_array(int* out, int n) {
  __shared__ int tile[64];
  tile[(int)THREAD + n] = THREAD;  // shared_array
  Barrier();
  out[THREAD] = tile[n == 0 ? 63 - THREAD : 7];
}

KERNEL dynamic_array(int* out) {
  extern __shared__ int dynamic[];
  dynamic[THREAD] = THREAD;  // dynamic_array
  Barrier();
  out[THREAD] = dynamic[0];
}

// Its pointer is generic, and its caller's array is in scratch.
static __device__ __noinline__ void Fill(int* values, int count) {
#pragma nounroll
  for (int i = 0; i < count; ++i) values[i] = i * THREAD;  // local_array
}

KERNEL local_array(int* out, int n) {
  int values[16];
  Fill(values, n);
  out[THREAD] = values[THREAD % 16];
}

__attribute__((constant)) extern const int kTable[64] = {1};

KERNEL constant_table(int* out, int n) {
  int* volatile place = n == 0 ? out : const_cast<int*>(kTable);
  place[THREAD] = 2;  // constant_table
}

// The compiler reads a whole word for the last byte, and four words for the three.
typedef int Triple __attribute__((ext_vector_type(3)));
KERNEL widened(int* out, const unsigned* __restrict words, const Triple* __restrict triple) {
  const char* bytes = (const char*)__builtin_assume_aligned(words, 4);
  const Triple three = *triple;
  out[THREAD] = bytes[4] + three.x * three.y * three.z;
}

KERNEL uniform_load(int* out, const int* __restrict in, int n) {
  const int value = in[n];  // uniform_load
  out[THREAD] = value;
}

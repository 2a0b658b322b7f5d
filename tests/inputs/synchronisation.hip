// Kernels for the emulator's checks of waits, wait states, races and barriers. Each takes one
// buffer and runs 256 threads. A line that must be reported says so. With -DMENDED none may be.
#include "mini_hip.h"

#define KERNEL extern "C" __global__ __launch_bounds__(256, 1) void
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP

// A macro, so that a barrier has the line of its use.
#define SYNC()                                             \
  do {                                                     \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
    __builtin_amdgcn_s_barrier();                          \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); \
  } while (false)

#ifdef MENDED
#define MEND(...) __VA_ARGS__
#else
#define MEND(...)
#endif

#ifdef __GFX12__
#define WAIT_FOR_LOADS "\n s_wait_loadcnt 0"
#else
#define WAIT_FOR_LOADS "\n s_waitcnt vmcnt(0)"
#endif

KERNEL unawaited_load(unsigned* data) {
  unsigned value;
  unsigned* from = data + THREAD;
  asm volatile("global_load_dword %0, %1, off" MEND(WAIT_FOR_LOADS) : "=v"(value) : "v"(from));
  data[THREAD] = value * 3;  // missing_wait
}

#ifdef __gfx942__
typedef _Float16 Halves __attribute__((ext_vector_type(4)));
typedef float Floats __attribute__((ext_vector_type(4)));

KERNEL hasty_product(unsigned* data) {
  const Halves factor = reinterpret_cast<Halves*>(data)[THREAD];
  Floats sum;
  asm volatile("v_mfma_f32_16x16x16_f16 %0, %1, %1, 0" MEND("\n s_nop 6")
               : "=&v"(sum)
               : "v"(factor));
  reinterpret_cast<Floats*>(data)[THREAD] = sum * 5;  // missing_gap
}
#endif

#ifdef __gfx950__
#define SPACE(number) __attribute__((address_space(number)))
#define READ_AND_WAIT "ds_read_b32 %0, %1\n s_waitcnt lgkmcnt(0)"

// A double buffer, in which each wave reads what it has loaded itself.
KERNEL unawaited_prefetch(unsigned* data) {
  __shared__ unsigned tiles[2][256];
  const unsigned first = __builtin_amdgcn_readfirstlane(THREAD & 192);
  unsigned sum = 0;
  for (unsigned k = 0; k < 4 + (data[0] & 1); ++k) {
    __builtin_amdgcn_global_load_lds((SPACE(1) void*)(data + k * 256 + THREAD),
                                     (SPACE(3) void*)&tiles[k & 1][first], 4, 0, 0);
    MEND(asm volatile("s_waitcnt vmcnt(1)"));
    const unsigned address = (unsigned)(unsigned long)(SPACE(3) void*)&tiles[~k & 1][THREAD ^ 1];
    unsigned value;
    asm volatile(READ_AND_WAIT : "=v"(value) : "v"(address));  // missing_wait
    if (k > 0) sum += value;
  }
  data[THREAD] = sum;
}
#endif

KERNEL mirror(unsigned* data) {
  __shared__ unsigned tile[256];
  tile[THREAD] = data[THREAD];
  MEND(SYNC());
  data[THREAD] = tile[255 - THREAD];  // lds_race
}

KERNEL reused_tile(unsigned* data) {
  __shared__ unsigned tile[256];
  unsigned sum = 0;
  for (unsigned k = 0; k < 2 + (data[0] & 1); ++k) {
    tile[THREAD] = data[k * 256 + THREAD];
    SYNC();
    sum += tile[THREAD ^ 128];  // lds_race
    MEND(SYNC());
  }
  data[1024 + THREAD] = sum;
}

// One word is read by all, as a flag would be, but it decides no branch.
KERNEL broadcast(unsigned* data) {
  __shared__ unsigned scale;
  if (THREAD == 0) scale = data[256];
  MEND(SYNC());
  data[THREAD] *= scale;  // lds_race
}

KERNEL histogram(unsigned* data) {
  __shared__ unsigned bins[256];
  bins[THREAD] = 0;
  SYNC();
  __hip_atomic_fetch_add(&bins[data[THREAD] & 255], 1, __ATOMIC_RELAXED, WORKGROUP);
  MEND(SYNC());
  data[THREAD] = bins[THREAD];  // lds_race
}

KERNEL barrier_in_branch(unsigned* data) {
  const unsigned value = data[THREAD];
  if (THREAD < 64 MEND(|| true)) SYNC();  // deadlock
  data[THREAD] = value + 1;
}

KERNEL barrier_in_uneven_loop(unsigned* data) {
  unsigned sum = 0;
#pragma nounroll
  for (unsigned i = THREAD; i < 640 MEND(+128); i += 256) {
    sum += data[i];
    SYNC();  // deadlock
  }
  data[1024 + THREAD] = sum;
}

// The rest are right as they stand.

KERNEL leaves_early(unsigned* data) {
  __shared__ unsigned tile[128];
  if (THREAD >= 128) return;
  tile[THREAD] = data[THREAD];
  SYNC();
  data[THREAD] = tile[127 - THREAD];
}

KERNEL any_odd(unsigned* data) {
  __shared__ unsigned found;
  if (THREAD == 0) found = 0;
  SYNC();
  if (data[THREAD] & 1) found = 1;
  SYNC();
  data[THREAD] = found;
}

// The first wave produces if `data` starts with an even number, and otherwise the last.
KERNEL handed_over(unsigned* data) {
  __shared__ unsigned tile[64];
  __shared__ unsigned is_ready;
  if (THREAD == 0) is_ready = 0;
  SYNC();
  if (THREAD / 64 == (data[0] & 1) * 3) {
    tile[THREAD % 64] = THREAD;
    if (THREAD % 32 == 0) __hip_atomic_fetch_add(&is_ready, 1, __ATOMIC_RELEASE, WORKGROUP);
  } else {
    while (__hip_atomic_load(&is_ready, __ATOMIC_ACQUIRE, WORKGROUP) < 2) {
    }
    data[256 + THREAD] = tile[63 - THREAD % 64];
  }
}

KERNEL locked_sum(unsigned* data) {
  __shared__ unsigned lock, sum;
  if (THREAD == 0) lock = sum = 0;
  SYNC();
  if (THREAD % 64 == 0) {
    while (__hip_atomic_exchange(&lock, 1, __ATOMIC_ACQUIRE, WORKGROUP) != 0) {
    }
    sum += data[THREAD];
    __hip_atomic_store(&lock, 0, __ATOMIC_RELEASE, WORKGROUP);
  }
  SYNC();
  data[THREAD] = sum;
}

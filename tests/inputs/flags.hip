// Waves that look at a word of LDS which another writes, with no barrier between. Each kernel runs
// 256 threads, and its argument `writer` is the first thread of the 32 that write. Those that wait
// for the word are right. A line that must be reported says so.
#include "mini_hip.h"

#define KERNEL(name) extern "C" __global__ void name(unsigned* data, unsigned writer)
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP
#define LOAD(word) __hip_atomic_load(&(word), __ATOMIC_ACQUIRE, WORKGROUP)
#define STORE(word, value) __hip_atomic_store(&(word), value, __ATOMIC_RELEASE, WORKGROUP)
#define FENCED_BARRIER(scope)                      \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope); \
  __builtin_amdgcn_s_barrier();                    \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope)
#define SYNC() FENCED_BARRIER("workgroup")

#define START                        \
  __shared__ unsigned flags[4];      \
  __shared__ unsigned tile[32];      \
  const unsigned lane = THREAD % 32; \
  if (THREAD < 4) flags[THREAD] = 0; \
  SYNC()
#define WRITES (THREAD - writer < 32)
#define READS (THREAD / 64 != writer / 64)

// The readers run `wait`, and then use what the writer has left.
#define HAND_OVER(name, wait)                          \
  KERNEL(name) {                                       \
    START;                                             \
    if (WRITES) {                                      \
      tile[lane] = data[lane];                         \
      for (int i = 0; i < 4; ++i) STORE(flags[i], 3U); \
    }                                                  \
    if (!READS) return;                                \
    wait;                                              \
    data[256 + THREAD] = tile[31 - lane];              \
  }

__device__ __noinline__ bool IsSet(unsigned* flag) { return LOAD(*flag) != 0; }

HAND_OVER(until_equal, while (LOAD(flags[0]) != 3){})
HAND_OVER(until_bit, while (!(LOAD(flags[0]) & 2)){})
HAND_OVER(by_volatile, while (*(volatile unsigned*)flags == 0){})
HAND_OVER(by_scalar, while (!(__builtin_amdgcn_readfirstlane(LOAD(flags[0])) & 1)){})
HAND_OVER(by_call, while (!IsSet(flags)){})
HAND_OVER(by_atomic, while (__hip_atomic_fetch_add(flags, 0, __ATOMIC_ACQUIRE, WORKGROUP) < 3){})
HAND_OVER(sleeping, while (LOAD(flags[0]) == 0) __builtin_amdgcn_s_sleep(1))
HAND_OVER(by_break, for (;;) if (LOAD(flags[0]) > 2) break)
HAND_OVER(counting_tries, for (int i = 0; i < 1000000 && LOAD(flags[0]) == 0; ++i){})
HAND_OVER(working_meanwhile, while (LOAD(flags[0]) == 0)++ data[512 + THREAD])
HAND_OVER(for_both, while (LOAD(flags[0]) == 0 || LOAD(flags[1]) == 0){})
HAND_OVER(for_each, for (int i = 0; i < 4; ++i) while (LOAD(flags[i]) == 0){})
HAND_OVER(lane_for_each, while (__builtin_amdgcn_ballot_w64(LOAD(flags[lane % 4]) == 0)){})

KERNEL(ring) {
  START;
  unsigned &head = flags[0], &tail = flags[1];
  for (unsigned k = 0; k < 9; ++k) {
    if (THREAD == writer) {
      while (k - LOAD(tail) >= 4) {
      }
      tile[k % 4] = data[k];
      STORE(head, k + 1);
    }
    if (THREAD == 128) {
      while (LOAD(head) == k) {
      }
      data[256 + k] = tile[k % 4];
      STORE(tail, k + 1);
    }
  }
}

KERNEL(mailbox) {
  START;
  for (unsigned k = 0; k < 5; ++k) {
    if (THREAD == writer) {
      while (LOAD(flags[0]) != 0) {
      }
      tile[0] = data[k];
      STORE(flags[0], 1U);
    }
    if (THREAD == 128) {
      while (LOAD(flags[0]) == 0) {
      }
      data[256 + k] = tile[0];
      STORE(flags[0], 0U);
    }
  }
}

KERNEL(looks_before_locking) {
  START;
  if (THREAD % 64 != 0) return;
  while (LOAD(flags[0]) != 0 || __hip_atomic_exchange(flags, 1, __ATOMIC_ACQUIRE, WORKGROUP) != 0) {
  }
  flags[1] += data[THREAD];
  STORE(flags[0], 0U);
}

KERNEL(decides_once) {
  START;
  if (THREAD == writer) flags[0] = data[0] | 1;
  asm volatile("" ::: "memory");
  if (flags[0] == 0) return;  // error
  data[256 + THREAD] = 1;
}

KERNEL(bounds_a_loop) {
  START;
  if (THREAD == writer) flags[0] = 2 + data[0] % 4;
  for (unsigned i = 0; i < LOAD(flags[0]); ++i) data[256 + THREAD] += data[i];  // error
}

KERNEL(decides_in_a_loop) {
  START;
  if (THREAD == writer) flags[0] = data[0] | 1;
  for (unsigned i = 0; i < 4; ++i) {
    asm volatile("" ::: "memory");
    if (flags[0] != 0) data[256 + THREAD] += data[i];  // error
  }
}

KERNEL(searches) {
  START;
  if (THREAD == writer) flags[1] = data[0] | 1;
  asm volatile("" ::: "memory");
  unsigned i = 0;
  while (i < 3 + data[1] % 2 && flags[i] == 0) ++i;  // error
  data[256 + THREAD] = i;
}

KERNEL(repeats_with_barriers) {
  START;
  for (unsigned pass = 0; pass < 2 + data[0] % 2; ++pass) {
    if (THREAD == writer) flags[0] = pass + 1;
    SYNC();
    if (flags[0] > 100) break;  // error
  }
}

// LLVM puts no wait before this barrier.
KERNEL(orders_lds_alone) {
  __shared__ unsigned tile[256];
  tile[THREAD] = data[THREAD];
  FENCED_BARRIER("workgroup-one-as");
  data[256 + THREAD] = tile[255 - THREAD];  // warning
}

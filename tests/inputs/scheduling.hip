// Kernels whose results depend on how workgroups are launched and ordered.
#define KERNEL extern "C" __attribute__((global)) void
#define TID __builtin_amdgcn_workitem_id_x()
#define BID __builtin_amdgcn_workgroup_id_x()
#define AGENT __HIP_MEMORY_SCOPE_AGENT

static __attribute__((device, always_inline)) void sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

static __attribute__((device, always_inline)) void await(int* flag, int least) {
  while (__hip_atomic_load(flag, __ATOMIC_ACQUIRE, AGENT) < least) __builtin_amdgcn_s_sleep(1);
}

// Each thread writes its place in the grid, along z, y and x.
KERNEL places(int* out) {
  int x = BID * __builtin_amdgcn_workgroup_size_x() + TID;
  int y = __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() +
          __builtin_amdgcn_workitem_id_y();
  int z = __builtin_amdgcn_workgroup_id_z() * __builtin_amdgcn_workgroup_size_z() +
          __builtin_amdgcn_workitem_id_z();
  int* own =
      out + 3 * ((z * __builtin_amdgcn_grid_size_y() + y) * __builtin_amdgcn_grid_size_x() + x);
  own[0] = z;
  own[1] = y;
  own[2] = x;
}

// Each workgroup waits for the one after it, as in Stream-K: sums[i] = in[i] + in[i + 1] + ...
KERNEL chain(const int* in, int* sums, int* flags, int count) {
  if (TID != 0) return;
  int later = 0;
  if (BID + 1 < count) {
    await(flags + BID + 1, 1);
    later = sums[BID + 1];
  }
  sums[BID] = in[BID] + later;
  __hip_atomic_store(flags + BID, 1, __ATOMIC_RELEASE, AGENT);
}

// A barrier across the grid, after which each workgroup reads its neighbour's value.
KERNEL meet(int* values, int* out, int* arrivals, int count) {
  if (TID == 0) {
    values[BID] = 7 * BID;
    __hip_atomic_fetch_add(arrivals, 1, __ATOMIC_RELEASE, AGENT);
    await(arrivals, count);
  }
  sync();
  if (TID == 64) out[BID] = values[(BID + 1) % count];
}

KERNEL locked(int* total, int* lock) {
  if (TID == 0) {
    while (__hip_atomic_exchange(lock, 1, __ATOMIC_ACQUIRE, AGENT) != 0) {
    }
  }
  sync();
  total[TID] += BID;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  sync();
  if (TID == 0) __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, AGENT);
}

// Nothing here has one right result: the sum's rounding, the tickets and the last store all depend
// on the order.
KERNEL unordered(const float* in, float* sum, int* tickets, int* last) {
  __hip_atomic_fetch_add(sum, in[BID * 64 + TID], __ATOMIC_RELAXED, AGENT);
  if (TID == 0 && BID % 3 == 0)
    tickets[1 + BID] = __hip_atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED, AGENT);
  last[TID] = last[63 - TID] + BID;
}

// The waves of a workgroup pass values through global memory.
KERNEL through_memory(int* scratch, int* out) {
  scratch[BID * 128 + TID] = BID + TID;
  sync();
  out[BID * 128 + TID] = scratch[BID * 128 + 127 - TID];
}

KERNEL never_set(int* flag) { await(flag, 1); }

KERNEL counts_its_tries(int* flag, int* tries) {
  int count = 0;
  while (__hip_atomic_load(flag, __ATOMIC_RELAXED, AGENT) == 0 && count != tries[1]) ++count;
  tries[0] = count;
}

KERNEL asserts(int* out, int bad) {
  if (BID == bad)
    asm volatile("s_trap 2");  // clang 22 crashes on __builtin_trap for gfx1100 with -g.
  out[BID] = 1;
}

// The ways to wait for flags[last]. The last workgroup sets it, and then each one writes its
// number.
enum Wait { kLongSleep, kBroadcast, kScan, kSpinOnLds, kCountInMemory };

static __attribute__((device, always_inline)) int look(int* flag) {
  return __hip_atomic_load(flag, __ATOMIC_RELAXED, AGENT);
}

KERNEL waits(int* flags, int* out, int how, int last) {
  __attribute__((shared)) int seen;
  if (BID == last && TID == 0) __hip_atomic_store(flags + last, 1, __ATOMIC_RELAXED, AGENT);
  if (how == kLongSleep) {
    while (!look(flags + last)) {
      __builtin_amdgcn_s_sleep(1);
      __builtin_amdgcn_s_sleep(2);
    }
  } else if (how == kBroadcast) {  // What Triton makes of a loop around an atomic.
    for (int value = 0; !value; sync()) {
      if (TID == 0) seen = look(flags + last);
      sync();
      value = seen;
    }
  } else if (how == kScan) {
    for (int i = 0; !look(flags + i); i = i == last ? 0 : i + 1) __builtin_amdgcn_s_sleep(1);
  } else if (how == kSpinOnLds) {
    if (TID == 0) seen = 0;
    sync();
    if (TID == 0) {
      await(flags + last, 1);
      __hip_atomic_store(&seen, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    }
    if (TID == 64) {
      while (!__hip_atomic_load(&seen, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {
      }
    }
  } else if (TID == 0) {
    while (!look(flags + last)) {
      __hip_atomic_fetch_add(flags + BID, 1, __ATOMIC_RELAXED, AGENT);
      __builtin_amdgcn_s_sleep(1);
    }
  }
  if (TID == 0) out[BID] = BID;
}

// Loops whose end is never reached, since `step` is 0.
enum Work { kStore, kUpdate, kTakeTicket, kCountLooks };

KERNEL endless(int* data, int work, int step) {
  int* own = data + BID * 64 + TID;
  for (int i = 0, count = 0; i < 100; i += step, ++count) {
    asm volatile("" ::: "memory");
    if (work == kStore) *own = count;
    if (work == kUpdate) *own += 1;
    if (work == kTakeTicket) i += __hip_atomic_fetch_add(own, 2, __ATOMIC_RELAXED, AGENT) & 1;
    if (work == kCountLooks) {
      i += look(own) * count;
      __builtin_amdgcn_s_sleep(1);
    }
  }
}

// Waits by a plain load and a fence, where the others use an atomic load.
KERNEL fenced(int* flag, int last) {
  if (BID == last) *flag = 1;
  while (*flag == 0) __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
}

// Every lane tries for the lock, so the one that wins waits for the rest of its wave.
KERNEL lanes_lock(int* lock) {
  while (__hip_atomic_exchange(lock, 1, __ATOMIC_ACQUIRE, AGENT) != 0) {
  }
  __builtin_amdgcn_s_barrier();
  __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, AGENT);
}

// The first workgroup waits for the second, whose long loop looks like a wait and is none.
KERNEL rereads(volatile int* constant, int* flag, int count) {
  if (BID == 0) return await(flag, 1);
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += *constant;
  __hip_atomic_store(flag, sum, __ATOMIC_RELEASE, AGENT);
}

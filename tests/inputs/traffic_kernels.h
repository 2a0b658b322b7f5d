// What traffic.hip and uninitialized.hip share.
#pragma once

#include "mini_hip.h"

#define KERNEL extern "C" __global__ __launch_bounds__(256, 1) void
#define BLOCK __builtin_amdgcn_workgroup_id_x()
typedef float Float4 __attribute__((ext_vector_type(4)));

__device__ __forceinline__ void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

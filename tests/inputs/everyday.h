// The part of HIP that everyday.hip uses, with no ROCm.
#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define INLINE __device__ inline __attribute__((always_inline))
#define KERNEL extern "C" __global__ void

// A fault, and what mends it.
#ifdef MENDED
#define FAULT(faulty, mended) mended
#else
#define FAULT(faulty, mended) faulty
#endif

#define TX int(__builtin_amdgcn_workitem_id_x())
#define TY int(__builtin_amdgcn_workitem_id_y())
#define TZ int(__builtin_amdgcn_workitem_id_z())
#define BX int(__builtin_amdgcn_workgroup_id_x())
#define BY int(__builtin_amdgcn_workgroup_id_y())
#define BZ int(__builtin_amdgcn_workgroup_id_z())
#define DIM_X int(__builtin_amdgcn_workgroup_size_x())
#define DIM_Y int(__builtin_amdgcn_workgroup_size_y())
#define DIM_Z int(__builtin_amdgcn_workgroup_size_z())
#define BLOCKS int(__builtin_amdgcn_grid_size_x() / DIM_X)
#define INDEX (BX * DIM_X + TX)
#define WAVE int(__builtin_amdgcn_wavefrontsize())
#define LANE int(__builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)))

template <typename T, int N>
using Vector = T __attribute__((ext_vector_type(N)));
using half = _Float16;

INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }

template <typename T>
INLINE T atomicAdd(T* address, T value) {
  return __hip_atomic_fetch_add(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
INLINE int atomicMax(int* address, int value) {
  return __hip_atomic_fetch_max(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
INLINE int atomicExch(int* address, int value) {
  return __hip_atomic_exchange(address, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
INLINE int atomicCAS(int* address, int expected, int value) {
  __hip_atomic_compare_exchange_strong(address, &expected, value, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  return expected;
}

template <typename T>
INLINE T __shfl(T value, int lane) {
  const int moved = __builtin_amdgcn_ds_bpermute(lane * 4, __builtin_bit_cast(int, value));
  return __builtin_bit_cast(T, moved);
}
// Within 32 lanes, which every target and wave size can reach.
template <typename T>
INLINE T __shfl_down(T value, int distance) {
  return __shfl(value, LANE % 32 + distance < 32 ? LANE + distance : LANE);
}

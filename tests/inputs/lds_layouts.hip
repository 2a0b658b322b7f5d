// Kernels whose LDS is hard to add up. Compiles with clang alone: -x hip -nogpuinc -nogpulib.
#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
#define THREAD __builtin_amdgcn_workitem_id_x()

using float3 = float __attribute__((ext_vector_type(3)));
using float4 = float __attribute__((ext_vector_type(4)));
using half4 = _Float16 __attribute__((ext_vector_type(4)));

struct Padded {
  char tag;
  double value;
  short rest[3];
};
struct __attribute__((packed)) Packed {
  char tag;
  int value;
};

KERNEL void structs(double* data) {
  SHARED Padded padded[8];
  SHARED Packed packed[16];
  SHARED float3 vectors[2];
  SHARED double* pointers[4];
  padded[THREAD].value = data[0];
  packed[THREAD].value = data[1];
  vectors[THREAD].x = data[2];
  pointers[THREAD] = data + THREAD;
  __builtin_amdgcn_s_barrier();
  data[3] = padded[2].value + packed[1].value + vectors[1].x + *pointers[1];
}

KERNEL void dynamic(float* data) {
  extern SHARED float sized_at_launch[];
  sized_at_launch[THREAD] = data[0];
  __builtin_amdgcn_s_barrier();
  data[1] = sized_at_launch[3];
}

DEVICE __attribute__((noinline)) float exchange(float value) {
  SHARED float slots[100];
  slots[THREAD] = value;
  __builtin_amdgcn_s_barrier();
  return slots[5];
}

KERNEL __attribute__((amdgpu_flat_work_group_size(1, 128))) void calls(float* data) {
  data[1] = exchange(data[0]);
}

KERNEL void matrix(float4* sums, const half4* rows) {
  sums[0] = __builtin_amdgcn_mfma_f32_16x16x16f16(rows[0], rows[1], sums[0], 0, 0, 0);
  sums[1] = __builtin_amdgcn_mfma_f32_16x16x16f16(rows[2], rows[3], sums[1], 0, 0, 0);
}

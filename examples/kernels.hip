// Kernels for scripts/demo. They use clang's builtins, so they compile with no ROCm:
//   clang -x hip -nogpuinc -nogpulib --cuda-device-only --offload-arch=gfx942 -O2 -g kernels.hip
#define KERNEL(threads) __attribute__((global, amdgpu_flat_work_group_size(threads, threads)))
#define DEVICE __attribute__((device, always_inline)) static inline
#define SHARED __attribute__((shared))

using half4 = _Float16 __attribute__((ext_vector_type(4)));
using float4 = float __attribute__((ext_vector_type(4)));

constexpr int kWaveSize = 64;
constexpr int kThreads = 256;

// The host side of a launch, which the HIP headers would declare.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);

DEVICE void Synchronize() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// C = A * transpose(B), where A is m x k and B is n x k. A workgroup makes one square tile of C,
// and each of its four waves keeps a quarter of that tile in registers, as blocks of 16 x 16. A
// larger tile reads less memory, until its accumulators no longer fit.
template <int kTile>
KERNEL(kThreads)
void gemm(const half4* a, const half4* b, float* c, int n, int k) {
  constexpr int kBlocks = kTile / 2 / 16;
  constexpr int kDepth = 4;  // In half4, so 16 values of k for each step.
  SHARED half4 a_tile[kTile][kDepth];
  SHARED half4 b_tile[kTile][kDepth];

  const int thread = __builtin_amdgcn_workitem_id_x();
  const int wave = thread / kWaveSize;
  const int lane_row = thread % 16;
  const int lane_depth = thread % kWaveSize / 16;
  const int wave_row = wave / 2 * (kTile / 2);
  const int wave_column = wave % 2 * (kTile / 2);
  const int tile_row = __builtin_amdgcn_workgroup_id_y() * kTile;
  const int tile_column = __builtin_amdgcn_workgroup_id_x() * kTile;
  const int stride = k / 4;

  float4 sums[kBlocks][kBlocks] = {};
  for (int start = 0; start < stride; start += kDepth) {
#pragma unroll
    for (int first = 0; first < kTile; first += kThreads / kDepth) {
      const int row = first + thread / kDepth;
      const int depth = thread % kDepth;
      a_tile[row][depth] = a[(tile_row + row) * stride + start + depth];
      b_tile[row][depth] = b[(tile_column + row) * stride + start + depth];
    }
    Synchronize();
#pragma unroll
    for (int i = 0; i < kBlocks; ++i) {
#pragma unroll
      for (int j = 0; j < kBlocks; ++j) {
        const half4 left = a_tile[wave_row + i * 16 + lane_row][lane_depth];
        const half4 right = b_tile[wave_column + j * 16 + lane_row][lane_depth];
        sums[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(left, right, sums[i][j], 0, 0, 0);
      }
    }
    Synchronize();
  }

  // A lane holds four consecutive rows of one column of each block.
  float* const corner =
      c + (tile_row + wave_row + lane_depth * 4) * n + tile_column + wave_column + lane_row;
#pragma unroll
  for (int i = 0; i < kBlocks; ++i) {
#pragma unroll
    for (int j = 0; j < kBlocks; ++j) {
#pragma unroll
      for (int row = 0; row < 4; ++row) corner[(i * 16 + row) * n + j * 16] = sums[i][j][row];
    }
  }
}
template __attribute__((global)) void gemm<64>(const half4*, const half4*, float*, int, int);
template __attribute__((global)) void gemm<128>(const half4*, const half4*, float*, int, int);
template __attribute__((global)) void gemm<256>(const half4*, const half4*, float*, int, int);
template __attribute__((global)) void gemm<384>(const half4*, const half4*, float*, int, int);

// Divides each row by its root mean square. A workgroup takes one row, of `width` float4.
extern "C" KERNEL(kThreads) void rms_norm(float4* rows, int width, float epsilon) {
  SHARED float partial[kThreads];
  const int thread = __builtin_amdgcn_workitem_id_x();
  float4* const row = rows + __builtin_amdgcn_workgroup_id_x() * width;

  float4 squares = {};
  for (int i = thread; i < width; i += kThreads) squares += row[i] * row[i];
  partial[thread] = squares.x + squares.y + squares.z + squares.w;
  for (int half = kThreads / 2; half > 0; half /= 2) {
    Synchronize();
    if (thread < half) partial[thread] += partial[thread + half];
  }
  Synchronize();

  const float scale = __builtin_amdgcn_rsqf(partial[0] / (4 * width) + epsilon);
  for (int i = thread; i < width; i += kThreads) row[i] *= scale;
}

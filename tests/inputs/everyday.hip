// Kernels as people write them, each with a mistake that -DMENDED mends. A comment that starts with
// `!` names what has to be reported on its line until then. One with `?` names what may be: a
// second effect of the mistake, or a warning that is true of the mended kernel too.
// clang-format off
#include "everyday.h"

KERNEL tree_sum(const int* in, int* out) {
  __shared__ int partial[256];
  partial[TX] = in[INDEX];
  __syncthreads();
  for (int stride = DIM_X / 2; stride > 0; stride /= 2) {
    if (TX < stride) partial[TX] += partial[TX + stride];  // !lds_race
    FAULT(, __syncthreads());
  }
  if (TX == 0) out[BX] = partial[0];
}

// The last steps need no barrier only if one wave has all their threads.
KERNEL unrolled_tail(const int* in, int* out) {
  __shared__ int partial[256];
  volatile int* const tail = partial;
  partial[TX] = in[INDEX];
  __syncthreads();
  int stride = 128;
  for (; stride > FAULT(2 * WAVE, WAVE); stride /= 2) {
    if (TX < stride) partial[TX] += partial[TX + stride];
    __syncthreads();
  }
  for (; stride > 0; stride /= 2)
    if (TX < stride) tail[TX] = tail[TX] + tail[TX + stride];  // !lds_race
  if (TX == 0) out[BX] = tail[0];
}

KERNEL shuffle_sum(const float* in, float* out) {
  __shared__ float sums[32];
  float value = in[INDEX];
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down(value, distance);
  if (TX % 32 == 0) sums[TX / 32] = value;
  __syncthreads();
  if (TX >= 32) return;
  value = FAULT(true, TX < DIM_X / 32) ? sums[TX] : 0;  // !uninitialized_read
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down(value, distance);
  if (TX == 0) out[BX] = value;
}

KERNEL partial_block_max(const int* in, int* out, int count) {
  __shared__ int best[128];
  FAULT(, best[TX] = 0);
  if (INDEX < count) best[TX] = in[INDEX];
  __syncthreads();
  for (int stride = 64; stride > 0; stride /= 2) {
    if (TX < stride && best[TX + stride] > best[TX])  // !uninitialized_read
      best[TX] = best[TX + stride];
    __syncthreads();
  }
  if (TX == 0) out[BX] = best[0];
}

KERNEL scan(const int* in, int* out) {
  __shared__ int sums[256];
  sums[TX] = in[INDEX];
  __syncthreads();
  for (int distance = 1; distance < DIM_X; distance *= 2) {
    const int before = TX >= distance ? sums[TX - distance] : 0;  // !lds_race
    FAULT(, __syncthreads());
    sums[TX] += before;
    __syncthreads();
  }
  out[INDEX] = sums[TX];
}

KERNEL blelloch(const int* in, int* out) {
  __shared__ int tree[256];
  tree[2 * TX] = in[2 * TX];
  tree[2 * TX + 1] = in[2 * TX + 1];
  int step = 1;
  for (int active = 128; active > 0; active /= 2, step *= 2) {
    __syncthreads();
    if (TX < active) tree[step * (2 * TX + 2) - 1] += tree[step * (2 * TX + 1) - 1];  // ?bank_conflicts
  }
  if (TX == 0) tree[255] = 0;
  for (int active = 1; active < 256; active *= 2) {
    step /= 2;
    __syncthreads();
    if (TX >= active) continue;
    const int left = step * (2 * TX + 1) - 1, right = left + step, old = tree[left];  // ?bank_conflicts
    tree[left] = tree[right];  // ?bank_conflicts
    tree[right] += old;  // ?bank_conflicts
  }
  FAULT(, __syncthreads());
  for (int i = TX; i < 256; i += DIM_X) out[i] = tree[i];  // !lds_race
}

KERNEL transpose_naive(const float* in, float* out, int size) {
#ifdef MENDED
  __shared__ float tile[32][33];
  for (int row = TY; row < 32; row += 8) tile[row][TX] = in[(BY * 32 + row) * size + BX * 32 + TX];
  __syncthreads();
  for (int row = TY; row < 32; row += 8) out[(BX * 32 + row) * size + BY * 32 + TX] = tile[TX][row];
#else
  const int x = BX * 32 + TX;
  for (int y = BY * 32 + TY; y < BY * 32 + 32; y += 8)
    out[x * size + y] = in[y * size + x];  // !uncoalesced_access
#endif
}

KERNEL transpose_padded(const float* in, float* out, int size) {
  __shared__ float tile[32][FAULT(32, 33)];
  for (int row = TY; row < 32; row += 8) tile[row][TX] = in[(BY * 32 + row) * size + BX * 32 + TX];
  __syncthreads();
  for (int row = TY; row < 32; row += 8)
    out[(BX * 32 + row) * size + BY * 32 + TX] = tile[TX][row];  // !bank_conflicts
}

KERNEL transpose_swizzled(const float* in, float* out, int size) {
  __shared__ float tile[32][32];
  for (int row = TY; row < 32; row += 8)
    tile[TX][row ^ FAULT(0, TX)] = in[(BY * 32 + row) * size + BX * 32 + TX];  // !bank_conflicts
  __syncthreads();
  for (int row = TY; row < 32; row += 8)
    out[(BX * 32 + row) * size + BY * 32 + TX] = tile[row][TX ^ FAULT(0, row)];
}

KERNEL transpose_half(const half* in, half* out) {
  __shared__ half tile[64][FAULT(64, 66)];
  for (int row = TY; row < 64; row += 4) tile[row][TX] = in[row * 64 + TX];
  __syncthreads();
  for (int row = TY; row < 64; row += 4) out[row * 64 + TX] = tile[TX][row];  // !bank_conflicts
}

KERNEL transpose_double(const double* in, double* out) {
  __shared__ double tile[32][FAULT(32, 33)];
  for (int row = TY; row < 32; row += 8) tile[row][TX] = in[row * 32 + TX];
  __syncthreads();
  for (int row = TY; row < 32; row += 8) out[row * 32 + TX] = tile[TX][row];  // !bank_conflicts
}

KERNEL tiled_gemm(const float* a, const float* b, float* c, int size) {
  __shared__ float left[16][16], right[16][16];
  const int row = BY * 16 + TY, column = BX * 16 + TX;
  float sum = 0;
  for (int start = 0; start < size; start += 16) {
    left[TY][TX] = a[row * size + start + TX];
    right[TY][TX] = b[(start + TY) * size + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[TY][k] * right[k][TX];  // !lds_race
    FAULT(, __syncthreads());
  }
  c[row * size + column] = sum;
}

KERNEL ragged_gemm(const float* a, const float* b, float* c, int size) {
  __shared__ float left[16][16], right[16][16];
  const int row = BY * 16 + TY, column = BX * 16 + TX;
  float sum = 0;
  for (int start = 0; start < size; start += 16) {
    left[TY][TX] = row < size && start + TX < size ? a[row * size + start + TX] : 0;
    FAULT(, right[TY][TX] = 0);
    if (column < size && start + TY < size) right[TY][TX] = b[(start + TY) * size + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[TY][k] * right[k][TX];  // !uninitialized_read
    __syncthreads();
  }
  if (row < size && column < size) c[row * size + column] = sum;
}

// Each of four waves multiplies 16 x 16 of a 32 x 32 result. B is stored transposed.
KERNEL matrix_gemm(const half* a, const half* b, float* c, int depth) {
  __shared__ __attribute__((aligned(16))) half left[2][32][16], right[2][32][16];
  const int wave = TX / WAVE, row = wave / 2 * 16, column = wave % 2 * 16;
  const int across = LANE % 16, group = LANE / 16;
  const auto fill = [&](int side, int start) __attribute__((always_inline)) {
    for (int i = TX; i < 512; i += DIM_X) {
      left[side][i / 16][i % 16] = a[i / 16 * depth + start + i % 16];
      right[side][i / 16][i % 16] = b[i / 16 * depth + start + i % 16];
    }
  };
#if defined(__GFX9__)
  using Input = Vector<half, 4>;
  Vector<float, 4> sum = 0;
  const int first = group * 4;
#define MULTIPLY(x, y) __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, sum, 0, 0, 0)
#define ROW(i) (group * 4 + i)
#elif defined(__GFX11__) && defined(WAVE64)
  using Input = Vector<half, 16>;
  Vector<float, 4> sum = 0;
  const int first = 0;
#define MULTIPLY(x, y) __builtin_amdgcn_wmma_f32_16x16x16_f16_w64(x, y, sum)
#define ROW(i) (i * 4 + group)
#elif defined(__GFX11__)
  using Input = Vector<half, 16>;
  Vector<float, 8> sum = 0;
  const int first = 0;
#define MULTIPLY(x, y) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, sum)
#define ROW(i) (i * 2 + group)
#elif defined(WAVE64)
  using Input = Vector<half, 4>;
  Vector<float, 4> sum = 0;
  const int first = group * 4;
#define MULTIPLY(x, y) __builtin_amdgcn_wmma_f32_16x16x16_f16_w64_gfx12(x, y, sum)
#define ROW(i) (group % 2 * 8 + group / 2 * 4 + i)
#else
  using Input = Vector<half, 8>;
  Vector<float, 8> sum = 0;
  const int first = group * 8;
#define MULTIPLY(x, y) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, y, sum)
#define ROW(i) (group * 8 + i)
#endif
  fill(0, 0);
  __syncthreads();
  for (int start = 0, side = 0; start < depth; start += 16, side ^= 1) {
    if (start + 16 < depth) fill(side ^ 1, start + 16);
    const Input x = *(const Input*)&left[side][row + across][first];  // !lds_race ?bank_conflicts
    const Input y = *(const Input*)&right[side][column + across][first];  // !lds_race ?bank_conflicts
    sum = MULTIPLY(x, y);
    FAULT(, __syncthreads());
  }
  for (int i = 0; i < sizeof(sum) / 4; ++i) c[(row + ROW(i)) * 32 + column + across] = sum[i];
}

KERNEL saxpy(const float* x, float* y, float scale, int count) {
  if (INDEX < count + FAULT(1, 0)) y[INDEX] += scale * x[INDEX];  // !out_of_bounds
}

KERNEL vector_tail(const float* in, float* out, int count) {
  const int i = INDEX * 4;
  if (i + FAULT(0, 3) < count) {
    const auto four = *(const Vector<float, 4>*)(in + i);  // !out_of_bounds
    *(Vector<float, 4>*)(out + i) = four * 2;              // !out_of_bounds
  } else {
    for (int k = i; k < count; ++k) out[k] = in[k] * 2;
  }
}

KERNEL halo(const float* in, float* out, int count) {
  __shared__ float tile[130];
  tile[TX + 1] = in[INDEX];
  if (TX == 0) tile[0] = FAULT(true, INDEX > 0) ? in[INDEX - 1] : 0;  // !out_of_bounds
  if (TX == 127) tile[129] = INDEX + 1 < count ? in[INDEX + 1] : 0;
  __syncthreads();
  out[INDEX] = tile[TX] + tile[TX + 1] + tile[TX + 2];
}

KERNEL halo_corners(const float* in, float* out) {
  __shared__ float tile[18][18];
  tile[TY + 1][TX + 1] = in[TY * 16 + TX];
  if (TY == 0) tile[0][TX + 1] = tile[17][TX + 1] = tile[TX + 1][0] = tile[TX + 1][17] = 0;
  FAULT(, if (TX < 2 && TY < 2) tile[TY * 17][TX * 17] = 0);
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < 9; ++i) sum += tile[TY + i / 3][TX + i % 3];  // !uninitialized_read
  out[TY * 16 + TX] = sum;
}

KERNEL volume(int* out, int width, int height, int depth) {
  const int x = INDEX, y = BY * DIM_Y + TY, z = BZ * DIM_Z + TZ;
  if (x >= width || y >= height FAULT(, || z >= depth)) return;
  out[(z * height + y) * width + x] = x + 100 * y + 10000 * z;  // !out_of_bounds
}

KERNEL reverse(int* data) {
  extern __shared__ int dynamic[];
  dynamic[TX] = data[TX];
  __syncthreads();
  data[TX] = dynamic[DIM_X - TX - FAULT(0, 1)];  // !out_of_bounds
}

KERNEL histogram_unzeroed(const unsigned char* in, int* out, int count) {
  __shared__ int bins[256];
  FAULT(, bins[TX] = 0);
  __syncthreads();
  for (int i = INDEX; i < count; i += BLOCKS * DIM_X) atomicAdd(&bins[in[i]], 1);  // !uninitialized_read
  __syncthreads();
  atomicAdd(&out[TX], bins[TX]);
}

KERNEL histogram_early(const unsigned char* in, int* out, int count) {
  __shared__ int bins[256];
  bins[TX] = 0;
  FAULT(, __syncthreads());
  for (int i = INDEX; i < count; i += BLOCKS * DIM_X) atomicAdd(&bins[in[i]], 1);  // !lds_race
  __syncthreads();
  atomicAdd(&out[TX], bins[TX]);
}

KERNEL histogram_plain(const unsigned char* in, int* out, int count) {
  __shared__ int bins[256];
  bins[TX] = 0;
  __syncthreads();
  for (int i = INDEX; i < count; i += BLOCKS * DIM_X)
    FAULT(++bins[in[i]], atomicAdd(&bins[in[i]], 1));  // !lds_race ?bank_conflicts
  __syncthreads();
  atomicAdd(&out[TX], bins[TX]);
}

KERNEL histogram_signed(const unsigned char* in, int* out, int count) {
  for (int i = INDEX; i < count; i += BLOCKS * DIM_X)
    atomicAdd(&out[FAULT((signed char), )in[i]], 1);  // !out_of_bounds
}

KERNEL compact(const int* in, int* out) {
  __shared__ int kept;
  if (TX == 0) kept = 0;
  __syncthreads();
  if (in[INDEX] % 3 == 0) atomicAdd(&kept, 1);
  FAULT(, __syncthreads());
  if (TX == 0) out[BX] = kept;  // !lds_race
}

KERNEL broadcast_in_loop(const float* in, float* out, int rows) {
  __shared__ float pivot;
  for (int row = 0; row < rows; ++row) {
    if (TX == 0) pivot = in[row * DIM_X];
    __syncthreads();
    out[row * DIM_X + TX] = in[row * DIM_X + TX] - pivot;  // !lds_race
    FAULT(, __syncthreads());
  }
}

// The classic reuse of a block reduction's array, for a softmax's maximum and then its sum.
KERNEL softmax(const float* in, float* out) {
  __shared__ float shared[128];
  const float x = in[INDEX];
  shared[TX] = x;
  __syncthreads();
  for (int stride = 64; stride > 0; stride /= 2) {
    if (TX < stride) shared[TX] = __builtin_fmaxf(shared[TX], shared[TX + stride]);
    __syncthreads();
  }
  const float weight = __builtin_expf(x - shared[0]);  // !lds_race
  FAULT(, __syncthreads());
  shared[TX] = weight;
  __syncthreads();
  for (int stride = 64; stride > 0; stride /= 2) {
    if (TX < stride) shared[TX] += shared[TX + stride];
    __syncthreads();
  }
  out[INDEX] = weight / shared[0];
}

KERNEL barrier_in_branch(const int* in, int* out) {
  __shared__ int partial[256];
  partial[TX] = in[INDEX];
  __syncthreads();
  for (int stride = DIM_X / 2; stride > 0; stride /= 2) {
    if (TX < stride) {
      partial[TX] += partial[TX + stride];
      FAULT(__syncthreads(), );  // !deadlock
    }
    FAULT(, __syncthreads());
  }
  __syncthreads();
  out[INDEX] = partial[0];  // ?lds_race
}

KERNEL barrier_in_ragged_loop(const int* in, int* out, int count) {
  __shared__ int tile[256];
  int sum = 0;
  for (int i = TX; i - FAULT(0, TX) < count; i += 256) {
    tile[TX] = i < count ? in[i] : 0;
    __syncthreads();  // !deadlock
    sum += tile[255 - TX];
    __syncthreads();
  }
  out[TX] = sum;
}

KERNEL early_return(const int* in, int* out, int count) {
  __shared__ int tile[256];
  FAULT(if (TX >= count) return, );
  tile[TX] = TX < count ? in[TX] : 0;
  __syncthreads();  // ?deadlock
  if (TX < count) out[TX] = tile[TX] + tile[TX + 1];  // !uninitialized_read
}

KERNEL bitonic(int* data) {
  __shared__ int keys[256];
  keys[TX] = data[TX];
  __syncthreads();
  for (int size = 2; size <= DIM_X; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) {
      const int other = TX ^ distance;
      if (other > TX) {
        const int low = keys[TX], high = keys[other];  // !lds_race
        if ((low > high) == ((TX & size) == 0)) keys[TX] = high, keys[other] = low;  // ?lds_race
      }
      FAULT(, __syncthreads());
    }
    __syncthreads();
  }
  data[TX] = keys[TX];
}

KERNEL binary_search(const int* sorted, const int* keys, int* out) {
  __shared__ int table[256];
  table[TX] = sorted[TX];
  FAULT(, __syncthreads());
  int low = 0, high = 256;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (table[middle] < keys[TX]) low = middle + 1; else high = middle;  // !lds_race ?bank_conflicts
  }
  out[TX] = low;
}

KERNEL until_settled(int* data) {
  __shared__ int labels[256];
  __shared__ bool changed;
  labels[TX] = data[TX];
  bool again;
  do {
    if (TX == 0) changed = false;
    __syncthreads();  // ?deadlock
    const int next = labels[(TX * 5 + 1) % 256];
    __syncthreads();
    if (next < labels[TX]) labels[TX] = next, changed = true;
    __syncthreads();  // ?deadlock
    again = changed;  // !lds_race
    FAULT(, __syncthreads());
  } while (again);
  data[TX] = labels[TX];
}

__device__ int blocks_done;
KERNEL last_block(const int* in, int* partial, int* out) {
  __shared__ int sum;
  __shared__ bool is_last;
  if (TX == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, in[INDEX]);  // ?bank_conflicts
  __syncthreads();
  if (TX == 0) {
    partial[BX] = sum;
    __threadfence();
    is_last = atomicAdd(&blocks_done, 1) == BLOCKS - 1;
  }
  FAULT(, __syncthreads());
  if (!is_last) return;  // !lds_race ?uninitialized_read
  __threadfence();
  if (DIM_X - 1 - TX < BLOCKS) atomicAdd(out, partial[DIM_X - 1 - TX]);
}

KERNEL look_back(const int* in, int* flags, int* out) {
  if (TX != 0) return;
  int before = 0;
  if (BX > 0) {
    while (!__hip_atomic_load(flags + BX - FAULT(0, 1), __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}  // !deadlock
    before = out[BX - 1];
  }
  out[BX] = before + in[BX];
  __hip_atomic_store(flags + BX, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

// Lanes of one wave wait for each other's lock for ever.
KERNEL spin_lock(int* lock, volatile int* total) {
  if (FAULT(false, LANE != 0)) return;
  while (atomicCAS(lock, 0, 1) != 0) {}  // !deadlock
  __threadfence();
  *total = *total + 1;
  __threadfence();
  atomicExch(lock, 0);
}

KERNEL lds_lock(int* out) {
  __shared__ int lock, total;
  if (TX == 0) lock = total = 0;
  __syncthreads();
  if (LANE == 0) {
    FAULT(, while (atomicCAS(&lock, 0, 1) != 0){});
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    total += 3;  // !lds_race
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    FAULT(, atomicExch(&lock, 0));
  }
  __syncthreads();
  if (TX == 0) *out = total * WAVE / DIM_X;
}

KERNEL grid_barrier(int* arrived, int* out) {
  if (TX == 0) {
    out[BX] = BX;
    __threadfence();
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < BLOCKS + FAULT(1, 0)) __builtin_amdgcn_s_sleep(2);  // !deadlock
    __threadfence();
    out[BLOCKS + BX] = out[BLOCKS - 1 - BX];
  }
}

struct Particle {
  float position[3], velocity[3], mass, charge;
};
KERNEL one_field(const Particle* particles, const float* masses, float* out) {
  out[INDEX] = 2 * FAULT(particles[INDEX].mass, masses[INDEX]);  // !uncoalesced_access
}

KERNEL row_sums(const float* in, float* out, int size) {
  float sum = 0;
  for (int k = 0; k < size; ++k)
    sum += in[FAULT(INDEX * size + k, k * size + INDEX)];  // !uncoalesced_access
  out[INDEX] = sum;
}

KERNEL chunk_for_each_thread(const float* in, float* out, int count) {
  for (int k = 0; k < count; ++k) {
    const int i = FAULT(TX * count + k, k * DIM_X + TX);
    out[i] = in[i] + 1;  // !uncoalesced_access
  }
}

KERNEL swapped_axes(const float* in, float* out, int size) {
  const int x = BX * 16 + TX, y = BY * 16 + TY, i = FAULT(x * size + y, y * size + x);
  out[i] = in[i] + 1;  // !uncoalesced_access
}

KERNEL private_bins(const int* in, int* out) {
  int bins[40];
  for (int k = 0; k < FAULT(39, 40); ++k) bins[k] = 0;
  for (int k = 0; k < 8; ++k) ++bins[in[k * DIM_X + TX]];  // !uninitialized_read
  out[TX] = bins[in[TX]];
}

KERNEL private_overrun(const int* in, int* out) {
  int table[64];
  for (int k = 0; k < 64; ++k) table[k] = in[k] + TX;
  out[TX] = table[in[TX] % FAULT(128, 64)];  // !out_of_bounds ?uninitialized_read
}

struct View {
  float* data;
  short rows;
  bool negate;
  double scale;
  int columns;
};
template <typename T, int kOffset>
__global__ void scale_view(float*, View view, T bias, char shift, bool enabled, half factor, long limit) {
  if (!enabled || TX >= limit || TX >= view.rows * (view.columns + FAULT(1, 0))) return;
  const T value = view.scale * TX + bias + shift + T(factor) + kOffset;
  view.data[TX] = view.negate ? -value : value;  // !out_of_bounds
}
template __global__ void scale_view<double, 3>(float*, View, double, char, bool, half, long);

__constant__ float weights[5] = {1, 2, 3, 4, 5};
__device__ float offsets[4] = {10, 20, 30, 40};
KERNEL constant_table(float* out, int taps) {
  out[TX] = weights[TX % (taps + FAULT(1, 0))] + offsets[TX % 4];  // !out_of_bounds
}

__device__ __attribute__((noinline)) int Fibonacci(int n) {
  return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
}
KERNEL recursion(int* out) {
  out[TX + FAULT(1, 0)] = Fibonacci(TX % 8);  // !out_of_bounds
}

__device__ int counters[8], limits[8] = {1};
KERNEL device_array(int* out) {
  atomicAdd(&counters[TX % 8], 1);
  __syncthreads();
  if (TX < FAULT(9, 8)) out[TX] = counters[TX] + limits[TX % 8];  // !out_of_bounds
}

// Its uniform loads become one of four words, as a compiler might make of three.
KERNEL polynomial(const float* __restrict terms, float* __restrict out) {
  float sum = 0;
  for (int k = 0; k < FAULT(4, 3); ++k) sum = sum * TX + terms[k];  // !out_of_bounds
  out[TX] = sum;
}

KERNEL unsigned_neighbour(const int* in, int* out) {
  const unsigned i = TX;
  out[i] = FAULT(i - 1 >= 0, i >= 1) ? in[i - 1] : 0;  // !out_of_bounds
}

KERNEL packed_counter(char* record) {
  atomicAdd((int*)(record + FAULT(2, 4)), 1);  // !out_of_bounds
}

struct Best {
  float value;  // Four bytes of padding follow it.
  long index;
};
KERNEL argmax(const float* in, Best* out) {
  __shared__ Best best[64];
  best[TX].value = in[TX];  // ?bank_conflicts
  FAULT(, best[TX].index = TX);
  __syncthreads();
  for (int stride = 32; stride > 0; stride /= 2) {
    if (TX < stride && best[TX + stride].value > best[TX].value)  // ?bank_conflicts
      best[TX] = best[TX + stride];  // !uninitialized_read ?uninitialized_read ?bank_conflicts
    __syncthreads();
  }
  if (TX == 0) *out = best[0];
}

__device__ int Twice(int x) { return 2 * x; }
__device__ int Square(int x) { return x * x; }
__device__ int (*operations[3])(int) = {Twice, Square, nullptr};
KERNEL function_pointers(int* out) {
  out[TX] = operations[TX % FAULT(3, 2)](TX);  // !out_of_bounds
}

KERNEL assertion(const int* in, int* out) {
  if (in[TX] >= FAULT(100, 128)) __builtin_trap();  // !trap
  out[TX] = in[TX];
}

KERNEL optional_bias(const float* in, const float* bias, float* out) {
  out[TX] = in[TX] + (FAULT(true, bias) ? bias[TX] : 0);  // !out_of_bounds
}

KERNEL unsigned_countdown(const int* in, int* out, unsigned step) {
  int sum = 0;
  for (unsigned i = 63; FAULT(i != 0, i < 64); i -= step) sum += in[i % 64];  // !endless_loop
  out[TX] = sum;
}

KERNEL asm_lds_read(const int* in, int* out) {
  __shared__ int tile[64];
  tile[TX] = in[TX];
  __syncthreads();
  int value;
  const auto address = (__attribute__((address_space(3))) int*)&tile[63 - TX];
  asm volatile("ds_read_b32 %0, %1" FAULT(, "\ns_waitcnt lgkmcnt(0)") : "=v"(value) : "v"(address) : "memory");
  out[TX] = value + 1;  // !missing_wait
}

KERNEL raw_barrier(const int* in, int* out) {
  __shared__ int tile[256];
  tile[TX] = in[TX];
  FAULT(asm volatile("" ::: "memory"); __builtin_amdgcn_s_barrier(); asm volatile("" ::: "memory"), __syncthreads());
  out[TX] = tile[255 - TX];  // !lds_race
}

#ifdef __GFX9__
KERNEL asm_dpp(const int* in, int* out) {
  int value = in[TX];
  asm volatile("v_add_u32 %0, %0, %0\n" FAULT(, "s_nop 1\n") "v_mov_b32_dpp %0, %0 row_mirror" : "+v"(value));  // !missing_gap
  out[TX] = value;
}

KERNEL load_to_lds(const int* in, int* out) {
  __shared__ int tile[256];
  __builtin_amdgcn_load_to_lds((void*)(in + TX), (__attribute__((address_space(3))) void*)(tile + TX / 64 * 64), 4, 0, 0);
  FAULT(, __syncthreads());
  out[TX] = tile[255 - TX];  // !lds_race
}
#endif

// What the programs of tests/random_programs.py are made from. One source is compiled as HIP and
// for the host. Everything here has one defined result on both: no shift, division or conversion
// overflows, and a NaN's bits and the sign of a zero from fmin never show.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef _Float16 f16;
typedef float f32;
typedef double f64;
typedef u16 u16x2 __attribute__((ext_vector_type(2)));
typedef i16 i16x2 __attribute__((ext_vector_type(2)));
typedef f16 f16x2 __attribute__((ext_vector_type(2)));
typedef f32 f32x2 __attribute__((ext_vector_type(2)));
typedef u8 u8x4 __attribute__((ext_vector_type(4)));
typedef u32 u32x4 __attribute__((ext_vector_type(4)));

#ifdef __HIP_DEVICE_COMPILE__
#define DEVICE __attribute__((device))
#else
#define DEVICE
#endif
#define INLINE static inline __attribute__((always_inline)) DEVICE
#define CALLED static __attribute__((noinline)) DEVICE

enum { kThreads = 96, kGroups = 2, kInputWords = 1024, kOutputWords = 32, kCounters = 16 };

// A thread's variables. Those in capitals start equal in all threads, so that a compiler keeps them
// in SGPRs for as long as they stay so.
struct State {
  u32 u0, u1, u2, u3, U0, U1;
  u64 q0, q1, Q0;
  f32 f0, f1, f2, F0;
  f64 d0, d1;
  f16 h0, h1;
  u16 s0;
  u8 b0;
  u16x2 ss;
  f16x2 hh;
  f32x2 ff;
  u8x4 bb;
  u32 tid;
};

struct Buffers {
  const u32* in;
  u32* own;  // This thread's outputs.
  u32* counters;
};

template <class T>
INLINE T Least(T a, T b) {
  return a < b ? a : b;
}
template <class T>
INLINE T Most(T a, T b) {
  return a > b ? a : b;
}
template <class T>
INLINE T Divisor(T b) {
  return b == 0 || b == T(-1) ? T(3) : b;
}
template <class T>
INLINE T Number(T a) {
  return a == a ? a : T(1);
}
template <class T>
INLINE T Bounded(T a, T low, T high) {
  return Least(Most(a, low), high);
}

INLINE u32 BitsOf(f32 a) { return __builtin_bit_cast(u32, Number(a)); }
INLINE u64 BitsOf(f64 a) { return __builtin_bit_cast(u64, Number(a)); }
INLINE u16 BitsOf(f16 a) { return __builtin_bit_cast(u16, Number(a)); }
INLINE f32 FloatOf(u32 a) { return Number(__builtin_bit_cast(f32, a)); }
INLINE f64 FloatOf(u64 a) { return Number(__builtin_bit_cast(f64, a)); }
INLINE f16 FloatOf(u16 a) { return Number(__builtin_bit_cast(f16, a)); }

// Hides a value from clang 22, where it would otherwise compile a program wrongly:
// - It makes (f16)(a * b) an FMA that adds +0, which loses the sign of a zero. It loses that of
//   0 - a too, so no float constant is 0.
// - On gfx11 it drops a uniform load that becomes one half of a register.
// - In a switch, it moves a cheap value such as fabs(a) to a case that not all of its users pass.
template <class T>
INLINE T Opaque(T a) {
#ifdef __HIP_DEVICE_COMPILE__
  asm("" : "+v"(a));
#endif
  return a;
}

INLINE f32 ThroughBfloat16(f32 a) {
#ifdef __HIP_DEVICE_COMPILE__
  return (f32)(__bf16)Number(a);
#else
  u32 bits = BitsOf(a);
  return __builtin_bit_cast(f32, (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000);
#endif
}

template <class T>
INLINE T Load(const Buffers& m, u32 index) {
  T value;
#ifdef __GFX11__
  if (sizeof(T) < 4) index = Opaque(index);
#endif
  __builtin_memcpy(&value, (const T*)m.in + index % (4 * kInputWords / sizeof(T)), sizeof(T));
  return value;
}

static DEVICE const u32 kTable[8] = {3, 141, 59265, 0x35897932, 0xFFFF8462, 6433, 0x80000000, 0};

CALLED u32 Mix(u32 a, u64 b, f32 c) { return (a ^ (u32)(b >> 7)) * 2654435761u + BitsOf(c * 0.5f); }
CALLED u32 Recurse(u32 depth, u32 a) {
  return depth == 0 ? a : Recurse(depth - 1, a * 5) ^ Mix(a, depth, 1);
}
CALLED u32 Twice(u32 a) { return 2 * a + 1; }
CALLED u32 Folded(u32 a) { return a ^ (a >> 9); }
CALLED void Bump(u32* anywhere, u32 a) { *anywhere += a; }

INLINE void Begin(State& v, const Buffers& m, u32 group, u32 tid, u32 seed) {
  const u32 at = 5 * (group * kThreads + tid);
  v.tid = tid;
  v.u0 = m.in[at], v.u1 = m.in[at + 1], v.u2 = m.in[at + 2] >> 20, v.u3 = tid;
  v.U0 = seed, v.U1 = m.in[group], v.Q0 = Load<u64>(m, seed), v.F0 = (f32)(i16)seed / 64;
  v.q0 = Load<u64>(m, at), v.q1 = (u64)(i64)(i32)m.in[at + 3];
  v.f0 = (f32)(i16)v.u0 / 256, v.f1 = FloatOf(m.in[at + 4]), v.f2 = (f32)v.u2;
  v.d0 = (f64)(i32)v.u1 / 1000, v.d1 = FloatOf(v.q0);
  v.h0 = (f16)Opaque((f32)(i8)v.u1 / 16), v.h1 = FloatOf(Load<u16>(m, at));
  v.s0 = Load<u16>(m, at + 1), v.b0 = Load<u8>(m, at);
  v.ss = Load<u16x2>(m, at + 7), v.bb = Load<u8x4>(m, at + 9);
  v.hh = {v.h0, (f16)Opaque(v.f2 / 512)}, v.ff = {v.f0, v.f2};
}

INLINE void End(const State& v, const Buffers& m) {
  u32* out = m.own;
  out[0] = v.u0, out[1] = v.u1, out[2] = v.u2, out[3] = v.u3, out[4] = v.U0, out[5] = v.U1;
  const u64 wide[] = {v.q0, v.q1, v.Q0, BitsOf(v.d0), BitsOf(v.d1)};
  __builtin_memcpy(out + 6, wide, sizeof wide);
  out[16] = BitsOf(v.f0), out[17] = BitsOf(v.f1), out[18] = BitsOf(v.f2), out[19] = BitsOf(v.F0);
  out[20] = BitsOf(v.ff.x), out[21] = BitsOf(v.ff.y);
  const u16 narrow[] = {BitsOf(v.h0), BitsOf(v.h1), BitsOf(v.hh.x), BitsOf(v.hh.y),
                        v.ss.x,       v.ss.y,       v.s0,           v.b0};
  __builtin_memcpy(out + 22, narrow, sizeof narrow);
  out[26] = __builtin_bit_cast(u32, v.bb);
}

// A program is phases, between which threads exchange values. The host runs each phase for all
// threads in turn. What goes between lanes stays within 32 of them, and so suits either wave size.
#ifdef __HIP_DEVICE_COMPILE__

INLINE void Sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
INLINE u32 Lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }

#define PROGRAM(name)                                                                            \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(kThreads, kThreads))) void name( \
      const u32* in, u32* out, u32* counters, u32 seed) {                                        \
    const u32 group = __builtin_amdgcn_workgroup_id_x(), tid = __builtin_amdgcn_workitem_id_x(); \
    const Buffers m{in, out + (group * kThreads + tid) * kOutputWords, counters};                \
    State v;                                                                                     \
    Begin(v, m, group, tid, seed);
#define END_PROGRAM \
  End(v, m);        \
  }
#define PHASE(...) {__VA_ARGS__}
#define THROUGH_LDS(T, x, step)              \
  {                                          \
    __attribute__((shared)) T all[kThreads]; \
    all[tid] = v.x;                          \
    Sync();                                  \
    v.x = all[(tid * step + 1) % kThreads];  \
  }
#define SUM_IN_LDS(x)                                          \
  {                                                            \
    __attribute__((shared)) u32 sums[4];                       \
    if (tid < 4) sums[tid] = 0;                                \
    Sync();                                                    \
    __atomic_fetch_add(&sums[v.x % 4], v.x, __ATOMIC_RELAXED); \
    Sync();                                                    \
    v.x += sums[tid % 4];                                      \
  }
#define SHUFFLE(x, mask) v.x = __builtin_amdgcn_ds_bpermute(4 * (Lane() ^ mask), v.x);
#define SWIZZLE(x, mask) v.x = __builtin_amdgcn_ds_swizzle(v.x, 31 | mask << 10);
#define ADD_FROM_LEFT(x, by) v.x += __builtin_amdgcn_update_dpp(0, v.x, 0x110 + by, 15, 15, true);
#define VOTE(x) v.x ^= (u32)(__builtin_amdgcn_ballot_w64(v.x & 4) >> (Lane() & 32));

#else

#define EACH for (u32 tid = 0; tid < kThreads; ++tid)
#define PROGRAM(name)                                                      \
  extern "C" void name(const u32* in, u32* out, u32* counters, u32 seed) { \
    for (u32 group = 0; group < kGroups; ++group) {                        \
      State all[kThreads];                                                 \
      PHASE(Begin(v, m, group, tid, seed);)
#define END_PROGRAM \
  PHASE(End(v, m);) \
  }                 \
  }
#define PHASE(...)                                                                \
  EACH {                                                                          \
    State& v = all[tid];                                                          \
    const Buffers m{in, out + (group * kThreads + tid) * kOutputWords, counters}; \
    __VA_ARGS__                                                                   \
  }
#define EXCHANGE(x, ...)              \
  {                                   \
    decltype(State::x) was[kThreads]; \
    EACH was[tid] = all[tid].x;       \
    PHASE(__VA_ARGS__;)               \
  }
#define THROUGH_LDS(T, x, step) EXCHANGE(x, v.x = was[(tid * step + 1) % kThreads])
#define SUM_IN_LDS(x) EXCHANGE(x, for (u32 one : was) v.x += one % 4 == tid % 4 ? one : 0)
#define SHUFFLE(x, mask) EXCHANGE(x, v.x = was[tid ^ mask])
#define SWIZZLE(x, mask) SHUFFLE(x, mask)
#define ADD_FROM_LEFT(x, by) EXCHANGE(x, v.x += tid % 16 >= by ? was[tid - by] : 0)
#define VOTE(x) \
  EXCHANGE(x, for (u32 i = 0; i < 32; ++i) v.x ^= (was[tid / 32 * 32 + i] >> 2 & 1) << i)

#endif

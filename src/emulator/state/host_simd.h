// The program runs on any x86-64 or Arm CPU, so wide vector instructions are chosen as it runs. A
// loop over lanes is written once, plainly, and compiled twice:
//
//   KW_INLINE void Add(Lanes& d, const Lanes& a) { for (...) d[i] += a[i]; }
//   auto* add = ForThisHost<Add>();
//
// Both forms must give the same bits. This library is built with -ffp-contract=off for that reason.
#pragma once

#define KW_INLINE [[gnu::always_inline]] inline

#ifdef __x86_64__
#define KW_WIDE [[gnu::target("avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt")]]
#else
#define KW_WIDE
#endif

namespace kw::emulator {

// Whether functions marked KW_WIDE may be called. KERNWRIGHT_NO_SIMD=1 in the environment says no,
// so that tests reach the plain forms.
bool HasWideVectors();

template <auto kLoop, typename Pointer = decltype(kLoop)>
struct HostForms;

template <auto kLoop, typename Return, typename... Parameters>
struct HostForms<kLoop, Return (*)(Parameters...)> {
  static Return Plain(Parameters... parameters) { return kLoop(parameters...); }
  KW_WIDE static Return Wide(Parameters... parameters) { return kLoop(parameters...); }
};

template <auto kLoop>
decltype(kLoop) ForThisHost() {
#ifdef __x86_64__
  if (HasWideVectors()) return HostForms<kLoop>::Wide;
#endif
  return HostForms<kLoop>::Plain;
}

}  // namespace kw::emulator

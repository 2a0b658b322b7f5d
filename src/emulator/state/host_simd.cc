#include "emulator/state/host_simd.h"

#include <cstdlib>

namespace kw::emulator {

bool HasWideVectors() {
#ifdef __x86_64__
  // Every CPU with these three has the rest of KW_WIDE's list too.
  static const bool kHasThem = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                               __builtin_cpu_supports("bmi2") &&
                               std::getenv("KERNWRIGHT_NO_SIMD") == nullptr;
  return kHasThem;
#else
  return false;
#endif
}

}  // namespace kw::emulator

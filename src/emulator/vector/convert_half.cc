#include "emulator/vector/convert_half.h"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace kw::emulator {
namespace {

#ifdef __x86_64__
// Returns how many it converted, which is a multiple of 8.
KW_WIDE size_t ConvertByF16c(const char* halves, float* floats, size_t count) {
  constexpr size_t kStep = sizeof(__m128i) / sizeof(uint16_t);
  size_t done = 0;
  for (; done + kStep <= count; done += kStep) {
    __m128i packed;
    std::memcpy(&packed, halves + (done * sizeof(uint16_t)), sizeof(packed));
    _mm256_storeu_ps(floats + done, _mm256_cvtph_ps(packed));
  }
  return done;
}
#endif

}  // namespace

void HalvesToFloats(const void* halves, float* floats, size_t count) {
  const char* bytes = static_cast<const char*>(halves);
  size_t done = 0;
#ifdef __x86_64__
  if (HasWideVectors()) done = ConvertByF16c(bytes, floats, count);
#endif
  for (; done < count; ++done) {
    uint16_t half = 0;
    std::memcpy(&half, bytes + (done * sizeof(half)), sizeof(half));
    floats[done] = HalfToFloat(half);
  }
}

}  // namespace kw::emulator

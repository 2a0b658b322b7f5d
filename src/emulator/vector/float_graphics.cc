// Cube maps and lighting. A direction (x, y, z) meets the face of a cube that lies across its major
// axis, which is that of its longest component, at the coordinates s and t.
#include <cmath>
#include <limits>

#include "emulator/vector/float_row.h"

namespace kw::emulator {
namespace {

struct CubeHit {
  float face = 0;  // 0 to 5, for +x, -x, +y, -y, +z and -z.
  float s = 0;
  float t = 0;
  float twice_major = 0;
};

// Denormals count as zero when the face is chosen, whatever MODE says. z wins a tie, and then y.
KW_INLINE CubeHit HitCube(float x, float y, float z) {
  const float flat_x = FlushIf(true, x);
  const float flat_y = FlushIf(true, y);
  const float flat_z = FlushIf(true, z);
  const auto twice = [](float major) { return WithNanOf(major == 0 ? 0 : 2 * major, major); };

  if (std::abs(flat_z) >= std::abs(flat_x) && std::abs(flat_z) >= std::abs(flat_y)) {
    if (flat_z < 0) return {.face = 5, .s = -x, .t = -y, .twice_major = twice(flat_z)};
    return {.face = 4, .s = x, .t = -y, .twice_major = twice(flat_z)};
  }
  if (std::abs(flat_y) >= std::abs(flat_x)) {
    if (flat_y < 0) return {.face = 3, .s = x, .t = -z, .twice_major = twice(flat_y)};
    return {.face = 2, .s = x, .t = z, .twice_major = twice(flat_y)};
  }
  if (flat_x < 0) return {.face = 1, .s = z, .t = -y, .twice_major = twice(flat_x)};
  return {.face = 0, .s = -z, .t = -y, .twice_major = twice(flat_x)};
}

template <float CubeHit::* kPart>
KW_INLINE float CubePart(float x, float y, float z) {
  return QuietIfNan(HitCube(x, y, z).*kPart);
}

// A specular power times the logarithm of its base, or the lowest float where no light falls. Zero
// times anything is 0.
KW_INLINE float MultiplyForLighting(float power, float logarithm, float diffuse) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  const bool is_lit = logarithm > kLowest && diffuse > 0;
  const float product = power == 0 || logarithm == 0 ? 0 : power * logarithm;
  return is_lit ? WithNanOf(product, power) : kLowest;
}

constexpr RuleTraits kCube{.input_denormals = Denormals::kKept,
                           .output_denormals = Denormals::kKept};

constexpr auto kRows = std::to_array<Rule>({
    Row<CubePart<&CubeHit::face>>("v_cubeid_f32", kCube),
    Row<CubePart<&CubeHit::s>>("v_cubesc_f32", kCube),
    Row<CubePart<&CubeHit::t>>("v_cubetc_f32", kCube),
    Row<CubePart<&CubeHit::twice_major>>("v_cubema_f32", kCube),
    Row<MultiplyForLighting>("v_mullit_f32"),
});

}  // namespace

std::span<const Rule> GraphicsRules() { return kRows; }

}  // namespace kw::emulator

#include "emulator/vector/float_row.h"

#include <array>
#include <cfenv>

#include "emulator/vector/output_modifiers.h"

namespace kw::emulator {

// The compiler assumes that the rounding never changes, but it cannot move arithmetic out of a
// function that it calls through a pointer.
[[gnu::noinline]] void RunWithHostRounding(FloatMode::Rounding rounding, LaneLoop loop,
                                           const LaneInputs& inputs, Lanes* result) {
  if (rounding == FloatMode::Rounding::kNearestEven) {
    loop(inputs, result);
    return;
  }
  constexpr std::array kHostRoundings{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fesetround(kHostRoundings[static_cast<size_t>(rounding)]);
  loop(inputs, result);
  std::fesetround(FE_TONEAREST);
}

bool HasAbsOrNeg(const Statement& statement, size_t count) {
  for (size_t i = 1; i <= count && i < statement.arguments.size(); ++i)
    if (statement.arguments[i].is_absolute || statement.arguments[i].is_negated) return true;
  return false;
}

void FlushAndClamp(LaneType type, const LaneContext& context, Lanes& results) {
  const ResultPlan plan{
      .denormals = Denormals::kByMode, .type = type, .is_clamped = context.modifiers.clamp};
  OutputModifierFor(type)(plan, context, &results);
}

}  // namespace kw::emulator

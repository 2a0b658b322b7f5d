#include "emulator/vector/output_modifiers.h"

#include "emulator/vector/number_layout.h"

namespace kw::emulator {
namespace {

template <typename Layout>
struct OutputStages {
  using Word = typename Layout::Word;

  // By 2 to the power of `exponent`. No denormal goes in or comes out, and -0 becomes 0.
  KW_INLINE static Word Scale(Word bits, int exponent, Word on_overflow) {
    const Word magnitude = bits & Layout::kMagnitude;
    if (magnitude < Layout::kLeastNormal) return 0;
    if (magnitude >= Layout::kInfinity) return bits;
    Word scaled = magnitude + (static_cast<Word>(exponent) * Layout::kLeastNormal);
    if (scaled < Layout::kLeastNormal) scaled = 0;
    if (scaled >= Layout::kInfinity) scaled = on_overflow;
    return (bits & Layout::kSign) | scaled;
  }

  KW_INLINE static Word Clamp(Word bits, bool keeps_nan) {
    if ((bits & Layout::kMagnitude) > Layout::kInfinity) return keeps_nan ? bits : 0;
    return (bits & Layout::kSign) != 0 ? 0 : std::min(bits, Layout::kOne);
  }

  KW_INLINE static void Apply(const ResultPlan& plan, const LaneContext& context, Lanes* result) {
    using Access = LaneAccess<Word>;
    const FloatMode mode = context.mode;
    const int lane_count = WholeLanes(context.lane_count);
    const bool is_gfx12 = context.generation >= 12;
    if (FlushesResult(plan, mode)) {
      for (int lane = 0; lane < lane_count; ++lane)
        Access::Store(result, lane, Layout::Flush(Access::Load(result, lane)));
    }

    // Before gfx12, omod is ignored in IEEE mode and wherever denormals are kept.
    const bool honors_omod = is_gfx12 || (!mode.is_ieee() && mode.flushes_outputs(plan.type.bits));
    if (const int exponent = plan.omod_exponent; exponent != 0 && honors_omod) {
      const bool saturates = plan.type.bits == 16 && mode.saturates_overflow();
      const Word on_overflow = saturates ? Layout::kInfinity - 1 : Layout::kInfinity;
      for (int lane = 0; lane < lane_count; ++lane)
        Access::Store(result, lane, Scale(Access::Load(result, lane), exponent, on_overflow));
    }

    if (plan.is_clamped) {
      const bool keeps_nan = !is_gfx12 && !mode.clamps_nan_to_zero();
      for (int lane = 0; lane < lane_count; ++lane)
        Access::Store(result, lane, Clamp(Access::Load(result, lane), keeps_nan));
    }
  }
};

}  // namespace

OutputModifier OutputModifierFor(LaneType type) {
  if (type.kind == LaneType::Kind::kBfloat) return ForThisHost<OutputStages<Bf16Layout>::Apply>();
  if (type.bits == 16) return ForThisHost<OutputStages<F16Layout>::Apply>();
  if (type.bits == 32) return ForThisHost<OutputStages<F32Layout>::Apply>();
  return ForThisHost<OutputStages<F64Layout>::Apply>();
}

}  // namespace kw::emulator

#include "roofline/snapshot.h"

namespace kw {

Figure CeilingSnapshot::GapPct() const {
  if (!within_pct) return std::nullopt;
  return Rounded(100 - *within_pct, 2);
}

std::optional<bool> CeilingSnapshot::IsSaturated() const {
  constexpr double kSaturatedPct = 95;
  if (!within_pct) return std::nullopt;
  return *within_pct >= kSaturatedPct;
}

}  // namespace kw

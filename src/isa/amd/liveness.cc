#include "isa/amd/liveness.h"

#include <algorithm>

#include "flow/liveness.h"
#include "isa/amd/exec_mask.h"

namespace kw {
namespace {

static_assert(kRegisterCount <= flow::kMaxRegisters);

// In the order of RegisterCounts.
constexpr flow::RegisterLayout kLayout{
    {.first = 0, .count = kFirstAgpr, .is_per_lane = true},
    {.first = kFirstAgpr, .count = kFirstSgpr - kFirstAgpr, .is_per_lane = true},
    {.first = kFirstSgpr, .count = kVcc - kFirstSgpr},
};

RegisterCounts ByName(const flow::FileCounts& counts) {
  return {.vgprs = counts[0], .agprs = counts[1], .sgprs = counts[2]};
}

}  // namespace

RegisterCounts RegisterSet::Count() const { return ByName(kLayout.Count(*this)); }

Liveness AnalyzeLiveness(const Code& code, const ControlFlow& flow, const RegisterSet& preloaded) {
  const flow::Liveness found =
      flow::AnalyzeLiveness(flow, kLayout, preloaded, TraceExecMask(code, flow));
  Liveness liveness{.live = std::vector<RegisterCounts>(found.live.size()),
                    .referenced = {found.referenced}};
  std::ranges::transform(found.live, liveness.live.begin(), ByName);
  return liveness;
}

}  // namespace kw

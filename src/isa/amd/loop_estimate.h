#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "isa/amd/code.h"
#include "isa/amd/control_flow.h"
#include "isa/amd/counts.h"

namespace kw {

inline constexpr auto kUnitNames =
    std::to_array<std::string_view>({"matrix", "valu", "salu", "lds", "vector_memory"});

// One wave's pass through a loop, with nested loops run once.
struct LoopEstimate {
  // Over every block of the loop, whichever way its branches go.
  Counts counts;
  int64_t global_load_bytes = 0;
  int64_t global_store_bytes = 0;  // With atomics.
  int64_t lds_bytes = 0;
  int64_t scratch_bytes = 0;
  int64_t matrix_flops = 0;
  bool has_branches = false;

  // The least time that each unit is busy, on the path that is cheapest for it, with all four SIMDs
  // of the CU running the loop. Empty where the unit's rate is unknown.
  std::array<std::optional<int64_t>, kUnitNames.size()> cycles;

  // The unit with the most cycles.
  std::optional<size_t> BindingUnit() const;
};

// One for each of `flow.loops`.
std::vector<LoopEstimate> EstimateLoops(const Code& code, const ControlFlow& flow);

// The loop that most likely holds the kernel's time, as flow/loop_costs.h judges it.
std::optional<int> MainLoop(const Code& code, const ControlFlow& flow);

}  // namespace kw

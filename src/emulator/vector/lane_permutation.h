// Reading a register across lanes, as DPP and v_permlane do.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "emulator/decode/statement.h"
#include "emulator/state/registers.h"

namespace kw::emulator {

inline constexpr int kLanesInRow = 16;

struct LanePermutation {
  // Those that get a value from their source.
  LaneMask Fetching(LaneMask exec, int lane_count) const;

  // Those that are not turned off for lack of one.
  LaneMask Proceeding(LaneMask fetching) const { return zeroes_invalid ? UINT64_MAX : fetching; }

  // The lanes that are not `fetching` get 0.
  void Apply(const Lanes& from, LaneMask fetching, int lane_count, Lanes& to) const;

  std::array<uint8_t, kMostLanes> sources{};  // The lane that each reads.
  LaneMask in_range = UINT64_MAX;             // The others have no source.
  LaneMask enabled = UINT64_MAX;              // By row_mask and bank_mask.
  bool fetches_inactive = false;              // fi. Otherwise a source that is off is invalid.
  bool zeroes_invalid = false;                // bound_ctrl

  // The lanes of each row all read from one row, which allows a faster way.
  bool keeps_rows_together = true;
};

// Takes the modifiers of DPP16 or DPP8. Empty if the statement has neither.
std::optional<LanePermutation> TakeDpp(Statement& statement);

}  // namespace kw::emulator

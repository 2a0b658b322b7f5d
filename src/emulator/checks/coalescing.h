// What one access costs in the vector cache.
#pragma once

#include <array>
#include <cstdint>

#include "emulator/checks/traffic_pattern.h"

namespace kw::emulator {

struct LineCost {
  int lines = 0;
  int fewest_lines = 0;
  int bytes = 0;  // A byte that several lanes ask for counts once.

  // Not 0 if it is strided: it takes short runs of bytes from many lines, this far apart.
  int64_t stride_bytes = 0;
};

// `pattern` was aligned to `line_bytes`.
LineCost LineCostOf(const AccessPattern& pattern, int line_bytes);

// Where one wave's latest strided accesses began. Code that reads a struct in each lane touches the
// same lines with one instruction after another, and so wastes none of them:
//
//   global_load_dwordx4 v[2:5], v[0:1], off              ; 16 bytes of each of 64 lines
//   global_load_dwordx4 v[6:9], v[0:1], off offset:16    ; the next 16
//
// Such instructions move all lanes alike, so the first lane's line stands for the rest. When a loop
// brings an instruction back to its own lines they count again, since each pass looks them all up.
class RecentLines {
 public:
  // Whether another instruction has just touched `line`. If not, it is remembered.
  bool Follows(uint64_t line, uint64_t instruction_address);

 private:
  static constexpr size_t kRemembered = 32;

  std::array<uint64_t, kRemembered> lines_{};  // No buffer is at address 0.
  std::array<uint64_t, kRemembered> instructions_{};
  size_t next_ = 0;
};

}  // namespace kw::emulator

#pragma once

#include <cstdint>
#include <vector>

#include "flow/control_flow.h"

namespace kw::flow {

// An operation that some path leaves outstanding until a wait.
struct AwaitedOperation {
  int instruction = 0;
  int instructions_between = 0;  // On the shortest such path.
  int matrix_between = 0;        // How many of those are matrix instructions.

  bool operator==(const AwaitedOperation&) const = default;
};

// One instruction's wait for one counter.
struct WaitSite {
  int instruction = 0;
  uint8_t counter = 0;
  uint8_t limit = 0;                         // How many operations it lets stay outstanding.
  std::vector<AwaitedOperation> operations;  // Nearest first. Empty if nothing can be outstanding.
};

// In layout order, and then by counter. No counter holds more than `max_outstanding` operations:
// the hardware finishes the oldest before it issues another.
std::vector<WaitSite> MatchWaits(const ControlFlow& flow, int max_outstanding);

}  // namespace kw::flow

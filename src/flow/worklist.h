// Facts that flow along edges settle only after some blocks have been visited again, because of
// loops. This hands out blocks until none is waiting:
//
//   Worklist worklist(flow, Direction::kForwards);
//   while (const std::optional<int> id = worklist.Take()) {
//     ...for each successor whose facts that block changes: worklist.Add(successor);
//   }
//
// It sweeps over ControlFlow::order, so code without loops settles in one sweep.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "flow/control_flow.h"

namespace kw::flow {

enum class Direction : uint8_t { kForwards, kBackwards };

class Worklist {
 public:
  // At first every block is waiting.
  Worklist(const ControlFlow& flow, Direction direction)
      : order_(flow.order),
        direction_(direction),
        is_waiting_(order_.size(), true),
        waiting_count_(order_.size()) {}

  void Add(int block) {
    if (is_waiting_[block]) return;
    is_waiting_[block] = true;
    ++waiting_count_;
  }

  std::optional<int> Take() {
    if (waiting_count_ == 0) return std::nullopt;
    int block = NextInSweep();
    while (!is_waiting_[block]) block = NextInSweep();
    is_waiting_[block] = false;
    --waiting_count_;
    return block;
  }

 private:
  int NextInSweep() {
    if (swept_ == order_.size()) swept_ = 0;
    const size_t rank = direction_ == Direction::kForwards ? swept_ : order_.size() - 1 - swept_;
    ++swept_;
    return order_[rank];
  }

  const std::vector<int>& order_;
  Direction direction_;
  std::vector<bool> is_waiting_;
  size_t waiting_count_;
  size_t swept_ = 0;
};

}  // namespace kw::flow

// Finds uses of a register that no wait protects, whatever the timing.
//
// In the emulator a load takes effect at once. It also takes a ticket, the next number in a queue,
// and leaves that on its registers. A wait moves the queue's `done` mark, and a register may be
// touched once the mark has reached its ticket:
//
//   global_load_dword v0, ...     ; ticket 1
//   global_load_dword v1, ...     ; ticket 2
//   s_waitcnt vmcnt(1)            ; done = 2 - 1: v0 may be used, and v1 may not
//
// Each counter has two queues, as hardware/amd_counters.h explains: one for what finishes in
// order, and one for the rest, whose mark only a wait for 0 moves.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "emulator/cdna/operation.h"
#include "emulator/cdna/register_slots.h"
#include "hardware/amd_counters.h"

namespace kw::cdna {

// Where the lanes of a flat access went. It has to be awaited only on the counters of those places.
struct FlatTargets {
  bool memory = false;  // Global or scratch.
  bool lds = false;
};

class WaitCheck {
 public:
  struct Queue {
    uint32_t issued = 0;
    uint32_t done = 0;
  };

  explicit WaitCheck(const AmdWaitCounters& table) : table_(table) {}

  void Reset(const RegisterSlots& slots);

  // What is wrong, if `operation` touches a register that is still being loaded.
  std::optional<std::string> Check(const Operation& operation) const;

  // Before and after a memory instruction runs. `address` is the instruction's.
  void Issue(const AmdCounting& counting);
  void MarkOutputs(const Operation& operation, uint64_t address, FlatTargets targets);

  void Wait(AmdCounter counter, uint32_t limit);
  void WaitForAll();

  const Queue& queue(AmdCounter counter, bool in_order) const {
    return queues_[QueueIndex(counter, in_order)];
  }

 private:
  struct Ticket {
    uint32_t number = 0;  // 0 is always done.
    uint8_t queue = 0;
  };

  // The last load into a register.
  struct Load {
    Ticket own;
    Ticket lds;  // Of a flat load, if a lane went to LDS.
    uint64_t address = 0;
  };

  static uint8_t QueueIndex(AmdCounter counter, bool in_order) {
    return (2 * static_cast<int>(counter)) + (in_order ? 0 : 1);
  }
  bool IsDone(Ticket ticket) const { return ticket.number <= queues_[ticket.queue].done; }
  Ticket LatestTicket(AmdCounter counter, bool in_order) const;
  void Raise(AmdCounter counter, bool in_order);
  bool ReturnsAfter(const Operation& operation, const Load& load) const;

  const AmdWaitCounters& table_;
  RegisterSlots slots_;
  std::array<Queue, size_t{2} * kAmdCounterCount> queues_{};
  std::vector<Load> loads_;  // By RegisterSlots::Of.
};

}  // namespace kw::cdna

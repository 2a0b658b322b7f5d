// Which of a wave's memory instructions its waits have covered, whatever the timing.
//
// In the emulator a memory instruction takes effect at once. It also takes a ticket, the next
// number in a queue. A wait moves the queue's `done` mark, and the instruction is covered once the
// mark has reached its ticket:
//
//   global_load_dword v0, ...     ; ticket 1
//   global_load_dword v1, ...     ; ticket 2
//   s_waitcnt vmcnt(1)            ; done = 2 - 1: v0 may be used, and v1 may not
//
// Each counter has two queues, as hardware/amd_counters.h explains: one for what finishes in
// order, and one for the rest, whose mark only a wait for 0 moves.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "emulator/decode/operation.h"

namespace kw::emulator {

// The default is always done.
struct WaitTicket {
  AmdCounter counter() const { return static_cast<AmdCounter>(queue / 2); }
  bool is_in_order() const { return queue % 2 == 0; }

  uint64_t number : 56 = 0;
  uint64_t queue : 8 = 0;
};

class WaitQueues {
 public:
  explicit WaitQueues(const AmdWaitCounters& table) {
    for (int i = 0; i < kAmdCounterCount; ++i)
      most_outstanding_[i] = table.Info(static_cast<AmdCounter>(i)).most_outstanding();
  }

  void Reset() { queues_ = {}; }

  WaitTicket Issue(AmdCounter counter, bool in_order) {
    const uint64_t index = QueueIndex(counter, in_order);
    const uint64_t number = ++queues_[index].issued;
    // A full counter holds the wave back, as a wait would.
    Wait({.counter = counter, .limit = most_outstanding_[static_cast<int>(counter)]});
    return {.number = number, .queue = index};
  }

  void Wait(WaitLimit wait) {
    Queue& ordered = queues_[QueueIndex(wait.counter, /*in_order=*/true)];
    if (ordered.issued > wait.limit)
      ordered.done = std::max(ordered.done, ordered.issued - wait.limit);
    Queue& unordered = queues_[QueueIndex(wait.counter, /*in_order=*/false)];
    if (wait.limit == 0) unordered.done = unordered.issued;
  }

  bool IsDone(WaitTicket ticket) const { return ticket.number <= queues_[ticket.queue].done; }

  // The laxest wait that would cover a ticket that is not done.
  WaitLimit WaitFor(WaitTicket ticket) const {
    const uint64_t later = ticket.is_in_order() ? queues_[ticket.queue].issued - ticket.number : 0;
    return {.counter = ticket.counter(), .limit = static_cast<uint8_t>(later)};
  }

 private:
  struct Queue {
    uint64_t issued = 0;
    uint64_t done = 0;
  };

  static uint64_t QueueIndex(AmdCounter counter, bool in_order) {
    return (2 * static_cast<uint64_t>(counter)) + (in_order ? 0 : 1);
  }

  std::array<Queue, size_t{2} * kAmdCounterCount> queues_{};
  std::array<uint8_t, kAmdCounterCount> most_outstanding_{};
};

// In the family's syntax, and in backquotes: "`s_waitcnt vmcnt(1) lgkmcnt(0)`", or
// "`s_wait_loadcnt 1` and `s_wait_dscnt 0`".
std::string WaitText(const AmdFamily& family, std::span<const WaitLimit> waits);

}  // namespace kw::emulator

// Finds uses of a register that no wait protects.
//
// A load leaves its tickets (wait_queues.h) on the registers that it fills, and sets a bit for each
// of them. Every instruction tests the bits of its registers, and only where one is set looks
// whether the tickets are done, which clears the bit. So most instructions cost a mask or two.
//
// A load fills only its active lanes, and a d16 load only half of each. The rest may be used.
#pragma once

#include <array>
#include <vector>

#include "emulator/checks/wait_queues.h"
#include "emulator/observer.h"

namespace kw::emulator {

// What must be done before a memory instruction's result is there. A flat one needs only the
// tickets of the places that its lanes went to.
struct AccessTickets {
  WaitTicket memory;  // On any counter but that of LDS. A load to LDS has only this.
  WaitTicket lds;     // Before gfx12 a scalar load shares that counter.
};

// For one wave.
class WaitCheck {
 public:
  WaitCheck(const AmdFamily& family, FaultLog& faults);

  void Reset();

  // For every instruction, before Issue.
  void CheckUses(const Step& step) {
    if (flagged_count_ == 0) return;
    // Sources are listed last, and a read says more about what is wrong than a write does.
    const std::span<const RegisterUse> uses = step.operation.uses();
    for (auto use = uses.rbegin(); use != uses.rend(); ++use) {
      if (IsAnyFlagged(*use)) CheckUse(step, *use);
    }
  }

  // For one that has a `counting`.
  AccessTickets Issue(const Step& step);

  // Reports that `step` has not awaited the load at `load_address`. The wave then goes on as if it
  // had waited for everything on those counters, so that one lost wait is one report.
  void Report(const Step& step, AccessTickets tickets, uint64_t load_address,
              const auto& describe) {
    faults_.Add("missing_wait", step.party(), [&](Fault& fault) {
      fault.other = Party{.address = load_address, .wave = step.wave.index};
      fault.suggestion = SuggestionFor(tickets);
      describe(fault);
    });
    for (const WaitTicket ticket : {tickets.memory, tickets.lds}) {
      if (!queues_.IsDone(ticket)) queues_.Wait({.counter = ticket.counter(), .limit = 0});
    }
  }

  WaitQueues& queues() { return queues_; }

 private:
  static constexpr int kWordBits = 64;

  struct PendingLoad {
    AccessTickets tickets;
    LaneMask lanes = 0;
    uint64_t address = 0;
    Argument::Half half = Argument::Half::kWhole;
  };

  // The last loads into a register. They mean something only while it is flagged.
  struct PendingLoads {
    PendingLoad whole_or_low;
    PendingLoad high;
  };

  // No operand has as many registers as a word has bits.
  bool IsAnyFlagged(const RegisterUse& use) const {
    const int word = use.slot / kWordBits;
    const int shift = use.slot % kWordBits;
    const uint64_t from_next_word = (flagged_[word + 1] << 1) << (kWordBits - 1 - shift);
    return Low((flagged_[word] >> shift) | from_next_word, use.count) != 0;
  }
  bool IsFlagged(int slot) const { return HasBit(flagged_[slot / kWordBits], slot % kWordBits); }
  void Toggle(int slot) { flagged_[slot / kWordBits] ^= uint64_t{1} << (slot % kWordBits); }

  bool IsDone(const PendingLoad& load) const {
    return queues_.IsDone(load.tickets.memory) && queues_.IsDone(load.tickets.lds);
  }

  void CheckUse(const Step& step, const RegisterUse& use);
  void CheckAgainst(const PendingLoad& load, const Step& step, const RegisterUse& use, int slot);
  AccessTickets StrictestFor(const Operation& operation, AccessTickets tickets) const;
  bool ArrivesAfter(const Operation& operation, const PendingLoad& load) const;
  void Flag(int slot, const PendingLoad& load);
  std::string SuggestionFor(AccessTickets tickets) const;

  const AmdFamily& family_;
  FaultLog& faults_;
  WaitQueues queues_;
  int flagged_count_ = 0;
  std::array<uint64_t, (kSlots / kWordBits) + 2> flagged_{};
  std::vector<PendingLoads> loads_;  // By slot.
};

}  // namespace kw::emulator

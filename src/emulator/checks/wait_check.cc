#include "emulator/checks/wait_check.h"

#include "hardware/amd_hazards.h"
#include "support/format.h"

namespace kw::emulator {
namespace {

using Half = Argument::Half;

constexpr LaneMask kEveryLane = UINT64_MAX;

// The lanes of `use` that the instruction touches.
LaneMask LanesOf(const Step& step, const RegisterUse& use) {
  const Operation& operation = step.operation;
  const bool obeys_exec = IsVectorSlot(use.slot) && operation.unit != Unit::kMatrix &&
                          !operation.ignores_exec && !operation.decoded.opcode->reads_lane;
  return obeys_exec ? step.wave.exec() : kEveryLane;
}

// A d16 load keeps the other half of its register without waiting to see it.
bool NeedsOldValue(const Operation& operation, const RegisterUse& use) {
  const bool is_partial_load = operation.counting != nullptr && use.is_written && use.is_merged;
  return use.is_read && (!is_partial_load || operation.is_atomic);
}

AccessTickets OnlyWhereItWent(AccessTickets tickets, const MemoryAccess& access) {
  AccessTickets needed;
  for (const LaneRanges& ranges : access.parts()) {
    if (ranges.lanes == 0) continue;
    if (ranges.space == Space::kLds)
      needed.lds = tickets.lds;
    else
      needed.memory = tickets.memory;
  }
  return needed;
}

}  // namespace

WaitCheck::WaitCheck(const AmdFamily& family, FaultLog& faults)
    : family_(family), faults_(faults), queues_(*family.wait_counters), loads_(kSlots) {}

void WaitCheck::Reset() {
  queues_.Reset();
  flagged_count_ = 0;
  flagged_ = {};
}

void WaitCheck::CheckUse(const Step& step, const RegisterUse& use) {
  for (int slot = use.slot; slot < use.slot + use.count; ++slot) {
    if (!IsFlagged(slot)) continue;
    const PendingLoads& loads = loads_[slot];
    if (IsDone(loads.whole_or_low) && IsDone(loads.high)) [[likely]] {
      Toggle(slot);
      --flagged_count_;
      continue;
    }
    CheckAgainst(loads.high, step, use, slot);
    CheckAgainst(loads.whole_or_low, step, use, slot);
  }
}

void WaitCheck::CheckAgainst(const PendingLoad& load, const Step& step, const RegisterUse& use,
                             int slot) {
  if (IsDone(load)) return;
  if (load.half != Half::kWhole && use.half != Half::kWhole && load.half != use.half) return;
  const LaneMask lanes = load.lanes & LanesOf(step, use);
  if (lanes == 0) return;
  const bool is_read = NeedsOldValue(step.operation, use);
  if (!is_read && ArrivesAfter(step.operation, load)) return;
  Report(step, StrictestFor(step.operation, load.tickets), load.address, [&](Fault& fault) {
    fault.message = Format("{} is {} before a wait for the load at {:#x}", SlotName(slot),
                           is_read ? "read" : "written", load.address);
    if (IsVectorSlot(slot)) fault.lane = std::countr_zero(lanes);
  });
}

// An instruction may use several loads, and the wait that is suggested has to cover them all.
AccessTickets WaitCheck::StrictestFor(const Operation& operation, AccessTickets tickets) const {
  const auto keep_stricter = [&](WaitTicket& kept, WaitTicket other) {
    if (queues_.IsDone(other)) return;
    if (queues_.IsDone(kept) || queues_.WaitFor(other).limit < queues_.WaitFor(kept).limit)
      kept = other;
  };
  for (const RegisterUse& use : operation.uses()) {
    if (!use.is_read) continue;
    for (int slot = use.slot; slot < use.slot + use.count; ++slot) {
      if (!IsFlagged(slot)) continue;
      keep_stricter(tickets.memory, loads_[slot].whole_or_low.tickets.memory);
      keep_stricter(tickets.lds, loads_[slot].whole_or_low.tickets.lds);
    }
  }
  return tickets;
}

// A second load may overwrite the first's register with no wait, if it is sure to arrive later. A
// flat one never is, since the two may go to different places.
bool WaitCheck::ArrivesAfter(const Operation& operation, const PendingLoad& load) const {
  const AmdCounting* counting = operation.counting;
  if (counting == nullptr || !counting->in_order || counting->also_counts_as_lds) return false;
  const AccessTickets& tickets = load.tickets;
  if (counting->counter == AmdCounter::kLds)
    return queues_.IsDone(tickets.memory) && tickets.lds.is_in_order();
  return queues_.IsDone(tickets.lds) && tickets.memory.counter() == counting->counter &&
         VectorLoadsWriteInOrder(family_);
}

AccessTickets WaitCheck::Issue(const Step& step) {
  const Operation& operation = step.operation;
  const AmdCounting& counting = *operation.counting;
  AccessTickets tickets;
  WaitTicket& own = counting.counter == AmdCounter::kLds ? tickets.lds : tickets.memory;
  own = queues_.Issue(counting.counter, counting.in_order);
  if (counting.also_counts_as_lds) {
    tickets.lds = queues_.Issue(AmdCounter::kLds, counting.in_order);
    tickets = OnlyWhereItWent(tickets, step.wave.access);
  }
  for (const RegisterUse& use : operation.uses()) {
    if (!use.is_written) continue;
    const PendingLoad load{
        .tickets = tickets, .lanes = LanesOf(step, use), .address = step.address, .half = use.half};
    if (load.lanes == 0) continue;
    for (int slot = use.slot; slot < use.slot + use.count; ++slot) Flag(slot, load);
  }
  return tickets;
}

void WaitCheck::Flag(int slot, const PendingLoad& load) {
  PendingLoads& loads = loads_[slot];
  if (!IsFlagged(slot)) {
    Toggle(slot);
    ++flagged_count_;
    loads.whole_or_low.tickets = {};
    loads.high.tickets = {};
  }
  (load.half == Half::kHigh ? loads.high : loads.whole_or_low) = load;
}

std::string WaitCheck::SuggestionFor(AccessTickets tickets) const {
  std::vector<WaitLimit> waits;
  std::string_view remark;
  for (const WaitTicket ticket : {tickets.memory, tickets.lds}) {
    if (queues_.IsDone(ticket)) continue;
    waits.push_back(queues_.WaitFor(ticket));
    if (!ticket.is_in_order())
      remark = " Such loads return in any order, so only a wait for 0 covers one.";
    else if (waits.back().limit > 0)
      remark = " Lower the count if later loads are used before the next wait too.";
  }
  return Format("Put {} before it.{}", WaitText(family_, waits), remark);
}

}  // namespace kw::emulator

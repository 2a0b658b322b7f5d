#include "emulator/cdna/wait_check.h"

#include <algorithm>

#include "support/format.h"

namespace kw::cdna {

void WaitCheck::Reset(const RegisterSlots& slots) {
  slots_ = slots;
  queues_ = {};
  loads_.assign(slots.count(), {});
}

// A second load may overwrite the first's register with no wait, if it is sure to arrive later. A
// flat one never is, since the two may go to different places.
bool WaitCheck::ReturnsAfter(const Operation& operation, const Load& load) const {
  const AmdCounting* counting = operation.counting;
  if (counting == nullptr || !counting->in_order || counting->also_counts_as_lds) return false;
  return load.own.queue == QueueIndex(counting->counter, /*in_order=*/true) && IsDone(load.lds);
}

std::optional<std::string> WaitCheck::Check(const Operation& operation) const {
  for (int position = 0; position < operation.argument_count; ++position) {
    const Argument& argument = operation.arguments[position];
    const bool is_written = position < operation.outputs;
    const int first = slots_.Of(argument);
    for (int i = 0; i < argument.count; ++i) {
      const Load& load = loads_[first + i];
      if (IsDone(load.own) && IsDone(load.lds)) continue;
      if (is_written && ReturnsAfter(operation, load)) continue;
      return Format("{} is {} before a wait for the load at {:#x}", argument.RegisterName(i),
                    is_written ? "written" : "read", load.address);
    }
  }
  return std::nullopt;
}

void WaitCheck::Raise(AmdCounter counter, bool in_order) {
  ++queues_[QueueIndex(counter, in_order)].issued;
  // A full counter holds the wave back, as a wait would.
  Wait(counter, table_.Info(counter).most_outstanding());
}

void WaitCheck::Issue(const AmdCounting& counting) {
  Raise(counting.counter, counting.in_order);
  if (counting.also_counts_as_lds) Raise(AmdCounter::kLds, counting.in_order);
}

WaitCheck::Ticket WaitCheck::LatestTicket(AmdCounter counter, bool in_order) const {
  return {.number = queue(counter, in_order).issued, .queue = QueueIndex(counter, in_order)};
}

void WaitCheck::MarkOutputs(const Operation& operation, uint64_t address, FlatTargets targets) {
  if (operation.outputs == 0) return;
  const AmdCounting& counting = *operation.counting;
  Load load{.own = LatestTicket(counting.counter, counting.in_order), .address = address};
  if (counting.also_counts_as_lds && targets.lds) {
    load.lds = LatestTicket(AmdCounter::kLds, counting.in_order);
    if (!targets.memory) load.own = {};
  }
  const Argument& output = operation.arguments[0];
  std::fill_n(loads_.begin() + slots_.Of(output), output.count, load);
}

void WaitCheck::Wait(AmdCounter counter, uint32_t limit) {
  Queue& ordered = queues_[QueueIndex(counter, /*in_order=*/true)];
  if (ordered.issued > limit) ordered.done = std::max(ordered.done, ordered.issued - limit);
  Queue& unordered = queues_[QueueIndex(counter, /*in_order=*/false)];
  if (limit == 0) unordered.done = unordered.issued;
}

void WaitCheck::WaitForAll() {
  for (Queue& each : queues_) each.done = each.issued;
}

}  // namespace kw::cdna

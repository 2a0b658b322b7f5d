// Puts the loosest safe s_waitcnt before each use of a loaded register.
//
// Loads of one kind form a queue, and a load's age is the number of operations issued after it on
// that queue. If the queue returns in order (hardware/amd_counters.h), a wait for the load's age
// covers it. Otherwise only a wait for 0 does.
//
//   buffer_load_dword v1, ...     ; age 2
//   buffer_load_dword v2, ...     ; age 1
//   buffer_store_dword ...
//   s_waitcnt vmcnt(2)            ; inserted
//   v_add_f32 v3, v1, v1
//
// The code is walked in layout order. Where paths meet, a register has the least of its ages on
// them. A branch back to a label can lower an age that the walk has already used, so the walk
// repeats until no such branch adds anything.
#include <algorithm>
#include <map>
#include <optional>

#include "codegen/passes.h"
#include "hardware/amd_counters.h"

namespace kw::codegen {
namespace {

enum QueueId : uint8_t { kVectorMemoryQueue, kLdsQueue, kScalarQueue, kQueueCount };
constexpr std::array kQueueIds{kVectorMemoryQueue, kLdsQueue, kScalarQueue};

// A register that does not exist. Every LDS operation writes it and barriers read it, so a barrier
// waits for all of them.
constexpr int kAnyLdsSlot = kSlotCount;

// Of the loads that may be outstanding, by queue and slot.
using Ages = std::map<std::pair<QueueId, int>, int>;

std::optional<QueueId> QueueOf(Unit unit) {
  if (unit == Unit::kMemory) return kVectorMemoryQueue;
  if (unit == Unit::kLds) return kLdsQueue;
  if (unit == Unit::kScalarMemory) return kScalarQueue;
  return std::nullopt;
}

// Operations are numbered as they are issued.
struct Queue {
  Queue(const AmdWaitCounters& table, AmdMemoryKind kind) {
    const AmdCounting& counting = table.CountingOf(kind);
    counter = counting.counter;
    if (counting.in_order) largest_wait = table.Info(counter).most_outstanding() - 1;
  }

  bool IsOutstanding(int slot) const { return last_load[slot] > done; }

  // The wait that covers the slot's load.
  int AgeOf(int slot) const { return std::min(issued - last_load[slot], largest_wait); }

  void AddLoad(int slot, int age = 0) {
    last_load[slot] = issued - age;
    loaded_slots.push_back(slot);
  }

  // Numbers only grow, so `last_load` need not be cleared. The skipped ones are for AddLoad's ages.
  void Clear() {
    done = issued;
    issued += largest_wait + 1;
    loaded_slots.clear();
  }

  AmdCounter counter;
  int largest_wait = 0;
  int issued = 0;
  int done = 0;
  std::array<int, kAnyLdsSlot + 1> last_load{};
  std::vector<int> loaded_slots;  // Includes all that are outstanding.
};

class WaitInserter {
 public:
  // On CDNA, stores are counted in order with loads, so one queue holds both.
  WaitInserter(Program& program, const AmdWaitCounters& table)
      : program_(program),
        ages_at_label_(program.label_count()),
        queues_{Queue(table, AmdMemoryKind::kLoad), Queue(table, AmdMemoryKind::kLds),
                Queue(table, AmdMemoryKind::kScalar)} {}

  // Sets every instruction's waits. Returns false if another walk is needed.
  bool Walk() {
    bool is_settled = true;
    std::vector<bool> is_label_passed(ages_at_label_.size());
    StartFrom({});
    for (Instruction& instruction : program_.instructions()) {
      const int label = instruction.operands[0].value;
      if (instruction.unit == Unit::kLabel) {
        MergeInto(ages_at_label_[label]);
        StartFrom(ages_at_label_[label]);
        is_label_passed[label] = true;
      } else if (instruction.unit == Unit::kBranch) {
        const bool has_changed = MergeInto(ages_at_label_[label]);
        if (has_changed && is_label_passed[label]) is_settled = false;
      } else {
        SetWaits(instruction);
        Issue(instruction);
      }
      const bool can_end_path =
          instruction.unit == Unit::kBranch || instruction.unit == Unit::kControl;
      if (can_end_path && !instruction.falls_through()) StartFrom({});
    }
    return is_settled;
  }

 private:
  void StartFrom(const Ages& ages) {
    for (Queue& queue : queues_) queue.Clear();
    for (const auto& [place, age] : ages) queues_[place.first].AddLoad(place.second, age);
  }

  // Returns whether `ages` changed.
  bool MergeInto(Ages& ages) const {
    bool has_changed = false;
    for (const QueueId id : kQueueIds) {
      const Queue& queue = queues_[id];
      for (const int slot : queue.loaded_slots) {
        if (!queue.IsOutstanding(slot)) continue;
        const int age = queue.AgeOf(slot);
        const auto [entry, is_new] = ages.try_emplace({id, slot}, age);
        if (is_new || age < entry->second) has_changed = true;
        entry->second = std::min(entry->second, age);
      }
    }
    return has_changed;
  }

  // A later call for the same instruction finds only younger loads, so it can only lower a wait.
  void WaitFor(int slot, Instruction& instruction) {
    for (Queue& queue : queues_) {
      if (!queue.IsOutstanding(slot)) continue;
      const int age = queue.AgeOf(slot);
      int8_t& wait =
          queue.counter == AmdCounter::kLoad ? instruction.memory_wait : instruction.lds_wait;
      wait = static_cast<int8_t>(age);
      queue.done = queue.issued - age;
      if (age == 0) Drain(queue.counter);
    }
  }

  // LDS and scalar loads share a counter, so a wait for 0 serves both.
  void Drain(AmdCounter counter) {
    for (Queue& queue : queues_) {
      if (queue.counter == counter) queue.done = queue.issued;
    }
  }

  void SetWaits(Instruction& instruction) {
    instruction.memory_wait = Instruction::kNoWait;
    instruction.lds_wait = Instruction::kNoWait;
    for (const Operand& operand : instruction.operands) {
      for (int i = 0; i < operand.count; ++i) WaitFor(operand.first + i, instruction);
    }
    if (instruction.unit == Unit::kBarrier) WaitFor(kAnyLdsSlot, instruction);
  }

  void Issue(const Instruction& instruction) {
    const std::optional<QueueId> id = QueueOf(instruction.unit);
    if (!id) return;
    Queue& queue = queues_[*id];
    ++queue.issued;
    if (instruction.has_output) {
      const Operand& output = instruction.operands[0];
      for (int i = 0; i < output.count; ++i) queue.AddLoad(output.first + i);
    }
    if (id == kLdsQueue) queue.AddLoad(kAnyLdsSlot);
  }

  Program& program_;
  std::vector<Ages> ages_at_label_;
  std::array<Queue, kQueueCount> queues_;
};

}  // namespace

void InsertWaits(Program& program, const AmdFamily& family) {
  WaitInserter inserter(program, *family.wait_counters);
  bool is_settled = false;
  while (!is_settled) is_settled = inserter.Walk();
}

}  // namespace kw::codegen

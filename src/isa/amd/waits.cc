// A wait for N lasts until at most N operations of its counter are outstanding. Most operations
// finish in order, so it waits for exactly those that have N or more younger ones behind them:
//
//   global_load v0 ...     ; two younger: awaited
//   global_load v1 ...     ; one younger: awaited
//   global_load v2 ...
//   s_waitcnt vmcnt(1)
//
// Scalar and flat accesses finish in any order, so only a wait for zero is sure of them, and they
// say nothing about older ones. The outstanding operations are carried over every path, so in a
// pipelined loop a wait is tied to the loads of an earlier pass.
#include "isa/amd/waits.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "support/text.h"

namespace kw {
namespace {

// No counter can hold more, so the hardware finishes the oldest before it issues another.
constexpr int kMaxOutstanding = 64;

// Long runs of conditional stores give thousands of possible queues. Keep the nearest operations.
constexpr size_t kMaxTracked = 128;

enum class Effect : uint8_t { kOrdered, kUnordered, kWait };

// An instruction that touches one counter.
struct Event {
  int instruction;
  Effect effect;
  uint8_t limit;
  int matrix_before;  // In layout order, from the kernel's start.
};

// Between blocks `younger` and the distances count up to the block's start. Inside a block they
// stay so, and go negative for operations that the block itself issues.
struct Outstanding {
  int instruction;
  bool ordered;
  int younger;
  int instructions_since;
  int matrix_since;

  bool operator==(const Outstanding&) const = default;
};
using Queue = std::vector<Outstanding>;

template <typename Visit>
void ForCounters(const Instruction& instruction, int generation, const Visit& visit) {
  using enum InstructionClass;
  const Opcode& opcode = *instruction.opcode;
  if (opcode.kind == kLds) visit(Counter::kLds, Effect::kOrdered);
  if (opcode.kind == kScalarMemory && !Contains(opcode.mnemonic, "prefetch")) {
    visit(generation >= 12 ? Counter::kScalar : Counter::kLds, Effect::kUnordered);
  }
  if (opcode.kind == kOther) {
    // Cache maintenance and messages that return a value take a place in the queues too.
    if (IsOneOf(opcode.mnemonic, {"global_inv", "buffer_wbl2"}))
      visit(Counter::kLoad, Effect::kOrdered);
    if (opcode.mnemonic.starts_with("global_wb")) visit(Counter::kStore, Effect::kOrdered);
    if (opcode.mnemonic.starts_with("s_sendmsg_rtn"))
      visit(generation >= 12 ? Counter::kScalar : Counter::kLds, Effect::kUnordered);
  }
  if (opcode.kind < kGlobalLoad || opcode.kind > kScratch || opcode.kind == kLds) return;

  const bool returns_nothing =
      opcode.is_store || (opcode.kind == kGlobalAtomic && !instruction.HasDestination());
  Counter counter = generation >= 10 && returns_nothing ? Counter::kStore : Counter::kLoad;
  if (generation >= 12) {
    if (ContainsAny(opcode.mnemonic, {"_sample", "_gather", "_msaa"})) counter = Counter::kSample;
    if (Contains(opcode.mnemonic, "_bvh")) counter = Counter::kBvh;
    if (Contains(opcode.mnemonic, "_async")) counter = Counter::kAsync;
    if (opcode.mnemonic.starts_with("tensor_")) counter = Counter::kTensor;
  }
  // From gfx10 the counts of a flat access drop in order with the rest.
  const Effect effect = opcode.is_flat && generation < 10 ? Effect::kUnordered : Effect::kOrdered;
  visit(counter, effect);
  if (opcode.is_flat) visit(Counter::kLds, effect);
}

// Keeps the shortest distances for each operation and position in the queue.
void Normalize(Queue& queue) {
  std::ranges::sort(queue, {}, [](const Outstanding& entry) {
    return std::tuple(entry.instruction, entry.younger, entry.instructions_since,
                      entry.matrix_since);
  });
  const auto repeats = std::ranges::unique(queue, {}, [](const Outstanding& entry) {
    return std::pair(entry.instruction, entry.younger);
  });
  queue.erase(repeats.begin(), repeats.end());
  if (queue.size() <= kMaxTracked) return;
  std::ranges::sort(queue, {}, [](const Outstanding& entry) {
    return std::tuple(entry.instructions_since, entry.instruction, entry.younger);
  });
  queue.resize(kMaxTracked);
}

class CounterAnalysis {
 public:
  CounterAnalysis(const ControlFlow& flow, const std::vector<int>& matrix_before_block,
                  Counter counter, const std::vector<Event>& events)
      : flow_(flow),
        matrix_before_block_(matrix_before_block),
        counter_(counter),
        events_(events),
        at_entry_(flow.blocks.size()) {}

  void Run(std::vector<WaitSite>& sites) {
    std::vector<bool> stale(flow_.blocks.size(), true);
    for (bool changed = true; std::exchange(changed, false);) {
      for (const int id : flow_.order) {
        if (!stale[id]) continue;
        stale[id] = false;
        const Queue at_exit = Cross(id, nullptr);
        for (const int successor : flow_.blocks[id].successors) {
          if (at_exit.empty()) break;
          Queue merged = at_entry_[successor];
          merged.insert(merged.end(), at_exit.begin(), at_exit.end());
          Normalize(merged);
          if (merged == at_entry_[successor]) continue;
          at_entry_[successor] = std::move(merged);
          stale[successor] = true;
          changed = true;
        }
      }
    }
    for (size_t id = 0; id < flow_.blocks.size(); ++id) Cross(static_cast<int>(id), &sites);
  }

 private:
  // The queue at the block's end. Adds its waits to `sites` if that is given.
  Queue Cross(int id, std::vector<WaitSite>* sites) const {
    const Block& block = flow_.blocks[id];
    Queue queue = at_entry_[id];
    int issued = 0;
    const auto younger = [&](const Outstanding& entry) {
      return entry.ordered ? entry.younger + issued : 0;
    };
    for (auto event = std::ranges::lower_bound(events_, block.begin, {}, &Event::instruction);
         event != events_.end() && event->instruction < block.end; ++event) {
      const int position = event->instruction - block.begin;
      const int matrix = event->matrix_before - matrix_before_block_[id];
      if (event->effect != Effect::kWait) {
        const bool ordered = event->effect == Effect::kOrdered;
        issued += static_cast<int>(ordered);
        queue.push_back(
            {event->instruction, ordered, ordered ? -issued : 0, -position - 1, -matrix});
        continue;
      }
      WaitSite* site =
          sites != nullptr
              ? &sites->emplace_back(WaitSite{event->instruction, {counter_, event->limit}})
              : nullptr;
      std::erase_if(queue, [&](const Outstanding& entry) {
        if (younger(entry) < event->limit) return false;
        if (site != nullptr && younger(entry) < kMaxOutstanding) {
          site->operations.push_back({entry.instruction, entry.instructions_since + position,
                                      entry.matrix_since + matrix});
        }
        return true;
      });
    }
    for (Outstanding& entry : queue) {
      entry.younger = younger(entry);
      entry.instructions_since += block.end - block.begin;
      entry.matrix_since += matrix_before_block_[id + 1] - matrix_before_block_[id];
    }
    std::erase_if(queue, [](const Outstanding& entry) { return entry.younger >= kMaxOutstanding; });
    return queue;
  }

  const ControlFlow& flow_;
  const std::vector<int>& matrix_before_block_;
  Counter counter_;
  const std::vector<Event>& events_;
  std::vector<Queue> at_entry_;
};

void KeepNearestOfEach(std::vector<AwaitedOperation>& operations) {
  std::ranges::sort(operations, {}, [](const AwaitedOperation& op) {
    return std::pair(op.instruction, op.instructions_between);
  });
  const auto repeats = std::ranges::unique(operations, {}, &AwaitedOperation::instruction);
  operations.erase(repeats.begin(), repeats.end());
  std::ranges::sort(operations, {}, [](const AwaitedOperation& op) {
    return std::pair(op.instructions_between, op.instruction);
  });
}

}  // namespace

std::vector<WaitSite> MatchWaits(const Code& code, const ControlFlow& flow) {
  std::array<std::vector<Event>, kCounterCount> events;
  std::vector<int> matrix_before_block{0};
  int matrix = 0;
  for (const Block& block : flow.blocks) {
    for (int i = block.begin; i < block.end; ++i) {
      const auto add = [&](Counter counter, Effect effect, uint8_t limit = 0) {
        events[static_cast<size_t>(counter)].push_back({i, effect, limit, matrix});
      };
      matrix += static_cast<int>(code[i].opcode->kind == InstructionClass::kMatrix);
      ForCounters(code[i], code.family().generation, add);
      for (const WaitLimit wait : code[i].waits()) {
        if (wait.counter != Counter::kExport && wait.counter != Counter::kTranslation)
          add(wait.counter, Effect::kWait, wait.limit);
      }
    }
    matrix_before_block.push_back(matrix);
  }

  std::vector<WaitSite> sites;
  for (int counter = 0; counter < kCounterCount; ++counter) {
    if (std::ranges::find(events[counter], Effect::kWait, &Event::effect) == events[counter].end())
      continue;
    CounterAnalysis(flow, matrix_before_block, static_cast<Counter>(counter), events[counter])
        .Run(sites);
  }
  for (WaitSite& site : sites) KeepNearestOfEach(site.operations);
  std::ranges::sort(sites, {}, [](const WaitSite& site) {
    return std::pair(site.instruction, site.limit.counter);
  });
  return sites;
}

}  // namespace kw

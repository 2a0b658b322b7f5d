#include "isa/amd/waits.h"

#include <optional>
#include <utility>

#include "hardware/amd_counters.h"

namespace kw {
namespace {

using flow::Completion;

// An operation with this many younger ones has finished on every family, since no counter has more
// than six bits.
constexpr int kMaxOutstanding = 64;

bool GuardsSourceRegisters(AmdCounter counter) {
  return counter == AmdCounter::kExport || counter == AmdCounter::kTranslation;
}

}  // namespace

void AddCounterEvents(const AmdFamily& family, const Instruction& instruction,
                      flow::Routine& routine) {
  for (const WaitLimit wait : instruction.waits()) {
    if (!GuardsSourceRegisters(wait.counter))
      routine.AddWait(static_cast<uint8_t>(wait.counter), wait.limit);
  }
  const std::optional<AmdMemoryKind> kind = instruction.opcode->memory_kind;
  if (!kind) return;
  const AmdCounting& counting =
      family.wait_counters->CountingOf(*kind, instruction.HasDestination());
  const Completion completion = counting.in_order ? Completion::kInOrder : Completion::kAnyOrder;
  routine.AddOperation(static_cast<uint8_t>(counting.counter), completion);
  if (counting.also_counts_as_lds)
    routine.AddOperation(static_cast<uint8_t>(AmdCounter::kLds), completion);
}

std::vector<WaitSite> MatchWaits(const ControlFlow& flow) {
  std::vector<flow::WaitSite> matched = flow::MatchWaits(flow, kMaxOutstanding);
  std::vector<WaitSite> sites;
  sites.reserve(matched.size());
  for (flow::WaitSite& site : matched) {
    sites.push_back({.instruction = site.instruction,
                     .limit = {static_cast<AmdCounter>(site.counter), site.limit},
                     .operations = std::move(site.operations)});
  }
  return sites;
}

}  // namespace kw

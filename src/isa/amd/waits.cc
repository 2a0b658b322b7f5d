#include "isa/amd/waits.h"

#include <utility>

#include "support/text.h"

namespace kw {
namespace {

using flow::Completion;

// The widest counters have six bits.
constexpr int kMaxOutstanding = 64;

template <typename Visit>
void ForCounters(const Instruction& instruction, int generation, const Visit& visit) {
  using enum InstructionClass;
  const Opcode& opcode = *instruction.opcode;
  if (opcode.kind == kLds) visit(Counter::kLds, Completion::kInOrder);
  if (opcode.kind == kScalarMemory && !Contains(opcode.mnemonic, "prefetch")) {
    visit(generation >= 12 ? Counter::kScalar : Counter::kLds, Completion::kAnyOrder);
  }
  if (opcode.kind == kOther) {
    // Cache maintenance and messages that return a value take a place in the queues too.
    if (IsOneOf(opcode.mnemonic, {"global_inv", "buffer_wbl2"}))
      visit(Counter::kLoad, Completion::kInOrder);
    if (opcode.mnemonic.starts_with("global_wb")) visit(Counter::kStore, Completion::kInOrder);
    if (opcode.mnemonic.starts_with("s_sendmsg_rtn"))
      visit(generation >= 12 ? Counter::kScalar : Counter::kLds, Completion::kAnyOrder);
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
  const Completion effect =
      opcode.is_flat && generation < 10 ? Completion::kAnyOrder : Completion::kInOrder;
  visit(counter, effect);
  if (opcode.is_flat) visit(Counter::kLds, effect);
}

}  // namespace

void AddCounterEvents(const AmdFamily& family, const Instruction& instruction,
                      flow::Routine& routine) {
  for (const WaitLimit wait : instruction.waits()) {
    if (wait.counter != Counter::kExport && wait.counter != Counter::kTranslation)
      routine.AddWait(static_cast<uint8_t>(wait.counter), wait.limit);
  }
  ForCounters(instruction, family.generation, [&](Counter counter, Completion completion) {
    routine.AddOperation(static_cast<uint8_t>(counter), completion);
  });
}

std::vector<WaitSite> MatchWaits(const Code& /*code*/, const ControlFlow& flow) {
  std::vector<flow::WaitSite> matched = flow::MatchWaits(flow, kMaxOutstanding);
  std::vector<WaitSite> sites;
  sites.reserve(matched.size());
  for (flow::WaitSite& site : matched) {
    sites.push_back({.instruction = site.instruction,
                     .limit = {static_cast<Counter>(site.counter), site.limit},
                     .operations = std::move(site.operations)});
  }
  return sites;
}

}  // namespace kw

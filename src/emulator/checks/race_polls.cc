#include "emulator/checks/race_polls.h"

#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr uint32_t kMostFlagBytes = 8;
constexpr uint32_t kMostFlagSpanBytes = 64;

// How far a value is followed. Unoptimised code takes some tens to get from a load to a branch.
constexpr int kMostSteps = 200;

constexpr uint64_t kWordBytes = 4;

uint64_t TargetOf(const Step& branch) {
  const int64_t words = Signed(branch.operation.decoded.words[0], 16);
  return branch.address + kWordBytes + (kWordBytes * static_cast<uint64_t>(words));
}

// Calls `visit` with the part of the access that lies in scratch, and its first lane's word there.
void ForScratchWord(const Step& step, const auto& visit) {
  if (step.operation.unit != Unit::kMemory) return;
  for (const LaneRanges& ranges : step.wave.access.parts()) {
    if (ranges.space != Space::kScratch || ranges.lanes == 0) continue;
    visit(ranges, ranges.addresses[std::countr_zero(ranges.lanes)] / kWordBytes);
  }
}

}  // namespace

bool MayBePoll(const Operation& operation, const LdsFootprint& footprint) {
  if (operation.is_atomic) return operation.returns_value;
  return footprint.accessor.use == LdsUse::kRead && footprint.lane_bytes <= kMostFlagBytes &&
         footprint.end - footprint.start <= kMostFlagSpanBytes;
}

void PollTrace::Reset() {
  held_.clear();
  registers_.reset();
  scratch_.reset();
  has_branched_ = false;
}

void PollTrace::Hold(const Step& step, const LdsFootprint& footprint) {
  const Operation& operation = step.operation;
  held_.push_back({.footprint = footprint,
                   .mnemonic = operation.mnemonic,
                   .is_compare_and_swap = operation.decoded.opcode->is_retry});
  steps_left_ = kMostSteps;
  for (const RegisterUse& use : operation.uses()) {
    if (!use.is_written) continue;
    for (int i = 0; i < use.count; ++i) registers_[use.slot + i] = true;
  }
}

bool PollTrace::DependsOnPolls(const Step& step) const {
  bool depends = false;
  for (const RegisterUse& use : step.operation.uses()) {
    if (!use.is_read) continue;
    for (int i = 0; i < use.count; ++i) depends = depends || registers_[use.slot + i];
  }
  ForScratchWord(step, [&](const LaneRanges& ranges, uint64_t word) {
    depends = depends || (ranges.reads && scratch_[word % kScratchWords]);
  });
  return depends;
}

bool PollTrace::Follow(const Step& step) {
  const Operation& operation = step.operation;
  const Control control = operation.decoded.opcode->control;
  if (operation.barrier != BarrierRole::kNone || control == Control::kEnd) return true;
  const bool depends = DependsOnPolls(step);
  if (control == Control::kConditionalJump && (depends || registers_[kExecLow])) {
    has_branched_ = true;
    branch_address_ = step.address;
    branch_target_ = TargetOf(step);
    return true;
  }
  for (const RegisterUse& use : operation.uses()) {
    if (!use.is_written || (use.is_merged && !depends)) continue;
    for (int i = 0; i < use.count; ++i) registers_[use.slot + i] = depends;
  }
  ForScratchWord(step, [&](const LaneRanges& ranges, uint64_t word) {
    if (ranges.writes && depends) scratch_[word % kScratchWords] = true;
  });
  --steps_left_;
  return steps_left_ == 0;
}

Polling PollTrace::PollingOf(const HeldPoll& poll) const {
  // A short `if` only narrows EXEC, and has no branch.
  if (!has_branched_ && !registers_[kExecLow]) return Polling::kNone;
  const uint64_t address = poll.footprint.accessor.address;
  const bool is_in_loop = has_branched_ && branch_target_ <= address && address < branch_address_;
  const bool takes_lock = poll.is_compare_and_swap || ContainsAny(poll.mnemonic, {"xchg", "swap"});
  return is_in_loop || takes_lock ? Polling::kWaits : Polling::kBranches;
}

}  // namespace kw::emulator

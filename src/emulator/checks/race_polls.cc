#include "emulator/checks/race_polls.h"

#include "support/text.h"

namespace kw::emulator {
namespace {

constexpr uint32_t kMostFlagBytes = 8;
constexpr uint32_t kMostFlagSpanBytes = 64;

// Once a workgroup has saved as much, its further loads get the benefit of the doubt.
constexpr size_t kMostSavedBytes = size_t{32} << 20;

}  // namespace

bool MayBePoll(const Operation& operation, const LdsFootprint& footprint) {
  if (operation.is_atomic) return operation.returns_value;
  return footprint.accessor.use == LdsUse::kRead && footprint.lane_bytes <= kMostFlagBytes &&
         footprint.end - footprint.start <= kMostFlagSpanBytes;
}

void PollJudge::Start() {
  watched_.clear();
  saved_count_ = 0;
  saved_bytes_ = 0;
}

void PollJudge::Watch(const Step& step, const LdsFootprint& footprint) {
  const auto [entry, is_new] = watched_.try_emplace(step.address);
  if (!is_new) return;
  WatchedLoad& load = entry->second;
  if (saved_bytes_ > kMostSavedBytes) {
    load.polling = Polling::kMayOrder;
    return;
  }
  const Operation& operation = step.operation;
  load.saved = saved_count_;
  load.is_atomic = operation.is_atomic;
  load.takes_lock = operation.is_atomic && (operation.decoded.opcode->is_retry ||
                                            ContainsAny(operation.mnemonic, {"xchg", "swap"}));
  if (saved_count_ == saved_.size()) saved_.emplace_back();
  saved_[load.saved].Save(shape_, step, footprint);
  ++saved_count_;
  saved_bytes_ += saved_[load.saved].size_bytes();
}

Polling PollJudge::PollingAt(uint64_t address) {
  WatchedLoad& load = watched_.at(address);
  if (!load.polling) load.polling = Decide(load);
  return *load.polling;
}

Polling PollJudge::Decide(const WatchedLoad& load) {
  const SavedPoll& saved = saved_[load.saved];
  const PollOutcome actual = replayer_.Run(saved, /*inverts_tests=*/false);
  if (!actual.is_tested) return Polling::kNone;
  if (load.takes_lock || actual.spins) return Polling::kWaits;
  const PollOutcome opposite = replayer_.Run(saved, /*inverts_tests=*/true);
  if (opposite.spins) return Polling::kWaits;

  // A wait that counts its tries, or works meanwhile, is a loop that one answer ends at once.
  const auto goes_on = [](const PollOutcome& one) { return one.repeats == 0 && one.leaves; };
  if (goes_on(actual) != goes_on(opposite) && actual.repeats + opposite.repeats > 0)
    return Polling::kWaits;

  // A loop that is as long with either answer does not wait for one.
  const bool is_indifferent = actual.repeats == opposite.repeats &&
                              (actual.repeats == 0 || (actual.leaves && opposite.leaves));
  return is_indifferent && !load.is_atomic ? Polling::kNone : Polling::kMayOrder;
}

}  // namespace kw::emulator

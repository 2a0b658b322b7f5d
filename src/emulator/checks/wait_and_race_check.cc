// Missing waits (wait_check.h) and races in LDS (race_check.h) have one observer, since an access
// to LDS is over only when a wait has covered it.
#include "emulator/checks/checks.h"
#include "emulator/checks/race_check.h"
#include "emulator/checks/wait_check.h"

namespace kw::emulator {
namespace {

class WaitAndRaceCheck final : public Observer {
 public:
  WaitAndRaceCheck(const WorkgroupShape& shape, FaultLog& faults)
      : has_lds_(shape.lds_bytes > 0), races_(shape, faults) {
    waits_.reserve(shape.waves);
    for (int i = 0; i < shape.waves; ++i) waits_.emplace_back(shape.processor.family(), faults);
  }

  // The race check has to see what a write has left in LDS.
  Interest InterestIn(const Operation& operation) const override {
    const bool is_counted = operation.counting != nullptr;
    return {.before = !is_counted, .after = is_counted};
  }

  void StartWorkgroup(std::span<const Wave> waves) override {
    for (WaitCheck& waits : waits_) waits.Reset();
    races_.Start(waves.front().lds);
  }

  void Before(const Step& step) override {
    const Operation& operation = step.operation;
    WaitCheck& waits = waits_[step.wave.index];
    waits.CheckUses(step);
    if (operation.unit != Unit::kScalar) return;
    for (const WaitLimit& wait : operation.decoded.waits()) waits.queues().Wait(wait);
    if (operation.barrier != BarrierRole::kNone) races_.MeetBarrier(step, waits.queues());
  }

  void After(const Step& step) override {
    WaitCheck& waits = waits_[step.wave.index];
    const bool may_reach_lds = has_lds_ && step.operation.unit == Unit::kMemory;
    waits.CheckUses(step);
    if (may_reach_lds) races_.CheckOwnLoads(step, waits);
    const AccessTickets tickets = waits.Issue(step);
    if (may_reach_lds) races_.Access(step, tickets, waits.queues());
  }

 private:
  bool has_lds_;
  std::vector<WaitCheck> waits_;  // For each wave.
  RaceCheck races_;
};

}  // namespace

std::unique_ptr<Observer> MakeWaitAndRaceCheck(const WorkgroupShape& shape, FaultLog& faults) {
  return std::make_unique<WaitAndRaceCheck>(shape, faults);
}

}  // namespace kw::emulator

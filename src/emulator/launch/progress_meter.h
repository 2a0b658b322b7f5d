#pragma once

#include <mutex>

#include "emulator/emulator.h"

namespace kw::emulator {

// Sums what the threads of a launch have done, and tells its dispatch. Thread-safe.
class ProgressMeter {
 public:
  explicit ProgressMeter(const Dispatch& dispatch) : dispatch_(dispatch) {}

  void Add(LaunchProgress more) {
    if (!dispatch_.progress) return;
    const std::scoped_lock lock(mutex_);
    total_.ended_workgroups += more.ended_workgroups;
    total_.instructions += more.instructions;
    dispatch_.progress(total_);
  }

 private:
  const Dispatch& dispatch_;
  std::mutex mutex_;
  LaunchProgress total_;
};

}  // namespace kw::emulator

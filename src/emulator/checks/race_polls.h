// Tells a flag in LDS from data. Waves may order their accesses without a barrier:
//
//   wave 0: data[i] = x; flag = 1;          wave 1: while (flag == 0) {}  y = data[i];
//
// In machine code the load of `flag` is like any other, and if wave 0 happens to run first, wave 1
// does not even repeat it. What marks it is that its value decides a branch. So a load that may be
// of a flag is held back from the race check while its value is followed through registers and
// scratch, until it reaches a branch or the wave has plainly gone on to other things.
#pragma once

#include <bitset>
#include <string_view>
#include <vector>

#include "emulator/checks/race_shadow.h"
#include "emulator/observer.h"

namespace kw::emulator {

// An atomic that returns, or a narrow read of one place or of a word or two for each wave.
bool MayBePoll(const Operation& operation, const LdsFootprint& footprint);

// For one wave.
class PollTrace {
 public:
  struct HeldPoll {
    LdsFootprint footprint;
    std::string_view mnemonic;
    bool is_compare_and_swap = false;
  };

  bool is_empty() const { return held_.empty(); }
  bool is_full() const { return held_.size() >= kMostHeld; }

  void Hold(const Step& step, const LdsFootprint& footprint);

  // For each instruction, while any poll is held. Returns whether they should be let go.
  bool Follow(const Step& step);

  // Gives `release` each footprint, with its `polling` set.
  void LetGo(const auto& release) {
    for (HeldPoll& poll : held_) {
      poll.footprint.accessor.polling = PollingOf(poll);
      release(poll.footprint);
    }
    Reset();
  }

  void Reset();

 private:
  static constexpr size_t kMostHeld = 16;
  static constexpr size_t kScratchWords = 1024;  // Further ones share these.

  bool DependsOnPolls(const Step& step) const;
  Polling PollingOf(const HeldPoll& poll) const;

  std::vector<HeldPoll> held_;
  int steps_left_ = 0;

  // What depends on the values of the polls.
  std::bitset<kSlots> registers_;
  std::bitset<kScratchWords> scratch_;

  // Of the branch that one has decided, if any.
  bool has_branched_ = false;
  uint64_t branch_address_ = 0;
  uint64_t branch_target_ = 0;
};

}  // namespace kw::emulator

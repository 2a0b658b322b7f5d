// Checks and counts are observers: they are told what each wave does, and cannot change it. What an
// instruction means is kept apart from whether it was used rightly.
#pragma once

#include <bitset>
#include <memory>
#include <span>
#include <vector>

#include "emulator/decode/operation.h"
#include "emulator/fault.h"
#include "emulator/program.h"
#include "emulator/state/wave.h"
#include "emulator/tally.h"

namespace kw::emulator {

// What all workgroups of a launch have in common.
struct WorkgroupShape {
  bool IsAllocated(int slot) const {
    return slot >= kAgpr0 ? slot - kAgpr0 < agprs : slot - kVgpr0 < vgprs;
  }

  Processor processor;
  int waves = 1;
  int vgprs = 0;
  int agprs = 0;
  size_t lds_bytes = 0;                   // Static and dynamic.
  size_t scratch_bytes = 0;               // For each lane.
  std::bitset<kSlots> initial_registers;  // Those that hold something when a wave starts.
  std::span<const Program::Variable> variables;
};

// One wave's running of one instruction.
struct Step {
  Party party() const { return {.address = address, .wave = wave.index}; }

  const Wave& wave;            // If the operation accesses memory, `wave.access` says where.
  const Operation& operation;  // Do not keep it: it may be a copy, with indexed registers.
  uint64_t address;
  Tally& tally;
};

// One of these follows one workgroup at a time, on any one thread at a time. The waves of a
// workgroup take turns, and one may run far ahead of the others, so a verdict must not rest on the
// order in which different waves' steps arrive.
class Observer {
 public:
  struct Interest {
    bool before = false;
    bool after = false;
  };

  virtual ~Observer() = default;

  // Which of Before and After to call. The answer is kept, and serves other objects of the class.
  virtual Interest InterestIn(const Operation& operation) const = 0;

  // The waves are set up, and stay where they are until the next call.
  virtual void StartWorkgroup(std::span<const Wave> /*waves*/) {}

  virtual void Before(const Step& /*step*/) {}
  virtual void After(const Step& /*step*/) {}

  // Every wave that has not ended has signalled the barrier that this one waited at.
  virtual void LeaveBarrier(const Wave& /*wave*/) {}

  // All its waves have ended. It is not called for a workgroup that is cut short.
  virtual void EndWorkgroup() {}
};

// Which observers a launch has.
struct Checks {
  bool bounds = true;
  bool waits_and_races = true;
  bool hazards = true;
  bool barriers = true;
  bool uninitialized = true;
  bool memory_traffic = true;  // Bank conflicts and cache lines.
};

// `shape` and `faults` outlive them.
std::vector<std::unique_ptr<Observer>> MakeObservers(const Checks& checks,
                                                     const WorkgroupShape& shape, FaultLog& faults);

}  // namespace kw::emulator

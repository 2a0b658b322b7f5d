// Carries the outcome of a TwinRun into the twins' state, with where each difference came from.
//
// That a result differs is demonstrated. Which input is to blame is a choice, if several differ in
// its lane: the one whose FirstRead::Kind is the latest.
#pragma once

#include <vector>

#include "emulator/checks/twin_run.h"
#include "emulator/checks/uninitialized_reports.h"

namespace kw::emulator {

// It lives for one instruction, which the real wave has not run yet.
class OriginTracer {
 public:
  OriginTracer(const Step& step, TwinState& state, UninitializedReports& reports)
      : step_(step), state_(state), reports_(reports) {}

  // Among the inputs in `lanes`. Of a wide input, word number `word` is tried first. The kind is
  // kNotReadYet if none differs.
  FirstRead Blame(LaneMask lanes, int word = 0);

  // `crosses_lanes`: a lane's result may come from any lane.
  void Keep(const TwinRun& run, bool crosses_lanes);

 private:
  struct TracedRegister {
    int slot = 0;
    TwinRegisters::Difference difference;
    std::array<FirstRead, kMostLanes> origins;
  };

  FirstRead BlameRegisters(const RegisterUse& use, LaneMask lanes, int word);
  FirstRead BlameMemory(const LaneRanges& ranges, LaneMask lanes, int word);
  FirstRead ReadHere(FirstRead::Kind kind, size_t place, int lane) const;
  FirstRead BlameForLane(int lane, int word);

  TracedRegister TraceVector(const TwinRun& run, int slot, int word);
  TracedRegister TraceScalar(const TwinRun& run, int slot, int word);
  void KeepMemory(const TwinRun& run, const LaneRanges& ranges);

  const Step& step_;
  TwinState& state_;
  UninitializedReports& reports_;
  std::optional<FirstRead> common_origin_;  // Of an instruction that crosses lanes.
};

}  // namespace kw::emulator

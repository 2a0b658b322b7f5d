// Runs AMD kernels on the CPU. It says what a kernel computes, what is wrong with it and how it
// uses memory, but not how long it takes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "emulator/decode/decoder.h"
#include "emulator/fault.h"
#include "emulator/observer.h"
#include "emulator/program.h"
#include "emulator/state/memory.h"
#include "emulator/tally.h"

namespace kw::emulator {

inline constexpr int64_t kDefaultMostInstructions = 20'000'000;

struct LaunchProgress {
  int64_t ended_workgroups = 0;
  int64_t instructions = 0;  // Of all waves.
};

struct Dispatch {
  std::string kernel_name;
  Triple grid{1, 1, 1};  // In workgroups.
  Triple workgroup_size{64, 1, 1};
  int64_t dynamic_lds_bytes = 0;
  std::string arguments;  // The explicit ones, laid out. The hidden ones are added.
  int64_t most_instructions = kDefaultMostInstructions;  // For one wave.
  Checks checks;
  int jobs = 1;  // It changes nothing in the outcome, or in memory.

  // It is called every few milliseconds or more often, from any thread, but one at a time.
  std::function<void(LaunchProgress)> progress;
};

struct LaunchOutcome {
  // If not, the last fault says why.
  bool completed = false;
  int64_t ended_workgroups = 0;
  std::vector<Fault> faults;              // In the order in which they were met.
  std::vector<InstructionTally> tallies;  // Of those that ran, by address.
};

// Keeps what it has decoded, so one should serve many launches. It runs one at a time.
class Emulator {
 public:
  LaunchOutcome Run(const Program& program, const Dispatch& dispatch, Memory& memory);

  // It is valid until the next call, or the next launch.
  Decoder& DecoderFor(const Processor& processor);

 private:
  std::map<std::tuple<const AmdTarget*, int, bool>, Decoder> decoders_;
};

}  // namespace kw::emulator

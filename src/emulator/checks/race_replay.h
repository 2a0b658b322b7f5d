// Runs a copy of a wave on from a load of LDS, alone, to see whether it waits for the value.
//
// Which other value would make it wait is unknown: `flag != 3`, `head == tail` and `flag & 1` each
// need their own. So the value stays, and is followed through registers and scratch to the first
// comparison, whose answer can then be inverted. The same is done for each later load of those
// bytes, as a compiler may peel a loop's first test. A test is repeated if the same comparison gets
// the same operands again:
//
//   while (flag < 2) {}                repeats, and nothing else changes: the wave spins
//   for (i = 0; i < count; ++i)        does not, since `i` is an operand
//   while (keys[i] != key) ++i;        does not, since the load moves on
//
// The copy has its own LDS, and its stores to global memory are thrown away.
#pragma once

#include <string>
#include <vector>

#include "emulator/checks/race_shadow.h"
#include "emulator/decode/decoder.h"
#include "emulator/observer.h"

namespace kw::emulator {

// A wave, just after the load.
struct SavedPoll {
  void Save(const WorkgroupShape& shape, const Step& step, const LdsFootprint& footprint);
  size_t size_bytes() const {
    return (vectors.size() * sizeof(Lanes)) + scratch.size() + polled.size();
  }

  const Wave* wave = nullptr;  // For what never changes. It has gone on since.
  uint64_t pc = 0;
  FloatMode mode;
  std::array<uint32_t, kScalarSlots> scalars{};
  std::vector<Lanes> vectors;  // The kernel's VGPRs, and then its AGPRs.
  std::vector<char> scratch;

  std::bitset<kSlots> loaded;  // The registers that hold the value.
  uint32_t start = 0;          // In LDS,
  std::vector<char> polled;    // and what was there.
};

struct PollOutcome {
  bool is_tested = false;  // The value reaches a comparison.
  int repeats = 0;
  bool spins = false;   // It repeats a test after a sleep, or with nothing changed.
  bool leaves = false;  // It comes to a barrier or its end, before the replay is cut short.
};

class PollReplayer {
 public:
  explicit PollReplayer(const WorkgroupShape& shape) : shape_(shape), decoder_(shape.processor) {}

  PollOutcome Run(const SavedPoll& saved, bool inverts_tests);

 private:
  const WorkgroupShape& shape_;
  Decoder decoder_;
};

}  // namespace kw::emulator

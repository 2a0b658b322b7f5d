// Runs one instruction in each twin, ahead of the real wave and without touching it.
//
// Only what the instruction uses is copied in. The twins are compared with a baseline, a copy of
// the real wave that is run in the same way, so that any difference comes from their inputs alone.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "emulator/checks/twin_state.h"

namespace kw::emulator {

// Where a difference stops being private to the workgroup's registers and memory.
struct Consequence {
  enum class Kind : uint8_t { kStoredValue, kStoredPadding, kAddress, kStoringLanes, kBranch };

  Kind kind = Kind::kBranch;
  LaneMask lanes = 0;  // In which it shows.
};

class TwinRun {
 public:
  // If there is a consequence, the twins may not have run.
  std::optional<Consequence> Run(const Step& step, TwinState& state);

  // After the instruction. Only the registers in its `uses` and the bytes that it reached are set.
  const Wave& baseline() const { return sandboxes_[kBaseline]->wave; }
  const Wave& twin(int number) const;

 private:
  static constexpr int kBaseline = kTwins;
  static constexpr size_t kMostStoredBytes = 16;  // For each lane.

  struct Sandbox {
    Wave wave;
    std::vector<char> lds;

    // Each lane's global store is led to a place of its own in here.
    std::array<char, kMostLanes * kMostStoredBytes> stored;
    Memory::Buffer buffer;
    WriteLog writes;
  };

  void CopyRegisters(int number, const Step& step, TwinRegisters& registers);
  void CopyMemory(int number, const Wave& real, TwinState& state);
  void DivertStore(Sandbox& sandbox, LaneRanges& ranges);
  bool StoresOnlyPadding(const MemoryAccess& real) const;
  std::optional<Consequence> CompareEffects(const Sandbox& sandbox) const;

  std::array<std::unique_ptr<Sandbox>, kTwins + 1> sandboxes_;  // Null until the first run.
};

// Of LDS or scratch, as TwinMemory::IndexOf counts them.
inline const char* BytesIn(const Wave& wave, Space space) {
  return space == Space::kLds ? wave.lds.data() : wave.scratch.data();
}

}  // namespace kw::emulator

// Runs gfx90a and gfx942 kernels on the CPU. It says whether a kernel is right, and nothing of its
// speed.
#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "emulator/cdna/decoder.h"
#include "emulator/cdna/fault.h"
#include "emulator/cdna/memory.h"
#include "emulator/cdna/program.h"

namespace kw::cdna {

struct Dispatch {
  std::string kernel_name;
  std::array<int64_t, 3> grid{1, 1, 1};  // In workgroups.
  int64_t workgroup_size = 64;
  std::string arguments;
  int64_t most_instructions = 2'000'000;  // For one wave.
};

// Keeps what it has decoded, so one should serve many launches. Not thread-safe.
class Emulator {
 public:
  // Workgroups run one after another, so one that waits for a later one is an endless loop.
  std::optional<Fault> Run(const Program& program, const Dispatch& dispatch, Memory& memory);

 private:
  Decoder& DecoderFor(const AmdTarget& target);

  std::unordered_map<const AmdTarget*, Decoder> decoders_;
};

}  // namespace kw::cdna

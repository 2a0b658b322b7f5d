// Runs gfx90a and gfx942 kernels on the CPU. It says whether a kernel is right, and nothing of its
// speed.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <unordered_map>

#include "emulator/fault.h"
#include "emulator/memory.h"
#include "emulator/operation.h"
#include "emulator/program.h"
#include "isa/amd/disassembler.h"

namespace kw::emulator {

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
  class Launch;

  struct Decoder {
    std::unique_ptr<Disassembler> disassembler;
    std::unordered_map<uint64_t, Operation> short_operations, long_operations;  // By encoding.
  };

  Result<const Operation*> Decode(const Program& program, uint64_t address);

  std::unordered_map<const AmdTarget*, Decoder> decoders_;
};

}  // namespace kw::emulator

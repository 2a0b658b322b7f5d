// What the runtime and the hardware set up before a wave's first instruction, after "Initial Kernel
// Execution State" in LLVM's AMDGPUUsage.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "emulator/cdna/emulator.h"
#include "emulator/cdna/wave.h"
#include "object/descriptor.h"

namespace kw::cdna {

using GridPosition = std::array<int64_t, 3>;

class InitialState {
 public:
  // Adds the arguments and the dispatch packet to `memory`. Fails if the kernel cannot launch.
  static Result<InitialState> Create(const Program& program, const Dispatch& dispatch,
                                     Memory& memory);

  void Start(Wave& wave, uint32_t wave_index, const GridPosition& workgroup) const;

  uint64_t entry_address() const { return entry_address_; }
  int64_t lds_bytes() const { return descriptor_.lds_bytes; }

 private:
  KernelDescriptor descriptor_;
  uint64_t entry_address_ = 0;
  int64_t workgroup_size_ = 0;
  std::vector<uint32_t> user_sgprs_;
  std::vector<int> workgroup_id_axes_;  // Those whose ids follow the user SGPRs.
};

}  // namespace kw::cdna

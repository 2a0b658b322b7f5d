#pragma once

#include <cstdint>
#include <vector>

#include "isa/amd/code.h"
#include "model/instruction_mix.h"

namespace kw {

struct OpcodeCount {
  const Opcode* opcode = nullptr;
  int64_t count = 0;
};

// Static counts over a kernel or a part of one.
struct Counts {
  // Adds the instructions from `begin` up to `end`.
  void Add(const Code& code, int begin, int end);

  InstructionMix mix;
  WidthCounts load_widths;
  WidthCounts store_widths;
  int64_t undecoded_words = 0;
  int64_t fma = 0;
  int64_t packed = 0;
  int64_t accumulator_moves = 0;
  int64_t full_stalls = 0;
  int64_t barrier_halves = 0;
  int64_t lane_exchanges = 0;
  int64_t calls = 0;
  std::vector<OpcodeCount> matrix_opcodes;
};

// One more than the highest AGPR that any instruction names.
int AgprsNamed(const Code& code);

}  // namespace kw

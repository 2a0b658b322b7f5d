#pragma once

#include <vector>

#include "gemm/generate/design.h"
#include "gemm/generate/elements.h"

namespace kw::gemm {

// The registers that a wave's matrix instructions add to: AGPRs, and VGPRs when those run out.
class Accumulators {
 public:
  // Sets them to zero.
  Accumulators(Program& program, const Design& design);

  // Those of the wave's instruction `m` along m and `n` along n.
  Operand Of(int m, int n) const { return by_instruction_[(n * count_along_m_) + m]; }

  std::vector<Operand> AllQuads() const;

 private:
  int count_along_m_;
  std::vector<Operand> by_instruction_;
};

// Only matrix instructions can compute with an AGPR. These copy one register to or from a VGPR.
void ReadAccumulator(Program& program, Operand target, Operand accumulator);
void WriteAccumulator(Program& program, Operand accumulator, Operand value);

}  // namespace kw::gemm

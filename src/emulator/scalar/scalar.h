// The kinds of scalar instruction. Each of these is as those in decode/binding.h.
#pragma once

#include "emulator/decode/binding.h"

namespace kw::emulator {

bool BindScalarComparison(Statement& statement, Operation& operation);
bool BindScalarFloat(const Processor& processor, Statement& statement, Operation& operation);

// Branches, calls, barriers, waits and hints.
bool BindScalarControl(const Processor& processor, Statement& statement, Operation& operation);

// What reads or sets the wave's state outside its SGPRs: MODE, indexing and clocks.
bool BindScalarSetting(const Processor& processor, Statement& statement, Operation& operation);

// The 16-bit constant in the instruction's encoding, which its text may spell in many ways.
inline uint32_t ShortConstant(const Operation& operation) {
  return operation.decoded.words[0] & 0xFFFF;
}

// For an instruction whose meaning is one function.
class PlainBehavior final : public Behavior {
 public:
  using Function = void (*)(Wave&, const Operation&);

  explicit PlainBehavior(Function function) : function_(function) {}
  void Run(Wave& wave, const Operation& operation) const override { function_(wave, operation); }

 private:
  Function function_;
};

inline bool BindPlain(PlainBehavior::Function function, Operation& operation) {
  operation.behavior = std::make_shared<PlainBehavior>(function);
  return true;
}

inline void DoNothing(Wave& /*wave*/, const Operation& /*operation*/) {}

}  // namespace kw::emulator

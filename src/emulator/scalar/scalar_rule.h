// A scalar instruction that computes is one row of a table: its function, and how its operands and
// SCC are treated.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "emulator/decode/argument.h"
#include "emulator/state/bits.h"

namespace kw::emulator {

struct ScalarInputs {
  uint64_t a = 0, b = 0;  // The sources, in order. One of 32 bits may have any upper half.
  uint64_t old = 0;       // The destination's value.
  bool scc = false;       // In and out.
};

enum class SccUse : uint8_t {
  kNone,
  kTestsResult,  // It says whether the result is not 0.
  kReads,
  kWrites,
  kReadsAndWrites,
};

struct ScalarRule {
  uint64_t (*function)(ScalarInputs&) = nullptr;
  SccUse scc = SccUse::kNone;
  ConstantFormat a_format = ConstantFormat::kWord;
  ConstantFormat b_format = ConstantFormat::kWord;
  bool reads_destination = false;
  bool has_short_constant = false;  // Its last operand is a signed 16-bit constant.
};

// Empty if it is not emulated.
std::optional<ScalarRule> IntegerScalarRule(std::string_view mnemonic);

// Of "and", "andn2" or "or_not1", which serve _b32, _b64 and the instructions that save EXEC.
std::optional<ScalarRule> BitwiseScalarRule(std::string_view verb);

}  // namespace kw::emulator

// The function of a row. The expression calls its ScalarInputs `in`.
#define KW_SCALAR(...) []([[maybe_unused]] ScalarInputs& in) -> uint64_t { return __VA_ARGS__; }

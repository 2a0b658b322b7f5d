// The types that a buffer's elements and a kernel's numbers can have, and numbers as their bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "hardware/amd_targets.h"
#include "support/result.h"

namespace llvm {
struct fltSemantics;  // NOLINT(readability-identifier-naming)
}

namespace kw::emulate {

struct ElementType {
  enum class Kind : uint8_t {
    kSigned,
    kUnsigned,
    kAnySign,  // As in LLVM's and Triton's IR: a value of either sign may be meant.
    kBool,
    kFloat,
  };

  bool is_float() const { return kind == Kind::kFloat; }

  std::string_view name;
  int bytes = 0;
  Kind kind = Kind::kUnsigned;
  std::string_view npy_type;  // Unsigned integers stand for the floats that NumPy lacks.
  const llvm::fltSemantics& (*semantics)() = nullptr;
};

// By our name or by NumPy's or PyTorch's, in either case. "fp8" and "bf8" are the formats that the
// target's instructions take. Null if there is none.
const ElementType* FindElementType(std::string_view name, const AmdTarget& target);

// Null unless `bytes` is 1, 2, 4 or 8.
const ElementType* IntegerOfAnySign(uint64_t bytes);

// For messages.
std::string ElementTypeNames();

enum class NumberSpelling : uint8_t { kInteger, kFloat };

// Empty if it is no number. "true" and "false" are integers, and "1.0", "1e3" and "inf" floats.
std::optional<NumberSpelling> SpellingOf(std::string_view text);

// A float is rounded to the nearest. It is an error if the type cannot hold the number.
Result<uint64_t> ParseAs(const ElementType& type, std::string_view text);

// Of a float type: the bits of `value` rounded towards zero, and the nearest number that it holds
// at or above `value`, and at or below it.
uint64_t TruncateTo(const ElementType& type, double value);
double RoundUpTo(const ElementType& type, double value);
double RoundDownTo(const ElementType& type, double value);

}  // namespace kw::emulate

#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "model/field.h"

namespace kw {

// Every instruction of either vendor falls in exactly one of these.
enum class InstructionClass : uint8_t {
  kMatrix,
  kValu,
  kSalu,
  kScalarMemory,
  kGlobalLoad,
  kGlobalStore,
  kGlobalAtomic,
  kLds,
  kScratch,
  kBranch,
  kWait,
  kBarrier,
  kNop,
  kOther,
};

inline constexpr auto kInstructionClassNames =
    Names("matrix", "valu", "salu", "scalar_memory", "global_load", "global_store", "global_atomic",
          "lds", "scratch", "branch", "wait", "barrier", "nop", "other");

class InstructionMix {
 public:
  void Add(InstructionClass kind) { ++counts_[static_cast<size_t>(kind)]; }
  int64_t operator[](InstructionClass kind) const { return counts_[static_cast<size_t>(kind)]; }
  int64_t Total() const { return std::accumulate(counts_.begin(), counts_.end(), int64_t{0}); }

  // One for each class.
  static RecordFields<InstructionMix> Fields();

 private:
  template <InstructionClass Kind>
  static constexpr Field<InstructionMix> CountOf(std::string_view description);

  std::array<uint32_t, kInstructionClassNames.size()> counts_{};
};

// Instructions by their mnemonic, or by their width.
using InstructionCounts = KeyedList<int64_t>;

// Accesses counted by the bytes that one lane moves.
class WidthCounts {
 public:
  // The widths that instructions have.
  static constexpr auto kUsualWidths = Names("1", "2", "4", "6", "8", "12", "16", "32");

  void Add(int bytes) {
    if (bytes > 0 && bytes <= kMaxBytes) ++counts_[bytes];
  }

  // Narrowest first, as in {"4": 10, "16": 2}.
  InstructionCounts ByWidth() const;

 private:
  static constexpr int kMaxBytes = 32;
  std::array<uint32_t, kMaxBytes + 1> counts_{};
};

}  // namespace kw

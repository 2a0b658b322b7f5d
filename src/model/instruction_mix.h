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

inline constexpr auto kInstructionClassNames = std::to_array<std::string_view>(
    {"matrix", "valu", "salu", "scalar_memory", "global_load", "global_store", "global_atomic",
     "lds", "scratch", "branch", "wait", "barrier", "nop", "other"});

class InstructionMix {
 public:
  void Add(InstructionClass kind) { ++counts_[static_cast<size_t>(kind)]; }
  int64_t operator[](InstructionClass kind) const { return counts_[static_cast<size_t>(kind)]; }
  int64_t Total() const { return std::accumulate(counts_.begin(), counts_.end(), int64_t{0}); }

  // An object with a member for each class.
  Value ToValue() const;
  static InstructionMix FromValue(const Value& object);

 private:
  std::array<uint32_t, kInstructionClassNames.size()> counts_{};
};

// The mix is stored as plain counters, because an object for each of 88,000 kernels is large.
template <>
struct FieldCodec<InstructionMix> {
  static constexpr void Describe(FieldInfo& field) {
    field.type = FieldType::kObject;
    field.shape.has_free_keys = true;
    field.shape.item_type = FieldType::kInteger;
  }
  static Value Write(const InstructionMix& mix, const FieldInfo& /*field*/) {
    return mix.ToValue();
  }
  static bool Read(const Value& value, InstructionMix& mix) {
    mix = InstructionMix::FromValue(value);
    return value.is_object();
  }
};

// Accesses counted by the bytes that one lane moves.
class WidthCounts {
 public:
  void Add(int bytes) {
    if (bytes > 0 && bytes <= kMaxBytes) ++counts_[bytes];
  }

  // As {"4": 10, "16": 2}.
  Value ToValue() const;

 private:
  static constexpr int kMaxBytes = 32;
  std::array<uint32_t, kMaxBytes + 1> counts_{};
};

}  // namespace kw

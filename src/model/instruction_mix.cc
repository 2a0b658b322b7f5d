#include "model/instruction_mix.h"

namespace kw {

// The counts are an array, so that adding an instruction is one increment. Bind cannot name an
// element of it.
template <InstructionClass Kind>
constexpr Field<InstructionMix> InstructionMix::CountOf(std::string_view description) {
  constexpr auto kIndex = static_cast<size_t>(Kind);
  Field<InstructionMix> field{{.name = kInstructionClassNames[kIndex],
                               .unit = "instructions",
                               .origin = Origin::kDerived,
                               .description = description,
                               .type = FieldType::kInteger}};
  field.to_value = [](const InstructionMix& mix, const FieldInfo&) { return Value(mix[Kind]); };
  field.from_value = [](InstructionMix& mix, const Value& value) {
    return FieldCodec<uint32_t>::Read(value, mix.counts_[kIndex]);
  };
  return field;
}

RecordFields<InstructionMix> InstructionMix::Fields() {
  using enum InstructionClass;
  static constexpr auto kFields = std::to_array<Field<InstructionMix>>({
      CountOf<kMatrix>("Matrix and tensor-core instructions."),
      CountOf<kValu>("Vector arithmetic, logic and moves."),
      CountOf<kSalu>("Scalar or uniform arithmetic, logic and moves."),
      CountOf<kScalarMemory>("Accesses through the scalar or constant cache."),
      CountOf<kGlobalLoad>("Loads from global memory."),
      CountOf<kGlobalStore>("Stores to global memory."),
      CountOf<kGlobalAtomic>("Atomic operations on global memory."),
      CountOf<kLds>("LDS or shared-memory instructions."),
      CountOf<kScratch>("Loads and stores of private memory."),
      CountOf<kBranch>("Instructions that change the flow of control."),
      CountOf<kWait>("Waits for memory operations."),
      CountOf<kBarrier>("Instructions that signal or wait at a barrier."),
      CountOf<kNop>("Instructions that only pass time."),
      CountOf<kOther>("Instructions of no other class."),
  });
  static_assert(kFields.size() == kInstructionClassNames.size());
  return {.name = "InstructionMix", .fields = kFields};
}

InstructionCounts WidthCounts::ByWidth() const {
  InstructionCounts by_width;
  for (size_t bytes = 1; bytes < counts_.size(); ++bytes) {
    if (counts_[bytes] > 0) by_width.emplace_back(std::to_string(bytes), counts_[bytes]);
  }
  return by_width;
}

}  // namespace kw

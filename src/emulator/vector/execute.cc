// Runs a VALU instruction by its plan, in three steps:
//
//   1. Each source becomes whole registers. A plain VGPR is used where it lies. Anything else is
//      broadcast, permuted or altered into a spare one.
//   2. The rule's loop computes every lane into spare registers.
//   3. The lanes that EXEC enables are copied to the destination.
//
// Nothing is written before step 3, so a destination may overlap any source. Most instructions need
// no more than DPP, abs, neg and the flushing of f32 denormals. Those take a short form of these
// steps.
#include "emulator/vector/lane_moves.h"
#include "emulator/vector/number_layout.h"
#include "emulator/vector/output_modifiers.h"
#include "emulator/vector/plan.h"

namespace kw::emulator {
namespace {

using Origin = SourcePlan::Origin;
using Place = ResultPlan::Place;

using SparePair = std::array<Lanes, 2>;
using SpareSources = std::array<SparePair, kMostParameters>;

// What step 2 leaves for step 3.
struct ComputedLanes {
  std::array<Lanes, kMostResultWords + 1> registers;
  LaneMask proceeding;  // Those that DPP does not turn off for lack of a source.
};

// A plan, with what is derived from it to run it fast.
struct Execution {
  // The long form is a call, so that the short one stays short.
  bool (*compute_in_full)(const Execution&, Wave&, const Operation&, ComputedLanes&) = nullptr;
  OutputModifier modify_output = nullptr;  // Null unless the result is a float.

  // The short form serves if the plan is simple, and these bits of MODE are as in a plain one.
  bool is_simple = true;
  uint32_t relevant_mode = 0;

  // For the short form, with a bit for each source: the f32 ones with abs or neg, and those that
  // are flushed always, and if MODE says so.
  uint8_t signed_sources = 0;
  uint8_t flushed_sources = 0;
  uint8_t sources_flushed_by_mode = 0;
  bool may_flush_result = false;

  VectorPlan plan;
};

// The bits of MODE that keep the denormals of f16 and f64.
constexpr uint32_t kKeepsOtherInputs = 1U << 6;
constexpr uint32_t kKeepsOtherOutputs = 1U << 7;

KW_INLINE const Lanes* Fetch(const SourcePlan& source, const Wave& wave, const Operation& operation,
                             SparePair& spare) {
  if (source.origin == Origin::kVector) [[likely]]
    return &wave.Vector(operation.arguments[source.position].slot);
  if (source.origin == Origin::kScalar) {
    const uint64_t value = wave.ReadScalar(operation.arguments[source.position]);
    Broadcast(U32(value), wave.lane_count, spare[0]);
    if (source.words > 1) Broadcast(U32(value >> 32), wave.lane_count, spare[1]);
  } else if (source.origin == Origin::kMask) {
    const LaneMask mask = source.position == kNoArgument
                              ? wave.Mask(kVccLow)
                              : wave.ReadScalar(operation.arguments[source.position]);
    ExpandMask(mask, wave.lane_count, spare[0]);
  }
  return spare.data();
}

KW_INLINE void FetchSources(const VectorPlan& plan, const Wave& wave, const Operation& operation,
                            SpareSources& spare, LaneInputs& inputs, LaneMask& proceeding) {
  inputs.context = plan.context;
  inputs.context.mode = wave.mode;
  for (size_t i = 0; i < plan.source_count; ++i)
    inputs.sources[i] = Fetch(plan.sources[i], wave, operation, spare[i]);
  proceeding = UINT64_MAX;
  if (!plan.dpp) [[likely]]
    return;
  const LaneMask fetching = plan.dpp->Fetching(wave.exec(), wave.lane_count);
  proceeding = plan.dpp->Proceeding(fetching);
  for (int word = 0; word < plan.sources[0].words; ++word)
    plan.dpp->Apply(inputs.sources[0][word], fetching, wave.lane_count, spare[0][word]);
  inputs.sources[0] = spare[0].data();
}

KW_INLINE bool FlushesSource(const SourcePlan& source, FloatMode mode) {
  if (source.denormals == Denormals::kByMode) return mode.flushes_inputs(source.float_bits);
  return source.denormals == Denormals::kFlushed;
}

// In the word that has the sign.
KW_INLINE uint32_t ExponentMask(int float_bits) {
  if (float_bits == 16) return F16Layout::kInfinity;
  return float_bits == 32 ? F32Layout::kInfinity : U32(F64Layout::kInfinity >> 32);
}

// Selects the field, applies abs and neg, and flushes a denormal.
KW_INLINE void Alter(const SourcePlan& given, bool flushes, int lane_count,
                     const Lanes* __restrict from, Lanes* __restrict to) {
  const SourcePlan source = given;
  const int last = source.words - 1;
  const uint32_t exponent = ExponentMask(source.float_bits);
  const uint32_t sign = source.float_bits == 16 ? F16Layout::kSign : F32Layout::kSign;
  const uint32_t kept_of_denormal = flushes ? sign : UINT32_MAX;
  for (int lane = 0; lane < WholeLanes(lane_count); ++lane) {
    const uint32_t selected = source.field.Extend(from[last][lane] >> source.field.shift);
    const uint32_t bits = (selected & ~source.cleared) ^ source.flipped;
    to[last][lane] = (bits & exponent) == 0 ? bits & kept_of_denormal : bits;
  }
  if (last == 0) return;
  for (int lane = 0; lane < WholeLanes(lane_count); ++lane) {
    const bool is_flushed = flushes && (from[1][lane] & exponent) == 0;
    to[0][lane] = is_flushed ? 0 : from[0][lane];
  }
}

// The same for a whole f32, with no more work than is asked for.
KW_INLINE void AlterFloats(const SourcePlan& source, bool flushes, int lane_count,
                           const Lanes& __restrict from, Lanes& __restrict to) {
  const uint32_t cleared = source.cleared;
  const uint32_t flipped = source.flipped;
  ForEachWord(lane_count, [&](int first) KW_INLINE_LAMBDA {
    const uint32_t* __restrict in = &from[first];
    uint32_t* __restrict out = &to[first];
    if (!flushes) {
      for (int i = 0; i < kLanesInWord; ++i) out[i] = (in[i] & ~cleared) ^ flipped;
    } else if (!source.is_altered) {
      for (int i = 0; i < kLanesInWord; ++i) out[i] = F32Layout::Flush(in[i]);
    } else {
      for (int i = 0; i < kLanesInWord; ++i)
        out[i] = F32Layout::Flush((in[i] & ~cleared) ^ flipped);
    }
  });
}

KW_INLINE void ComputeSimply(const Execution& execution, const Wave& wave,
                             const Operation& operation, ComputedLanes& computed) {
  const VectorPlan& plan = execution.plan;
  const int lane_count = wave.lane_count;
  SpareSources fetched;
  LaneInputs inputs;
  FetchSources(plan, wave, operation, fetched, inputs, computed.proceeding);

  // These have one word, so the second of their spare registers is free.
  unsigned flushed = execution.flushed_sources;
  if (wave.mode.flushes_inputs(32)) flushed |= execution.sources_flushed_by_mode;
  for (unsigned left = execution.signed_sources | flushed; left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    AlterFloats(plan.sources[i], HasBit(flushed, i), lane_count, *inputs.sources[i], fetched[i][1]);
    inputs.sources[i] = &fetched[i][1];
  }

  Lanes* result = computed.registers.data();
  plan.loop(inputs, result);
  if (!execution.may_flush_result || !FlushesResult(plan.result, wave.mode)) return;
  ForEachWord(lane_count, [&](int first) KW_INLINE_LAMBDA {
    for (int i = 0; i < kLanesInWord; ++i)
      result[0][first + i] = F32Layout::Flush(result[0][first + i]);
  });
}

// False if the wave is stopped.
KW_INLINE bool ComputeInFull(const Execution& execution, Wave& wave, const Operation& operation,
                             ComputedLanes& computed) {
  const VectorPlan& plan = execution.plan;
  if ((wave.mode.bits & plan.unsupported_mode) != 0) [[unlikely]] {
    wave.Stop("unknown_instruction", std::string(operation.mnemonic) +
                                         " is not emulated unless MODE rounds to the nearest");
    return false;
  }
  SpareSources fetched;
  SpareSources altered;
  LaneInputs inputs;
  FetchSources(plan, wave, operation, fetched, inputs, computed.proceeding);
  for (size_t i = 0; i < plan.source_count; ++i) {
    const SourcePlan& source = plan.sources[i];
    const bool flushes = FlushesSource(source, wave.mode);
    if (!source.is_altered && !flushes) continue;
    Alter(source, flushes, wave.lane_count, inputs.sources[i], altered[i].data());
    inputs.sources[i] = altered[i].data();
  }
  plan.loop(inputs, computed.registers.data());
  if (execution.modify_output != nullptr)
    execution.modify_output(plan.result, inputs.context, computed.registers.data());
  return true;
}

// A lane that is off gets a 0. One that DPP leaves without a source keeps its bit, and row_mask and
// bank_mask have no effect.
KW_INLINE void WriteFlags(const ResultPlan& result, const ComputedLanes& computed, LaneMask exec,
                          Wave& wave, const Argument& destination) {
  const LaneMask flags = PackMask(computed.registers[result.words], wave.lane_count);
  const LaneMask kept = wave.ReadScalar(destination) & ~computed.proceeding;
  wave.WriteScalar(destination, exec & (kept | (flags & computed.proceeding)));
}

KW_INLINE void WriteVector(const ResultPlan& result, ComputedLanes& computed, LaneMask lanes,
                           const Wave& wave, Lanes* destination) {
  const int lane_count = wave.lane_count;
  if (result.field.is_whole() && lanes == wave.all_lanes()) [[likely]] {
    for (int word = 0; word < result.words; ++word)
      CopyAllLanes(computed.registers[word], lane_count, destination[word]);
    return;
  }
  if (const RegisterField field = result.field; !field.is_whole()) {
    Lanes& values = computed.registers[0];
    for (int lane = 0; lane < WholeLanes(lane_count); ++lane)
      values[lane] = field.Extend(values[lane]) << field.shift;
  }
  for (int word = 0; word < result.words; ++word)
    CopyLanes(computed.registers[word], lanes, lane_count, destination[word], result.kept);
}

KW_INLINE void Write(const VectorPlan& plan, ComputedLanes& computed, Wave& wave,
                     const Operation& operation) {
  const ResultPlan& result = plan.result;
  const LaneMask exec = wave.exec();
  LaneMask lanes = exec & computed.proceeding;
  if (plan.dpp) lanes &= plan.dpp->enabled;
  if (result.place == Place::kVector) [[likely]] {
    const int slot = operation.arguments[result.position].slot;
    WriteVector(result, computed, lanes, wave, &wave.Vector(slot));
    if (result.flag_position != kNoArgument)
      WriteFlags(result, computed, exec, wave, operation.arguments[result.flag_position]);
  } else if (result.place == Place::kMask) {
    const LaneMask mask = lanes & PackMask(computed.registers[0], wave.lane_count);
    if (result.position != kNoArgument)
      wave.WriteScalar(operation.arguments[result.position], mask);
    if (result.sets_exec) wave.SetMask(kExecLow, mask);
  } else {
    // Its sources are scalar too, so all lanes agree. It ignores EXEC.
    wave.WriteScalar(operation.arguments[result.position], computed.registers[0][0]);
  }
}

KW_INLINE bool Compute(const Execution& execution, Wave& wave, const Operation& operation,
                       ComputedLanes& computed) {
  const uint32_t unusual_mode = wave.mode.bits ^ FloatMode().bits;
  if (!execution.is_simple || (unusual_mode & execution.relevant_mode) != 0)
    return execution.compute_in_full(execution, wave, operation, computed);
  ComputeSimply(execution, wave, operation, computed);
  return true;
}

KW_INLINE void RunAlone(const Execution& execution, Wave& wave, const Operation& operation) {
  ComputedLanes computed;
  if (Compute(execution, wave, operation, computed))
    Write(execution.plan, computed, wave, operation);
}

using ExecutionPair = std::array<Execution, 2>;

KW_INLINE void RunPair(const ExecutionPair& pair, Wave& wave, const Operation& operation) {
  std::array<ComputedLanes, 2> computed;
  for (size_t i = 0; i < pair.size(); ++i) {
    if (!Compute(pair[i], wave, operation, computed[i])) return;
  }
  for (size_t i = 0; i < pair.size(); ++i) Write(pair[i].plan, computed[i], wave, operation);
}

template <typename Work, auto kRun>
class PlannedBehavior final : public Behavior {
 public:
  explicit PlannedBehavior(const Work& work) : work_(work) {}

  void Run(Wave& wave, const Operation& operation) const override { run_(work_, wave, operation); }

 private:
  decltype(kRun) run_ = ForThisHost<kRun>();
  Work work_;
};

// The short form leaves denormals of any other width as they are.
void RequireKept(Denormals denormals, uint32_t mode_bit, Execution& execution) {
  if (denormals == Denormals::kFlushed) execution.is_simple = false;
  if (denormals == Denormals::kByMode) execution.relevant_mode |= mode_bit;
}

Execution ExecutionOf(const VectorPlan& plan) {
  const ResultPlan& result = plan.result;
  Execution execution{.compute_in_full = ForThisHost<ComputeInFull>(),
                      .is_simple = result.omod_exponent == 0 && !result.is_clamped,
                      .relevant_mode = plan.unsupported_mode,
                      .plan = plan};
  for (size_t i = 0; i < plan.source_count; ++i) {
    const SourcePlan& source = plan.sources[i];
    if (source.float_bits == 32 && source.field.is_whole()) {
      if (source.is_altered) execution.signed_sources |= 1U << i;
      if (source.denormals == Denormals::kFlushed) execution.flushed_sources |= 1U << i;
      if (source.denormals == Denormals::kByMode) execution.sources_flushed_by_mode |= 1U << i;
    } else if (source.is_altered) {
      execution.is_simple = false;
    } else {
      RequireKept(source.denormals, kKeepsOtherInputs, execution);
    }
  }
  if (result.type.is_float()) execution.modify_output = OutputModifierFor(result.type);
  if (result.type.bits == 32)
    execution.may_flush_result = result.denormals != Denormals::kKept;
  else
    RequireKept(result.denormals, kKeepsOtherOutputs, execution);
  return execution;
}

}  // namespace

std::shared_ptr<const Behavior> BehaviorOf(const VectorPlan& plan) {
  return std::make_shared<PlannedBehavior<Execution, RunAlone>>(ExecutionOf(plan));
}

std::shared_ptr<const Behavior> BehaviorOf(const VectorPlan& first, const VectorPlan& second) {
  return std::make_shared<PlannedBehavior<ExecutionPair, RunPair>>(
      ExecutionPair{ExecutionOf(first), ExecutionOf(second)});
}

}  // namespace kw::emulator

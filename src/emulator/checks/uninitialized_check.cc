// Finds results that depend on a register, LDS or scratch that nothing has written.
//
// Reading such a thing is no fault, for compilers do it all the time:
//
//   v_mad_u64_u32 v[0:1], s[0:1], v2, v3, v[4:5]    ; v5 is unwritten, and v1 is never used
//
// To mark whatever is computed from v5 would mark v0 too, wrongly. So each wave has twins, which
// start with other values in everything unwritten. Here the twins' v1 differs from the wave's, and
// their v0 does not. A report is made when a twin would store something else to global memory, use
// another address or take another branch, so it is a dependence that has been seen to happen.
//
// An instruction whose inputs are equal in the twins has equal outputs, and need not be run in
// them. That is nearly every one, and it costs a test of one bit for each register.
//
// The twins also settle what bounds_check.cc cannot. A scalar load of four words from a buffer of
// three may be the compiler's widening, or the source's overrun. The fourth word is taken as
// unwritten, so it is reported only if it matters. So is the rest of a buffer's last word.
#include <algorithm>

#include "emulator/checks/checks.h"
#include "emulator/checks/twin_origins.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

// Whether a lane's result may depend on other lanes, even on those that are off.
bool CrossesLanes(const Operation& operation) {
  if (operation.unit == Unit::kMatrix) return true;
  const std::string_view name = Before(operation.text, " ");
  return std::ranges::any_of(std::array{"_dpp", "lane", "permute", "swizzle", "_tr_"},
                             [&](const char* mark) { return Contains(name, mark); });
}

// Without being stray: a scalar load, or a vector load or atomic that returns one word.
bool MayLoadBeyondEnd(const Operation& operation, size_t lds_bytes) {
  if (operation.unit == Unit::kScalarMemory) return operation.mnemonic.starts_with("s_load");
  if (operation.unit != Unit::kMemory) return false;
  if (operation.mnemonic.starts_with("ds_") && lds_bytes % sizeof(uint32_t) == 0) return false;
  return std::ranges::any_of(
      operation.uses(), [](const RegisterUse& use) { return use.is_written && use.count == 1; });
}

class UninitializedCheck final : public Observer {
 public:
  UninitializedCheck(const WorkgroupShape& shape, FaultLog& faults)
      : shape_(shape),
        initial_registers_(TwinRegisters::Differences::Initial(shape)),
        states_(shape.waves),
        reports_(shape, lds_, faults) {
    for (TwinState& state : states_) state.lds = &lds_;
  }

  Interest InterestIn(const Operation& operation) const override {
    return {.before = operation.use_count > 0 || operation.accesses_memory(),
            .after = MayLoadBeyondEnd(operation, shape_.lds_bytes)};
  }

  void StartWorkgroup(std::span<const Wave> waves) override {
    lds_.Reset(shape_.lds_bytes, /*lane_stride=*/0);
    for (const Wave& wave : waves) {
      states_[wave.index].registers.Reset(initial_registers_);
      states_[wave.index].scratch.Reset(wave.scratch.size(), wave.scratch_bytes);
    }
    reports_.StartWorkgroup();
    settled_barriers_ = 0;
  }

  void Before(const Step& step) override {
    TwinState& state = states_[step.wave.index];
    bool differs = state.registers.AnyDiffers(kExecLow, 2);
    for (const RegisterUse& use : step.operation.uses())
      differs |= state.registers.AnyDiffers(use.slot, use.count);
    if (differs || step.operation.unit == Unit::kMemory) Follow(step, state, differs);
    if (reports_.IsOverdue(step.wave)) [[unlikely]]
      reports_.Settle();
  }

  void After(const Step& step) override {
    for (const LaneRanges& ranges : step.wave.access.parts()) {
      ForEachLane(ranges.clipped & ranges.reaching(),
                  [&](int lane) { MarkOverrun(step, ranges, lane); });
    }
  }

  void LeaveBarrier(const Wave& wave) override {
    if (wave.barriers_awaited <= settled_barriers_) return;
    settled_barriers_ = wave.barriers_awaited;
    reports_.Settle();
  }

  void EndWorkgroup() override { reports_.Settle(); }

 private:
  struct KnownInstruction {
    uint32_t address = UINT32_MAX;
    bool crosses_lanes = false;
  };

  // Of a lane that has loaded zeros from beyond the end of a buffer, or of LDS.
  void MarkOverrun(const Step& step, const LaneRanges& ranges, int lane) {
    const uint64_t address = ranges.addresses[lane];
    const Memory::Buffer* buffer =
        ranges.space == Space::kGlobal ? step.wave.memory->Find(address) : nullptr;
    const FirstRead origin = reports_.NoteOverrun(step, buffer, lane);
    TwinRegisters& registers = states_[step.wave.index].registers;
    const int kept = ranges.kept_bytes[lane];
    for (const RegisterUse& use : step.operation.uses()) {
      if (!use.is_written) continue;
      for (int word = kept / 4; word < use.count; ++word) {
        const int known_bytes = std::max(kept - (4 * word), 0);
        registers.MakeUnknown(step.wave, use.slot + word, lane, address + (word * sizeof(uint32_t)),
                              known_bytes, origin);
      }
    }
  }

  [[gnu::noinline]] void Follow(const Step& step, TwinState& state, bool some_register_differs) {
    if ((some_register_differs && RegisterInputsDiffer(step, state.registers)) ||
        MemoryInputsDiffer(step, state)) {
      const std::optional<Consequence> consequence = run_.Run(step, state);
      OriginTracer tracer(step, state, reports_);
      if (!consequence) return tracer.Keep(run_, CrossesLanesAt(step));
      const FirstRead origin = tracer.Blame(consequence->lanes);
      if (origin.kind != FirstRead::Kind::kNotReadYet)
        reports_.Add(origin, step, consequence->kind);
      // Padding gets only a warning, which must not hide a later use of the same bytes.
      if (consequence->kind != Consequence::Kind::kStoredPadding)
        Forgive(step.operation, state.registers);
    }
    if (some_register_differs) MakeRegistersEqual(step, state.registers);
    MakeMemoryEqual(step, state);
  }

  bool RegisterInputsDiffer(const Step& step, const TwinRegisters& registers) {
    const Operation& operation = step.operation;
    const bool obeys_exec =
        operation.unit != Unit::kScalar && operation.unit != Unit::kScalarMemory;
    if (obeys_exec && registers.AnyDiffers(kExecLow, 2)) return true;
    LaneMask differing = 0;
    for (const RegisterUse& use : operation.uses()) {
      if (!use.is_read && !use.is_merged) continue;
      if (!registers.AnyDiffers(use.slot, use.count)) continue;
      if (!IsVectorSlot(use.slot)) return true;
      for (int slot = use.slot; slot < use.slot + use.count; ++slot)
        differing |= registers.DifferingLanes(slot, use.half);
    }
    if (differing == 0) return false;
    return (differing & step.wave.exec()) != 0 || operation.ignores_exec || CrossesLanesAt(step);
  }

  static bool MemoryInputsDiffer(const Step& step, TwinState& state) {
    if (!step.operation.accesses_memory()) return false;
    return std::ranges::any_of(step.wave.access.parts(), [&](const LaneRanges& ranges) {
      const TwinMemory* memory = state.MemoryOf(ranges.space);
      return memory != nullptr && ranges.reads && memory->AnyDiffers(ranges);
    });
  }

  static void MakeRegistersEqual(const Step& step, TwinRegisters& registers) {
    const LaneMask lanes = step.operation.ignores_exec ? UINT64_MAX : step.wave.exec();
    for (const RegisterUse& use : step.operation.uses()) {
      if (use.is_written) registers.MakeEqual(use, lanes);
    }
  }

  static void MakeMemoryEqual(const Step& step, TwinState& state) {
    if (!step.operation.accesses_memory()) return;
    for (const LaneRanges& ranges : step.wave.access.parts()) {
      TwinMemory* memory = state.MemoryOf(ranges.space);
      if (memory != nullptr && ranges.writes) memory->MakeEqual(ranges, WriterOf(step));
    }
  }

  // The twins take the real wave's inputs, so that they stay on its path and one cause is one
  // report.
  static void Forgive(const Operation& operation, TwinRegisters& registers) {
    registers.MakeEqual({.slot = kExecLow, .count = 2}, UINT64_MAX);
    for (const RegisterUse& use : operation.uses()) {
      if (use.is_read) registers.MakeEqual(use, UINT64_MAX);
    }
  }

  bool CrossesLanesAt(const Step& step) {
    KnownInstruction& known = known_[step.address / sizeof(uint32_t) % known_.size()];
    if (known.address != step.address)
      known = {.address = U32(step.address), .crosses_lanes = CrossesLanes(step.operation)};
    return known.crosses_lanes;
  }

  const WorkgroupShape& shape_;
  const TwinRegisters::Differences initial_registers_;
  TwinMemory lds_;
  std::vector<TwinState> states_;  // For each wave.
  TwinRun run_;
  UninitializedReports reports_;
  int64_t settled_barriers_ = 0;
  std::array<KnownInstruction, 1024> known_;
};

}  // namespace

std::unique_ptr<Observer> MakeUninitializedCheck(const WorkgroupShape& shape, FaultLog& faults) {
  return std::make_unique<UninitializedCheck>(shape, faults);
}

}  // namespace kw::emulator

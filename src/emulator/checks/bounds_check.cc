// Reports accesses outside what was allocated: a buffer, LDS, scratch or the kernel's registers.
//
// Each memory instruction has already marked its stray lanes, in order to leave them out, so this
// only has to judge them and find the words. A lane that a buffer resource's range check drops is
// not stray. Nor is a scalar load that a compiler may have widened past a buffer's end, or a narrow
// atomic that it has widened to the buffer's last word (memory/last_word.h).
//
// Hardware drops a write beyond the workgroup's LDS, and reads zero there. Code generators use that
// to switch a lane off without a branch, by giving it one agreed address far beyond any LDS. Those
// addresses are passed over.
//
// The code object's variables share one buffer, so a lane that leaves one of them is not stray. It
// is found where it lands in padding, or carries on into the next from where another lane ended.
#include <algorithm>

#include "emulator/checks/checks.h"
#include "emulator/state/addresses.h"
#include "support/text.h"

namespace kw::emulator {
namespace {

// No pointer is this small, so such an address is an index into a null pointer.
constexpr uint64_t kNullRegionBytes = uint64_t{1} << 32;

constexpr uint32_t kTensileDiscardAddress = 0xF00000;
constexpr uint32_t kTritonDiscardAddress = 0x7FFFFFFF;

bool IsDiscardAddress(uint64_t address) {
  constexpr uint64_t kMostAdded = 256 << 10;  // Offsets, and the choice of a double buffer.
  return address - kTensileDiscardAddress < kMostAdded ||
         address - kTritonDiscardAddress < kMostAdded;
}

// The stray lanes that are sent beyond LDS on purpose.
LaneMask DiscardedLanes(const Step& step, const LaneRanges& ranges) {
  if (ranges.space != Space::kLds) return 0;
  // A buffer load to LDS has its address in M0, of which it takes only the low bits.
  if (step.operation.decoded.opcode->is_buffer)
    return IsDiscardAddress(step.wave.scalars[kM0]) ? ranges.stray : 0;
  LaneMask discarded = 0;
  ForEachLane(ranges.stray, [&](int lane) {
    if (IsDiscardAddress(ranges.addresses[lane])) discarded |= LaneMask{1} << lane;
  });
  return discarded;
}

std::string_view VerbOf(const LaneRanges& ranges) {
  if (ranges.reads && ranges.writes) return "updates";
  return ranges.writes ? "writes" : "reads";
}

// "byte 96" or "bytes 96 to 99".
std::string BytesFrom(int64_t first, uint32_t count) {
  if (count == 1) return Format("byte {}", first);
  return Format("bytes {} to {}", first, first + count - 1);
}

void DescribeWildPointer(const LaneRanges& ranges, uint64_t address, Fault& fault) {
  const std::string_view verb = VerbOf(ranges);
  if (address < kNullRegionBytes) {
    fault.message = Format("it {} address {:#x}, through a null pointer", verb, address);
    fault.suggestion = "Check that the pointer is given a buffer, and keeps all its 64 bits.";
  } else if (IsInRegion(address, kSharedAperture) || IsInRegion(address, kPrivateAperture)) {
    const bool is_shared = IsInRegion(address, kSharedAperture);
    fault.message =
        Format("it {} global memory through a pointer to {}", verb, is_shared ? "LDS" : "scratch");
    fault.suggestion = "Only a flat instruction can follow it. Look for a cast of address space.";
  } else {
    fault.message = Format("it {} address {:#x}, which is in no buffer", verb, address);
    fault.suggestion =
        "Check that the pointer is set, that its index is, and that the arguments are in the "
        "kernel's order.";
  }
}

// Whether `offset` is that of a small negative index, taken as an unsigned one of 32 bits.
bool IsWrappedIndex(int64_t offset) {
  constexpr uint32_t kFurthestBack = 1 << 16;
  return offset > 0 && U32(offset) > UINT32_MAX - kFurthestBack;
}

std::string_view GlobalSuggestion(int64_t offset, int64_t size) {
  if (offset < 0) {
    return "The index is negative. Guard the first elements, and look for an index that overflows "
           "32 bits.";
  }
  if (offset > size && IsWrappedIndex(offset))
    return "An unsigned index seems to have wrapped below zero. Guard the first elements.";
  return "Guard or mask the lanes beyond the last element, and check that the buffer is as large "
         "as "
         "the grid and the other arguments say.";
}

void DescribeGlobal(const Step& step, const LaneRanges& ranges, int lane, Fault& fault) {
  const uint64_t address = ranges.addresses[lane];
  const Memory::Buffer* buffer = step.wave.memory->Nearest(address);
  if (buffer == nullptr) return DescribeWildPointer(ranges, address, fault);
  const int64_t offset = I64(address - buffer->address);
  const std::string what = Format("it {} {} of {}", VerbOf(ranges),
                                  BytesFrom(offset, ranges.BytesOf(lane)), buffer->name);
  if (buffer->Holds(address, ranges.BytesOf(lane))) {
    fault.message = Format("{}, which is read-only", what);
    fault.suggestion = "Write to a buffer of its own, and not to a constant or an argument.";
    return;
  }
  fault.message = Format("{}, which has {}", what, buffer->bytes.size());
  fault.suggestion = GlobalSuggestion(offset, std::ssize(buffer->bytes));
}

std::string_view LdsSuggestion(int32_t offset, size_t size) {
  if (size == 0) {
    return "Give an extern array its dynamic LDS with --dynamic-lds. In assembly, set "
           ".amdhsa_group_segment_fixed_size.";
  }
  if (offset < 0) return "The index into the shared array is negative. Guard the first elements.";
  return "Check the index against the shared array's size. If the array is extern, the launch must "
         "give enough dynamic LDS, which --dynamic-lds counts in bytes.";
}

std::string_view ScratchSuggestion(size_t size) {
  if (size == 0) return "Give the kernel scratch with .amdhsa_private_segment_fixed_size.";
  return "Check the index into the local array, or the depth of the recursion.";
}

// Those of `ranges` whose address is no multiple of their width.
LaneMask MisalignedLanes(const LaneRanges& ranges) {
  LaneMask misaligned = 0;
  ForEachLane(ranges.reaching(), [&](int lane) {
    misaligned |= LaneMask{(ranges.addresses[lane] & (ranges.bytes - 1)) != 0} << lane;
  });
  return misaligned;
}

// The last that starts before `place`, or null.
const Program::Variable* VariableBefore(std::span<const Program::Variable> variables,
                                        uint64_t place) {
  const auto next = std::ranges::lower_bound(variables, place, {}, &Program::Variable::start);
  return next == variables.begin() ? nullptr : &*(next - 1);
}

bool SomeLaneEndsAt(const LaneRanges& ranges, uint64_t address) {
  bool is_found = false;
  ForEachLane(ranges.lanes,
              [&](int lane) { is_found |= ranges.addresses[lane] + ranges.bytes == address; });
  return is_found;
}

void DescribeLocal(const Wave& wave, const LaneRanges& ranges, int lane, Fault& fault) {
  const bool is_lds = ranges.space == Space::kLds;
  const size_t size = is_lds ? wave.lds.size() : wave.scratch_bytes;
  const int32_t offset = I32(ranges.addresses[lane]);
  fault.message = Format("it {} {} of {}, which has {}", VerbOf(ranges),
                         BytesFrom(offset, ranges.bytes), is_lds ? "LDS" : "scratch", size);
  fault.suggestion = is_lds ? LdsSuggestion(offset, size) : ScratchSuggestion(size);
}

class BoundsCheck : public Observer {
 public:
  BoundsCheck(const WorkgroupShape& shape, FaultLog& faults) : shape_(shape), faults_(faults) {}

  Interest InterestIn(const Operation& operation) const override {
    return {.before = operation.accesses_memory() || MayBeIndexed(operation) ||
                      FindUnallocated(operation, /*is_indexed=*/false).has_value()};
  }

  void Before(const Step& step) override {
    CheckRegisters(step);
    if (!step.operation.accesses_memory()) return;
    for (const LaneRanges& ranges : step.wave.access.parts()) {
      if (IsInCodeObject(ranges) && CheckVariables(step, ranges)) return;
      if (ranges.stray != 0 && CheckStrays(step, ranges)) return;
      if (step.operation.is_atomic && CheckAlignment(step, ranges)) return;
    }
  }

 private:
  // After s_set_gpr_idx_on any VALU instruction is, but compilers index only moves.
  bool MayBeIndexed(const Operation& operation) const {
    return operation.relative_arguments != 0 ||
           (shape_.processor.generation() == 9 && operation.mnemonic == "v_mov_b32");
  }

  // A compiler may read `array[i]` from registers before it has tested `i`, so only writes count
  // where there is an index.
  std::optional<int> FindUnallocated(const Operation& operation, bool is_indexed) const {
    for (const RegisterUse& use : operation.uses()) {
      const int last = use.slot + use.count - 1;
      if (!shape_.IsAllocated(last) && (use.is_written || !is_indexed)) return last;
    }
    return std::nullopt;
  }

  void CheckRegisters(const Step& step) {
    const Operation& operation = step.operation;
    const bool is_indexed = operation.relative_arguments != 0 ||
                            (step.wave.is_indexing && operation.unit == Unit::kVector);
    const std::optional<int> slot = FindUnallocated(operation, is_indexed);
    if (!slot) return;
    faults_.Add("out_of_bounds", step.party(), [&](Fault& fault) {
      const bool is_agpr = *slot >= kAgpr0;
      fault.message = Format("it uses {}, but the kernel has {} {}", SlotName(*slot),
                             is_agpr ? shape_.agprs : shape_.vgprs, is_agpr ? "AGPRs" : "VGPRs");
      fault.suggestion = is_indexed
                             ? "Check the index in M0 against the size of the array."
                             : "Raise .amdhsa_next_free_vgpr, and .amdhsa_accum_offset where "
                               "there is one. Inline assembly must list what it clobbers.";
    });
  }

  static bool IsInCodeObject(const LaneRanges& ranges) {
    return ranges.space == Space::kGlobal && ranges.lanes != 0 &&
           IsInRegion(ranges.addresses[std::countr_zero(ranges.lanes)], kCodeBase);
  }

  // These three return whether they found an error.
  bool CheckVariables(const Step& step, const LaneRanges& ranges) {
    const Program::Variable* variable = nullptr;
    for (LaneMask rest = ranges.lanes; rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      const uint64_t place = ranges.addresses[lane] - kCodeBase;
      if (variable != nullptr && place >= variable->start && place < variable->end) continue;
      variable = VariableBefore(shape_.variables, place);
      if (variable == nullptr || place < variable->end) continue;
      const bool is_in_padding = place < variable->padding_end;
      const bool runs_on = place == variable->end && SomeLaneEndsAt(ranges, ranges.addresses[lane]);
      if (!is_in_padding && !runs_on) continue;
      faults_.Add("out_of_bounds", step.party(), [&](Fault& fault) {
        if (step.operation.unit == Unit::kMemory) fault.lane = lane;
        fault.message = Format("it {} {} of the variable {}, which has {}", VerbOf(ranges),
                               BytesFrom(I64(place - variable->start), ranges.BytesOf(lane)),
                               Demangle(variable->name), variable->end - variable->start);
        fault.suggestion = "Check the index against the array's size.";
        if (is_in_padding) return;
        fault.severity = Severity::kWarning;
        fault.suggestion += " If this lane is meant to use what follows it, nothing is wrong.";
      });
      return is_in_padding;
    }
    return false;
  }

  bool CheckAlignment(const Step& step, const LaneRanges& ranges) {
    const LaneMask misaligned = MisalignedLanes(ranges);
    if (misaligned == 0 || step.operation.unit != Unit::kMemory) return false;
    faults_.Add("out_of_bounds", step.party(), [&](Fault& fault) {
      fault.lane = std::countr_zero(misaligned);
      const uint64_t address = ranges.addresses[*fault.lane];
      const Memory::Buffer* buffer =
          ranges.space == Space::kGlobal ? step.wave.memory->Find(address) : nullptr;
      const std::string_view local = ranges.space == Space::kLds ? "LDS" : "scratch";
      fault.message = Format("it updates {} of {}, but an atomic must be aligned to its {} bytes",
                             BytesFrom(I64(address - (buffer ? buffer->address : 0)), ranges.bytes),
                             buffer ? std::string_view(buffer->name) : local, int{ranges.bytes});
      fault.suggestion = "Look for a cast from a narrower type, or for a packed struct.";
    });
    return true;
  }

  bool CheckStrays(const Step& step, const LaneRanges& ranges) {
    const LaneMask faulty = ranges.stray & ~DiscardedLanes(step, ranges);
    if (faulty == 0) return false;
    const int lane = std::countr_zero(faulty);
    faults_.Add("out_of_bounds", step.party(), [&](Fault& fault) {
      if (step.operation.unit == Unit::kMemory) fault.lane = lane;
      if (ranges.space == Space::kGlobal)
        DescribeGlobal(step, ranges, lane, fault);
      else
        DescribeLocal(step.wave, ranges, lane, fault);
    });
    return true;
  }

  const WorkgroupShape& shape_;
  FaultLog& faults_;
};

}  // namespace

std::unique_ptr<Observer> MakeBoundsCheck(const WorkgroupShape& shape, FaultLog& faults) {
  return std::make_unique<BoundsCheck>(shape, faults);
}

}  // namespace kw::emulator

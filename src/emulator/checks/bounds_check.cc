// Reports accesses outside what was allocated: a buffer, LDS, scratch or the kernel's registers.
//
// Each memory instruction has already marked its stray lanes, in order to leave them out, so this
// only has to judge them and find the words. A lane that a buffer resource's range check drops is
// not stray. Nor is a scalar load that a compiler may have widened past a buffer's end.
//
// Hardware drops a write beyond the workgroup's LDS, and reads zero there. Code generators use that
// to switch a lane off without a branch, by giving it one agreed address far beyond any LDS. Those
// addresses are passed over.
#include <algorithm>

#include "emulator/checks/checks.h"
#include "emulator/state/addresses.h"
#include "support/format.h"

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

void DescribeGlobal(const Memory& memory, const LaneRanges& ranges, int lane, Fault& fault) {
  const uint64_t address = ranges.addresses[lane];
  const Memory::Buffer* buffer = memory.Nearest(address);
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
  fault.suggestion =
      offset < 0 ? "The index is negative. Guard the first elements, and look for an index that "
                   "overflows 32 bits."
                 : "Guard or mask the lanes beyond the last element, and check that the buffer is "
                   "as large as the grid and the other arguments say.";
}

void DescribeLocal(const Wave& wave, const LaneRanges& ranges, int lane, Fault& fault) {
  const bool is_lds = ranges.space == Space::kLds;
  const size_t size = is_lds ? wave.lds.size() : wave.scratch_bytes;
  const int32_t offset = I32(ranges.addresses[lane]);
  fault.message = Format("it {} {} of {}, which has {}", VerbOf(ranges),
                         BytesFrom(offset, ranges.bytes), is_lds ? "LDS" : "scratch", size);
  if (!is_lds) {
    fault.suggestion = "Check the index into the local array, or the depth of the recursion.";
  } else if (offset < 0) {
    fault.suggestion = "The index into the shared array is negative. Guard the first elements.";
  } else {
    fault.suggestion =
        "Check the index against the shared array's size. If the array is extern, the launch must "
        "give enough dynamic LDS.";
  }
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
      if (ranges.stray != 0 && CheckStrays(step, ranges)) return;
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

  // Returns whether it found a fault.
  bool CheckStrays(const Step& step, const LaneRanges& ranges) {
    const LaneMask faulty = ranges.stray & ~DiscardedLanes(step, ranges);
    if (faulty == 0) return false;
    const int lane = std::countr_zero(faulty);
    faults_.Add("out_of_bounds", step.party(), [&](Fault& fault) {
      if (step.operation.unit == Unit::kMemory) fault.lane = lane;
      if (ranges.space == Space::kGlobal)
        DescribeGlobal(*step.wave.memory, ranges, lane, fault);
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

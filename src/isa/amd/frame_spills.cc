// A spill is a store to a fixed slot of the function's frame that a load from that slot reads back:
//
//   scratch_store_dwordx2 off, v[0:1], s32 offset:508
//   ...
//   scratch_load_dwordx2  v[6:7], off, s32 offset:508
//
// Arguments on the stack are only stored or only loaded, so they do not match. The elements of a
// private array can, as in `a[2] = x; a[i] = y; return a[2]`. So where the frame holds an array,
// only two things are sure: saving a register that the function has not yet written is a spill,
// and a function that leaves registers unused has no other spills. Anything else is left open.
//
// SGPRs spill to the lanes of a VGPR, with v_writelane and v_readlane.
#include "isa/amd/frame_spills.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "flow/register_set.h"

namespace kw {
namespace {

// From LLVM's calling convention for AMDGPU functions, which passes arguments in v0 to v31.
constexpr int kStackPointer = kFirstSgpr + 32;
constexpr int kFramePointer = kFirstSgpr + 33;
constexpr int kArgumentVgprs = 32;
constexpr int kSlotBytes = 4;

// The allocator skips v40 to v47, which a function must preserve, until it has no others left.
constexpr int kFirstPreservedVgpr = 40;

// Bytes from the stack or frame pointer.
struct FrameOffset {
  int pointer = 0;  // kStackPointer or kFramePointer.
  int64_t bytes = 0;
  auto operator<=>(const FrameOffset&) const = default;
};

// One register's part of an access.
struct SlotUse {
  FrameOffset slot;
  int register_id = 0;
  auto operator<=>(const SlotUse&) const = default;
};

struct Lane {
  int vgpr = 0;
  int number = 0;
  auto operator<=>(const Lane&) const = default;
};

class FrameScan {
 public:
  explicit FrameScan(const Code& code) : code_(code) {
    const std::vector<uint8_t> msbs = code.VgprMsbs();
    for (int i = 0; i < code.size(); ++i) Step(code[i], msbs[i]);
  }

  FrameSpills Count() const {
    FrameSpills spills;
    spills.sgprs = std::ranges::count_if(
        written_lanes_, [&](const Lane& lane) { return read_lanes_.contains(lane); });
    const int64_t saves = std::ranges::count_if(
        stores_of_unwritten_, [&](const SlotUse& store) { return IsRestored(store); });
    const int64_t read_back = std::ranges::count_if(
        stores_, [&](const SlotUse& store) { return loaded_slots_.contains(store.slot); });
    // A callee that is given an address in the frame may index it.
    const bool has_array = has_indexed_access_ || (makes_calls_ && address_is_taken_);
    spills.vgprs = has_array ? saves : read_back;
    // The stores that were left out could be spills only if registers ran out.
    spills.is_complete = spills.vgprs == read_back || !MayHaveRunOutOfVgprs();
    return spills;
  }

 private:
  // Whether a store saves a register for the caller, and the function loads it back. With an
  // argument x in v0, `a[2] = x; ...; return a[2]` also stores v0 unwritten and loads it back. So a
  // VGPR that can hold an argument counts only if SGPRs spill to it.
  bool IsRestored(const SlotUse& store) const {
    const bool holds_lanes = std::ranges::count(written_lanes_, store.register_id, &Lane::vgpr) > 0;
    return loads_.contains(store) && (store.register_id >= kArgumentVgprs || holds_lanes);
  }

  // The function's limit of VGPRs is not recorded, so this judges by those that it names. One that
  // has run out uses every VGPR up to its limit:
  //
  //   v0-v39 and v48-v50    no: it would have taken v40 before it spilled
  //   v0-v63                perhaps
  //   v0-v29                no: a limit is a multiple of the granule in which VGPRs are allocated
  //   v0-v15                no: no limit is that low
  bool MayHaveRunOutOfVgprs() const {
    constexpr int kSmallestGranule = 4;
    int vgprs = kFirstAgpr;
    while (vgprs > 0 && !named_.Has(vgprs - 1)) --vgprs;
    if (vgprs > kFirstPreservedVgpr) return named_.Has(kFirstPreservedVgpr);
    return vgprs >= SmallestVgprLimit() && vgprs % kSmallestGranule == 0;
  }

  // What the allocator may use at the highest occupancy.
  int SmallestVgprLimit() const {
    constexpr int kRdnaLanesTimesVgprs = 2048;  // 64 in wave32, and 32 in wave64.
    constexpr int kUnifiedVgprs = 32;  // A file that is shared with AGPRs may be split in half.
    constexpr int kGcnVgprs = 24;
    if (code_.family().wave32) return kRdnaLanesTimesVgprs / code_.wave_size();
    return code_.family().agprs == AgprFile::kUnified ? kUnifiedVgprs : kGcnVgprs;
  }

  // `msb` gives the high bits of VGPR numbers above 255: see Operand::FirstUnder.
  void Step(const Instruction& instruction, uint8_t msb) {
    if (instruction.opcode->control == Control::kCall) makes_calls_ = true;
    if (code_.ClassOf(instruction) == InstructionClass::kScratch) {
      AddAccess(instruction, msb);
    } else {
      FollowPointers(instruction);
      AddLane(instruction, msb);
    }
    for (const Operand& operand : instruction.operands()) {
      named_.Add(operand.FirstUnder(msb), operand.count);
      if (operand.is_written) written_.Add(operand.FirstUnder(msb), operand.count);
    }
  }

  void AddLane(const Instruction& instruction, uint8_t msb) {
    if (instruction.operand_count != 2 || instruction.immediate_count != 1) return;
    const std::span<const Operand> operands = instruction.operands();
    const int number = instruction.immediates[0];
    if (instruction.opcode->writes_lane)
      written_lanes_.push_back({operands[0].FirstUnder(msb), number});
    if (instruction.opcode->reads_lane) read_lanes_.insert({operands[1].FirstUnder(msb), number});
  }

  // An offset that is too large for the instruction is first added to the pointer in a spare SGPR:
  //
  //   s_add_i32 s4, s33, 0x2000       ; s4 is 0x2000 bytes from the frame pointer
  //   scratch_store_dword off, v0, s4
  //
  // Any other use of a pointer takes the address of something in the frame.
  void FollowPointers(const Instruction& instruction) {
    std::optional<FrameOffset> source;
    for (const Operand& operand : instruction.operands()) {
      if (operand.is_read && pointers_.contains(operand.first)) source = pointers_[operand.first];
    }
    constexpr int kNoRegister = -1;
    const int destination =
        instruction.HasDestination() ? instruction.operands()[0].first : kNoRegister;
    // Slots are named from the two pointers as they stand after the prologue has moved them.
    if (destination == kStackPointer || destination == kFramePointer) {
      if (source) pointers_[destination] = {.pointer = destination};
      return;
    }
    for (const Operand& operand : instruction.operands()) {
      if (!operand.is_written || !operand.is_scalar()) continue;
      pointers_.erase(pointers_.lower_bound(operand.first),
                      pointers_.lower_bound(operand.first + operand.count));
    }
    if (!source) return;
    const ScalarOp op = instruction.opcode->scalar_op;
    if (op == ScalarOp::kAdd && instruction.immediate_count == 1) {
      pointers_[destination] = {source->pointer, source->bytes + instruction.immediates[0]};
    } else if (op == ScalarOp::kMove) {
      pointers_[destination] = *source;
    } else {
      address_is_taken_ = true;
    }
  }

  void AddAccess(const Instruction& instruction, uint8_t msb) {
    std::vector<Operand> vector_operands;
    std::optional<FrameOffset> base;
    for (const Operand& operand : instruction.operands()) {
      if (!operand.is_scalar()) vector_operands.push_back(operand);
      if (operand.count == 1 && pointers_.contains(operand.first)) base = pointers_[operand.first];
    }
    // A second vector operand is an address.
    if (!base || vector_operands.size() != 1) {
      has_indexed_access_ = true;
      return;
    }
    // The SGPR of a buffer instruction counts the bytes of the whole wave.
    if (instruction.opcode->is_buffer) base->bytes /= code_.wave_size();
    const Operand& data = vector_operands.front();
    for (int part = 0; part < data.count; ++part) {
      const int64_t bytes = base->bytes + instruction.immediates[0] + (int64_t{kSlotBytes} * part);
      const SlotUse use{{base->pointer, bytes}, data.FirstUnder(msb) + part};
      if (instruction.opcode->is_store) {
        stores_.push_back(use);
        if (use.register_id < kFirstSgpr && !written_.Has(use.register_id))
          stores_of_unwritten_.push_back(use);
      } else {
        loads_.insert(use);
        loaded_slots_.insert(use.slot);
      }
    }
  }

  const Code& code_;

  // The registers that hold an address in the frame. s33 does only once the prologue has set it
  // from s32.
  std::map<int, FrameOffset> pointers_{{kStackPointer, {.pointer = kStackPointer}}};

  flow::RegisterSet named_;
  flow::RegisterSet written_;
  std::vector<SlotUse> stores_;
  std::vector<SlotUse> stores_of_unwritten_;  // Those of values that the caller left.
  std::set<SlotUse> loads_;
  std::set<FrameOffset> loaded_slots_;
  std::vector<Lane> written_lanes_;
  std::set<Lane> read_lanes_;
  bool has_indexed_access_ = false;
  bool makes_calls_ = false;
  bool address_is_taken_ = false;
};

}  // namespace

FrameSpills CountFrameSpills(const Code& function) { return FrameScan(function).Count(); }

}  // namespace kw

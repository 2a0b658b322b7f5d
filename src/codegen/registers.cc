// Gives each group of virtual registers its physical ones, by live ranges and with no spilling.
// A group is registers that must lie side by side, such as the four of a buffer descriptor. It is
// fixed if the hardware chooses its place. program.h has groups, and slots, which number the
// registers of all files in one row.
//
// A group lives from its first mention to its last, both included. If it is set before a loop and
// used in it, it lives to the loop's end, since the next iteration needs it again.
//
//   0  v_lshlrev_b32 a, 2, thread_id       group       lives   gets
//   1  .L1:                                thread_id   0-0     v0, where the hardware puts it
//   2  ds_read_b64 b[0:1], a               b           2-3     v[0:1]
//   3  v_add_f32 c, b[0], b[1]             a           0-5     v2
//   4  ds_write_b32 a, c                   c           3-4     v3
//   5  s_cbranch_scc1 .L1
//
// Occupancy depends on the highest register used, so what counts is the peak: the instruction at
// which most registers are live. Above it is instruction 3, with the four of a, b and c. Groups are
// placed in this order, and each takes the lowest registers that are free for its range:
//
// 1. The fixed ones, which have no choice.
// 2. Those that are live at the peak, widest first, so that alignment leaves no holes between them.
// 3. The others in order of their starts, as in a linear scan.
//
// The first two kinds are called early.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "codegen/passes.h"
#include "support/arithmetic.h"

namespace kw::codegen {
namespace {

using Kind = Operand::Kind;

constexpr int kNowhere = -1;

// In positions of instructions.
struct LiveRange {
  bool is_used() const { return start != kNowhere; }
  bool Includes(int position) const { return start <= position && position <= end; }
  bool Overlaps(LiveRange other) const { return start <= other.end && other.start <= end; }

  int start = kNowhere;
  int end = kNowhere;
};

void ExtendOverLoop(std::vector<LiveRange>& ranges, int loop_start, int loop_end) {
  for (LiveRange& range : ranges) {
    if (range.start < loop_start && range.end >= loop_start) range.end = loop_end;
  }
}

// Indexed by the group's number, which a register operand has as its `value`.
std::vector<LiveRange> LiveRangesOf(const Program& program) {
  std::vector<LiveRange> ranges(program.groups().size());
  for (size_t group = 0; group < ranges.size(); ++group) {
    if (program.groups()[group].is_fixed()) ranges[group] = {.start = 0, .end = 0};
  }
  std::vector<int> label_positions(program.label_count(), kNowhere);
  int position = 0;
  for (const Instruction& instruction : program.instructions()) {
    for (const Operand& operand : instruction.operands) {
      if (!operand.is_allocated_kind()) continue;
      LiveRange& range = ranges[operand.value];
      if (!range.is_used()) range.start = position;
      range.end = position;
    }
    if (instruction.unit == Unit::kLabel) label_positions[instruction.label()] = position;
    if (instruction.unit == Unit::kBranch) {
      const int target = label_positions[instruction.label()];
      const bool goes_back = target != kNowhere;
      if (goes_back) ExtendOverLoop(ranges, target, position);
    }
    ++position;
  }
  return ranges;
}

struct RegisterFile {
  Kind kind;
  std::string_view name;  // For the error, in which AGPRs count as vector registers.
  int first_slot;
  int size;
  int most_alignment;  // A group starts at a multiple of its count, or of this if it is less.
};

constexpr RegisterFile kSgprFile{.kind = Kind::kSgpr,
                                 .name = "scalar",
                                 .first_slot = 0,
                                 .size = kSgprCount,
                                 .most_alignment = 4};
constexpr RegisterFile kVgprFile{.kind = Kind::kVgpr,
                                 .name = "vector",
                                 .first_slot = kFirstVgprSlot,
                                 .size = kVgprCount,
                                 .most_alignment = 2};
constexpr RegisterFile kAgprFile{.kind = Kind::kAgpr,
                                 .name = "vector",
                                 .first_slot = kFirstAgprSlot,
                                 .size = kAgprCount,
                                 .most_alignment = 2};

// For the groups of one register file.
class Allocator {
 public:
  Allocator(const RegisterFile& file, const Program& program, const std::vector<LiveRange>& ranges)
      : file_(file), groups_(program.groups()), ranges_(ranges), registers_(file.size) {
    for (int group = 0; group < std::ssize(groups_); ++group) {
      if (groups_[group].kind == file.kind && ranges[group].is_used()) order_.push_back(group);
    }
    peak_ = FindPeak(program.instructions().size());
    std::ranges::sort(order_, {}, [&](int group) { return PriorityOf(group); });
  }

  // Sets each group's first slot. Returns how many registers it used.
  Result<int> Allocate(std::vector<int>& slots) {
    int used = 0;
    for (const int group : order_) {
      const int first = FirstRegisterFor(group);
      used = std::max(used, first + groups_[group].count);
      if (used > file_.size)
        return Fail("it needs more than {} {} registers", file_.size, file_.name);
      Occupy(first, group);
      slots[group] = file_.first_slot + first;
    }
    return used;
  }

 private:
  // When a physical register is taken.
  struct Bookings {
    bool IsFreeFor(LiveRange range) const {
      return free_from <= range.start &&
             std::ranges::none_of(early, [&](LiveRange other) { return range.Overlaps(other); });
    }

    // Early groups come in no order of time, so each range is kept. The others come in order of
    // their starts, so only the last one's end matters.
    std::vector<LiveRange> early;
    int free_from = 0;
  };

  int FindPeak(size_t instruction_count) const {
    // First how the count of live registers changes at each position, and then the count itself.
    std::vector<int> pressure(instruction_count + 1);
    for (const int group : order_) {
      pressure[ranges_[group].start] += groups_[group].count;
      pressure[ranges_[group].end + 1] -= groups_[group].count;
    }
    std::partial_sum(pressure.begin(), pressure.end(), pressure.begin());
    return static_cast<int>(std::ranges::max_element(pressure) - pressure.begin());
  }

  bool IsPlacedEarly(int group) const {
    return groups_[group].is_fixed() || ranges_[group].Includes(peak_);
  }

  // The least goes first. An early group's `widest_first` is negative, which puts it before all the
  // others.
  std::tuple<bool, int, int, int> PriorityOf(int group) const {
    const bool is_movable = !groups_[group].is_fixed();
    const int widest_first = IsPlacedEarly(group) ? -groups_[group].count : 0;
    return {is_movable, widest_first, ranges_[group].start, group};
  }

  // First fit. For four SGPRs, with s1 and s6 taken, `first` goes from 0 to 4 to 8. If there is no
  // room, the group would end beyond the file, which Allocate reports.
  int FirstRegisterFor(int group) const {
    if (groups_[group].is_fixed()) return groups_[group].fixed_slot - file_.first_slot;
    const int count = groups_[group].count;
    const int alignment = std::min(count, file_.most_alignment);
    int first = 0;
    // Each register that is taken moves the candidate past it, until `count` in a row are free.
    for (int number = 0; number < std::min(first + count, file_.size); ++number) {
      if (!registers_[number].IsFreeFor(ranges_[group]))
        first = static_cast<int>(AlignUp(number + 1, alignment));
    }
    return first;
  }

  void Occupy(int first, int group) {
    const LiveRange range = ranges_[group];
    for (int number = first; number < first + groups_[group].count; ++number) {
      if (IsPlacedEarly(group)) {
        registers_[number].early.push_back(range);
      } else {
        registers_[number].free_from = range.end + 1;
      }
    }
  }

  const RegisterFile& file_;
  const std::vector<Program::Group>& groups_;
  const std::vector<LiveRange>& ranges_;
  std::vector<Bookings> registers_;
  std::vector<int> order_;  // The numbers of this file's groups.
  int peak_ = 0;
};

}  // namespace

Result<RegisterCounts> AllocateRegisters(Program& program) {
  const std::vector<LiveRange> ranges = LiveRangesOf(program);
  std::vector<int> slots(ranges.size());
  RegisterCounts counts;
  KW_TRY(counts.sgprs, Allocator(kSgprFile, program, ranges).Allocate(slots));
  KW_TRY(counts.vgprs, Allocator(kVgprFile, program, ranges).Allocate(slots));
  KW_TRY(counts.agprs, Allocator(kAgprFile, program, ranges).Allocate(slots));
  for (Instruction& instruction : program.instructions()) {
    for (Operand& operand : instruction.operands) {
      if (operand.is_allocated_kind()) operand.first += slots[operand.value];
    }
  }
  return counts;
}

}  // namespace kw::codegen

// The loop along k, as a software pipeline. Data goes from memory to registers (stager.h), to LDS,
// to fragments in registers, and into matrix instructions. Those must not stand idle meanwhile.
//
// One tile is in LDS while the next is on its way to registers, and a tile is multiplied in steps.
// A "fragment" is the registers that one read from LDS fills with a lane's share of A or B. A
// "step" multiplies each of a wave's fragments of A by each of B, which covers a part of the tile's
// k.
//
// Once the last step's fragments have been read, LDS is free. So an iteration begins with the last
// step of the tile before, whose matrix instructions hide the exchange of tiles. The example in
// this file is design.h's: f16, with tiles that are 64 deep in k and take two steps, each with two
// fragments of A and two of B. With k = 128 there are two tiles:
//
//                 matrix instructions   between them
//   before                              load tile 0
//   iteration 0   zeros                 write tile 0 to LDS, load tile 1, read step 0
//                 tile 0, step 0        read step 1
//   iteration 1   tile 0, step 1        write tile 1 to LDS, load from an empty buffer, read step 0
//                 tile 1, step 0        read step 1
//   after         tile 1, step 1
//
// Multiplying zeros while it waits for memory, and loading nothing at the end, let one copy of the
// code serve the first and the last iterations too.
#include "gemm/generate/main_loop.h"

#include <algorithm>

#include "gemm/generate/lane_layout.h"
#include "gemm/generate/local_split.h"
#include "gemm/generate/stager.h"
#include "hardware/amd_occupancy.h"

namespace kw::gemm {
namespace {

int64_t WavesPerSimd(const Design& design, int vgprs_beside_accumulators) {
  const AmdUsage usage{.workgroup_size = design.threads(),
                       .vgprs = design.accumulator_registers() + vgprs_beside_accumulators,
                       .lds_bytes = LdsBytesOf(design)};
  return HardwareOccupancy(*design.architecture->target().limits, usage).waves_per_simd;
}

// Whether fragments are double-buffered: 2 if so, else 1. A second set lets reads from LDS run a
// whole step ahead, but it is left out if its registers would lower occupancy. Steps take the sets
// in turn. DepthU is a power of two, so the last step and the next tile's first never share one.
int FragmentSets(const Design& design) {
  constexpr int kOtherVgprs = 20;   // An estimate, for addresses and the like.
  constexpr int kSafetyVgprs = 20;  // Since running out would fail the build.
  if (design.steps() == 1) return 1;
  const int with_one = design.step_registers() + StagingRegisters(design) + kOtherVgprs;
  const int with_two = with_one + design.step_registers();
  if (with_two + design.accumulator_vgprs() + kSafetyVgprs > codegen::kVgprCount) return 1;
  return WavesPerSimd(design, with_two) == WavesPerSimd(design, with_one) ? 2 : 1;
}

// The order of the matrix instructions in one step.
//
// One read from LDS may bring more k than an instruction takes, so a fragment is cut into slots,
// each the input of one instruction. In the example a fragment has 8 halves, in 2 slots of 4. That
// takes k out of order, but in the same way for A and B, so the sum has the same terms.
//
// m changes fastest, then the slot, and then n, so that neighbours add to different accumulators
// where they can:
//
//   number   0  1  2  3  4  5  6  7
//   m        0  1  0  1  0  1  0  1     A's fragments are free after 7 and 8 have been issued.
//   slot     0  0  1  1  0  0  1  1
//   n        0  0  0  0  1  1  1  1     B's are free after 4 and 8.
class StepOrder {
 public:
  struct Entry {
    int m = 0;
    int slot = 0;
    int n = 0;
  };

  explicit StepOrder(const Design& design)
      : along_m_(design.wave_tile[kSideM]),
        along_n_(design.wave_tile[kSideN]),
        slots_(design.read_bytes() / design.instruction.input_bytes()) {}

  int size() const { return along_m_ * slots_ * along_n_; }

  Entry At(int number) const {
    return {.m = number % along_m_,
            .slot = number / along_m_ % slots_,
            .n = number / along_m_ / slots_};
  }

  // How many must have been issued before a fragment may be overwritten.
  int FreeAfter(Side side, int fragment) const {
    if (side == kSideM) return size() - along_m_ + fragment + 1;
    return (fragment + 1) * along_m_ * slots_;
  }

 private:
  int along_m_;
  int along_n_;
  int slots_;
};

struct TimedTask {
  Task emit;
  int not_before = 0;  // A count of the step's matrix instructions.
};

class MainLoop {
 public:
  MainLoop(Program& program, const Design& design, Arguments& arguments, const Work& work)
      : program_(program),
        design_(design),
        order_(design),
        fragment_sets_(FragmentSets(design)),
        last_step_(design.steps() - 1),
        k_left_(work.k_count),
        stagers_{Stager(program, design, kSideM, arguments, work),
                 Stager(program, design, kSideN, arguments, work)} {}

  TileProduct Run() {
    FindMinKForFullTile();
    LoadFirstTile();
    PrepareFragments();
    accumulators_.emplace(program_, design_);

    // `next_k_left` is for the tile that an iteration loads, and `k_left_` for the one it writes.
    const Operand done = program_.NewLabel();
    program_.JumpIf({"s_cmp_le_i32", k_left_, 0}, done);
    const Operand top = program_.Place(program_.NewLabel());
    const Operand next_k_left = program_.Scalar("s_sub_i32", {k_left_, design_.depth});
    RunStep(last_step_, WithReadsOf(0, ExchangeTasks(next_k_left)));
    for (int step = 0; step < last_step_; ++step) RunStep(step, WithReadsOf(step + 1, {}));
    program_.Emit("s_mov_b32", {k_left_, next_k_left});
    program_.JumpIf({"s_cmp_gt_i32", k_left_, 0}, top);
    RunStep(last_step_, {});
    program_.Place(done);

    if (design_.k_parts > 1) SumLocalSplit(program_, design_, *accumulators_, LdsBytesOf(design_));
    return {.accumulators = std::move(*accumulators_),
            .applied_scales = {stagers_[kSideM].scale(), stagers_[kSideN].scale()}};
  }

 private:
  // A workgroup of one wave needs none, since a wave's LDS instructions run in order.
  void Barrier() {
    if (design_.threads() > codegen::kLanes) program_.Emit("s_barrier");
  }

  // A tile counts as full if it can be loaded with no care for the end of k. That takes `depth` of
  // k, and more if its buffer overhangs (stager.h), since those bytes must be in the matrix too.
  // Only a matrix with one line for each k overhangs, and a line has at least one byte. So an
  // overhang of n bytes is within the matrix if n more of k follow the tile. With a depth of 64 and
  // an overhang of 2 bytes, 66 of k are enough.
  void FindMinKForFullTile() {
    min_k_for_full_tile_ = design_.depth;
    for (const Stager& stager : stagers_) {
      if (!stager.overhang_bytes()) continue;
      const Operand needed = program_.Scalar("s_add_u32", {stager.overhang_bytes(), design_.depth});
      min_k_for_full_tile_ = program_.Scalar("s_max_u32", {min_k_for_full_tile_, needed});
    }
  }

  codegen::Condition IsFullTile(Operand k_left) const {
    return {"s_cmp_ge_i32", k_left, min_k_for_full_tile_};
  }

  void LoadFirstTile() {
    program_.Unless(IsFullTile(k_left_), [&] {
      for (Stager& stager : stagers_) stager.EndBufferExactly(k_left_);
    });
    for (Stager& stager : stagers_) stager.LoadTile();
  }

  void PrepareFragments() {
    const Operand byte = FirstInputByte(program_, design_);
    for (const Side side : kBothSides) {
      const Operand row = FirstInputRow(program_, design_, side);
      read_addresses_.emplace_back(program_, design_, side, row, byte);
      fragments_[side].resize(fragment_sets_ * design_.wave_tile[side]);
      for (Operand& fragment : fragments_[side])
        fragment = program_.Vgprs(design_.fragment_registers());
      // These are the zeros that the first iteration multiplies.
      for (int index = 0; index < design_.wave_tile[side]; ++index) {
        const Operand fragment = FragmentOf(side, last_step_, index);
        for (int word = 0; word < fragment.count; ++word)
          program_.Emit("v_mov_b32", {fragment[word], 0});
      }
    }
  }

  // `index` is that of the wave's instruction along `side`.
  Operand FragmentOf(Side side, int step, int index) const {
    const int set = step % fragment_sets_;
    return fragments_[side][(set * design_.wave_tile[side]) + index];
  }

  // Moves the tile in registers to LDS, and starts to load the next.
  std::vector<Task> ExchangeTasks(Operand next_k_left) {
    std::vector<Task> tasks;
    tasks.emplace_back([this, next_k_left] { AdvanceBuffers(next_k_left); });
    tasks.emplace_back([this] { Barrier(); });  // Every wave has read all of the old tile.
    for (Stager& stager : stagers_) stager.AddExchangeTasks(tasks);
    tasks.emplace_back([this] {
      Barrier();  // Every wave has written its share of the new one.
      MendCorners();
    });
    return tasks;
  }

  // Near the end of k there are two more jobs: to cut the buffers short for the next tile, and to
  // clear what the tile in registers has past k. The second is needed only if the first is, so it
  // is nested, and the steady state takes one branch. With a depth of 64 and k = 100:
  //
  //   iteration   k_left_   next_k_left   the buffers hold   the tile in registers
  //   0           100       36            36 of k            stays as it is
  //   1           36        -28           nothing            is cleared from k = 36 on
  void AdvanceBuffers(Operand next_k_left) {
    for (Stager& stager : stagers_) stager.AdvanceToNextTile();
    program_.Unless(IsFullTile(next_k_left), [&] {
      for (Stager& stager : stagers_) stager.EndBufferExactly(next_k_left);
      const codegen::Condition loaded_tile_has_all_k{"s_cmp_ge_i32", next_k_left, 0};
      program_.Unless(loaded_tile_has_all_k, [&] {
        for (Stager& stager : stagers_) stager.ClearPastK(k_left_);
      });
    });
  }

  void MendCorners() {
    const bool elements_are_words =
        BytesOf(design_.type.a) == kWordBytes && BytesOf(design_.type.b) == kWordBytes;
    if (elements_are_words) return;
    program_.Unless(IsFullTile(k_left_), [&] {
      for (Stager& stager : stagers_) stager.MendCorner(k_left_);
      Barrier();
    });
  }

  void ReadFragment(Side side, int step, int index) {
    const int step_bytes = design_.instruction.lanes_along_k() * design_.read_bytes();
    const auto [address, offset] =
        read_addresses_[side].At(index * design_.pitch(side), step * step_bytes);
    program_.Emit(LdsRead(design_.read_bytes()), {FragmentOf(side, step, index), address}, {},
                  offset);
  }

  // `tasks`, and then the reads for `step` in the order in which their registers become free. The
  // last of B's fragments is in use to the end (see StepOrder), so it comes after A's. With one set
  // of fragments, each read must wait until the step before has done with its registers.
  std::vector<TimedTask> WithReadsOf(int step, std::vector<Task> tasks) {
    std::vector<TimedTask> timed;
    timed.reserve(tasks.size() + design_.wave_tile[kSideM] + design_.wave_tile[kSideN]);
    for (Task& task : tasks) timed.push_back({.emit = std::move(task)});
    const auto add_read = [&](Side side, int index) {
      timed.push_back({.emit = [this, side, step, index] { ReadFragment(side, step, index); },
                       .not_before = fragment_sets_ == 1 ? order_.FreeAfter(side, index) : 0});
    };
    const int last_n = design_.wave_tile[kSideN] - 1;
    for (int n = 0; n < last_n; ++n) add_read(kSideN, n);
    for (int m = 0; m < design_.wave_tile[kSideM]; ++m) add_read(kSideM, m);
    add_read(kSideN, last_n);
    return timed;
  }

  void IssueMatrixInstruction(int step, int number) {
    const auto [m, slot, n] = order_.At(number);
    const int slot_registers = design_.instruction.input_bytes() / kWordBytes;
    const Operand a = FragmentOf(kSideM, step, m).Part(slot * slot_registers, slot_registers);
    const Operand b = FragmentOf(kSideN, step, n).Part(slot * slot_registers, slot_registers);
    const Operand accumulator = accumulators_->Of(m, n);
    program_.Emit(design_.instruction.name, {accumulator, a, b, accumulator});
  }

  // Spreads the tasks evenly over the first two thirds of the step's matrix instructions, which
  // leaves the last reads time to arrive. Among 8 instructions, 4 tasks come after 1, 2, 3 and 5 of
  // them.
  void RunStep(int step, const std::vector<TimedTask>& tasks) {
    int issued = 0;
    const auto issue_up_to = [&](int count) {
      for (; issued < count; ++issued) IssueMatrixInstruction(step, issued);
    };
    const auto task_count = static_cast<int>(tasks.size());
    for (int i = 0; i < task_count; ++i) {
      const int even_share = 1 + (2 * order_.size() * i / (3 * task_count));
      issue_up_to(std::max(even_share, tasks[i].not_before));
      tasks[i].emit();
    }
    issue_up_to(order_.size());
    for (LdsAddress& address : read_addresses_) address.ReleaseRegisters();
  }

  Program& program_;
  const Design& design_;
  const StepOrder order_;
  const int fragment_sets_;
  const int last_step_;
  const Operand k_left_;         // From the start of the tile that this iteration writes to LDS.
  Operand min_k_for_full_tile_;  // With this much of k left, a tile needs no care at its edges.

  // These three are by side.
  std::array<Stager, 2> stagers_;
  std::vector<LdsAddress> read_addresses_;
  std::array<std::vector<Operand>, 2> fragments_;

  std::optional<Accumulators> accumulators_;
};

}  // namespace

TileProduct MultiplyTiles(Program& program, const Design& design, Arguments& arguments,
                          const Work& work) {
  return MainLoop(program, design, arguments, work).Run();
}

// After the loop, LocalSplitU sends partial results through the same LDS. It needs room for at
// least one "quad", which is four results, from each thread that sends (local_split.h).
int LdsBytesOf(const Design& design) {
  return std::max(design.lds_tile_bytes(), LocalSplitBytesPerQuad(design));
}

}  // namespace kw::gemm

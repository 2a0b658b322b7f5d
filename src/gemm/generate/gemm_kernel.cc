// A GEMM kernel finds its tile (work.cc), multiplies it (main_loop.cc) and writes the results. This
// file has that last part, which depends on how many slices the launch has split k into:
//
//   one slice                      The accumulators go through the epilogue to D.
//   several, and a second kernel   They go to the workspace, and sum_kernel.cc does the rest.
//   several, in this kernel        They go to the workspace. The wave that is last to do so for its
//                                  part of the tile adds up all the slices, and runs the epilogue.
#include "codegen/arithmetic.h"
#include "codegen/buffer.h"
#include "gemm/generate/epilogue.h"
#include "gemm/generate/kernels.h"
#include "gemm/generate/lane_layout.h"
#include "gemm/generate/main_loop.h"
#include "gemm/generate/workspace.h"

namespace kw::gemm {
namespace {

class ResultWriter {
 public:
  ResultWriter(Program& program, const Design& design, Arguments& arguments, const Work& work,
               const TileProduct& product)
      : program_(program),
        design_(design),
        arguments_(arguments),
        work_(work),
        product_(product),
        columns_{.tile = work.tile} {
    columns_.first = FirstResultColumn(program, design);
    first_row_ = FirstResultRow(program, design);
    for (int n = 0; n < design.wave_tile[kSideN]; ++n) {
      for (int block = 0; block < design.blocks[kSideN]; ++block)
        columns_.distances.push_back(DistanceTo(kSideN, n, block));
    }
  }

  void Run() {
    const codegen::Condition is_unsplit{"s_cmp_eq_u32", work_.slice_count, 1};
    program_.Unless(is_unsplit, [&] {
      StoreSlice();
      if (design_.sums_slices) {
        EndUnlessLastSlice();
      } else {
        program_.Emit("s_endpgm");
      }
    });
    // A kernel that sums its slices has the workspace as "d", and D as another argument.
    const Epilogue::Settings settings{
        .output = arguments_.Load(design_.sums_slices ? "final_d" : "d"),
        .is_prescaled = {design_.is_prescaled(kSideM), design_.is_prescaled(kSideN)}};
    Epilogue epilogue(program_, design_.type, arguments_, columns_, settings);
    std::optional<Workspace> workspace;
    if (design_.sums_slices) workspace.emplace(OpenWorkspace());
    ForEachRowGroup([&](const Quads& values, Operand row) {
      if (workspace)
        program_.Unless(is_unsplit, [&] { workspace->Sum(values, row, work_.slice_count); });
      epilogue.Finish(values, row);
    });
  }

 private:
  // From the lane's first row or column to that in one block of one of its wave's instructions.
  int DistanceTo(Side side, int instruction, int block) const {
    return (instruction * design_.pitch(side)) + (block * design_.instruction.size);
  }

  // A lane has 1 quad in a block of 16 by 16. In one of 32 by 32 it has 4, which are 8 rows apart.
  int quads_per_block() const {
    return design_.instruction.accumulator_registers() / design_.instruction.blocks / kQuad;
  }

  // Runs `body` on a copy of each row group: the lane's quads that share their four rows. In
  // design.h's example there are two, 32 rows apart, and each has two columns.
  //
  // The epilogue is long, so it is in a loop and the kernel has it only once. Registers cannot be
  // indexed, so each iteration starts with a tree of branches that leads to the right copying.
  void ForEachRowGroup(const std::function<void(const Quads& values, Operand row)>& body) {
    const int count = design_.wave_tile[kSideM] * design_.blocks[kSideM] * quads_per_block();
    const Quads values = columns_.NewQuads(program_);
    const Operand row = program_.Vgprs();
    const Operand group = count > 1 ? program_.Scalar("s_mov_b32", {0}) : Operand();
    const Operand top = program_.Place(program_.NewLabel());
    CopyOneOf(0, count, group, values, row);
    body(values, row);
    if (count == 1) return;
    program_.Emit("s_add_u32", {group, group, 1});
    program_.JumpIf({"s_cmp_lt_u32", group, count}, top);
  }

  // A binary search for `group`, from `first` up to but not including `end`.
  void CopyOneOf(int first, int end, Operand group, const Quads& values, Operand row) {
    if (end - first == 1) return CopyRowGroup(first, values, row);
    const int middle = (first + end) / 2;
    program_.IfElse(
        {"s_cmp_ge_u32", group, middle}, [&] { CopyOneOf(middle, end, group, values, row); },
        [&] { CopyOneOf(first, middle, group, values, row); });
  }

  // An instruction's accumulators hold one block after another, with those along m changing
  // fastest.
  void CopyRowGroup(int group, const Quads& values, Operand row) {
    const int quad = group % quads_per_block();
    const int block_m = group / quads_per_block() % design_.blocks[kSideM];
    const int m = group / quads_per_block() / design_.blocks[kSideM];
    const int rows_between_quads = design_.instruction.size / quads_per_block();
    const int distance = DistanceTo(kSideM, m, block_m) + (quad * rows_between_quads);
    program_.Emit("v_add_u32", {row, distance, first_row_});
    for (int column = 0; column < std::ssize(values); ++column) {
      const int n = column / design_.blocks[kSideN];
      const int block_n = column % design_.blocks[kSideN];
      const int block = (block_n * design_.blocks[kSideM]) + block_m;
      const int first_register = kQuad * ((block * quads_per_block()) + quad);
      const Operand source = product_.accumulators.Of(m, n).Part(first_register, kQuad);
      for (int i = 0; i < kQuad; ++i) ReadAccumulator(program_, values[column][i], source[i]);
    }
  }

  Workspace OpenWorkspace() {
    const Operand address = arguments_.Load("d");
    const std::string_view modifiers =
        design_.sums_slices ? design_.architecture->coherent_modifiers : "";
    return {program_, columns_, arguments_, address, AccumulatorTypeOf(design_.type), modifiers};
  }

  // A second kernel applies both scales, since its name cannot say that one already has been. So
  // that is undone. A scale of 0 has no inverse, and needs none.
  std::vector<Operand> InversesOfAppliedScales() {
    std::vector<Operand> inverses;
    if (design_.sums_slices) return inverses;
    for (const Operand& scale : product_.applied_scales) {
      if (!scale) continue;
      const Operand magnitude = WithoutSignBit(program_, scale);
      const Operand divisor = program_.Select({"s_cmp_eq_u32", magnitude, 0}, 1.0F, scale);
      inverses.push_back(program_.Vector("v_rcp_f32", {divisor}));
    }
    return inverses;
  }

  void StoreSlice() {
    Workspace workspace = OpenWorkspace();
    workspace.GoToSlice(work_.slice);
    const std::vector<Operand> inverses = InversesOfAppliedScales();
    ForEachRowGroup([&](const Quads& values, Operand row) {
      for (const Operand& inverse : inverses) {
        for (const Operand& quad : values) {
          for (int i = 0; i < kQuad; ++i) program_.Emit("v_mul_f32", {quad[i], inverse, quad[i]});
        }
      }
      workspace.Store(values, row);
    });
  }

  // Each wave shares a counter with the same wave of the other slices, and none waits for another.
  // buffer_atomic_inc returns the old count, and wraps after the limit that it is given. With 3
  // slices the waves get 0, 1 and 2. The last goes on, and has left the counter at 0 for the next
  // launch.
  void EndUnlessLastSlice() {
    constexpr int kFirstLane = 1;
    const Operand counters = BufferAt(program_, arguments_.Load("synchronizer"));
    program_.Emit("s_mov_b32", {SizeOfBuffer(counters), kSynchronizerWords * kWordBytes});
    const Operand first_counter = Multiply(program_, work_.tile_number, design_.waves_per_part());
    const Operand wave =
        program_.Vector("v_lshrrev_b32", {codegen::kLaneBits, program_.thread_id()});
    const Operand offset =
        program_.Vector("v_add_lshl_u32", {first_counter, wave, codegen::Log2(kWordBytes)});
    const Operand limit = program_.Scalar("s_sub_u32", {work_.slice_count, 1});
    const Operand limit_then_count = program_.Vector("v_mov_b32", {limit});

    program_.Emit("s_waitcnt", {}, "vmcnt(0)");  // The slice must be stored before it is counted.
    program_.Emit("s_mov_b64", {Operand::Exec(), kFirstLane});
    program_.Emit("buffer_atomic_inc", {limit_then_count, offset, counters, 0},
                  design_.architecture->returning_modifiers);
    program_.Emit("s_mov_b64", {Operand::Exec(), codegen::kAllLanes});
    const Operand earlier_slices = program_.Scalar("v_readfirstlane_b32", {limit_then_count});
    program_.EndIf({"s_cmp_lg_u32", earlier_slices, limit});
  }

  Program& program_;
  const Design& design_;
  Arguments& arguments_;
  const Work& work_;
  const TileProduct& product_;
  LaneColumns columns_;
  Operand first_row_;
};

}  // namespace

Program GemmKernel(const Design& design, const ArgumentLayout& layout) {
  Program program;
  Arguments arguments(program, layout);
  const Work work = AssignWork(program, design, arguments);
  const TileProduct product = MultiplyTiles(program, design, arguments, work);
  ResultWriter(program, design, arguments, work, product).Run();
  return program;
}

}  // namespace kw::gemm

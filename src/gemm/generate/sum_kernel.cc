// The second kernel of split-K. The runtime chooses how many workgroups there are, but not what
// each does, so the waves share out tiles among themselves: of W waves, wave w takes w, w + W and
// so on.
//
// A tile has one quad for each lane. It is as tall as suits m, so that the skinny problems that
// split-K is for keep most lanes busy:
//
//   m           row bits   tile
//   up to 16    2          16 rows by 16 columns
//   33 to 64    4          64 by 4
//   over 128    6          256 by 1
//
// The row bits are the low ones of a lane's number, and choose its quad. The rest choose its
// column.
#include "codegen/arithmetic.h"
#include "gemm/generate/epilogue.h"
#include "gemm/generate/kernels.h"
#include "gemm/generate/workspace.h"

namespace kw::gemm {
namespace {

using codegen::kLaneBits;

constexpr int kWavesPerWorkgroup = kSumThreads / codegen::kLanes;
constexpr int kQuadBits = codegen::Log2(kQuad);

// As many as the runtime starts for this problem.
Operand CountWorkgroups(Program& program, Arguments& arguments, int width) {
  const Operand m = arguments.Load("m");
  const Operand n = arguments.Load("n");
  const Operand batches = arguments.Load("batch");
  const Operand matrix_elements = Multiply(program, m, n);
  const Operand elements = Multiply(program, matrix_elements, batches);
  return DivideUp(program, elements, kSumThreads * width);
}

// Within its problem.
Operand WorkgroupNumber(Program& program, Arguments& arguments, bool is_grouped, int width) {
  if (!is_grouped) return program.workgroup_id(0);
  const Operand table = arguments.Load("table");
  return arguments.FindProblem(program.workgroup_id(0), table, /*is_user_table=*/{},
                               [&] { return CountWorkgroups(program, arguments, width); });
}

// The bits that the number of m's last quad has, but at least 2 and at most 6.
Operand RowBitsFor(Program& program, Operand m) {
  constexpr int kLeastRows = 16;
  Operand last_row = program.Scalar("s_sub_u32", {m, 1});
  last_row = program.Scalar("s_or_b32", {last_row, kLeastRows - 1});
  const Operand leading_zeros = program.Scalar("s_flbit_i32_b32", {last_row});
  const Operand bits = program.Scalar("s_sub_u32", {kWordBits - kQuadBits, leading_zeros});
  return program.Scalar("s_min_u32", {bits, kLaneBits});
}

struct TileOfWave {
  LaneColumns columns;
  Operand row;
};

// Tiles are numbered along m, then along n, and then by batch. The wave ends if there is no such
// tile.
TileOfWave LocateTile(Program& program, Arguments& arguments, Operand number) {
  const PerSide matrix_size{arguments.Load("m"), arguments.Load("n")};
  const Operand batches = arguments.Load("batch");
  const Operand row_bits = RowBitsFor(program, matrix_size[kSideM]);
  PerSide log2_tile_size;
  log2_tile_size[kSideM] = program.Scalar("s_add_u32", {row_bits, kQuadBits});
  log2_tile_size[kSideN] = program.Scalar("s_sub_u32", {kLaneBits, row_bits});

  PerSide tile_size;
  PerSide index;
  Operand quotient = number;
  for (const Side side : kBothSides) {
    tile_size[side] = program.Scalar("s_lshl_b32", {1, log2_tile_size[side]});
    const Operand last_element = program.Scalar("s_sub_u32", {matrix_size[side], 1});
    const Operand last_tile = program.Scalar("s_lshr_b32", {last_element, log2_tile_size[side]});
    const Operand tile_count = program.Scalar("s_add_u32", {last_tile, 1});
    const codegen::Division division = Divide(program, quotient, tile_count);
    index[side] = division.remainder;
    quotient = division.quotient;
  }
  const Operand batch = quotient;
  program.EndIf({"s_cmp_ge_u32", batch, batches});

  const Operand lane = VectorField(program, program.thread_id(), {.first = 0, .width = kLaneBits});
  const Tile tile = TileAt(program, index, tile_size, matrix_size, batch);
  const Operand column = program.Vector("v_lshrrev_b32", {row_bits, lane});
  const Operand quad = program.Vector("v_bfe_u32", {lane, 0, row_bits});
  const Operand row = program.Vector("v_lshlrev_b32", {kQuadBits, quad});
  return {.columns = {.tile = tile, .first = column, .distances = {0}}, .row = row};
}

}  // namespace

Program SumKernel(const ProblemType& type, Type bias_type, int width,
                  const ArgumentLayout& layout) {
  Program program;
  Arguments arguments(program, layout);
  const Operand workgroup = WorkgroupNumber(program, arguments, type.is_grouped, width);
  const Operand workgroups = CountWorkgroups(program, arguments, width);
  const Operand waves = Multiply(program, workgroups, kWavesPerWorkgroup);
  const Operand first_thread = program.Scalar("v_readfirstlane_b32", {program.thread_id()});
  const Operand wave_in_workgroup = program.Scalar("s_lshr_b32", {first_thread, kLaneBits});
  const Operand tile_number =
      MultiplyAdd(program, workgroup, kWavesPerWorkgroup, wave_in_workgroup);

  const Operand top = program.Place(program.NewLabel());
  const auto [columns, row] = LocateTile(program, arguments, tile_number);
  const Quads values = columns.NewQuads(program);
  Workspace workspace(program, columns, arguments, arguments.Load("workspace"),
                      AccumulatorTypeOf(type), /*modifiers=*/{});
  workspace.Sum(values, row, arguments.Load("split_k"));
  Epilogue epilogue(program, type, arguments, columns,
                    {.output = arguments.Load("d"), .bias_type = bias_type});
  epilogue.Finish(values, row);
  program.Emit("s_add_u32", {tile_number, tile_number, waves});
  program.Emit("s_branch", {top});
  return program;
}

}  // namespace kw::gemm

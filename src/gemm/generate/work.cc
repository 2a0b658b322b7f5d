// The runtime starts one workgroup for each batch, slice of k and tile, and gives it only a number.
// That is taken apart, with the tile changing fastest and the batch slowest:
//
//   number = (batch * slices + slice) * tiles + tile
//
// With 15 tiles and 2 slices, number 52 is tile 7 of slice 1 of batch 1.
//
// Any order of tiles gives the right result, so the order only serves the caches. Workgroups that
// run together should share rows of A and of B, and GatherOnChiplets and TileIndexOf see to that.
//
// A grouped GEMM runs several problems in one launch. Their arguments are in a table, which either
// the runtime or its user fills in, and the number above counts from the problem's first workgroup.
#include "gemm/generate/work.h"

#include "codegen/arithmetic.h"

namespace kw::gemm {
namespace {

using codegen::Bits;
using codegen::Division;

// The fields of packed arguments, which runtime/launch.cc draws.
constexpr Bits kSliceCountField{.first = 0, .width = 14};
constexpr Bits kVersion0SliceCountField{.first = 0, .width = 8};
constexpr Bits kVersion0MappingField{.first = 8, .width = 8};
constexpr Bits kChipletCountField{.first = 16, .width = 6};
constexpr Bits kArgumentKindField{.first = kArgumentKindBit, .width = 2};
constexpr Bits kUserTableField{.first = kArgumentKindBit + 1, .width = 1};  // TableForm::kUsers.

struct Grid {
  PerSide matrix_size;
  PerSide tile_counts;
  Operand tiles_per_batch;
  Operand tiles_in_all_batches;
};

class Assigner {
 public:
  Assigner(Program& program, const Design& design, Arguments& arguments)
      : program_(program), design_(design), arguments_(arguments) {}

  Work Assign() {
    if (design_.may_get_pointers) TrapOnBatchOfPointers();
    ReadSettings();
    Operand number = design_.type.is_grouped ? FindProblem() : program_.workgroup_id(0);
    const Operand k = arguments_.Load("k");
    const Operand alpha = arguments_.Load("alpha");
    const Grid grid = MeasureGrid();
    if (design_.arguments.version == 0 && !design_.type.is_grouped) number = FlattenGrid(grid);
    if (chiplet_count_) GatherOnChiplets(number, CountWorkgroups(grid));

    const auto [batch_and_slice, tile_in_batch] = Divide(program_, number, grid.tiles_per_batch);
    const auto [batch, slice] = Divide(program_, batch_and_slice, slice_count_);
    const PerSide index = TileIndexOf(tile_in_batch, grid.tile_counts);
    const PerSide tile_size{design_.tile(kSideM), design_.tile(kSideN)};
    Work work{.tile = TileAt(program_, index, tile_size, grid.matrix_size, batch),
              .slice = slice,
              .slice_count = slice_count_};

    // Split-K needs a place in the workspace for each problem, which a user's table does not give.
    if (is_user_table_) UnsplitIf({"s_cmp_lg_u32", is_user_table_, 0}, slice);
    if (design_.sums_slices) {
      work.tile_number = MultiplyAdd(program_, batch, grid.tiles_per_batch, tile_in_batch);
      UnsplitIf({"s_cmp_gt_u32", grid.tiles_in_all_batches, MostSynchronizedTiles()}, slice);
    }
    SliceK(KToMultiply(k, alpha), work);
    return work;
  }

 private:
  // A runtime may pass each matrix as an array of pointers, one for each batch, and says so in the
  // top bits of `gemm_count`. These kernels know only strided batches, and would store their
  // results over D's array.
  void TrapOnBatchOfPointers() {
    constexpr int kPointersKind = 3;
    constexpr int kAbortTrap = 2;
    const Operand header = arguments_.Load("gemm_count");
    const Operand kind = ScalarField(program_, header, kArgumentKindField);
    program_.Unless({"s_cmp_lg_u32", kind, kPointersKind}, [&] {
      program_.Emit("s_trap", {kAbortTrap});
      program_.Emit("s_endpgm");
    });
  }

  // Where the settings are depends on the solution's KernArgsVersion:
  //
  //   version   slice count       workgroup mapping             chiplet count
  //   0         split word        split word, or else it is 1   none
  //   1         split word        all of the mapping word       none
  //   2 on      split word        its low 16 bits, signed       mapping word
  void ReadSettings() {
    const int64_t version = design_.arguments.version;
    const Operand split_word = arguments_.Load("split_k_and_stagger");
    Bits slice_count_field = kSliceCountField;
    if (version == 0 && design_.arguments.takes_mapping) {
      mapping_ = ScalarField(program_, split_word, kVersion0MappingField);
      slice_count_field = kVersion0SliceCountField;
    } else if (version == 0) {
      mapping_ = 1;
    } else if (version == 1) {
      mapping_ = arguments_.Load("workgroup_mapping");
    } else {
      const Operand mapping_word = arguments_.Load("workgroup_mapping");
      chiplet_count_ = ScalarField(program_, mapping_word, kChipletCountField);
      mapping_ = program_.Scalar("s_sext_i32_i16", {mapping_word});
    }
    const Operand stated_slices = ScalarField(program_, split_word, slice_count_field);
    slice_count_ = program_.Scalar("s_max_u32", {stated_slices, 1});
  }

  Grid MeasureGrid() {
    Grid grid;
    grid.matrix_size[kSideM] = arguments_.Load("m");
    grid.matrix_size[kSideN] = arguments_.Load("n");
    const Operand batches = arguments_.Load("batch");
    for (const Side side : kBothSides)
      grid.tile_counts[side] = DivideUp(program_, grid.matrix_size[side], design_.tile(side));
    grid.tiles_per_batch = Multiply(program_, grid.tile_counts[kSideM], grid.tile_counts[kSideN]);
    grid.tiles_in_all_batches = Multiply(program_, grid.tiles_per_batch, batches);
    return grid;
  }

  Operand CountWorkgroups(const Grid& grid) {
    return Multiply(program_, grid.tiles_in_all_batches, slice_count_);
  }

  // Version 0 launches a grid of tiles along m, by tiles along n times slices, by batches.
  Operand FlattenGrid(const Grid& grid) {
    const Operand columns_before =
        Multiply(program_, program_.workgroup_id(2), grid.tile_counts[kSideN]);
    const Operand column =
        MultiplyAdd(program_, columns_before, slice_count_, program_.workgroup_id(1));
    return MultiplyAdd(program_, column, grid.tile_counts[kSideM], program_.workgroup_id(0));
  }

  // Returns the workgroup's number within its problem.
  Operand FindProblem() {
    const Operand header = arguments_.Load("gemm_count");
    const Operand table = arguments_.Load("table");
    is_user_table_ = ScalarField(program_, header, kUserTableField);
    // The runtime's own table starts with a word for each problem, which we have no need of. The
    // header is the count of problems, under two bits for the table's form, which the shift drops.
    const Operand prefix_bytes =
        program_.Scalar("s_lshl_b32", {header, codegen::Log2(codegen::kWordBytes)});
    const Operand skipped = program_.Select({"s_cmp_lg_u32", is_user_table_, 0}, 0, prefix_bytes);
    Advance(program_, table, skipped);
    return arguments_.FindProblem(program_.workgroup_id(0), table, is_user_table_,
                                  [&] { return CountWorkgroups(MeasureGrid()); });
  }

  // The hardware deals workgroups out to its chiplets (XCDs) in turn, and each has its own L2. This
  // changes `number` so that each chiplet has consecutive ones. Of 10 workgroups on 4 chiplets,
  // each chiplet has 2 and the first two have one more:
  //
  //   chiplet   0       1       2     3
  //   before    0 4 8   1 5 9   2 6   3 7
  //   after     0 1 2   3 4 5   6 7   8 9
  void GatherOnChiplets(Operand number, Operand workgroups) {
    program_.Unless({"s_cmp_le_u32", chiplet_count_, 1}, [&] {
      const auto [share, left_over] = Divide(program_, workgroups, chiplet_count_);
      const auto [turn, chiplet] = Divide(program_, number, chiplet_count_);
      const Operand by_equal_shares = MultiplyAdd(program_, chiplet, share, turn);
      const Operand extras_before = program_.Scalar("s_min_u32", {chiplet, left_over});
      program_.Emit("s_add_u32", {number, by_equal_shares, extras_before});
    });
  }

  // Tiles are taken in bands of as many columns as WorkGroupMapping says, and across a band before
  // down it. The last band may be narrower. For 3 tiles along m, 5 along n and a mapping of 2:
  //
  //   0 1 |  6  7 | 12
  //   2 3 |  8  9 | 13
  //   4 5 | 10 11 | 14
  //
  // A negative mapping asks for bands of rows, which is the same with m and n swapped.
  PerSide TileIndexOf(Operand number, const PerSide& tile_counts) {
    const auto [rows, columns] = SwappedIfMappingIsNegative(tile_counts);
    Operand band_width = program_.Scalar("s_abs_i32", {mapping_});
    band_width = program_.Scalar("s_max_u32", {band_width, 1});
    band_width = program_.Scalar("s_min_u32", {band_width, columns});
    const Operand tiles_per_band = Multiply(program_, band_width, rows);
    const auto [band, number_in_band] = Divide(program_, number, tiles_per_band);

    const Operand first_column = Multiply(program_, band, band_width);
    const Operand columns_left = program_.Scalar("s_sub_u32", {columns, first_column});
    const Operand own_band_width = program_.Scalar("s_min_u32", {columns_left, band_width});
    const auto [row, column_in_band] = Divide(program_, number_in_band, own_band_width);
    const Operand column = program_.Scalar("s_add_u32", {first_column, column_in_band});
    return SwappedIfMappingIsNegative({row, column});
  }

  PerSide SwappedIfMappingIsNegative(const PerSide& pair) {
    const codegen::Condition is_negative{"s_cmp_lt_i32", mapping_, 0};
    const Operand first = program_.Select(is_negative, pair[kSideN], pair[kSideM]);
    const Operand second = program_.Select(is_negative, pair[kSideM], pair[kSideN]);
    return {first, second};
  }

  // A kernel that sums its own slices counts the finished ones in the synchroniser, a buffer of
  // fixed size, with a counter for each wave of each tile. The kernel must check that they fit,
  // because the runtime's check leaves out the batch. The problems of a group all get the same
  // buffer, so they cannot use it at all.
  int MostSynchronizedTiles() const {
    return design_.type.is_grouped ? 0 : kSynchronizerWords / design_.waves_per_part();
  }

  // Turns split-K off: the first slice does all of k, and the workgroups of the others end.
  void UnsplitIf(const codegen::Condition& condition, Operand slice) {
    program_.Compare(condition);
    program_.Emit("s_cselect_b32", {slice_count_, 1, slice_count_});
    program_.EndIf({"s_cmp_ge_u32", slice, slice_count_});
  }

  // With an alpha of zero, A and B may be null, and must not be read.
  Operand KToMultiply(Operand k, Operand alpha) {
    if (design_.type.compute == Type::kF32) alpha = WithoutSignBit(program_, alpha);
    return program_.Select({"s_cmp_eq_u32", alpha, 0}, 0, k);
  }

  // Each slice gets the same number of the main loop's iterations, while k lasts. With a depth of
  // 64, k = 200 takes 4, so each of 3 slices gets 2. They start at 0, 128 and 256, with counts of
  // 128, 72 and -56.
  void SliceK(Operand k, Work& work) {
    const Operand iterations = DivideUp(program_, k, design_.depth);
    program_.Unless({"s_cmp_eq_u32", slice_count_, 1}, [&] {
      const Division share = Divide(program_, iterations, slice_count_);
      program_.Compare({"s_cmp_lg_u32", share.remainder, 0});
      program_.Emit("s_addc_u32", {iterations, share.quotient, 0});  // SCC rounds it up.
    });
    const Operand k_per_slice = iterations;  // In the same register.
    program_.Emit("s_mul_i32", {k_per_slice, iterations, design_.depth});
    work.k_start = Multiply(program_, work.slice, k_per_slice);
    const Operand k_left = program_.Scalar("s_sub_i32", {k, work.k_start});
    work.k_count = program_.Scalar("s_min_i32", {k_left, k_per_slice});
  }

  Program& program_;
  const Design& design_;
  Arguments& arguments_;
  Operand slice_count_;
  Operand mapping_;        // WorkGroupMapping.
  Operand chiplet_count_;  // WorkGroupMappingXCC. Empty before version 2 of the arguments.
  Operand is_user_table_;  // Empty unless the GEMM is grouped.
};

}  // namespace

Work AssignWork(Program& program, const Design& design, Arguments& arguments) {
  return Assigner(program, design, arguments).Assign();
}

Tile TileAt(Program& program, const PerSide& index, const PerSide& tile_size,
            const PerSide& matrix_size, Operand batch) {
  Tile tile{.batch = batch};
  for (const Side side : kBothSides) {
    tile.origin[side] = Multiply(program, index[side], tile_size[side]);
    const Operand rest = program.Scalar("s_sub_u32", {matrix_size[side], tile.origin[side]});
    tile.extent[side] = program.Scalar("s_min_u32", {rest, tile_size[side]});
  }
  return tile;
}

}  // namespace kw::gemm

// Split-K's partial results: dense m by n matrices of raw accumulators. All the batches of slice 0
// come first, then those of slice 1, and so on.
#pragma once

#include "gemm/generate/tile_view.h"

namespace kw::gemm {

// One tile, in any slice. `row` is as for TileView.
class Workspace {
 public:
  // It changes the registers of `address`.
  Workspace(Program& program, const LaneColumns& columns, Arguments& arguments, Operand address,
            Type type, std::string_view modifiers);

  void GoToSlice(Operand slice);
  void Store(const Quads& quads, Operand row) { view_.Store(quads, row, type_); }

  // Sets `totals` to the sum of all slices, which are added in order.
  void Sum(const Quads& totals, Operand row, Operand slice_count);

 private:
  Program& program_;
  const LaneColumns& columns_;
  Type type_;

  // Making these emits code, in this order.
  Operand m_;
  Operand matrix_elements_;
  Operand batches_;
  TileView view_;
  Operand address_in_first_slice_;
};

}  // namespace kw::gemm

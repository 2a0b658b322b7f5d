// Which of a tile's elements each thread holds. Within a wave the matrix instruction decides that.
// The bits of a thread's number are, from the highest:
//
//             of the wave                      of the lane
//   inputs    part of k, along n, along m      k, block along n, block along m, row
//   results   the same                         quad of rows, column
//
// The last field is as wide as the instruction's size needs, and a field with one value has no
// bits.
//
// In design.h's example, thread 83 is binary 0 1 01 0011: lane 19 of the second wave along m and
// the first along n. It reads A from row 19 and B from row 3, both from byte 16. Its first quad of
// results is rows 20 to 23 of column 3.
//
// Each function emits a VGPR with the thread's first such place in the tile.
#pragma once

#include "codegen/program.h"
#include "gemm/generate/design.h"

namespace kw::gemm {

codegen::Operand FirstInputRow(codegen::Program& program, const Design& design, Side side);
codegen::Operand FirstInputByte(codegen::Program& program, const Design& design);  // In that row.
codegen::Operand FirstResultRow(codegen::Program& program, const Design& design);
codegen::Operand FirstResultColumn(codegen::Program& program, const Design& design);

}  // namespace kw::gemm

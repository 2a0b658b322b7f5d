#include "gemm/generate/lane_layout.h"

#include "codegen/arithmetic.h"

namespace kw::gemm {
namespace {

using codegen::Bits;
using codegen::kLaneBits;
using codegen::Log2;
using codegen::Operand;
using codegen::Program;

// Of two fields side by side from bit `first`, the lower for m and the higher for n.
Bits FieldOf(Side side, int first, const std::array<int, 2>& counts) {
  const int bits_below = side == kSideN ? Log2(counts[kSideM]) : 0;
  return {.first = first + bits_below, .width = Log2(counts[side])};
}

// The wave's first row along m, or its first column along n.
Operand WaveOrigin(Program& program, const Design& design, Side side) {
  const Bits wave_field = FieldOf(side, kLaneBits, design.waves);
  return VectorField(program, program.thread_id(), wave_field, Log2(design.span(side)));
}

// That, plus the lowest field of the lane's number.
Operand PlaceInFirstBlock(Program& program, const Design& design, Side side) {
  const Operand origin = WaveOrigin(program, design, side);
  return program.Vector("v_and_or_b32", {program.thread_id(), design.instruction.size - 1, origin});
}

}  // namespace

Operand FirstInputRow(Program& program, const Design& design, Side side) {
  const Operand row = PlaceInFirstBlock(program, design, side);
  if (design.blocks[side] == 1) return row;
  const int size_bits = Log2(design.instruction.size);
  const Operand block =
      VectorField(program, program.thread_id(), FieldOf(side, size_bits, design.blocks));
  program.Emit("v_lshl_or_b32", {row, block, size_bits, row});
  return row;
}

Operand FirstInputByte(Program& program, const Design& design) {
  const MatrixInstruction& instruction = design.instruction;
  const Bits k_field{.first = Log2(instruction.size) + Log2(instruction.blocks),
                     .width = Log2(instruction.lanes_along_k())};
  const Operand byte =
      VectorField(program, program.thread_id(), k_field, Log2(design.read_bytes()));
  if (design.k_parts == 1) return byte;
  const Operand part =
      program.Vector("v_lshrrev_b32", {Log2(design.threads_per_part()), program.thread_id()});
  const int part_bytes = design.lds_row_bytes() / design.k_parts;
  program.Emit("v_lshl_or_b32", {byte, part, Log2(part_bytes), byte});
  return byte;
}

Operand FirstResultRow(Program& program, const Design& design) {
  const int size_bits = Log2(design.instruction.size);
  const Operand quad = VectorField(program, program.thread_id(),
                                   {.first = size_bits, .width = kLaneBits - size_bits});
  const Operand origin = WaveOrigin(program, design, kSideM);
  return program.Vector("v_lshl_or_b32", {quad, Log2(kQuad), origin});
}

Operand FirstResultColumn(Program& program, const Design& design) {
  return PlaceInFirstBlock(program, design, kSideN);
}

}  // namespace kw::gemm

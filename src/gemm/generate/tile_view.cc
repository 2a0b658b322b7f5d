#include "gemm/generate/tile_view.h"

#include "codegen/arithmetic.h"
#include "codegen/buffer.h"

namespace kw::gemm {

Quads LaneColumns::NewQuads(Program& program) const {
  Quads quads(distances.size());
  for (Operand& quad : quads) quad = program.Vgprs(kQuad);
  return quads;
}

TileView::TileView(Program& program, const LaneColumns& columns, const MatrixInMemory& matrix)
    : program_(program),
      columns_(columns),
      type_(matrix.type),
      element_bytes_(BytesOf(matrix.type)),
      modifiers_(matrix.modifiers) {
  const Tile& tile = columns.tile;
  const Operand last_column = program.Scalar("s_sub_u32", {tile.extent[kSideN], 1});
  Operand elements =
      MultiplyAdd(program, last_column, matrix.leading_dimension, tile.extent[kSideM]);
  elements = program.Select({"s_cmp_eq_u64", matrix.address, 0}, 0, elements);
  Advance(program, matrix.address, tile.batch, matrix.batch_stride, element_bytes_);
  Advance(program, matrix.address, tile.origin[kSideN], matrix.leading_dimension, element_bytes_);
  Advance(program, matrix.address, tile.origin[kSideM], /*stride=*/1, element_bytes_);
  buffer_ = BufferAt(program, matrix.address);
  program.Emit("s_mul_i32", {SizeOfBuffer(buffer_), elements, element_bytes_});
  column_stride_bytes_ = Multiply(program, matrix.leading_dimension, element_bytes_);
}

// A column past the edge must fall outside the buffer, but with a large leading dimension its
// offset could pass 2^32 and wrap round into it. So columns are clamped to the extent: with an
// extent of 2, columns 2, 3 and 63 all get the offset of column 2.
TileView::Offsets TileView::OffsetsOf(Operand row) {
  Offsets offsets;
  offsets.reserve(columns_.distances.size());
  for (const int distance : columns_.distances) {
    Operand column = columns_.first;
    if (distance != 0) column = program_.Vector("v_add_u32", {distance, column});
    const Operand offset = program_.Vector("v_min_u32", {columns_.tile.extent[kSideN], column});
    program_.Emit("v_mul_lo_u32", {offset, column_stride_bytes_, offset});
    program_.Emit("v_lshl_add_u32", {offset, row, codegen::Log2(element_bytes_), offset});
    offsets.push_back(offset);
  }
  return offsets;
}

codegen::Condition TileView::EdgeCutsQuad() {
  const Operand rows_left_over =
      program_.Scalar("s_and_b32", {columns_.tile.extent[kSideM], kQuad - 1});
  return {"s_cmp_lg_u32", rows_left_over, 0};
}

void TileView::Load(const Quads& quads, Operand row, Type to) {
  const Offsets offsets = OffsetsOf(row);
  program_.IfElse(
      EdgeCutsQuad(), [&] { LoadElements(quads, offsets, to); },
      [&] { LoadQuads(quads, offsets, to); });
}

// Narrow elements are widened in place. They are loaded into the quad's last registers and widened
// into its first ones first, so none is overwritten before it is read. For four halves, a to d:
//
//   register    0   1   2     3
//   loaded      -   -   a b   c d
//   widened     a   b   c     d
void TileView::LoadQuads(const Quads& quads, const Offsets& offsets, Type to) {
  const int quad_bytes = kQuad * element_bytes_;
  const int packed_words = quad_bytes / kWordBytes;
  const int elements_per_word = kWordBytes / element_bytes_;
  const auto packed_part = [&](Operand quad) {
    return quad.Part(kQuad - packed_words, packed_words);
  };
  for (size_t column = 0; column < quads.size(); ++column) {
    const Operand packed = packed_part(quads[column]);
    program_.Emit(BufferLoad(quad_bytes), {packed, offsets[column], buffer_, 0}, modifiers_);
  }
  for (const Operand& quad : quads) {
    for (int i = 0; i < kQuad; ++i) {
      const Operand word = packed_part(quad)[i / elements_per_word];
      Widen(program_, quad[i], word, i % elements_per_word, type_, to);
    }
  }
}

void TileView::LoadElements(const Quads& quads, const Offsets& offsets, Type to) {
  for (size_t column = 0; column < quads.size(); ++column) {
    for (int i = 0; i < kQuad; ++i) {
      program_.Emit(BufferLoad(element_bytes_), {quads[column][i], offsets[column], buffer_, 0},
                    modifiers_, i * element_bytes_);
    }
  }
  for (const Operand& quad : quads) {
    for (int i = 0; i < kQuad; ++i) Widen(program_, quad[i], quad[i], /*index=*/0, type_, to);
  }
}

void TileView::Store(const Quads& quads, Operand row, Type from) {
  Quads packed;
  packed.reserve(quads.size());
  for (const Operand& quad : quads) packed.push_back(Narrow(program_, quad, from, type_));
  const Offsets offsets = OffsetsOf(row);
  EnableLanesInMatrix(row, /*index=*/0);
  program_.IfElse(
      EdgeCutsQuad(), [&] { StoreElements(packed, offsets, row); },
      [&] { StoreQuads(packed, offsets); });
  program_.Emit("s_mov_b64", {Operand::Exec(), codegen::kAllLanes});
}

// Leaves on only the lanes where `row + index` is within the tile's extent.
void TileView::EnableLanesInMatrix(Operand row, int index) {
  Operand limit = columns_.tile.extent[kSideM];
  if (index != 0) limit = program_.Scalar("s_sub_i32", {limit, index});
  program_.Emit("v_cmp_gt_i32", {Operand::Vcc(), limit, row});
  program_.Emit("s_mov_b64", {Operand::Exec(), Operand::Vcc()});
}

void TileView::StoreQuads(const Quads& packed, const Offsets& offsets) {
  for (size_t column = 0; column < packed.size(); ++column) {
    program_.Emit(BufferStore(kQuad * element_bytes_),
                  {packed[column], offsets[column], buffer_, 0}, modifiers_);
  }
}

// EXEC is already set for the first element, and each further one can only turn lanes off.
void TileView::StoreElements(const Quads& packed, const Offsets& offsets, Operand row) {
  for (int index = 0; index < kQuad; ++index) {
    if (index > 0) EnableLanesInMatrix(row, index);
    for (size_t column = 0; column < packed.size(); ++column)
      StoreElement(packed[column], index, offsets[column]);
  }
}

// A store takes its data from byte 0 of a register, or in its d16_hi form from byte 2. So bytes 1
// and 3 are first shifted down by one.
void TileView::StoreElement(Operand packed, int index, Operand offset) {
  const int byte = index * element_bytes_;
  Operand word = packed[byte / kWordBytes];
  if (byte % 2 != 0) word = program_.Vector("v_lshrrev_b32", {kByteBits, word});
  std::string_view store = BufferStore(element_bytes_);
  const bool is_in_high_half = byte % kWordBytes >= 2;
  if (is_in_high_half)
    store = element_bytes_ == 1 ? "buffer_store_byte_d16_hi" : "buffer_store_short_d16_hi";
  program_.Emit(store, {word, offset, buffer_, 0}, modifiers_, byte);
}

}  // namespace kw::gemm

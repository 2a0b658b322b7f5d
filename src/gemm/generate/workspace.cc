#include "gemm/generate/workspace.h"

#include "codegen/arithmetic.h"
#include "codegen/buffer.h"

namespace kw::gemm {

Workspace::Workspace(Program& program, const LaneColumns& columns, Arguments& arguments,
                     Operand address, Type type, std::string_view modifiers)
    : program_(program),
      columns_(columns),
      type_(type),
      m_(arguments.Load("m")),
      matrix_elements_(Multiply(program, m_, arguments.Load("n"))),
      batches_(arguments.Load("batch")),
      view_(program, columns,
            {.type = type,
             .address = address,
             .leading_dimension = m_,
             .batch_stride = matrix_elements_,
             .modifiers = modifiers}),
      address_in_first_slice_(program.Scalar("s_mov_b64", {AddressOfBuffer(view_.buffer())})) {}

void Workspace::GoToSlice(Operand slice) {
  const Operand address = AddressOfBuffer(view_.buffer());
  program_.Emit("s_mov_b64", {address, address_in_first_slice_});
  const Operand matrices_before = Multiply(program_, slice, batches_);
  Advance(program_, address, matrices_before, matrix_elements_, BytesOf(type_));
}

// A lane with one column would have only one load in flight, so it takes four slices in each
// iteration. Those past the last are read from an empty buffer, and add 0: for 6 slices, the second
// iteration loads 4, 5 and two of zeros.
void Workspace::Sum(const Quads& totals, Operand row, Operand slice_count) {
  const int slices_per_iteration = totals.size() == 1 ? 4 : 1;
  const Operand buffer_size = SizeOfBuffer(view_.buffer());
  const Operand true_size = program_.Scalar("s_mov_b32", {buffer_size});
  for (const Operand& quad : totals) {
    for (int i = 0; i < kQuad; ++i) program_.Emit("v_mov_b32", {quad[i], 0});
  }
  const Operand slice = program_.Scalar("s_mov_b32", {0});
  const codegen::Condition slice_exists{"s_cmp_lt_u32", slice, slice_count};

  const Operand top = program_.Place(program_.NewLabel());
  std::vector<Quads> loaded_slices(slices_per_iteration);
  for (Quads& loaded : loaded_slices) {
    GoToSlice(slice);
    program_.Compare(slice_exists);
    program_.Emit("s_cselect_b32", {buffer_size, true_size, 0});
    loaded = columns_.NewQuads(program_);
    view_.Load(loaded, row, type_);
    program_.Emit("s_add_u32", {slice, slice, 1});
  }
  for (const Quads& loaded : loaded_slices) {
    for (size_t column = 0; column < totals.size(); ++column) {
      const Operand total = totals[column];
      for (int i = 0; i < kQuad; ++i)
        program_.Emit(AddOf(type_), {total[i], total[i], loaded[column][i]});
    }
  }
  program_.JumpIf(slice_exists, top);
  program_.Emit("s_mov_b32", {buffer_size, true_size});
}

}  // namespace kw::gemm

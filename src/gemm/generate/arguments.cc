#include "gemm/generate/arguments.h"

#include <algorithm>

#include "codegen/arithmetic.h"

namespace kw::gemm {

Operand Arguments::ByTableForm(int64_t in_runtimes, int64_t in_users) {
  if (!is_user_table_) return in_runtimes;
  return program_.Select({"s_cmp_lg_u32", is_user_table_, 0}, in_users, in_runtimes);
}

Operand Arguments::LoadAt(Operand address, Operand offset, int64_t bytes) {
  const bool is_pointer = bytes == Argument::kPointerBytes;
  const Operand value = program_.Sgprs(is_pointer ? 2 : 1);
  program_.Emit(is_pointer ? "s_load_dwordx2" : "s_load_dword", {value, address, offset});
  return value;
}

Operand Arguments::Load(std::string_view name) {
  const auto in_record = std::ranges::find(layout_.record, name, &Argument::name);
  if (in_record == layout_.record.end()) {
    const Argument& argument = *std::ranges::find(layout_.launch, name, &Argument::name);
    return LoadAt(program_.arguments(), argument.offset, argument.size);
  }
  const int64_t users_offset = UserArgumentOffset(name).value_or(in_record->offset);
  Operand offset = in_record->offset;
  if (users_offset != in_record->offset) offset = ByTableForm(in_record->offset, users_offset);
  return LoadAt(record_, offset, in_record->size);
}

Operand Arguments::LoadThrough(std::string_view name, Operand otherwise) {
  const Operand pointer = Load(name);
  const Operand value = program_.Scalar("s_mov_b32", {otherwise});
  program_.Unless({"s_cmp_eq_u64", pointer, 0},
                  [&] { program_.Emit("s_load_dword", {value, pointer, 0}); });
  return value;
}

Operand Arguments::FindProblem(Operand workgroup, Operand table, Operand is_user_table,
                               const std::function<Operand()>& count_workgroups) {
  constexpr int kProblemCountMask = (1 << kArgumentKindBit) - 1;
  record_ = table;
  is_user_table_ = is_user_table;
  const Argument& last = layout_.record.back();
  const Operand record_bytes = ByTableForm(last.offset + last.size, kUserArgumentBytes);
  const Operand number = program_.Scalar("s_mov_b32", {workgroup});
  const Operand header = Load("gemm_count");
  const Operand problems_left = program_.Scalar("s_and_b32", {header, kProblemCountMask});

  const Operand found = program_.NewLabel();
  const Operand next_problem = program_.Place(program_.NewLabel());
  program_.EndIf({"s_cmp_eq_u32", problems_left, 0});
  const Operand workgroups = count_workgroups();
  program_.JumpIf({"s_cmp_lt_u32", number, workgroups}, found);
  program_.Emit("s_sub_u32", {number, number, workgroups});
  program_.Emit("s_sub_u32", {problems_left, problems_left, 1});
  Advance(program_, record_, record_bytes);
  program_.Emit("s_branch", {next_problem});
  program_.Place(found);
  return number;
}

}  // namespace kw::gemm

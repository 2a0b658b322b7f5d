// A kernel's arguments, at the places that the model of the runtime gives them (runtime/launch.cc).
#pragma once

#include "codegen/program.h"
#include "gemm/runtime/launch.h"

namespace kw::gemm {

using codegen::Operand;
using codegen::Program;

struct ArgumentLayout {
  std::vector<Argument> launch;  // What the kernel is started with.
  std::vector<Argument> record;  // For a grouped GEMM, what a table holds for each problem.
};

class Arguments {
 public:
  Arguments(Program& program, const ArgumentLayout& layout) : program_(program), layout_(layout) {}

  // Into new SGPRs, which the caller may change. Each call loads it again, so it takes no register
  // in between. The layout must have the name.
  Operand Load(std::string_view name);

  // The number that a pointer argument leads to, or `otherwise` if it is null.
  Operand LoadThrough(std::string_view name, Operand otherwise);

  // For a grouped GEMM: walks the table to the problem that `workgroup` belongs to, whose arguments
  // Load then gives, and returns the workgroup's number within it. If the problems have 4, 6 and 2
  // workgroups, workgroup 7 is number 3 of the second. A workgroup beyond them all ends here.
  //
  // `is_user_table` is not 0 if the table has the form TableForm::kUsers, and is empty if it never
  // has. `count_workgroups` emits the count for the problem that Load is giving.
  Operand FindProblem(Operand workgroup, Operand table, Operand is_user_table,
                      const std::function<Operand()>& count_workgroups);

 private:
  // `in_runtimes` or `in_users`, by the form of the table.
  Operand ByTableForm(int64_t in_runtimes, int64_t in_users);
  Operand LoadAt(Operand address, Operand offset, int64_t bytes);

  Program& program_;
  const ArgumentLayout& layout_;
  Operand record_;  // The address of this problem's.
  Operand is_user_table_;
};

}  // namespace kw::gemm

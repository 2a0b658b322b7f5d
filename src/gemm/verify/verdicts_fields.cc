#include "gemm/verify/verdicts.h"

namespace kw::gemm {

using enum Origin;

RecordFields<SolutionVerdict> SolutionVerdict::Fields() {
  static constexpr auto kFields = std::to_array<Field<SolutionVerdict>>({
      Bind<&SolutionVerdict::index>(
          {.name = "index", .description = "The solution's index in the library."}),
      Bind<&SolutionVerdict::architecture>(
          {.name = "architecture",
           .description = "The architecture that the solution is for.",
           .may_be_empty = true}),
      Bind<&SolutionVerdict::logic_index>(
          {.name = "logic_index", .description = "The solution's number in its logic file."}),
      Bind<&SolutionVerdict::kernel_name>(
          {.name = "kernel_name", .description = "The solution's kernel."}),
      Bind<&SolutionVerdict::file_path>(
          {.name = "file_path",
           .description = "The code object that the runtime would load the kernel from."}),
      Bind<&SolutionVerdict::status>(
          {.name = "status",
           .origin = kMeasured,
           .description =
               "How the solution fared in the emulator. One that is skipped has no verdict."}),
      Bind<&SolutionVerdict::case_count>(
          {.name = "case_count",
           .origin = kMeasured,
           .description = "How many launches a solution that passed was tried with."}),
      Bind<&SolutionVerdict::id>(
          {.name = "id",
           .origin = kMeasured,
           .description =
               "The kind of fault, such as wrong_result, missing_wait or out_of_bounds."}),
      Bind<&SolutionVerdict::message>(
          {.name = "message",
           .origin = kMeasured,
           .description = "What went wrong, or why the solution was skipped."}),
      Bind<&SolutionVerdict::failing_case>({.name = "case",
                                            .origin = kMeasured,
                                            .description = "The problem that showed the fault."}),
      Bind<&SolutionVerdict::failing_kernel>(
          {.name = "failing_kernel",
           .origin = kMeasured,
           .description =
               "The kernel that was running at the fault, which may be a support kernel."}),
      Bind<&SolutionVerdict::address>(
          {.name = "address",
           .origin = kMeasured,
           .description = "Where the instruction at fault is in its code object."}),
      Bind<&SolutionVerdict::instruction>(
          {.name = "instruction", .origin = kMeasured, .description = "The instruction at fault."}),
  });
  return {.name = "GemmVerdict", .fields = kFields, .key = "index"};
}

RecordFields<VerifyReport> VerifyReport::Fields() {
  static constexpr auto kFields = std::to_array<Field<VerifyReport>>({
      Bind<&VerifyReport::passed>(
          {.name = "passed",
           .origin = kMeasured,
           .description = "How many solutions gave right results in every case."}),
      Bind<&VerifyReport::failed>({.name = "failed",
                                   .origin = kMeasured,
                                   .description = "How many solutions showed a fault."}),
      Bind<&VerifyReport::skipped>({.name = "skipped",
                                    .origin = kMeasured,
                                    .description = "How many solutions could not be tried."}),
      Bind<&VerifyReport::solutions>({.name = "solutions",
                                      .origin = kMeasured,
                                      .description = "The verdict on each solution."}),
      Bind<&VerifyReport::problems>(
          {.name = "problems",
           .origin = kDerived,
           .description = "The inputs that could not be read, or not all of them."}),
  });
  return {.name = "GemmVerification", .fields = kFields, .leading_table = "solutions"};
}

}  // namespace kw::gemm

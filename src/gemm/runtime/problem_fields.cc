#include "gemm/runtime/problem.h"
#include "model/vocabularies.h"

namespace kw::gemm {

using enum Origin;

RecordFields<ProblemSummary> ProblemSummary::Fields() {
  static constexpr auto kFields = std::to_array<Field<ProblemSummary>>({
      Bind<&ProblemSummary::m>({.name = "m", .unit = "elements", .description = "The rows of D."}),
      Bind<&ProblemSummary::n>(
          {.name = "n", .unit = "elements", .description = "The columns of D."}),
      Bind<&ProblemSummary::batch>(
          {.name = "batch", .description = "How many products of this size one call makes."}),
      Bind<&ProblemSummary::k>(
          {.name = "k",
           .unit = "elements",
           .description = "The length of the sum that makes each element of D."}),
      Bind<&ProblemSummary::transposes>(
          {.name = "transposes",
           .description = "Whether A and B are transposed: NN, NT, TN or TT.",
           .may_be_empty = true,
           .values = kTransposeNames}),
      Bind<&ProblemSummary::types>(
          {.name = "types",
           .description = "The types of A, B and D, and then what A and B are multiplied as, if "
                          "that is not the usual type.",
           .may_be_empty = true}),
      Bind<&ProblemSummary::epilogue>(
          {.name = "epilogue",
           .description = "What is asked for beyond a plain GEMM, in the words of --epilogue."}),
      Bind<&ProblemSummary::beta>({.name = "beta", .description = "The factor of C."}),
  });
  return {.name = "GemmProblem", .fields = kFields};
}

}  // namespace kw::gemm

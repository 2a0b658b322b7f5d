// `gemm list`, `explain`, `check` and `prune`.
#pragma once

#include "gemm/catalogue/library.h"
#include "gemm/explanation.h"
#include "gemm/results.h"
#include "gemm/runtime/problem.h"

namespace kw::gemm {

// Which GPUs and problem types the user means. What is empty is open.
struct Choice {
  bool Admits(const Offer& offer) const;

  std::vector<std::string> architectures;
  std::optional<int64_t> compute_units;
  std::vector<std::string> transposes;
  std::vector<ProblemType> types;
};

Listing List(const Library& library, const Choice& choice, int jobs);

// `size` has the sizes, beta and workspace. Its types and transposes come from `choice`, or else
// from the library. `epilogue` has words for AddEpilogue.
Result<SizeExplanation> ExplainSize(Library& library, const Choice& choice, const GemmProblem& size,
                                    const std::vector<std::string>& epilogue);

Result<LogExplanation> ExplainLog(Library& library, const Choice& choice,
                                  const std::vector<LoggedProblem>& logged);

Result<CheckReport> Check(const Library& library, int jobs);

struct PruneRequest {
  std::string input;
  std::string output;
  Choice choice;
  std::vector<LoggedProblem> logged;
};
Result<PruneReport> Prune(const Library& library, const PruneRequest& request);

// The kernels of a code object, without decoding any.
Report KernelsOf(const std::string& code_object);

}  // namespace kw::gemm

// The kernels that the runtime, hipBLASLt of October 2024, launches for a solution, with their
// grids and arguments. A solution is one entry of its catalogue: a GEMM kernel and settings for it.
#pragma once

#include <span>

#include "gemm/catalogue/stored_solution.h"
#include "gemm/runtime/call.h"
#include "gemm/runtime/problem.h"

namespace kw::gemm {

struct LaunchPlan {
  int64_t split_k = 1;
  int64_t workspace_bytes = 0;
  std::vector<Call> calls;
  std::string unmodelled;  // What is missing from the above, and why.
};

// Fails if the solution lacks what a launch needs.
Result<LaunchPlan> PlanLaunch(const StoredSolution& solution, const GemmProblem& problem,
                              const Device& device);

// A grouped GEMM runs all of its problems in one launch. Each kernel is started with a header,
// which points to a table in memory with each problem's own arguments. This gives those for one
// problem, as the calls that it would have alone. It also serves a problem that is in no group.
Result<LaunchPlan> PlanMember(const StoredSolution& solution, std::span<const GemmProblem> group,
                              size_t member, const Device& device);

// Who filled in the table. The kernel finds this in the top bits of `gemm_count`.
enum class TableForm : uint8_t { kRuntimes = 1, kUsers = 2 };
inline constexpr int kArgumentKindBit = 30;

// The headers of a group's GEMM kernel and of its kernel that adds up slices, in that order.
Result<LaunchPlan> PlanGroupHeaders(const StoredSolution& solution,
                                    std::span<const GemmProblem> group, const Device& device,
                                    TableForm form, int64_t workgroups);

// Of the kernel that adds up split-K's slices. Each of its threads takes `width` elements.
std::string SumKernelName(const ProblemType& type, Type bias_type, int64_t unrolled_slices,
                          int64_t width);

}  // namespace kw::gemm

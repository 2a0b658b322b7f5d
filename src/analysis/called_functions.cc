#include "analysis/called_functions.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "kernels/common_figures.h"
#include "model/findings/diagnosis.h"

namespace kw {
namespace {

// Tells apart the functions of one name. NVIDIA compiles one anew for each kernel that calls it.
using FunctionKey = std::tuple<std::string, std::string, std::string, Count>;

FunctionKey KeyOf(const CalledFunction& function, const Kernel& caller) {
  return {caller.file_path, caller.member, function.name,
          caller.is_nvidia() ? caller.index : std::nullopt};
}

// Calls `visit` with each matching function once, and with the first kernel that reaches it.
template <typename Visit>
void ForEachMatch(const KernelSelector& selector, const KernelList& kernels, const Visit& visit) {
  std::set<FunctionKey> seen;
  for (const auto& kernel : kernels) {
    if (!kernel->called_functions) continue;
    for (const CalledFunction& function : *kernel->called_functions) {
      if (selector.MayMatch(function.name) && seen.insert(KeyOf(function, *kernel)).second)
        visit(function, *kernel);
    }
  }
}

// A saved report and PTX hold only the function's size.
std::unique_ptr<Kernel> RecordOf(const CalledFunction& function, const Kernel& caller) {
  const std::shared_ptr<const Kernel> read =
      function.record != nullptr ? function.record : NewFunctionRecord(function.name, caller);
  auto record = std::make_unique<Kernel>(*read);
  if (!record->instruction_count) record->instruction_count = function.instruction_count;
  record->index = caller.index;
  record->file_path = caller.file_path;
  record->member = caller.member;
  record->architecture = caller.architecture;
  SetFindings(*record);
  return record;
}

}  // namespace

bool SelectCalledFunctions(const Query& query, Scanner& scanner, Depth depth, Report& report) {
  if (!query.selector || query.selector->index()) return false;
  const KernelSelector& selector = *query.selector;
  bool matches_a_kernel = false;
  ForEachList(report, [&](const auto& records) {
    for (const auto& record : records)
      matches_a_kernel = matches_a_kernel || selector.MayMatch(record->kernel_name);
  });
  if (matches_a_kernel) return false;

  std::vector<Kernel*> callers;
  ForEachMatch(selector, report.kernels, [&](const CalledFunction&, Kernel& caller) {
    if (query.MayRun(caller) && (callers.empty() || callers.back() != &caller))
      callers.push_back(&caller);
  });
  if (callers.empty()) return false;
  scanner.Deepen(callers, depth, report.problems);
  query.KeepArchitectures(report);

  KernelList functions;
  ForEachMatch(selector, report.kernels, [&](const CalledFunction& function, const Kernel& caller) {
    functions.push_back(RecordOf(function, caller));
  });
  selector.PreferExact<Kernel>({&functions});
  report.kernels = std::move(functions);
  return true;
}

}  // namespace kw

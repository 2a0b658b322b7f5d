#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/scanner.h"
#include "model/record_query.h"

namespace kw {

// What `analyze` and `diff` both ask of their inputs.
struct Query {
  ScanOptions scan;
  std::vector<std::string> architectures;
  std::optional<KernelSelector> selector;
  std::optional<Condition> filter;
  std::optional<Condition> fail_on;
  bool allow_unknown = false;
  bool deep = false;

  // A scanner that goes as deep as the conditions and `at_least` need, and decodes only kernels
  // that might be selected.
  Scanner MakeScanner(Depth at_least = Depth::kCounts) const;

  // Applies `architectures` and `selector`. A selector that matches none of some kernels is a usage
  // error.
  Status Narrow(Report& report) const;

  // Applies only `architectures`, and only to compiled kernels.
  void KeepArchitectures(Report& report) const;

  // False only for a kernel that `architectures` is sure to leave out.
  bool MayRun(const Kernel& kernel) const;

  Status CheckConditionsApply(const Report& report) const;

  // It is a usage error if the gate rests on a field that only the other vendor's kernels have.
  Status CheckGateSuitsVendor(const Report& report) const;

  // An empty gate for `fail_on`, if there is one.
  std::optional<Gate> OpenGate(const Report& report) const;
};

// It is a usage error if the report has records, and none of them has all of `fields`.
Status CheckApplies(std::string_view option, const std::vector<const AnyField*>& fields,
                    const Report& report);

}  // namespace kw

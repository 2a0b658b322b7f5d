// What the comparisons of every kind of record share.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/diff_report.h"

namespace kw {

template <typename Record>
std::vector<FieldChange> ChangedFields(std::span<const Field<Record>> fields, const Record& old,
                                       const Record& current) {
  std::vector<FieldChange> changes;
  for (const Field<Record>& field : fields) {
    if (field.trend == Trend::kIgnored) continue;
    FieldChange change{&field, field.Get(old), field.Get(current)};
    // A value that one side does not hold has not been seen to change.
    if (change.old_value.is_null() || change.new_value.is_null() ||
        change.old_value == change.new_value)
      continue;
    if (field.trend != Trend::kNeutral)
      change.is_better = (Compare(change.new_value, change.old_value) > 0) ==
                         (field.trend == Trend::kHigherIsBetter);
    changes.push_back(std::move(change));
  }
  return changes;
}

inline std::vector<const Finding*> FindingsOnlyIn(const std::vector<Finding>& findings,
                                                  const std::vector<Finding>& others) {
  std::vector<const Finding*> only;
  for (const Finding& finding : findings) {
    if (std::ranges::find(others, finding.id, &Finding::id) == others.end())
      only.push_back(&finding);
  }
  return only;
}

}  // namespace kw

// Records that readers pass over or lose are counted, each under the name of its kind, so that a
// report can say what its figures leave out. A new kind takes an enumerator here, and a row in
// skipped.cc.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/field.h"
#include "model/finding.h"

namespace kw {

// In the order of a report: the most severe first.
enum class SkipKind : uint8_t {
  kDamagedJsonRecord,
  kGpuEventWithoutTime,
  kShortRow,
  kRowAfterFault,
  kNamelessRow,
  kUnreadableValue,
  kRecordOfAnotherRun,
  kCountersInJson,
  kHostEventWithoutTime,
  kCallWithoutCorrelation,
  kNamelessRange,
  kUnusedTraceEvent,
  kCounterWithoutValue,
  kDuplicateCounter,
  kDuplicateHeadings,
  kLineBetweenRows,
  kDuplicateFile,
  kEarlierBuildStage,
  kSpecialFile,
  kUnrelatedFile,
  kUnrelatedMember,
};
inline constexpr size_t kSkipKindCount = static_cast<size_t>(SkipKind::kUnrelatedMember) + 1;

// How many records of one kind were skipped.
struct SkippedRecords {
  std::string name;
  Severity severity = Severity::kNote;
  int64_t count = 0;
  std::string description;

  static RecordFields<SkippedRecords> Fields();
};

// A count for each kind. Adding is cheap enough for a loop over a trace's events.
class SkipCounts {
 public:
  void Add(SkipKind kind, int64_t count = 1) { counts_[static_cast<size_t>(kind)] += count; }
  void Add(const SkipCounts& other);

  int64_t operator[](SkipKind kind) const { return counts_[static_cast<size_t>(kind)]; }

  // The kinds that occurred, in the order of SkipKind.
  std::vector<SkippedRecords> List() const;

 private:
  std::array<int64_t, kSkipKindCount> counts_{};
};

}  // namespace kw

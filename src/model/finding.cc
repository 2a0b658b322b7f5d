#include "model/finding.h"

#include <algorithm>

#include "support/text.h"

namespace kw {

RecordFields<Finding> Finding::Fields() {
  using enum Origin;
  static constexpr auto kFields = std::to_array<Field<Finding>>({
      Bind<&Finding::id>({.name = "id",
                          .origin = kDerived,
                          .description = "The kind of finding. It is the same in every release.",
                          .may_be_empty = true}),
      Bind<&Finding::severity>(
          {.name = "severity", .origin = kDerived, .description = "How much it matters."}),
      Bind<&Finding::message>({.name = "message",
                               .origin = kDerived,
                               .description = "What was found, for people.",
                               .may_be_empty = true}),
      Bind<&Finding::evidence>(
          {.name = "evidence",
           .origin = kDerived,
           .description = "The figures behind the message. Each kind of finding has its own."}),
      Bind<&Finding::suggestion>({.name = "suggestion",
                                  .origin = kDerived,
                                  .description = "What to try next.",
                                  .may_be_empty = true}),
  });
  return {.name = "Finding", .fields = kFields};
}

void AddFinding(std::vector<Finding>& findings, Finding finding) {
  const auto place = std::ranges::upper_bound(findings, finding.severity, {}, &Finding::severity);
  findings.insert(place, std::move(finding));
}

Value StoreFindings(const std::vector<Finding>& findings) {
  Value::List stored;
  for (const Finding& finding : findings) {
    stored.emplace_back(Value::Object{{"id", finding.id},
                                      {"severity", NameOf(finding.severity)},
                                      {"message", finding.message},
                                      {"evidence", finding.evidence},
                                      {"suggestion", finding.suggestion}});
  }
  return stored;
}

std::vector<Finding> LoadFindings(const Value& stored) {
  std::vector<Finding> findings;
  for (const Value& item : stored.list()) {
    Finding& finding = findings.emplace_back(Finding{.id = PlainText(item["id"]),
                                                     .message = PlainText(item["message"]),
                                                     .evidence = item["evidence"],
                                                     .suggestion = PlainText(item["suggestion"])});
    for (const Severity severity : {Severity::kError, Severity::kWarning}) {
      if (item["severity"].text() == NameOf(severity)) finding.severity = severity;
    }
  }
  return findings;
}

std::vector<std::string> FindingIds(std::span<const Finding> findings,
                                    std::span<const Finding> more) {
  std::vector<std::string> ids;
  ids.reserve(findings.size() + more.size());
  for (const Finding& finding : findings) ids.push_back(finding.id);
  for (const Finding& finding : more) ids.push_back(finding.id);
  return ids;
}

std::string_view SearchWordsFor(std::string_view finding_id) {
  if (IsOneOf(finding_id, {"spills", "spill_in_loop", "scratch_in_loop", "local_memory"}))
    return "register spilling launch bounds";
  if (IsOneOf(finding_id, {"near_occupancy_step", "low_occupancy", "cannot_launch"}))
    return "occupancy registers shared memory";
  if (IsOneOf(finding_id, {"uncoalesced_access", "narrow_loads"}))
    return "coalesced global memory access";
  if (IsOneOf(finding_id, {"stall_after_load", "latency_bound"}))
    return "hide memory latency pipelining";
  if (finding_id == "bank_conflicts") return "shared memory bank conflicts";
  if (finding_id == "divergence") return "warp divergence control flow";
  return finding_id == "host_bound" ? "graphs launch overhead" : "";
}

}  // namespace kw

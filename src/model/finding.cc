#include "model/finding.h"

#include <algorithm>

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

Value FindingIds(const std::vector<Finding>& findings, const Value& stored) {
  Value::List ids;
  for (const Finding& finding : findings) ids.emplace_back(finding.id);
  for (const Value& item : stored.list()) ids.push_back(item["id"]);
  return ids;
}

}  // namespace kw

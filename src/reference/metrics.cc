#include "reference/metrics.h"

#include <algorithm>

#include "model/document.h"
#include "model/findings/registry.h"
#include "model/records.h"
#include "model/table_query.h"
#include "support/encoding.h"
#include "support/text.h"

namespace kw {
namespace {

FieldEntry EntryOf(const FieldInfo& field, const RecordInfo& record) {
  FieldEntry entry{.name = std::string(field.name),
                   .type = field.type,
                   .unit = std::string(field.unit),
                   .origin = field.origin,
                   .deep = field.depth > Depth::kCounts,
                   .description = std::string(field.description),
                   .record = std::string(record.name),
                   .nullable = field.shape.is_nullable,
                   .optional = field.presence != Presence::kAlways || field.depth > Depth::kFlow,
                   .values = {field.values.begin(), field.values.end()},
                   .free_keys = field.shape.has_free_keys};
  if (field.shape.record != nullptr) entry.holds = field.shape.record().name;
  if (field.type == FieldType::kList || field.shape.has_free_keys)
    entry.item_type = field.shape.item_type;
  for (const FieldAlias& alias : KernelFieldAliases()) {
    if (&record == &InfoOf<Kernel>() && alias.name == field.name)
      entry.description += Format(" Also called {}.", alias.alias);
  }
  return entry;
}

std::vector<FieldEntry> EntriesOf(const RecordInfo& record) {
  std::vector<FieldEntry> entries;
  entries.reserve(record.fields.size());
  for (const FieldInfo& field : record.fields) entries.push_back(EntryOf(field, record));
  return entries;
}

std::vector<FindingEntry> FindingEntries() {
  std::vector<FindingEntry> entries;
  entries.reserve(kFindingKinds.size());
  for (const FindingKind& kind : kFindingKinds) entries.push_back({kind});
  return entries;
}

bool Has(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

// Lists each record once, in the order in which the commands' results reach it.
class RecordCollector {
 public:
  void AddResult(const CommandResult& result) {
    const RecordInfo& record = result.record();
    AddReachable(record, result.command);
    RecordEntry& entry = entries_[IndexOf(record)];
    entry.result_of.push_back(result.command);
    entry.tables = TablePaths(record);
    entry.leading_table = record.leading_table;
  }

  // For a record that no field holds.
  void AddLoose(const RecordInfo& record) { IndexOf(record); }

  void MoveTo(Metrics& metrics) {
    metrics.records = std::move(entries_);
    metrics.record_fields.emplace();
    for (const RecordInfo* record : records_)
      std::ranges::move(EntriesOf(*record), std::back_inserter(*metrics.record_fields));
  }

 private:
  // Adds the record if it is new.
  size_t IndexOf(const RecordInfo& record) {
    const auto found = std::ranges::find(records_, &record);
    if (found != records_.end()) return found - records_.begin();
    records_.push_back(&record);
    entries_.push_back({.name = std::string(record.name)});
    return records_.size() - 1;
  }

  void AddReachable(const RecordInfo& record, const std::string& command) {
    const size_t index = IndexOf(record);
    if (Has(entries_[index].commands, command)) return;
    entries_[index].commands.push_back(command);
    for (const FieldInfo& field : record.fields) {
      if (field.shape.record != nullptr) AddReachable(field.shape.record(), command);
    }
  }

  std::vector<const RecordInfo*> records_;
  std::vector<RecordEntry> entries_;  // One for each of those.
};

// "kernels[].loops[0].id" has the parts "kernels", "loops" and "id".
std::vector<std::string_view> PathParts(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const std::string_view part : Split(path, '.')) {
    const std::string_view name = Before(part, "[");
    if (!name.empty()) parts.push_back(name);
  }
  return parts;
}

// The fields at the end of `path`. Its first part is a record's name, or any record's field.
std::vector<FieldEntry> FieldsAt(std::string_view path, const std::vector<FieldEntry>& all) {
  std::vector<FieldEntry> found;
  std::optional<std::vector<std::string>> records;  // That may have the next part. Empty for all.
  for (std::string_view part : PathParts(path)) {
    for (const FieldAlias& alias : KernelFieldAliases()) {
      if (alias.alias == part) part = alias.name;
    }
    const bool names_record = !records && std::ranges::count(all, part, &FieldEntry::record) > 0;
    if (names_record) {
      records = {std::string(part)};
      continue;
    }
    found.clear();
    for (const FieldEntry& field : all) {
      if (field.name == part && (!records || Has(*records, field.record))) found.push_back(field);
    }
    records.emplace();
    for (const FieldEntry& field : found) records->push_back(field.holds);
  }
  return found;
}

tl::unexpected<Error> UnknownName(std::string_view name, const Metrics& all) {
  std::vector<std::string_view> known = InfoOf<Metrics>().field_names;
  for (const FieldEntry& field : *all.record_fields) known.emplace_back(field.name);
  for (const FindingEntry& finding : *all.findings) known.emplace_back(finding.id);
  for (const RecordEntry& record : *all.records) {
    known.emplace_back(record.name);
    known.insert(known.end(), record.result_of.begin(), record.result_of.end());
  }
  const std::vector<std::string_view> parts = PathParts(name);
  return FailUsage("no field, finding, record or command is called '{}'; did you mean '{}'?",
                   Printable(name), NearestName(parts.empty() ? name : parts.back(), known));
}

}  // namespace

Metrics AllMetrics(const std::vector<CommandResult>& results) {
  Metrics metrics{.fields = EntriesOf(InfoOf<Kernel>()),
                  .launch_fields = EntriesOf(InfoOf<Launch>()),
                  .timeline_fields = EntriesOf(InfoOf<Timeline>()),
                  .traced_kernel_fields = EntriesOf(InfoOf<TimedKernel>()),
                  .findings = FindingEntries()};
  RecordCollector collector;
  collector.AddLoose(InfoOf<Document>());
  collector.AddLoose(InfoOf<AppliedSelection>());
  for (const CommandResult& result : results) collector.AddResult(result);
  collector.MoveTo(metrics);
  return metrics;
}

bool KeepTable(std::string_view table, Metrics& metrics) {
  if (InfoOf<Metrics>().Find(table) == nullptr) return false;
  for (const Field<Metrics>& field : Metrics::Fields().fields) {
    if (field.name != table) field.Set(metrics, Value());
  }
  return true;
}

Result<Metrics> Explain(std::string_view name, const Metrics& all) {
  std::vector<FindingEntry> findings;
  for (const FindingEntry& finding : *all.findings) {
    if (finding.id == name) findings.push_back(finding);
  }

  // A command or a record is explained whole.
  std::vector<std::string> whole_records;
  for (const RecordEntry& record : *all.records) {
    if (record.name == name || Has(record.commands, name)) whole_records.push_back(record.name);
  }
  std::vector<FieldEntry> fields = FieldsAt(name, *all.record_fields);
  std::erase_if(fields, [&](const FieldEntry& field) { return Has(whole_records, field.record); });
  for (const FieldEntry& field : *all.record_fields) {
    if (Has(whole_records, field.record)) fields.push_back(field);
  }
  // Failing all that, it may be a word of a closed vocabulary.
  if (findings.empty() && fields.empty()) {
    const auto takes_it = [&](const FieldEntry& field) { return Has(field.values, name); };
    std::ranges::copy_if(*all.record_fields, std::back_inserter(fields), takes_it);
  }
  if (findings.empty() && fields.empty()) return UnknownName(name, all);

  std::vector<RecordEntry> records;
  for (const RecordEntry& record : *all.records) {
    if (std::ranges::count(fields, record.name, &FieldEntry::record) > 0) records.push_back(record);
  }
  return Metrics{.findings = std::move(findings),
                 .records = std::move(records),
                 .record_fields = std::move(fields)};
}

}  // namespace kw

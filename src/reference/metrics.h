// The result of `metrics`: every field that any command can print, and every kind of finding.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/field.h"
#include "model/findings/registry.h"

namespace kw {

// A kind of result that a command declares with Command::Prints.
struct CommandResult {
  std::string command;  // As in "roofline llm".
  RecordGetter record;
};

struct FieldEntry {
  std::string name;
  FieldType type = FieldType::kAny;
  std::string unit;
  Origin origin = Origin::kRead;
  bool deep = false;
  std::string description;
  std::string record;
  bool nullable = false;
  bool optional = false;
  std::vector<std::string> values;
  std::string holds;
  std::optional<FieldType> item_type;
  bool free_keys = false;

  static RecordFields<FieldEntry> Fields();
};

struct RecordEntry {
  std::string name;
  std::vector<std::string> result_of;
  std::vector<std::string> commands;
  std::vector<std::string> tables;
  std::string leading_table;

  static RecordFields<RecordEntry> Fields();
};

struct FindingEntry : FindingKind {
  static RecordFields<FindingEntry> Fields();
};

// A table is absent where the user asked for another.
struct Metrics {
  using FieldEntries = std::optional<std::vector<FieldEntry>>;

  FieldEntries fields;
  FieldEntries launch_fields;
  FieldEntries timeline_fields;
  FieldEntries traced_kernel_fields;
  std::optional<std::vector<FindingEntry>> findings;
  std::optional<std::vector<RecordEntry>> records;
  FieldEntries record_fields;

  static RecordFields<Metrics> Fields();
};

// Everything, for the program whose commands print `results`.
Metrics AllMetrics(const std::vector<CommandResult>& results);

// Keeps the one of its tables that is called `table`. False if it has none of that name.
bool KeepTable(std::string_view table, Metrics& metrics);

// What `all` says about `name`: a field, a finding, a record or a command. A field may be given as
// "Record.field", or by a path such as "kernels[].loops[].id". The answer is in `findings`,
// `records` and `record_fields`. An unknown name is a usage error that offers the nearest.
Result<Metrics> Explain(std::string_view name, const Metrics& all);

}  // namespace kw

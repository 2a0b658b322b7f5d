// What a command's JSON has beside the fields of its result.
#pragma once

#include <optional>
#include <string>

#include "model/field.h"

namespace kw {

// Marks a document of which --table, --filter, --sort or --fields may have left part out.
struct AppliedSelection {
  std::string table;
  int64_t unknown_to_filter = 0;
  Value rows;

  static RecordFields<AppliedSelection> Fields();
};

struct Document {
  int schema_version = kSchemaVersion;
  std::optional<AppliedSelection> selection;

  static RecordFields<Document> Fields();
};

}  // namespace kw

// A command's JSON, cut to what an agent's context can hold.
#pragma once

#include "support/value.h"

namespace kw {

// Which records of a list to keep.
struct Window {
  size_t offset = 0;
  size_t limit = 0;
  bool is_sorted = false;  // By the user, whose order then stands.
};

// Each list of records keeps those in `window`, most important first, and `pages` says what was
// left out. Where a list has one record, the lists inside that are paged instead. Nulls are
// dropped. A page that would be too large has fewer records than the limit.
Value::Object PageOf(const Value& document, Window window);

// For a document with a chosen table: that table, and what is no list of records but for
// `problems`. A nested table's rows are in `selection`. Any other document is left whole.
Value WithoutOtherTables(const Value& document);

}  // namespace kw

// --table, --filter, --sort and --fields, for any table of any command's result. They act on the
// result as it is about to be printed, and the field tables check every name beforehand.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/expression.h"
#include "model/field_info.h"
#include "support/result.h"

namespace kw {

// As the user typed them.
struct Selection {
  std::string table;  // A path such as "results.cases", or the end of one. Empty for the default.
  std::optional<std::string> filter;
  std::optional<std::string> sort;
  std::vector<std::string> fields;

  // For a command with --top: how many rows to keep, after the filter and the sort.
  std::optional<size_t> top;

  // Gets what the user should know about the rows, and that the table cannot show. May be empty.
  std::function<void(std::string_view remark)> tell;

  bool empty() const { return table.empty() && !filter && !sort && fields.empty(); }
};

// The path of every list of records in `result`, outermost first.
std::vector<std::string> TablePaths(const RecordInfo& result);

// The whole path that `typed` stands for. Where several end alike, the outermost is meant.
Result<std::string> FindTable(const RecordInfo& result, std::string_view typed);

// A field of a table's rows. One in a nested object has a dotted name, as in "timing.median_ms".
struct TableColumn {
  std::string name;
  const FieldInfo* field = nullptr;
  std::vector<std::string> keys;  // From the row down to the value.

  const Value& In(const Value& row) const;
};

struct ChosenRows {
  Value::List rows;
  int64_t unknown_to_filter = 0;  // Rows that were left out, although it was not false for them.

  // Names such as "metrics.tme" that were asked for, and that no row has.
  std::vector<std::string> absent_names;
};

class TableQuery {
 public:
  // An unknown table or field is a usage error that offers the nearest name.
  static Result<TableQuery> Compile(const RecordInfo& result, const Selection& selection);

  // The whole `document`, with the table narrowed and sorted wherever it occurs.
  Value Apply(const Value& document) const;

  // The table's chosen rows, from all of the records that it is nested in. Each row also has the
  // key of each such record, as a loop has its kernel's name.
  ChosenRows Rows(const Value& document) const;

  // Those of --fields. Without it, every plain value that `rows` can hold.
  std::vector<TableColumn> Columns(const Value::List& rows) const;

  // Those that --filter and --sort name.
  std::vector<std::string> MentionedNames() const;

  // The row with only the fields of --fields, if that was given.
  Value Project(const Value& row) const;

  // The names that the table's options take, but for those under free keys.
  std::vector<std::string> FieldNames() const;

  // As in "kernels.loops". Empty where the result itself is the only row.
  std::string path() const;
  bool is_nested() const { return steps_.size() > 1; }
  bool has_chosen_fields() const { return !fields_.empty(); }

 private:
  // One level on the way from the result down to the table.
  struct Step {
    struct Key {
      std::string field;   // It names the record that holds the step's field.
      std::string column;  // What the rows call it.
    };

    void AddKeys(const Value& record, Value::Object& outer) const;

    const FieldInfo* field;
    std::vector<Key> keys;
  };
  struct Order {
    TableColumn column;
    bool descending;
  };

  static Result<TableQuery> CompileFor(const RecordInfo& result, std::string_view table,
                                       const Selection& selection);
  Status SetTable(const RecordInfo& result, std::string_view typed);
  void AddOuterKeys(const RecordInfo& outer, size_t level, const RecordInfo& row);
  Status SetFilter(std::string_view text);
  Status SetOrder(std::string_view text);
  Result<TableColumn> FindColumn(std::string_view option, std::string_view name) const;

  std::optional<bool> TestRow(const Value& row) const;
  std::vector<std::string> NamesAbsentFrom(const Value::List& rows) const;

  // The positions of those of `rows` that pass the filter, in the order of the sort.
  std::vector<size_t> Choose(const Value::List& rows) const;

  // `outer` has the keys of the records around `record`, whose member is steps_[level].
  void Gather(const Value& record, size_t level, Value::Object outer, Value::List& rows) const;
  Value Rewrite(const Value& record, size_t level, Value::Object outer) const;

  std::vector<Step> steps_;  // Empty where the result itself is the only row.
  std::vector<TableColumn> columns_;
  std::optional<Expression> filter_;
  std::vector<Order> order_;
  std::vector<TableColumn> fields_;
  std::optional<size_t> top_;
};

}  // namespace kw

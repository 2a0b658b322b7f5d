// A table is a list of records, and may lie inside the rows of another. With `--table loops`,
//
//   {"kernels": [{"kernel_name": "a", "loops": [L1, L2]}, {"kernel_name": "b", "loops": [L3]}]}
//
// has the path "kernels.loops", which SetTable makes into two steps. A loop does not say whose it
// is, so each row gets the key (the naming field) of every record around it, as an outer key:
//
//   kernel_name   the loop's own fields
//   a             L1
//   a             L2
//   b             L3
//
// Rows gathers that one flat list, and then filters and sorts it. Apply keeps the document's shape,
// and filters and sorts each kernel's loops apart.
//
// Free keys are another matter: the member names of an object that come from the input, such as a
// sweep's parameters. No field table lists them, so a column like "parameters.BLOCK" is made on
// demand.
#include "model/table_query.h"

#include <algorithm>

#include "model/sort_order.h"
#include "support/encoding.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

bool HoldsOneRecord(const FieldInfo& field) {
  return field.type == FieldType::kObject && field.shape.record != nullptr &&
         !field.shape.has_free_keys;
}

// `above` holds the records on the way here, so that one which contains itself is entered once.
void AddTablePaths(const RecordInfo& record, const std::string& prefix,
                   std::vector<const RecordInfo*> above, std::vector<std::string>& paths) {
  if (std::ranges::find(above, &record) != above.end()) return;
  above.push_back(&record);
  for (const FieldInfo& field : record.fields) {
    const std::string path = prefix + std::string(field.name);
    if (field.is_table()) paths.push_back(path);
    if (field.is_table() || HoldsOneRecord(field))
      AddTablePaths(field.shape.record(), path + '.', above, paths);
  }
}

void AddColumns(const RecordInfo& record, const std::vector<std::string>& outer_keys,
                std::vector<TableColumn>& columns) {
  for (const FieldInfo& field : record.fields) {
    std::vector<std::string> keys = outer_keys;
    keys.emplace_back(field.name);
    // The parts come first, because a filter takes the first name that fits, and "timing" also
    // fits the start of "timing.speedup".
    if (HoldsOneRecord(field)) AddColumns(field.shape.record(), keys, columns);
    columns.push_back({.name = Join(keys, "."), .field = &field, .keys = keys});
  }
}

TableColumn UnderFreeKey(TableColumn column, std::string_view key) {
  column.name = Format("{}.{}", column.name, key);
  column.keys.emplace_back(key);
  return column;
}

// A column for each key under which any row has a plain value.
void AddFreeKeyColumns(const TableColumn& object, const Value::List& rows,
                       std::vector<TableColumn>& columns) {
  std::vector<std::string_view> seen;
  for (const Value& row : rows) {
    for (const auto& [key, value] : object.In(row).object()) {
      const bool is_plain = !value.is_list() && !value.is_object();
      if (!is_plain || std::ranges::find(seen, key) != seen.end()) continue;
      seen.push_back(key);
      columns.push_back(UnderFreeKey(object, key));
    }
  }
}

// A ranked word, such as a severity, sorts by its place among the field's values.
Value SortValue(const TableColumn& column, const Value& row) {
  const Value& value = column.In(row);
  if (!column.field->is_ranked || value.is_null()) return value;
  const std::span<const std::string_view> ranking = column.field->values;
  return std::ranges::find(ranking, value.text()) - ranking.begin();
}

bool IsUnderFreeKey(const TableColumn& column) {
  return column.field->shape.has_free_keys && column.keys.back() != column.field->name;
}

Value WithOuterKeys(const Value::Object& outer, const Value& row) {
  Value::Object joined = outer;
  joined.insert(joined.end(), row.object().begin(), row.object().end());
  return joined;
}

}  // namespace

std::vector<std::string> TablePaths(const RecordInfo& result) {
  std::vector<std::string> paths;
  AddTablePaths(result, "", {}, paths);
  std::ranges::stable_sort(paths, {},
                           [](const std::string& path) { return std::ranges::count(path, '.'); });
  return paths;
}

Result<std::string> FindTable(const RecordInfo& result, std::string_view typed) {
  const std::vector<std::string> paths = TablePaths(result);
  for (const std::string& path : paths) {
    if (path == typed || path.ends_with(Format(".{}", typed))) return path;
  }
  if (paths.empty()) return FailUsage("--table: this result has no tables");
  return FailUsage("--table: this result has no table '{}'; it has {}", Printable(typed),
                   JoinWithAnd(paths));
}

const Value& TableColumn::In(const Value& row) const {
  const Value* value = &row;
  for (const std::string& key : keys) value = &(*value)[key];
  return *value;
}

Result<TableQuery> TableQuery::Compile(const RecordInfo& result, const Selection& selection) {
  if (!selection.table.empty()) return CompileFor(result, selection.table, selection);
  Result<TableQuery> of_table = CompileFor(result, result.leading_table, selection);
  if (of_table) return of_table;
  // --fields alone may instead name fields of the result itself.
  Result<TableQuery> of_result = CompileFor(result, /*table=*/"", selection);
  return of_result ? of_result : of_table;
}

Result<TableQuery> TableQuery::CompileFor(const RecordInfo& result, std::string_view table,
                                          const Selection& selection) {
  TableQuery query;
  query.top_ = selection.top;
  KW_CHECK(query.SetTable(result, table));
  if (query.steps_.empty() && (selection.filter || selection.sort)) {
    const std::vector<std::string> paths = TablePaths(result);
    if (paths.empty()) return FailUsage("--filter and --sort need a table, and this has none");
    return FailUsage("--filter and --sort need a table; give --table one of {}",
                     JoinWithAnd(paths));
  }
  if (selection.filter) KW_CHECK(query.SetFilter(*selection.filter));
  if (selection.sort) KW_CHECK(query.SetOrder(*selection.sort));
  for (const std::string& name : selection.fields) {
    KW_TRY(TableColumn column, query.FindColumn("--fields", Trim(name)));
    const bool is_repeated =
        std::ranges::find(query.fields_, column.name, &TableColumn::name) != query.fields_.end();
    if (!is_repeated) query.fields_.push_back(std::move(column));
  }
  return query;
}

Status TableQuery::SetTable(const RecordInfo& result, std::string_view typed) {
  if (typed.empty()) {
    AddColumns(result, {}, columns_);
    return {};
  }
  KW_TRY(const std::string path, FindTable(result, typed));
  // records[i] has the field of steps_[i]. For "kernels.loops": the result, a kernel, and then a
  // loop.
  std::vector<const RecordInfo*> records{&result};
  for (const std::string_view name : Split(path, '.')) {
    const FieldInfo* field = records.back()->Find(name);
    steps_.push_back({.field = field});
    records.push_back(&field->shape.record());
  }
  const RecordInfo& row = *records.back();
  // The result is the same for every row, so its own key is left out.
  for (size_t level = 1; level < steps_.size(); ++level) AddOuterKeys(*records[level], level, row);
  AddColumns(row, {}, columns_);
  return {};
}

void TableQuery::AddOuterKeys(const RecordInfo& outer, size_t level, const RecordInfo& row) {
  for (const std::string_view key_name : Split(outer.key, ' ')) {
    const FieldInfo* key = outer.Find(key_name);
    if (key == nullptr) continue;
    std::string name(key->name);
    const bool is_taken = row.Find(name) != nullptr ||
                          std::ranges::find(columns_, name, &TableColumn::name) != columns_.end();
    // A row with a `name` of its own gets that of an outer record as, say, "results.name".
    if (is_taken) name = Format("{}.{}", steps_[level - 1].field->name, key->name);
    steps_[level].keys.push_back({.field = std::string(key->name), .column = name});
    columns_.push_back({.name = name, .field = key, .keys = {name}});
  }
}

void TableQuery::Step::AddKeys(const Value& record, Value::Object& outer) const {
  for (const Key& key : keys) outer.push_back({key.column, record[key.field]});
}

Status TableQuery::SetFilter(std::string_view text) {
  std::vector<Variable> variables;
  variables.reserve(columns_.size());
  for (const TableColumn& column : columns_) {
    const FieldInfo& field = *column.field;
    Variable& variable = variables.emplace_back(Variable{.name = column.name, .type = field.type});
    if (field.type == FieldType::kText) variable.values = field.values;
    if (HoldsOneRecord(field)) variable.members = field.shape.record().field_names;
  }
  Result<Expression> expression = Expression::Compile(text, variables);
  if (!expression) return FailUsage("--filter: {}", expression.error().message);
  filter_ = std::move(*expression);
  return {};
}

Status TableQuery::SetOrder(std::string_view text) {
  KW_TRY(const std::vector<SortTerm> terms, ParseSortTerms(text));
  for (const SortTerm& term : terms) {
    KW_TRY(TableColumn column, FindColumn("--sort", term.name));
    // The field of "parameters.BLOCK" is the object `parameters`, but its values are what is
    // sorted.
    const FieldType type =
        IsUnderFreeKey(column) ? column.field->shape.item_type : column.field->type;
    KW_TRY(const bool descending, term.IsDescending(type));
    order_.push_back({.column = std::move(column), .descending = descending});
  }
  return {};
}

Result<TableColumn> TableQuery::FindColumn(std::string_view option, std::string_view name) const {
  std::vector<std::string_view> names;
  for (const TableColumn& column : columns_) {
    if (column.name == name) return column;
    std::string_view key = name;
    if (column.field->shape.has_free_keys && Consume(key, column.name + '.'))
      return UnderFreeKey(column, key);
    names.push_back(column.name);
  }
  return FailUsage("{}: unknown field '{}'; did you mean '{}'? `kernwright metrics` lists them all",
                   option, Printable(name), NearestName(name, names));
}

std::optional<bool> TableQuery::TestRow(const Value& row) const {
  if (!filter_) return true;
  return filter_->Evaluate([&](size_t variable) { return columns_[variable].In(row); });
}

std::vector<size_t> TableQuery::Choose(const Value::List& rows) const {
  std::vector<size_t> chosen;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (TestRow(rows[i]) == true) chosen.push_back(i);
  }
  // Each sort is stable, so the first key decides when it goes last.
  for (auto order = order_.rbegin(); order != order_.rend(); ++order) {
    std::vector<Value> values;
    values.reserve(chosen.size());
    for (const size_t i : chosen) values.push_back(SortValue(order->column, rows[i]));
    std::vector<size_t> sorted;
    sorted.reserve(chosen.size());
    for (const size_t place : SortOrder(values, order->descending)) sorted.push_back(chosen[place]);
    chosen = std::move(sorted);
  }
  if (top_ && chosen.size() > *top_) chosen.resize(*top_);
  return chosen;
}

// No field table lists free keys, so only the rows can show that one is mistyped.
std::vector<std::string> TableQuery::NamesAbsentFrom(const Value::List& rows) const {
  std::vector<std::string> names = MentionedNames();
  for (const TableColumn& column : fields_) names.push_back(column.name);
  std::vector<std::string> absent;
  for (const std::string& name : names) {
    const Result<TableColumn> column = FindColumn("", name);
    if (rows.empty() || !column || !IsUnderFreeKey(*column)) continue;
    const auto lacks_it = [&](const Value& row) { return column->In(row).is_null(); };
    const bool is_listed = std::ranges::find(absent, name) != absent.end();
    if (!is_listed && std::ranges::all_of(rows, lacks_it)) absent.push_back(name);
  }
  return absent;
}

ChosenRows TableQuery::Rows(const Value& document) const {
  Value::List all;
  Gather(document, 0, {}, all);
  ChosenRows chosen{.absent_names = NamesAbsentFrom(all)};
  chosen.unknown_to_filter =
      std::ranges::count_if(all, [&](const Value& row) { return !TestRow(row).has_value(); });
  for (const size_t i : Choose(all)) chosen.rows.push_back(std::move(all[i]));
  return chosen;
}

void TableQuery::Gather(const Value& record, size_t level, Value::Object outer,
                        Value::List& rows) const {
  if (level == steps_.size()) {
    rows.push_back(WithOuterKeys(outer, record));
    return;
  }
  const Step& step = steps_[level];
  step.AddKeys(record, outer);
  const Value& member = record[step.field->name];
  if (member.is_object()) Gather(member, level + 1, outer, rows);
  for (const Value& item : member.list()) Gather(item, level + 1, outer, rows);
}

Value TableQuery::Apply(const Value& document) const {
  return steps_.empty() ? Project(document) : Rewrite(document, 0, {});
}

Value TableQuery::Rewrite(const Value& record, size_t level, Value::Object outer) const {
  const Step& step = steps_[level];
  step.AddKeys(record, outer);
  const Value& member = record[step.field->name];
  if (member.is_null()) return record;

  Value::Object rewritten = record.object();
  if (member.is_object()) {
    SetMember(rewritten, step.field->name, Rewrite(member, level + 1, outer));
    return rewritten;
  }
  Value::List items;
  if (level + 1 < steps_.size()) {
    for (const Value& item : member.list()) items.push_back(Rewrite(item, level + 1, outer));
  } else {
    Value::List rows;
    for (const Value& item : member.list()) rows.push_back(WithOuterKeys(outer, item));
    for (const size_t i : Choose(rows))
      items.push_back(has_chosen_fields() ? Project(rows[i]) : member.list()[i]);
  }
  SetMember(rewritten, step.field->name, std::move(items));
  return rewritten;
}

Value TableQuery::Project(const Value& row) const {
  if (!has_chosen_fields()) return row;
  Value::Object chosen;
  for (const TableColumn& column : fields_) chosen.push_back({column.name, column.In(row)});
  return chosen;
}

std::vector<TableColumn> TableQuery::Columns(const Value::List& rows) const {
  if (has_chosen_fields()) return fields_;
  std::vector<TableColumn> plain;
  for (const TableColumn& column : columns_) {
    if (column.field->is_scalar())
      plain.push_back(column);
    else if (column.field->shape.has_free_keys)
      AddFreeKeyColumns(column, rows, plain);
  }
  return plain;
}

std::vector<std::string> TableQuery::MentionedNames() const {
  std::vector<std::string> names;
  names.reserve(order_.size());
  for (const Order& order : order_) names.push_back(order.column.name);
  if (!filter_) return names;
  const auto unknown = [](size_t /*variable*/) { return Value(); };
  for (const Value::Member& reference : filter_->References(unknown))
    names.push_back(reference.key);
  return names;
}

std::vector<std::string> TableQuery::FieldNames() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const TableColumn& column : columns_) names.push_back(column.name);
  return names;
}

std::string TableQuery::path() const {
  std::vector<std::string> names;
  names.reserve(steps_.size());
  for (const Step& step : steps_) names.emplace_back(step.field->name);
  return Join(names, ".");
}

}  // namespace kw

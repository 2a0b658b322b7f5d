// Choosing and ordering records: --filter, --fail-on, --kernel and --sort.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/diff_report.h"
#include "model/expression.h"
#include "model/records.h"
#include "model/sort_order.h"
#include "support/pattern.h"

namespace kw {

// What a condition is tested on. Outside `diff` there is only `current`.
template <typename Record>
struct Subject {
  const Record* current = nullptr;  // Null for one that vanished.
  const Record* old = nullptr;
  std::optional<Change> change;
  bool is_same_code = false;  // So a figure that is unknown has not changed either.
};

// Whether the field's value covers only the part of the kernel that could be decoded or followed.
bool IsLowerBound(const FieldInfo& field, const Kernel& kernel);

class Condition {
 public:
  // `option` is named in errors. `for_diff` adds old.FIELD, new.FIELD and `change`.
  static Result<Condition> Compile(std::string_view option, std::string_view text, bool for_diff);

  // Whether this kind of record has every field that it names. Only such kinds may be tested.
  template <typename Record>
  bool AppliesTo() const {
    return FieldsIn<Record>(Fields()).size() == Fields().size();
  }

  template <typename Record>
  std::optional<bool> Test(const Subject<Record>& subject) const;

  // Tests `subject`, and records it in `gate` unless the condition is false. Counts that cover
  // only part of a kernel can fail a gate, but leave it unknown where they would pass it. Where
  // the workgroup size is open, the condition is decided if it comes out alike for every size.
  template <typename Record>
  void Check(const Subject<Record>& subject, Gate& gate) const;

  // Those that it names.
  std::vector<const AnyField*> Fields() const;

  bool TestsForNull(const AnyField& field) const;

  // The deepest analysis of compiled kernels that it needs.
  Depth depth() const;
  const std::string& text() const { return text_; }

 private:
  struct Source {
    const AnyField* field;  // Null for `change`.
    bool is_old;
  };

  template <typename Record>
  Expression::Lookup LookupIn(const Subject<Record>& subject, bool hide_partial = false) const;

  struct Verdict {
    std::optional<bool> holds;
    Value::Object values;  // Empty where it is false.
  };

  template <typename Record>
  Verdict Judge(const Subject<Record>& subject) const;
  std::optional<Verdict> JudgeAtEachSize(const Subject<Kernel>& subject) const;

  std::string text_;
  std::vector<Source> sources_;
  Expression expression_;
};

// An index, or a pattern for the stored or demangled name: plain text, a glob or a regular
// expression.
class KernelSelector {
 public:
  explicit KernelSelector(std::string text);

  // False only for a kernel that cannot be selected, whatever its index.
  bool MayMatch(std::string_view kernel_name) const;

  // Keeps the matches. If some names equal the pattern, only those stay.
  template <typename Record>
  void Narrow(RecordList<Record>& records) const {
    std::erase_if(records, [&](const auto& record) {
      return index_ ? record->index != index_ : !MayMatch(record->kernel_name);
    });
    PreferExact<Record>({&records});
  }

  // If a name in any of the lists equals the pattern, keeps only such names in all of them.
  template <typename Record>
  void PreferExact(std::initializer_list<RecordList<Record>*> lists) const {
    const auto is_exact = [&](const auto& record) { return IsExact(record->kernel_name); };
    if (std::ranges::none_of(
            lists, [&](const auto* list) { return std::ranges::any_of(*list, is_exact); }))
      return;
    for (RecordList<Record>* list : lists) std::erase_if(*list, std::not_fn(is_exact));
  }

  const std::string& text() const { return text_; }
  std::optional<int64_t> index() const { return index_; }

 private:
  bool IsExact(std::string_view kernel_name) const;

  std::string text_;
  std::optional<int64_t> index_;
  std::vector<Regex> patterns_;
};

struct SortKey {
  const AnyField* field;
  bool descending;
};

// "a,b:asc": numbers go largest first and text from A, unless :asc, :desc, + or - says otherwise.
Result<std::vector<SortKey>> ParseSortKeys(std::string_view text);

// By the keys that this kind of record has.
template <typename Record>
void Sort(RecordList<Record>& records, const std::vector<SortKey>& keys) {
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const Field<Record>* field = key->field->template In<Record>();
    if (field == nullptr) continue;
    std::vector<Value> values;
    values.reserve(records.size());
    for (const auto& record : records) values.push_back(field->Get(*record));
    RecordList<Record> sorted;
    sorted.reserve(records.size());
    for (const size_t position : SortOrder(values, key->descending))
      sorted.push_back(std::move(records[position]));
    records = std::move(sorted);
  }
}

}  // namespace kw

#include "render/html/field_labels.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "support/format.h"
#include "support/text.h"

namespace kw {
namespace {

// The end of a name that only repeats a unit which the page prints with each value.
std::string_view SuffixOf(std::string_view unit) {
  if (unit == "µs") return "_us";
  if (unit == "ms") return "_ms";
  return unit == "%" ? "_pct" : "";
}

std::string WordOf(std::string_view part) {
  std::string word(part);
  if (!IsAmong(part, "agpr dram gpu hbm kv l1 l2 lds mfma sgpr sm tpot ttft vgpr")) return word;
  for (char& letter : word) {
    if (IsLower(letter)) letter = static_cast<char>(letter - 'a' + 'A');
  }
  return word;
}

// "total" for total_us, "VGPRs" for vgpr_count, and "occupancy %" for occupancy_pct in a record
// that also has occupancy.
std::string LabelOf(const FieldInfo& field, const RecordInfo& record) {
  constexpr std::string_view kCount = "_count";
  std::string_view stem = field.name;
  std::string ending;
  const std::string_view suffix = SuffixOf(field.unit);
  if (!suffix.empty() && stem.ends_with(suffix)) {
    stem.remove_suffix(suffix.size());
    if (record.Find(stem) != nullptr) ending = Format(" {}", field.unit);
  } else if (IsOneOf(field.unit, {"registers", "instructions"}) && stem.ends_with(kCount)) {
    stem.remove_suffix(kCount.size());
    ending = "s";
  }
  std::vector<std::string> words;
  for (const std::string_view part : Split(stem, '_')) words.push_back(WordOf(part));
  return Join(words, " ") + ending;
}

}  // namespace

Value FieldLabels(std::initializer_list<RecordGetter> results) {
  std::vector<RecordGetter> records = results;  // Grows as nested ones are found.
  std::set<std::string_view> seen;
  Value::Object labels;
  for (size_t next = 0; next < records.size(); ++next) {
    const RecordInfo& record = records[next]();
    for (const FieldInfo& field : record.fields) {
      const RecordGetter nested = field.shape.record;
      if (nested != nullptr && std::ranges::find(records, nested) == records.end())
        records.push_back(nested);
      if (!seen.insert(field.name).second) continue;
      const Value::Object entry{{"label", LabelOf(field, record)},
                                {"unit", field.unit},
                                {"description", field.description}};
      labels.push_back({std::string(field.name), entry});
    }
  }
  return labels;
}

}  // namespace kw

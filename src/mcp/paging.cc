// A command's JSON can run to megabytes, and an agent should see what matters first. So each list
// of records is sorted by importance and cut to a window. With an offset of 0 and a limit of 2,
//
//   {"findings": [a note, an error, a warning]}
//
// becomes
//
//   {"findings": [the error, the warning], "pages": {"findings": {"total": 3, "next_offset": 2}}}
//
// A path names a place in the document, as in "findings" or "kernels[].loops". It decides what is
// important there, and is the key in `pages`.
#include "mcp/paging.h"

#include <algorithm>
#include <map>

#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;

constexpr size_t kMostBytes = 40'000;  // Of a page.

// In bytes. A passage is the document's own `text`, which is what the agent asked to read.
constexpr size_t kLongestText = 600;
constexpr size_t kLongestPassage = 16'000;
constexpr size_t kShortText = 64;  // Below this, cutting texts further is not tried.

constexpr size_t kMostPlainItems = 64;  // Of a list of numbers or texts.
constexpr size_t kMostMembers = 256;    // Of an object. Raw metrics can run to thousands.

double SeverityWeight(const Value& finding) {
  if (finding["severity"] == "error") return 100;
  return finding["severity"] == "warning" ? 10 : 1;
}

// Of an emulated line or instruction: one with a finding comes before the busiest.
double ImportanceOfCounts(const Value& row) {
  constexpr double kAboveAnyCount = 1e15;
  const double weight = row["severity"].is_null() ? 0 : SeverityWeight(row);
  return (weight * kAboveAnyCount) + row["executions"].number().value_or(0);
}

// One attempt at a page.
class Pager {
 public:
  Pager(const Value& document, Window window, size_t longest_text)
      : window_(window),
        longest_text_(longest_text),
        has_chosen_table_(!document["selection"].is_null()) {
    for (const Value& finding : document["findings"].list()) {
      if (const auto index = finding["kernel_index"].integer())
        severity_of_kernel_[*index] += SeverityWeight(finding);
    }
  }

  // The offset applies only where `is_paged`. That ends inside a list of several records, since one
  // offset cannot step through both that list and the lists in each record.
  Value Cut(const Value& value, const std::string& path, bool is_paged) {
    if (value.is_list()) return CutList(value.list(), path, is_paged);
    if (value.is_object()) return CutObject(value.object(), path, is_paged);
    const size_t longest = path == "text" ? kLongestPassage : longest_text_;
    if (value.is_text() && value.text().size() > longest)
      return Format("{}… (cut)", value.text().substr(0, longest));
    return value;
  }

  const Object& pages() const { return pages_; }

 private:
  double Importance(const std::string& path, const Value& record) const {
    if (window_.is_sorted && (path != "findings" || has_chosen_table_)) return 0;
    if (path == "findings") return SeverityWeight(record);
    if (path == "configurations") return record["on_frontier"] == true ? 1 : 0;
    if (path == "perfmodel_breakdown.ops") return record["time_s"].number().value_or(0);
    if (path == "launches") return record["duration_us"].number().value_or(0);
    if (path == "lines" || path == "instructions") return ImportanceOfCounts(record);
    if (path != "kernels") return 0;
    if (record["is_emulated"] == false) return 1;
    const auto found = severity_of_kernel_.find(record["index"].integer().value_or(-1));
    return found == severity_of_kernel_.end() ? 0 : found->second;
  }

  struct Ranked {
    double negated_importance = 0;
    size_t index = 0;

    auto operator<=>(const Ranked&) const = default;
  };

  // The most important first. Equals keep their order.
  std::vector<Ranked> Ranking(const Value::List& list, const std::string& path) const {
    std::vector<Ranked> ranking;
    ranking.reserve(list.size());
    for (size_t i = 0; i < list.size(); ++i)
      ranking.push_back({.negated_importance = -Importance(path, list[i]), .index = i});
    std::ranges::sort(ranking);
    return ranking;
  }

  Value CutObject(const Object& object, const std::string& path, bool is_paged) {
    Object kept;
    for (const auto& [key, member] : object) {
      if (member.is_null()) continue;
      if (kept.size() == kMostMembers) {
        SetMember(pages_, path, Object{{"total", object.size()}});
        break;
      }
      const std::string member_path = path.empty() ? key : Format("{}.{}", path, key);
      kept.push_back({key, Cut(member, member_path, is_paged)});
    }
    return kept;
  }

  Value CutList(const Value::List& list, const std::string& path, bool is_paged) {
    const bool has_records = !list.empty() && list.front().is_object();
    // A lone record is always kept, and the offset passes to the lists inside it.
    const bool passes_offset_on = is_paged && list.size() == 1;
    const bool takes_offset = is_paged && has_records && !passes_offset_on;
    const size_t begin = takes_offset ? std::min(window_.offset, list.size()) : 0;
    const size_t most_kept = has_records ? window_.limit : kMostPlainItems;
    const size_t end = std::min(begin + most_kept, list.size());

    if (end - begin < list.size()) {
      Object page{{"total", list.size()}};
      if (takes_offset && end < list.size()) page.push_back({"next_offset", end});
      SetMember(pages_, path, std::move(page));
    }

    const std::vector<Ranked> ranking = Ranking(list, path);
    Value::List kept;
    for (size_t i = begin; i < end; ++i)
      kept.push_back(Cut(list[ranking[i].index], path + "[]", passes_offset_on));
    return kept;
  }

  Window window_;
  size_t longest_text_;
  bool has_chosen_table_;  // Without one, a sort is of kernels and not of their findings.
  std::map<int64_t, double> severity_of_kernel_;  // The sum over its findings, by its index.
  Object pages_;
};

}  // namespace

// While the page is too large, the limit falls by a third. Once that is 1, texts are halved. When
// they are short too, the page is given as it is.
Object PageOf(const Value& document, Window window) {
  constexpr size_t kHighestLimitOfRetry = 1000;  // Saves many attempts after a huge limit.
  size_t longest_text = kLongestText;
  while (true) {
    Pager pager(document, window, longest_text);
    Object page = pager.Cut(document, /*path=*/"", /*is_paged=*/true).object();
    if (!pager.pages().empty()) page.push_back({"pages", pager.pages()});
    if (JsonText(page).size() <= kMostBytes || longest_text < kShortText) return page;

    if (window.limit == 1) longest_text /= 2;
    const size_t limit = std::min(window.limit, kHighestLimitOfRetry);
    window.limit = std::max<size_t>(limit * 2 / 3, 1);
  }
}

Value WithoutOtherTables(const Value& document) {
  const std::string_view chosen = document["selection"]["table"].text();
  if (chosen.empty()) return document;
  Object kept;
  for (const auto& [key, member] : document.object()) {
    const bool holds_chosen = chosen.starts_with(key + '.');
    const bool is_table = !member.list().empty() && member.list().front().is_object();
    const bool is_other = is_table && key != chosen && key != "problems";
    if (!holds_chosen && !is_other) kept.push_back({key, member});
  }
  return kept;
}

}  // namespace kw

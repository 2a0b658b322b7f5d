#include "mcp/paging.h"

#include <algorithm>
#include <map>

#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

using Object = Value::Object;

constexpr size_t kMostBytes = 40'000;
constexpr size_t kLongestName = 600;
constexpr size_t kLongestPassage = 16'000;
constexpr size_t kMostPlainItems = 64;

double SeverityWeight(const Value& finding) {
  if (finding["severity"] == "error") return 100;
  return finding["severity"] == "warning" ? 10 : 1;
}

class Pager {
 public:
  Pager(const Value& document, Window window, size_t longest_text)
      : window_(window), longest_text_(longest_text) {
    for (const Value& finding : document["findings"].list()) {
      if (const auto index = finding["kernel_index"].integer())
        trouble_[*index] += SeverityWeight(finding);
    }
  }

  Value Cut(const Value& value, const std::string& path, bool is_paged) {
    if (value.is_text() && value.text().size() > (path == "text" ? kLongestPassage : longest_text_))
      return Format("{}… (cut)",
                    value.text().substr(0, path == "text" ? kLongestPassage : longest_text_));
    if (value.is_list()) return CutList(value.list(), path, is_paged);
    if (!value.is_object()) return value;
    Object kept;
    for (const auto& [key, member] : value.object()) {
      if (member.is_null()) continue;
      // Raw metrics can run to thousands.
      if (kept.size() == 4 * kMostPlainItems) {
        SetMember(pages_, path, Object{{"total", value.object().size()}});
        break;
      }
      kept.push_back({key, Cut(member, path.empty() ? key : Format("{}.{}", path, key), is_paged)});
    }
    return kept;
  }

  const Object& pages() const { return pages_; }

 private:
  double Importance(const std::string& path, const Value& record) const {
    if (path == "findings") return SeverityWeight(record);
    if (path == "configurations") return record["on_frontier"] == true ? 1 : 0;
    if (path == "perfmodel_breakdown.ops") return record["time_s"].number().value_or(0);
    if (window_.is_sorted) return 0;
    if (path == "launches") return record["duration_us"].number().value_or(0);
    const auto found =
        path == "kernels" ? trouble_.find(record["index"].integer().value_or(-1)) : trouble_.end();
    return found == trouble_.end() ? 0 : found->second;
  }

  Value CutList(const Value::List& list, const std::string& path, bool is_paged) {
    const bool has_records = !list.empty() && list.front().is_object();
    const size_t first =
        has_records && is_paged && list.size() > 1 ? std::min(window_.offset, list.size()) : 0;
    const size_t last =
        std::min(first + (has_records ? window_.limit : kMostPlainItems), list.size());
    std::vector<std::pair<double, size_t>> order;
    order.reserve(list.size());
    for (size_t i = 0; i < list.size(); ++i) order.emplace_back(-Importance(path, list[i]), i);
    std::ranges::sort(order);
    if (last - first < list.size())
      SetMember(pages_, path,
                has_records && is_paged && last < list.size()
                    ? Object{{"total", list.size()}, {"next_offset", last}}
                    : Object{{"total", list.size()}});
    Value::List kept;
    for (size_t i = first; i < last; ++i)
      kept.push_back(Cut(list[order[i].second], path + "[]", is_paged && list.size() == 1));
    return kept;
  }

  Window window_;
  size_t longest_text_;
  std::map<int64_t, double> trouble_;  // By a kernel's index.
  Object pages_;
};

}  // namespace

Object PageOf(const Value& document, Window window) {
  for (size_t longest_text = kLongestName;;
       window.limit = std::max<size_t>(window.limit * 2 / 3, 1)) {
    Pager pager(document, window, longest_text);
    Object page = pager.Cut(document, "", /*is_paged=*/true).object();
    if (!pager.pages().empty()) page.push_back({"pages", pager.pages()});
    if (JsonText(page).size() <= kMostBytes || longest_text < kMostPlainItems) return page;
    window.limit = std::min<size_t>(window.limit, 1000);
    if (window.limit == 1) longest_text /= 2;
  }
}

}  // namespace kw

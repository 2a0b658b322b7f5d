// The runtime walks a catalogue's tree from the top (see catalogue_file.h). It enters each row
// whose predicate holds, in order, and stops at the first table that gives a solution whose own
// predicates hold too. So a size that the Equality table lacks, or whose solution is unfit, goes on
// to the GridBased table of the same shard, and then to the next shard that suits the problem.
//
// This file makes the same walk, and notes each turn for `gemm explain`.
#include "gemm/runtime/selection.h"

#include <algorithm>
#include <cmath>

#include "gemm/catalogue/catalogue_file.h"
#include "gemm/runtime/predicates.h"
#include "support/text.h"

namespace kw::gemm {
namespace {

using Entry = Selector::Entry;
using Entries = std::span<const Entry>;

// The places in a key.
enum Side : uint8_t { kM, kN, kBatch, kK, kSides };

// The part of the runtime's distance that depends on m and n.
double AreaDistance(const Numbers& wanted, const Numbers& entry) {
  constexpr double kGridEdge = 32768;
  const auto m = static_cast<double>(wanted[kM]);
  const auto n = static_cast<double>(wanted[kN]);
  const auto grid_m = static_cast<double>(entry[kM]);
  const auto grid_n = static_cast<double>(entry[kN]);
  const double steps_m = m <= kGridEdge ? std::ceil(m / grid_m) : 1;
  const double steps_n = n <= kGridEdge ? std::ceil(n / grid_n) : 1;
  if (m > kGridEdge || n > kGridEdge)
    return 10000 * steps_m * steps_n * std::hypot(m - grid_m, n - grid_n);
  const double filled_share = m * n / (steps_m * grid_m * steps_n * grid_n);
  return 100 * steps_m * steps_n / std::pow(filled_share, 2);
}

double RelativeDistance(int64_t wanted, int64_t entry) {
  const auto size = static_cast<double>(wanted);
  const auto grid_size = static_cast<double>(entry);
  return std::abs(grid_size - size) / (grid_size + (8 * size));
}

// Among entries with one m and n, k and the batch decide. The first term is the same for them all,
// but its size sets how finely the others are rounded, so it has to be there.
double GridDistance(const Numbers& wanted, const Numbers& entry) {
  return std::round(AreaDistance(wanted, entry)) + RelativeDistance(wanted[kK], entry[kK]) +
         RelativeDistance(wanted[kBatch], entry[kBatch]);
}

// The entries whose `side` is the least that reaches `size`, or else the largest. `entries` are
// sorted by that side.
Entries RoundUp(Entries entries, Side side, int64_t size) {
  const auto size_of = [side](const Entry& entry) { return entry.key[side]; };
  const int64_t reachable = std::min(size, size_of(entries.back()));
  const auto first = std::ranges::lower_bound(entries, reachable, {}, size_of);
  return {first, std::ranges::upper_bound(entries, size_of(*first), {}, size_of)};
}

// `range` has the least and the most of each side.
bool IsInRange(const Numbers& key, const Numbers& range) {
  constexpr int64_t kNoLimit = -1;
  for (size_t side = 0; side < kSides; ++side) {
    const int64_t least = range[2 * side];
    const int64_t most = range[(2 * side) + 1];
    if (key[side] < least || (most != kNoLimit && key[side] > most)) return false;
  }
  return true;
}

// `stored` is an entry of a table, or a library of one solution.
Entry ReadEntry(const Value& stored, int64_t index) {
  Entry entry{.index = index, .speed = stored["speed"].number().value_or(0)};
  for (const Value& size : stored["key"].list()) entry.key.push_back(size.integer().value_or(0));
  const bool lacks_batch = entry.key.size() == kSides - 1;
  if (lacks_batch) entry.key.insert(entry.key.begin() + kBatch, 1);
  return entry;
}

// By key, and then the fastest first.
bool ComesBefore(const Entry& left, const Entry& right) {
  const auto order = left.key <=> right.key;
  return order != 0 ? order < 0 : left.speed > right.speed;
}

}  // namespace

class Selector::Search {
 public:
  Search(Selector& selector, std::span<const GemmProblem> group, Selection& selection)
      : selector_(selector),
        group_(group),
        problem_(group.front()),
        device_(selector.device_),
        selection_(selection) {}

  Status Descend(const CataloguePointer& catalogue, const Value& node, bool is_in_shard = false) {
    const std::string_view kind = TableKind(node);
    if (kind == "Placeholder") {
      if (is_in_shard) return Fail("{}: a shard names another shard", catalogue->path);
      KW_TRY(const CataloguePointer shard, selector_.library_.Shard(*catalogue, node));
      Note(Format("shard {}", ShardNameOf(node)));
      return Descend(shard, shard->tree(), /*is_in_shard=*/true);
    }
    if (kind == "ProblemMap") {
      const Value& child = node["map"][problem_.type.Operation()];
      Note(Format("transposes {}{}", problem_.type.Transposes(), child.is_null() ? ": none" : ""));
      return child.is_null() ? Status() : Descend(catalogue, child, is_in_shard);
    }
    if (!IsOneOf(kind, {"Hardware", "Problem"})) return SearchTable(catalogue, node);
    for (const Value& row : node["rows"].list()) {
      if (IsOver()) break;
      const Value& predicate = row["predicate"];
      const Value& child = row["library"];
      if (const auto objection = ObjectionTo(predicate, problem_, device_, selection_.assumed)) {
        NoteRowNotTaken(child, *objection);
        continue;
      }
      if (kind == "Hardware") NoteHardware(predicate);
      KW_CHECK(Descend(catalogue, child, is_in_shard));
    }
    return {};
  }

  bool IsOver() const { return selection_.chosen || !selection_.is_modelled; }

 private:
  void Note(std::string text) { selection_.path.push_back({.text = std::move(text)}); }

  // Most shards are for other types, and nobody wonders why those were passed over.
  void NoteRowNotTaken(const Value& child, const Objection& objection) {
    if (!IsPlaceholder(child) || objection.predicate == "TypesEqual") return;
    selection_.path.push_back(
        {.text = Format("not shard {}: {}", ShardNameOf(child), objection.reason),
         .is_taken = false});
  }

  void NoteHardware(const Value& predicate) {
    const Value& units = ValueIn(predicate, "CUCount");
    Note(Format("{} with {} CUs", device_.architecture,
                units.is_null() ? "any number of" : PlainText(units)));
  }

  // In the runtime's order. They are kept, since a log asks for one table many times.
  Result<Entries> EntriesOf(const Value& node) {
    const auto [kept, is_new] = selector_.tables_.try_emplace(&node);
    std::vector<Entry>& entries = kept->second;
    if (!is_new) return entries;
    const Numbers indexes = IndexesIn(node);
    const Value::List& table = node["table"].list();
    const bool has_sizes = IsTableOfSizes(node);
    const size_t key_size = kind_ == "Range" ? 2 * kSides : kSides;
    for (size_t i = 0; i < indexes.size(); ++i) {
      Entry entry = ReadEntry(i < table.size() ? table[i] : node, indexes[i]);
      if (has_sizes && entry.key.size() != key_size)
        return Fail("{}: entry {} of a table has {} sizes", catalogue_->path, i, entry.key.size());
      if (!catalogue_->solutions.contains(entry.index))
        return Fail("{}: entry {} of a table names solution {}, which is not there",
                    catalogue_->path, i, entry.index);
      entries.push_back(std::move(entry));
    }
    // Not a stable sort, because the runtime's is not, and that decides among entries with equal
    // keys.
    if (has_sizes) std::sort(entries.begin(), entries.end(), ComesBefore);
    return entries;
  }

  Candidate CandidateOf(const Entry& entry) {
    const Value* solution = catalogue_->solutions.at(entry.index);
    Candidate candidate{.catalogue = catalogue_,
                        .solution = solution,
                        .key = entry.key,
                        .table = std::string(kind_)};
    for (size_t i = 0; i < group_.size(); ++i) {
      auto objection = ObjectionToSolution(*solution, group_[i], device_, selection_.assumed);
      if (!objection) continue;
      candidate.reason = std::move(objection->reason);
      if (i > 0) candidate.reason = Format("in problem {} of the group, {}", i, candidate.reason);
      break;
    }
    return candidate;
  }

  // Chooses the entry's solution if it is fit, and says so. Each is tried once in a table.
  bool TryToChoose(const Entry& entry) {
    const bool is_new = tried_.insert(entry.index).second;
    if (!is_new) return false;
    Candidate candidate = CandidateOf(entry);
    if (!candidate.is_fit()) {
      selection_.rejected.push_back(std::move(candidate));
      return false;
    }
    selection_.chosen = std::move(candidate);
    return true;
  }

  // This and the next few give the outcome in words, for the path.
  std::string SearchEquality(Entries entries, const Numbers& key) {
    const auto found = std::ranges::lower_bound(entries, key, {}, &Entry::key);
    if (found == entries.end() || found->key != key) return "this size is not among them";
    const bool is_chosen = TryToChoose(*found);
    return is_chosen ? "this size is among them" : "this size's solution is unfit";
  }

  // Only the first range that holds the size counts.
  std::string SearchRanges(Entries entries, const Numbers& key) {
    for (const Entry& entry : entries) {
      if (!IsInRange(key, entry.key)) continue;
      const bool is_chosen = TryToChoose(entry);
      return Format("{} holds this size{}", Joined(entry.key, ","),
                    is_chosen ? "" : ", and its solution is unfit");
    }
    return "none holds this size";
  }

  // A point of the grid is the entries with one m and n. The search rounds m and then n up to a
  // point, and tries its entries from the nearest k on. If none is fit, it rounds again among the
  // entries after that point. When those run out, it tries every entry, backwards.
  //
  //   m    n    k        For m = 3, n = 3 and k = 3,000, the point is 64 x 64.
  //   64   64   64       Second: |64 - 3,000| / (64 + 8 * 3,000) is 0.12.
  //   64   64   4,096    First: its distance is 0.04.
  //   64   512  64       Third.
  //   512  64   64       Fourth.
  std::string SearchGrid(Entries entries, Numbers key) {
    if (entries.empty()) return "it is empty";
    // A batch counts as one product whose longer side is that many times as long.
    const Side longer = key[kM] > key[kN] ? kM : kN;
    key[longer] *= key[kBatch];
    key[kBatch] = 1;
    const auto distance_of = [&](const Entry& entry) { return GridDistance(key, entry.key); };
    const auto outcome = [&](std::string_view step, const Entry& entry) {
      return Format("{} {} {}", Joined(key, ","), step, Joined(entry.key, ","));
    };

    Entries point;
    Entries rest = entries;
    while (!rest.empty()) {
      const bool is_first_point = rest.size() == entries.size();
      point = RoundUp(RoundUp(rest, kM, key[kM]), kN, key[kN]);
      std::vector<Entry> nearest_first(point.begin(), point.end());
      std::ranges::stable_sort(nearest_first, {}, distance_of);
      for (const Entry& entry : nearest_first) {
        if (!std::isfinite(distance_of(entry))) continue;
        if (TryToChoose(entry)) return outcome(is_first_point ? "rounds to" : "goes on to", entry);
      }
      rest = {point.end(), entries.end()};
    }
    const Entries earlier(entries.begin(), point.begin());
    for (auto entry = earlier.rbegin(); entry != earlier.rend(); ++entry) {
      if (TryToChoose(*entry)) return outcome("falls back to", *entry);
    }
    return "none is fit";
  }

  std::string SearchSingle(Entries entries) {
    if (entries.empty()) return "it is unfit";
    const bool is_chosen = TryToChoose(entries.front());
    return is_chosen ? "it is fit" : "it is unfit";
  }

  // The runtime passes over a FreeSize table. From any other it would choose in a way that we do
  // not know, so the search ends there.
  std::string ListFitSolutions(Entries entries) {
    for (const Entry& entry : entries) {
      Candidate candidate = CandidateOf(entry);
      if (!candidate.is_fit()) continue;
      const bool is_new = tried_.insert(entry.index).second;
      if (is_new) selection_.unranked.push_back(std::move(candidate));
    }
    if (kind_ == "FreeSize") return "the heuristic never takes these, but a program can name one";
    selection_.is_modelled = false;
    return "the choice among them is not modelled";
  }

  std::string SearchEntries(Entries entries) {
    const Numbers key{problem_.m, problem_.n, problem_.batch, problem_.k};
    if (kind_ == "Equality") return SearchEquality(entries, key);
    if (kind_ == "Range") return SearchRanges(entries, key);
    if (kind_ == "GridBased") return SearchGrid(entries, key);
    if (kind_ == "Single") return SearchSingle(entries);
    return ListFitSolutions(entries);
  }

  Status SearchTable(const CataloguePointer& catalogue, const Value& node) {
    catalogue_ = catalogue;
    kind_ = TableKind(node);
    tried_.clear();
    KW_TRY(const Entries entries, EntriesOf(node));
    const std::string outcome = SearchEntries(entries);
    Note(Format("{} table of {}: {}", kind_, Counted(std::ssize(entries), "entry", "entries"),
                outcome));
    return {};
  }

  Selector& selector_;
  std::span<const GemmProblem> group_;
  const GemmProblem& problem_;
  const Device& device_;
  Selection& selection_;

  // Of the table that is being searched.
  CataloguePointer catalogue_;
  std::string_view kind_;
  std::set<int64_t> tried_;
};

Result<Selection> Selector::Select(std::span<GemmProblem> group) {
  Selection selection;
  if (!root_) {
    selection.path.push_back({.text = Format("nothing there is for {}", device_.architecture)});
    return selection;
  }
  Search search(*this, group, selection);
  KW_CHECK(search.Descend(root_, root_->tree()));
  ProblemType& type = group.front().type;
  if (!search.IsOver() && type.uses_xf32 && !type.is_grouped) {
    type.uses_xf32 = false;
    selection.path.push_back({.text = "nothing for xf32, so again as f32"});
    KW_CHECK(search.Descend(root_, root_->tree()));
  }
  return selection;
}

}  // namespace kw::gemm

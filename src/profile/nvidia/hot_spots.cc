#include "profile/nvidia/hot_spots.h"

#include <algorithm>

#include "profile/raw_metrics.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMaxHotSpots = 10;
constexpr size_t kMaxReasons = 3;
constexpr uint64_t kInstructionBytes = 16;

// Adds up samples by `key_of(offset)`, and returns the places with most. `describe` makes a place's
// record from its key, and this adds the samples to it.
template <typename KeyOf, typename Describe>
auto Hottest(const Samples& samples, const KeyOf& key_of, const Describe& describe) {
  using Key = std::invoke_result_t<KeyOf, uint64_t>::value_type;
  std::map<Key, double> totals;
  double whole = 0;
  for (const Samples::Entry& entry : samples.counts) {
    whole += entry.count;
    if (const std::optional<Key> key = key_of(entry.address - *samples.entry))
      totals[*key] += entry.count;
  }
  std::vector<std::pair<Key, double>> places(totals.begin(), totals.end());
  std::ranges::stable_sort(places, std::greater(), &std::pair<Key, double>::second);
  places.resize(std::min(places.size(), kMaxHotSpots));
  std::vector<std::invoke_result_t<Describe, Key>> spots;
  spots.reserve(places.size());
  for (const auto& [key, count] : places) {
    std::map<std::string_view, double> reasons;
    for (const Samples::Entry& entry : samples.counts) {
      if (key_of(entry.address - *samples.entry) == key) reasons[entry.reason] += entry.count;
    }
    spots.push_back(describe(key));
    spots.back().sampled = {
        .samples = std::llround(std::min(count, 0x1p53)),
        .share_pct = Rounded(100 * count / whole, 1),
        .stall_reasons = LeadingShares({reasons.begin(), reasons.end()}, count, kMaxReasons)};
  }
  return spots;
}

// A called function may lie before the kernel, and then has a negative offset.
std::optional<int64_t> ByOffset(uint64_t offset) { return static_cast<int64_t>(offset); }

std::string Spelled(const std::optional<CubinLines::Place>& place) {
  return place ? Format("{}:{}", place->file, place->line) : "";
}

void Locate(const Samples& samples, EmbeddedModule& code, Launch& launch) {
  const Result<SassListing>& listing = code.Listing();
  const Result<CubinLines>& lines = code.Lines();
  if (!listing)
    launch.notes.push_back(
        Format("Hot instructions lack their text: {}.", listing.error().message));
  if (!lines)
    launch.notes.push_back(Format("Hot source lines are missing: {}.", lines.error().message));
  const auto place_of = [&](uint64_t offset) {
    return lines ? lines->At(launch.mangled_name, offset) : std::nullopt;
  };
  const auto text_of = [&](uint64_t offset) -> std::string {
    if (!listing) return {};
    const auto function = listing->find(launch.mangled_name);
    const uint64_t position = offset / kInstructionBytes;
    if (function == listing->end() || position >= function->second.size()) return {};
    return std::string(function->second[position]);
  };
  launch.hot_instructions = Hottest(samples, ByOffset, [&](int64_t offset) {
    return HotInstruction{
        .offset = offset, .text = text_of(offset), .source = Spelled(place_of(offset))};
  });
  if (!lines) return;
  launch.hot_lines = Hottest(samples, place_of, [&](const CubinLines::Place& place) {
    return HotLine{.source = Spelled(place), .text = std::string(code.LineText(place))};
  });
}

}  // namespace

const Result<SassListing>& EmbeddedModule::Listing() {
  if (!listing_) listing_ = DisassembleCubin(cubin_.bytes());
  return *listing_;
}

const Result<CubinLines>& EmbeddedModule::Lines() {
  if (!lines_) lines_ = CubinLines::Read(cubin_.bytes());
  return *lines_;
}

std::string_view EmbeddedModule::LineText(const CubinLines::Place& place) const {
  const auto file = files_.find(place.file);
  std::string_view rest = file == files_.end() ? std::string_view() : file->second;
  for (int64_t line = 1; line < place.line && !rest.empty(); ++line) TakeLine(rest);
  return Trim(TakeLine(rest));
}

void AddHotSpots(Samples samples, const Blob& report, const std::shared_ptr<EmbeddedModule>& code,
                 Launch& launch) {
  if (samples.counts.empty() || !samples.entry) return;
  launch.hot_instructions =
      Hottest(samples, ByOffset, [](int64_t offset) { return HotInstruction{.offset = offset}; });
  if (code == nullptr) {
    launch.notes.emplace_back(
        "The report holds no code, so hot instructions have only their offsets.");
    return;
  }
  launch.locate_hot_spots = [samples = std::move(samples), keeps_samples_valid = report,
                             code](Launch& target) { Locate(samples, *code, target); };
}

}  // namespace kw

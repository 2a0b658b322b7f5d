// A unit is reduced to a dimension and a scale. Two units can be converted if their dimensions are
// spelled alike:
//
//   ms        "time"         1e-3
//   GiB/s     "bytes/time"   2^30
//   tok/ms    "tok/time"     1e3
//
// So 1.2 ms is 1.2 × 1e-3 / 1e-6 = 1,200 us, while it/s ("it/time") and s/it ("time/it") cannot be
// compared.
#include "eval/sweep/units.h"

#include <algorithm>
#include <array>
#include <optional>

#include "support/text.h"

namespace kw {
namespace {

struct Unit {
  std::string dimension;  // Empty for a plain count.
  double scale = 1;       // In the dimension's base unit.
};

struct Spellings {
  std::string_view words;  // With spaces between them.
  std::string_view dimension;
  double scale = 1;
};

// In lower case. Micro has two code points.
constexpr auto kWholeUnits = std::to_array<Spellings>({
    {.words = "ps", .dimension = "time", .scale = 1e-12},
    {.words = "ns nsec nsecs nanosecond nanoseconds", .dimension = "time", .scale = 1e-9},
    {.words = "us \u00b5s \u03bcs usec usecs \u00b5sec \u03bcsec microsecond microseconds",
     .dimension = "time",
     .scale = 1e-6},
    {.words = "ms msec msecs millisecond milliseconds", .dimension = "time", .scale = 1e-3},
    {.words = "s sec secs second seconds", .dimension = "time", .scale = 1},
    {.words = "min mins minute minutes", .dimension = "time", .scale = 60},
    {.words = "h hr hour hours", .dimension = "time", .scale = 3600},
    {.words = "% percent", .dimension = "percent", .scale = 1},
});

// These take a prefix. A bit and a byte differ only in their letter case.
constexpr auto kBaseUnits = std::to_array<Spellings>({
    {.words = "B byte bytes Byte Bytes", .dimension = "bytes"},
    {.words = "b bit bits", .dimension = "bits"},
    {.words = "Bps", .dimension = "bytes/time"},
    {.words = "bps", .dimension = "bits/time"},
    {.words = "FLOP Flop flop", .dimension = "flop"},
    {.words = "FLOPS FLOPs Flops flops", .dimension = "flop/time"},
    {.words = "OP Op op", .dimension = "op"},
    {.words = "OPS OPs Ops ops", .dimension = "op/time"},
    {.words = "Hz hz", .dimension = "frequency"},
    {.words = "W", .dimension = "power"},
    {.words = "J", .dimension = "energy"},
});

constexpr auto kPrefixes = std::to_array<Spellings>({
    {.words = "k K", .scale = 1e3},
    {.words = "M", .scale = 1e6},
    {.words = "G g", .scale = 1e9},
    {.words = "T t", .scale = 1e12},
    {.words = "P", .scale = 1e15},
    {.words = "Ki ki", .scale = 0x1p10},
    {.words = "Mi", .scale = 0x1p20},
    {.words = "Gi", .scale = 0x1p30},
    {.words = "Ti", .scale = 0x1p40},
});

template <size_t kCount>
std::optional<Unit> Find(const std::array<Spellings, kCount>& table, std::string_view word) {
  for (const Spellings& row : table) {
    if (!word.empty() && IsAmong(word, row.words))
      return Unit{std::string(row.dimension), row.scale};
  }
  return std::nullopt;
}

std::optional<Unit> WithPrefix(std::string_view prefix, std::string_view word) {
  std::optional<Unit> base = Find(kBaseUnits, word);
  if (!base || prefix.empty()) return base;
  // Nobody counts in thousandths of a byte, so there "m" is a lower-case mega.
  if (prefix == "m") {
    base->scale = IsOneOf(word, {"W", "J"}) ? 1e-3 : 1e6;
    return base;
  }
  const std::optional<Unit> multiple = Find(kPrefixes, prefix);
  if (!multiple) return std::nullopt;
  base->scale = multiple->scale;
  return base;
}

// Of a word with no slash. Empty if we do not know it.
std::optional<Unit> SimpleUnit(std::string_view word) {
  if (auto whole = Find(kWholeUnits, Lowercase(word))) return whole;
  const bool is_count = IsOneOf(word, {"k", "K", "M", "G", "T"});  // As in "1.2 M".
  if (is_count) return Find(kPrefixes, word);
  constexpr size_t kLongestPrefix = 2;
  for (size_t length = 0; length <= kLongestPrefix && length < word.size(); ++length) {
    if (auto unit = WithPrefix(word.substr(0, length), word.substr(length))) return unit;
  }
  return std::nullopt;
}

// A word that we do not know is a dimension of its own, so it compares only with itself.
Unit UnitOf(std::string_view word) {
  const auto part = [](std::string_view text) {
    return SimpleUnit(text).value_or(Unit{Lowercase(text)});
  };
  Unit unit = part(Before(word, "/"));
  if (!Contains(word, "/")) return unit;
  const Unit divisor = part(After(word, "/"));
  // "TFLOPS/s" is a common way to write TFLOP/s.
  const bool repeats_rate = divisor.dimension == "time" && unit.dimension.ends_with("/time");
  if (!repeats_rate) unit.dimension += '/' + divisor.dimension;
  unit.scale /= divisor.scale;
  return unit;
}

// Names are mostly in lower case, where "mb" is as likely to be bytes as bits, and "min" is a
// minimum. So only the usual units of time and of arithmetic are taken from them.
std::string_view UnitInName(std::string_view metric, const std::vector<Quantity>& figures) {
  const std::string_view last = metric.substr(metric.rfind('_') + 1);
  const bool are_bare =
      std::ranges::all_of(figures, [](const Quantity& figure) { return figure.unit.empty(); });
  // "tok_s" is a rate, and "time_s" is not.
  const bool is_rate = Contains(metric, "per_") || (IsOneOf(last, {"s", "sec"}) && are_bare);
  const bool is_unit = IsAmong(Lowercase(last), "ns us ms s sec seconds gflops tflops");
  return is_unit && !is_rate ? last : std::string_view();
}

std::string Described(const Quantity& figure) {
  if (figure.unit.empty()) return Format("{} with no unit", figure.value);
  return Format("{} {}", figure.value, figure.unit);
}

}  // namespace

bool IsKnownUnit(std::string_view word) {
  const std::vector<std::string_view> parts = Split(word, '/');
  const auto is_known = [](std::string_view part) { return SimpleUnit(part).has_value(); };
  return parts.size() <= 2 && std::ranges::any_of(parts, is_known);
}

bool IsUnitOfTime(std::string_view word) { return UnitOf(word).dimension == "time"; }

Result<MetricUnit> MetricUnit::For(std::string_view metric, const std::vector<Quantity>& figures) {
  const std::string_view named = UnitInName(metric, figures);
  const auto fits_name = [&](const Quantity& figure) {
    return figure.unit.empty() || UnitOf(figure.unit).dimension == UnitOf(named).dimension;
  };
  // Zero is the same in every unit.
  const auto says_nothing = [](const Quantity& figure) {
    return figure.value == 0 && figure.unit.empty();
  };
  MetricUnit chosen;
  chosen.is_in_metric_name_ = !named.empty() && std::ranges::all_of(figures, fits_name);
  const auto first = std::ranges::find_if_not(figures, says_nothing);
  if (chosen.is_in_metric_name_)
    chosen.name_ = named;
  else if (first != figures.end())
    chosen.name_ = first->unit;
  const Unit target = UnitOf(chosen.name_);
  for (const Quantity& figure : figures) {
    if (says_nothing(figure) || (figure.unit.empty() && chosen.is_in_metric_name_)) continue;
    const Unit unit = UnitOf(figure.unit);
    if (unit.dimension != target.dimension)
      return Fail("{} was printed as {} and as {}, which cannot be compared; print it in one unit",
                  metric, Described(*first), Described(figure));
    if (unit.scale != target.scale) chosen.converts_ = true;
  }
  return chosen;
}

double MetricUnit::ValueOf(const Quantity& figure) const {
  if (figure.unit == name_ || (figure.unit.empty() && is_in_metric_name_)) return figure.value;
  return figure.value * (UnitOf(figure.unit).scale / UnitOf(name_).scale);
}

}  // namespace kw

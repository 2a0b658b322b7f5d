// A benchmark prints what it likes, and a figure that is misread spoils a ranking without a sign.
// So this finds the last place where the label is followed by a number, reads the number and its
// unit there, and gives nothing if they could mean something else. For the label "time":
//
//   time: 950 us              950 us
//   time=1.2 +- 0.1 ms        1.2 ms
//   time=3 M=128              3, since M is the next label and no unit
//   time=2 ref.time=99        2, since the second label is a longer name
//   time: 1,234               nothing: it may be 1234 or 1.234
//   time: 1m30s               nothing
#include "eval/sweep/printed_metric.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/encoding.h"
#include "support/text.h"

namespace kw {
namespace {

// They look alike, and each takes two bytes.
constexpr std::string_view kMicroSign = "\u00b5";
constexpr std::string_view kGreekMu = "\u03bc";

std::string_view WithoutLeading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view WithoutBlanks(std::string_view text) { return WithoutLeading(text, " \t"); }

bool StartsWithDigit(std::string_view text) { return !text.empty() && IsDigit(text.front()); }

std::optional<double> TakeNumber(std::string_view& text) {
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(stop - text.data());
  return number;
}

// Removes and returns what a unit could be made of.
std::string_view TakeUnitWord(std::string_view& text) {
  const std::string_view whole = text;
  while (!text.empty()) {
    const char c = text.front();
    const bool is_plain = IsLower(c) || IsUpper(c) || c == '/' || c == '%';
    const bool is_micro = StartsWithAny(text, {kMicroSign, kGreekMu});
    if (!is_plain && !is_micro) break;
    text.remove_prefix(is_plain ? 1 : kMicroSign.size());
  }
  return whole.substr(0, whole.size() - text.size());
}

// Whether a label that follows `before` is only the end of a longer name, as in "ref.ms".
bool ContinuesName(std::string_view before) {
  if (before.empty()) return false;
  if (IsWordCharacter(before.back())) return true;
  for (const std::string_view joint : {".", "-", "/", "::", "->"}) {
    if (before.size() <= joint.size() || !before.ends_with(joint)) continue;
    const char last = before[before.size() - joint.size() - 1];
    if (IsWordCharacter(last) || last == ']' || last == ')') return true;
  }
  return false;
}

// The text from the number on, if `label` at `at` is followed by one.
std::optional<std::string_view> NumberAfter(std::string_view output, size_t at,
                                            std::string_view label) {
  const std::string_view before = output.substr(0, at);
  if (ContinuesName(before)) return std::nullopt;
  const std::string_view after = output.substr(at + label.size());
  const std::string_view number = WithoutLeading(after, "\"':= \t");
  const std::string_view gap = after.substr(0, after.size() - number.size());
  const bool has_no_separator = IsWordCharacter(label.back()) && Trim(gap).empty();
  if (has_no_separator) {
    if (gap.empty()) return std::nullopt;  // "ms2" is another name.
    // In "1.5 ms 200 GB/s" the label is the unit of the number before it.
    const size_t previous = before.find_last_not_of(" \t");
    const bool is_unit = previous != std::string_view::npos && IsDigit(before[previous]);
    if (is_unit) return std::nullopt;
  }
  std::string_view rest = number;
  return TakeNumber(rest) ? std::optional(number) : std::nullopt;
}

// In "1.2 +- 0.1 ms" the unit follows the spread. In "1.2 +- 3%" the % is the spread's own.
std::string_view WithoutSpread(std::string_view text) {
  std::string_view rest = WithoutBlanks(text);
  const bool has_sign = Consume(rest, "\u00b1") || Consume(rest, "+/-") || Consume(rest, "+-");
  if (!has_sign) return text;
  rest = WithoutBlanks(rest);
  const bool has_spread = TakeNumber(rest).has_value();
  return has_spread && !WithoutBlanks(rest).starts_with('%') ? rest : text;
}

// As the "30 s" of "1 min 30 s".
bool StartsWithTime(std::string_view text) {
  text = WithoutBlanks(text);
  if (!StartsWithDigit(text)) return false;
  const bool has_number = TakeNumber(text).has_value();
  if (!has_number) return false;
  text = WithoutBlanks(text);
  return IsUnitOfTime(TakeUnitWord(text));
}

// Whether `word`, which is followed by `rest`, is the next label, though it may be spelled like a
// unit: "M=128", "ms_ref=2", "min 0.9" or "K 64".
bool IsNextLabel(std::string_view word, std::string_view rest) {
  const bool is_longer = !rest.empty() && IsWordCharacter(rest.front());
  const std::string_view next = WithoutBlanks(rest);
  if (is_longer || StartsWithAny(next, {"=", ":"})) return true;
  // With only a space before the next number, these are likelier labels than units.
  const bool is_usual_label = word == "min" || (word.size() == 1 && word != "s");
  return is_usual_label && StartsWithDigit(next);
}

// The unit at the start of `text`, which follows a number. "" is a number without a unit, and
// nullopt a number that goes on and so cannot be used:
//
//   1.5 (ms)      "ms"
//   3 warps       "", since it is no known unit
//   3/10          ""
//   2 min 0.9     "", since min is the next label
//   2 min 30 s    nullopt
//   0x10          nullopt
std::optional<std::string_view> UnitAt(std::string_view text) {
  std::string_view rest = WithoutLeading(WithoutSpread(text), " \t([");
  const bool is_attached = rest.size() == text.size();
  const std::string_view word = TakeUnitWord(rest);
  if (word.empty() || word.starts_with('/')) return "";
  const bool is_long_time = IsAmong(word, "m min mins minute minutes h hr hour hours");
  if (is_long_time && StartsWithTime(rest)) return std::nullopt;

  // A word that touches the number is its unit, known or not. After a space it may be any prose.
  if (is_attached) return StartsWithDigit(rest) ? std::nullopt : std::optional(word);
  return IsKnownUnit(word) && !IsNextLabel(word, rest) ? word : "";
}

std::optional<Quantity> QuantityAt(std::string_view text) {
  const std::optional<double> number = TakeNumber(text);
  if (!number || !std::isfinite(*number)) return std::nullopt;
  // "1,234", "1,5" and "1:30" would all be read as 1.
  if (text.size() > 1 && Contains(",._':", text.substr(0, 1)) && IsDigit(text[1]))
    return std::nullopt;
  const std::optional<std::string_view> unit = UnitAt(text);
  if (!unit) return std::nullopt;
  return Quantity{*number, std::string(*unit)};
}

}  // namespace

std::optional<Quantity> FindMetric(std::string_view output, std::string_view label) {
  if (label.empty()) return std::nullopt;
  const Blob plain = WithoutDisplayMarks(Blob(std::string(output)));
  const std::string_view text = plain.bytes();
  std::optional<std::string_view> last;
  // In {"ms": 2, "ref": {"ms": 99}} the inner one is ref's. So while the object of the last match
  // is open, a key that lies deeper in it does not count.
  int depth = 0;
  std::optional<int> open_depth;  // Of the object in which the last match is a key.
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}') --depth;
    if (open_depth && depth < *open_depth) open_depth.reset();
    if (!text.substr(at).starts_with(label)) continue;
    const bool is_key = at > 0 && depth > 0 && (text[at - 1] == '"' || text[at - 1] == '\'');
    if (is_key && open_depth && depth > *open_depth) continue;
    if (const std::optional<std::string_view> number = NumberAfter(text, at, label)) {
      last = number;
      open_depth = is_key ? std::optional(depth) : std::nullopt;
    }
  }
  return last ? QuantityAt(*last) : std::nullopt;
}

}  // namespace kw

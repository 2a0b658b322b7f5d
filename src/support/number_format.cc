#include "support/number_format.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/text.h"

namespace kw {
namespace {

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::ranges::find_if_not(text, IsDigit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

bool TakeOneOf(std::string_view& text, std::initializer_list<std::string_view> marks) {
  for (const std::string_view mark : marks) {
    if (Consume(text, mark)) return true;
  }
  return false;
}

// Locales group digits with the mark that is not their decimal one, with a space (plain, no-break,
// narrow, thin, or Latin-1's no-break), or with an apostrophe.
bool TakeGroupMark(std::string_view& text, char decimal_mark) {
  const std::string_view other_mark = decimal_mark == '.' ? "," : ".";
  return TakeOneOf(text, {other_mark, " ", "\u00a0", "\u202f", "\u2009", "\xa0", "'", "\u2019"});
}

// `text` as C spells it, if it is a number under this decimal mark. With a comma, "1.234,5" gives
// "1234.5", and "1.23" gives nothing, because a last group has three digits.
std::optional<std::string> Plain(std::string_view text, char decimal_mark) {
  text = Trim(text);
  const bool is_negative = TakeOneOf(text, {"-", "\u2212"});
  std::string plain = is_negative ? "-" : "";
  const std::string_view first = TakeDigits(text);
  if (first.empty()) return std::nullopt;
  plain += first;

  const bool may_be_grouped = first.size() <= 3 && first[0] != '0';
  size_t last_group = 3;
  while (may_be_grouped && TakeGroupMark(text, decimal_mark)) {
    const std::string_view group = TakeDigits(text);
    last_group = group.size();
    if (last_group != 2 && last_group != 3) return std::nullopt;  // India groups by two.
    plain += group;
  }
  if (last_group != 3) return std::nullopt;

  if (Consume(text, {&decimal_mark, 1})) plain.append(".").append(TakeDigits(text));
  if (TakeOneOf(text, {"e", "E"})) {
    plain += Consume(text, "-") ? "e-" : "e";
    Consume(text, "+");
    const std::string_view exponent = TakeDigits(text);
    if (exponent.empty()) return std::nullopt;
    plain += exponent;
  }
  return text.empty() ? std::optional(plain) : std::nullopt;
}

}  // namespace

void NumberFormat::Observe(std::string_view text, int64_t line) {
  if (text.find_first_of(".,") == std::string_view::npos) return;
  const bool with_point = Plain(text, '.').has_value();
  const bool with_comma = Plain(text, ',').has_value();
  const auto keep_first = [&](std::optional<Example>& example) {
    if (!example) example = {.text = std::string(text), .line = line};
  };
  if (with_point && with_comma)
    keep_first(two_readings_);
  else if (with_point)
    keep_first(needs_point_);
  else if (with_comma)
    keep_first(needs_comma_);
}

Status NumberFormat::Settle(bool point_by_default) {
  if (needs_point_ && needs_comma_) {
    return Fail(
        "its numbers mix locales: '{}' on line {} has a decimal point, and '{}' on line {} a "
        "decimal comma",
        needs_point_->text, needs_point_->line, needs_comma_->text, needs_comma_->line);
  }
  if (!needs_point_ && !needs_comma_ && two_readings_ && !point_by_default) {
    return Fail(
        "line {}: '{}' is a fraction in one locale and thousands in another, and no other number "
        "decides; export it again with LC_ALL=C",
        two_readings_->line, two_readings_->text);
  }
  if (needs_point_) mark_ = '.';
  if (needs_comma_) mark_ = ',';
  return {};
}

std::optional<double> NumberFormat::Parse(std::string_view text) const {
  const std::optional<std::string> plain = Plain(text, mark_);
  if (!plain) return std::nullopt;
  double number = 0;
  const auto parsed = std::from_chars(plain->data(), plain->data() + plain->size(), number);
  if (parsed.ec != std::errc()) return std::nullopt;
  return number;
}

std::optional<int64_t> ParseWhole(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  // Where both locales can read it, as with "1.234" or "1,234", the whole reading is the one meant.
  std::optional<std::string> plain = Plain(text, '.');
  std::optional<std::string> with_comma = Plain(text, ',');
  if (with_comma && (!plain || !Contains(*with_comma, "."))) plain = std::move(with_comma);
  if (!plain || Contains(*plain, "e")) return std::nullopt;
  return ParseScaled(Before(*plain, "."), 0);
}

// Scaling only moves the point among the digits. "12.3456" with 3 decimals has the digits 123456,
// of which the first 2 + 3 are kept and the next rounds them: 12346.
std::optional<int64_t> ParseScaled(std::string_view text, int decimals) {
  const bool negative = Consume(text, "-");
  const std::string_view whole = TakeDigits(text);
  const std::string_view fraction = Consume(text, ".") ? TakeDigits(text) : std::string_view();
  if (Consume(text, "e") || Consume(text, "E")) {
    Consume(text, "+");
    const bool shrinks = Consume(text, "-");
    const auto exponent = LeadingInteger(TakeDigits(text));
    constexpr int64_t kLargestExponent = 400;  // Beyond any double's.
    if (!exponent || *exponent > kLargestExponent) return std::nullopt;
    decimals += static_cast<int>(shrinks ? -*exponent : *exponent);
  }
  if (whole.empty() || !text.empty()) return std::nullopt;
  // Zeros lie on both sides of the digits that are written.
  const auto digit = [&](int64_t i) {
    if (i < 0 || i >= std::ssize(whole) + std::ssize(fraction)) return 0;
    return (i < std::ssize(whole) ? whole[i] : fraction[i - whole.size()]) - '0';
  };
  int64_t number = 0;
  const int64_t digits = std::ssize(whole) + decimals;
  for (int64_t i = 0; i < digits; ++i) {
    if (number > (INT64_MAX - 10) / 10) return std::nullopt;
    number = (number * 10) + digit(i);
  }
  if (digit(digits) >= 5) ++number;
  return negative ? -number : number;
}

}  // namespace kw

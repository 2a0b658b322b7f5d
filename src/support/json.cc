// LLVM's JSON parser loses the order of members, recurses without limit and holds the whole
// document, so a saved report of a large library would take gigabytes. Hence this small one.
#include "support/json.h"

#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "support/encoding.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int kMaxDepth = 64;

class Parser {
 public:
  Parser(std::string_view text, const JsonListVisitor& visitor)
      : text_(text), rest_(text), visitor_(visitor) {}

  Result<Value> ParseDocument() {
    KW_TRY(Value value, Parse(0, /*is_for_visitor=*/false));
    SkipSpace();
    if (!rest_.empty()) return Expected("the end of the document");
    return value;
  }

 private:
  tl::unexpected<Error> Expected(std::string_view what) const {
    const size_t offset = text_.size() - rest_.size();
    const size_t column = offset - (text_.substr(0, offset).rfind('\n') + 1) + 1;
    const std::string place = Format("line {}, column {}", LineNumberAt(text_, offset), column);
    if (rest_.empty()) return Fail("{}: cut JSON, expected {}", place, what);
    constexpr size_t kShownBytes = 24;
    const std::string_view found = Trim(Before(rest_.substr(0, kShownBytes), "\n"));
    return Fail("{}: invalid JSON, expected {}{}", place, what,
                found.empty() ? "" : Format(", not '{}'", Printable(found)));
  }

  void SkipSpace() {
    while (!rest_.empty() && IsSpace(rest_.front())) rest_.remove_prefix(1);
  }

  bool Take(std::string_view token) {
    SkipSpace();
    return Consume(rest_, token);
  }

  Result<Value> Parse(int depth, bool is_for_visitor) {
    if (depth > kMaxDepth) return Expected(Format("at most {} levels of nesting", kMaxDepth));
    if (Take("null")) return Value();
    if (Take("\"")) return ParseString();
    if (Take("{")) return ParseObject(depth);
    if (Take("[")) return ParseList(depth, is_for_visitor);
    if (Take("true")) return Value(true);
    if (Take("false")) return Value(false);
    return ParseNumber();
  }

  Result<Value> ParseNumber() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_of(",]} \t\r\n"));
    const char* end = digits.data() + digits.size();
    int64_t integer = 0;
    double number = 0;
    Value value;
    if (const auto whole = std::from_chars(digits.data(), end, integer);
        whole.ec == std::errc() && whole.ptr == end) {
      value = integer;
    } else if (const auto real = std::from_chars(digits.data(), end, number);
               real.ec == std::errc() && real.ptr == end) {
      // Python writes NaN and Infinity, which say that there is no number.
      if (std::isfinite(number)) value = number;
    } else {
      return Expected("a value");
    }
    rest_.remove_prefix(digits.size());
    return value;
  }

  Result<uint32_t> ParseCodeUnit() {
    const auto unit =
        rest_.size() < 4 ? std::nullopt : ParseInteger(Format("0x{}", rest_.substr(0, 4)));
    if (!unit || *unit < 0) return Expected("four hexadecimal digits");
    rest_.remove_prefix(4);
    return static_cast<uint32_t>(*unit);
  }

  Status ParseEscape(std::string& text) {
    constexpr std::string_view kLetters = "\"\\/bfnrt";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    if (!Consume(rest_, "u")) {
      const size_t letter = rest_.empty() ? std::string_view::npos : kLetters.find(rest_.front());
      if (letter == std::string_view::npos) return Expected("an escape such as \\n");
      text += kMeanings[letter];
      rest_.remove_prefix(1);
      return {};
    }
    KW_TRY(uint32_t code, ParseCodeUnit());
    // A character above U+FFFF is written as two escapes, which hold ten of its bits each.
    const bool is_high_surrogate = code >= 0xd800 && code < 0xdc00;
    if (is_high_surrogate && Consume(rest_, "\\u")) {
      KW_TRY(const uint32_t low, ParseCodeUnit());
      code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    }
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    char* end = bytes.data();
    if (llvm::ConvertCodePointToUTF8(code, end)) {
      text.append(bytes.data(), end);
    } else {
      text += "\ufffd";
    }
    return {};
  }

  Result<std::string> ParseString() {
    std::string text;
    while (true) {
      const size_t run =
          std::ranges::find_if(rest_, [](char c) { return c == '"' || c == '\\'; }) - rest_.begin();
      text += rest_.substr(0, run);
      rest_.remove_prefix(run);
      if (Consume(rest_, "\"")) return text;
      if (!Consume(rest_, "\\")) return Expected("a closing quote");
      KW_CHECK(ParseEscape(text));
    }
  }

  Result<Value> ParseList(int depth, bool is_for_visitor) {
    Value::List list;
    if (Take("]")) return Value(std::move(list));
    do {
      KW_TRY(Value item, Parse(depth + 1, /*is_for_visitor=*/false));
      if (is_for_visitor) {
        KW_CHECK(visitor_.visit(std::move(item)));
      } else {
        list.push_back(std::move(item));
      }
    } while (Take(","));
    if (!Take("]")) return Expected("',' or ']'");
    return Value(std::move(list));
  }

  Result<Value> ParseObject(int depth) {
    Value::Object object;
    if (Take("}")) return Value(std::move(object));
    do {
      if (!Take("\"")) return Expected("a name in quotes");
      KW_TRY(std::string key, ParseString());
      if (!Take(":")) return Expected("':'");
      const bool is_for_visitor = depth == 0 && visitor_.visit && key == visitor_.key;
      KW_TRY(Value member, Parse(depth + 1, is_for_visitor));
      object.push_back({std::move(key), std::move(member)});
    } while (Take(","));
    if (!Take("}")) return Expected("',' or '}'");
    KeepLastValues(object);
    return Value(std::move(object));
  }

  std::string_view text_;
  std::string_view rest_;
  const JsonListVisitor& visitor_;
};

bool NeedsCare(char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }

bool NeedsUnicodeEscape(const Character& character) {
  const char32_t code = character.code;
  const bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
  const bool ends_line_in_yaml = code == 0x2028 || code == 0x2029;  // This also writes YAML.
  return !character.valid || is_control || ends_line_in_yaml;
}

}  // namespace

Result<Value> ParseJson(std::string_view text, const JsonListVisitor& visitor) {
  return Parser(text, visitor).ParseDocument();
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  while (true) {
    const size_t run = std::ranges::find_if(text, NeedsCare) - text.begin();
    out += text.substr(0, run);
    text.remove_prefix(run);
    if (text.empty()) break;
    const Character character = TakeCharacter(text);
    if (character.code == '"' || character.code == '\\') out += '\\';
    if (NeedsUnicodeEscape(character)) {
      out += Format("\\u{:04x}", static_cast<uint32_t>(character.code));
    } else {
      out += character.bytes;
    }
  }
  out += '"';
}

void AppendJson(const Value& value, std::string& out) {
  std::string_view separator;
  if (value.is_null() || !std::isfinite(value.number().value_or(0))) {
    out += "null";
  } else if (value.is_text()) {
    AppendJsonString(value.text(), out);
  } else if (value.is_list()) {
    out += '[';
    for (const Value& item : value.list()) {
      out += std::exchange(separator, ", ");
      AppendJson(item, out);
    }
    out += ']';
  } else if (value.is_object()) {
    out += '{';
    for (const auto& [key, member] : value.object()) {
      out += std::exchange(separator, ", ");
      AppendJsonString(key, out);
      out += ": ";
      AppendJson(member, out);
    }
    out += '}';
  } else {
    out += PlainText(value);
  }
}

}  // namespace kw

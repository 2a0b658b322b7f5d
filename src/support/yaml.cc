#include "support/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "support/json.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int kMaxDepth = 100;
// Aliases may add this many nodes, and one for each byte of the file. A long text counts as many.
constexpr size_t kFreeAliasedNodes = 250'000;

Value PlainScalar(std::string_view text) {
  if (IsOneOf(text, {"", "~", "null", "Null", "NULL"})) return {};
  if (IsOneOf(text, {"true", "True", "TRUE"})) return true;
  if (IsOneOf(text, {"false", "False", "FALSE"})) return false;
  const bool may_be_number = IsDigit(text.back()) || text.back() == '.' || text.starts_with("0x");
  if (!may_be_number) return text;
  if (const std::optional<int64_t> whole = ParseInteger(text)) return *whole;
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? Value(number) : Value(text);
}

// Builds values from libyaml's events. `event_` is the start of the node that is being read.
class Parser {
 public:
  Parser(std::string_view text, const YamlVisitor& visitor) : text_(text), visitor_(visitor) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<Value> Document() {
    do {
      KW_CHECK(Advance());
    } while (event_.type == YAML_STREAM_START_EVENT || event_.type == YAML_DOCUMENT_START_EVENT);
    return event_.type == YAML_STREAM_END_EVENT ? Value() : Node(0);
  }

 private:
  struct Anchored {
    Value value;
    size_t nodes = 0;  // What each alias of it adds.
  };

  std::string_view ScalarText() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  static tl::unexpected<Error> FailAt(const yaml_mark_t& mark, std::string_view cause) {
    return Fail("line {}, column {}: {}", mark.line + 1, mark.column + 1, cause);
  }

  static std::string Text(const yaml_char_t* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
  }

  Status Advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return {};
    // For a fault in the encoding libyaml gives only the offset.
    if (parser_.error == YAML_READER_ERROR)
      return Fail("line {}: {}; save the file as UTF-8",
                  LineNumberAt(text_, parser_.problem_offset), parser_.problem);
    return FailAt(parser_.problem_mark, parser_.problem != nullptr ? parser_.problem : "bad YAML");
  }

  Result<Value> Node(int depth) {
    if (depth > kMaxDepth) return FailAt(event_.start_mark, "it is nested too deeply");
    // Every kind of node has its anchor first.
    const std::string anchor = Text(event_.data.alias.anchor);
    if (event_.type == YAML_ALIAS_EVENT) {
      const auto found = anchors_.find(anchor);
      if (found == anchors_.end()) return FailAt(event_.start_mark, "an alias has no anchor");
      const Anchored& target = found->second;
      nodes_ += target.nodes;
      aliased_nodes_ += target.nodes;
      if (aliased_nodes_ > kFreeAliasedNodes + text_.size())
        return FailAt(event_.start_mark, "its aliases expand too far");
      if (visitor_ && !path_.empty()) Replay(target.value);
      return target.value;
    }
    const size_t nodes_before = nodes_;
    ++nodes_;
    if (event_.type == YAML_SCALAR_EVENT) nodes_ += ScalarText().size() / sizeof(Value);
    if (!anchor.empty()) ++anchored_;
    Result<Value> value = Contents(depth);
    if (value && !anchor.empty()) {
      --anchored_;
      anchors_[anchor] = {.value = *value, .nodes = nodes_ - nodes_before};
    }
    return value;
  }

  // The members of an alias were never parsed, so they are shown to the visitor from its value.
  void Replay(const Value& node) {
    const auto visit = [&](std::string_view key, size_t index, Value child) {
      path_.push_back({key, index, path_.back().line, path_.back().offset});
      Replay(child);
      visitor_(path_, child);
      path_.pop_back();
    };
    for (size_t i = 0; i < node.list().size(); ++i) visit("", i, node.list()[i]);
    for (size_t i = 0; i < node.object().size(); ++i)
      visit(node.object()[i].key, i, node.object()[i].value);
  }

  Result<Value> Contents(int depth) {
    if (event_.type == YAML_SCALAR_EVENT) {
      const bool is_unquoted = event_.data.scalar.plain_implicit != 0;
      return is_unquoted ? PlainScalar(ScalarText()) : Value(ScalarText());
    }
    const bool is_list = event_.type == YAML_SEQUENCE_START_EVENT;
    Value::List list;
    Value::Object object;
    std::string key;
    for (size_t index = 0; !is_stopped_; ++index) {
      KW_CHECK(Advance());
      if (event_.type == YAML_SEQUENCE_END_EVENT || event_.type == YAML_MAPPING_END_EVENT) break;
      const yaml_mark_t start = event_.start_mark;
      if (!is_list) {
        if (event_.type != YAML_SCALAR_EVENT) return FailAt(start, "a key must be plain");
        key = ScalarText();
        KW_CHECK(Advance());
      }
      path_.push_back({key, index, static_cast<int64_t>(start.line) + 1, start.index});
      KW_TRY(Value child, Node(depth + 1));
      const YamlAction action =
          visitor_ && !is_stopped_ ? visitor_(path_, child) : YamlAction::kKeep;
      path_.pop_back();
      if (action == YamlAction::kStop) is_stopped_ = true;
      if (action != YamlAction::kKeep && anchored_ == 0) continue;
      if (is_list)
        list.push_back(std::move(child));
      else
        object.push_back({key, std::move(child)});
    }
    KeepLastValues(object);
    return is_list ? Value(std::move(list)) : Value(std::move(object));
  }

  std::string_view text_;
  const YamlVisitor& visitor_;
  std::vector<YamlStep> path_;
  bool is_stopped_ = false;
  int anchored_ = 0;  // Open nodes that an alias may repeat, and so must stay whole.
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Anchored> anchors_;
  size_t nodes_ = 0;
  size_t aliased_nodes_ = 0;
};

// Scalars, and lists of them, are written as JSON, which is also YAML.
void AppendBlock(const Value& value, size_t indent, std::string& out) {
  const bool is_plain = std::ranges::none_of(
      value.list(), [](const Value& item) { return item.is_list() || item.is_object(); });
  if (value.object().empty() && is_plain) {
    out += ' ';
    AppendJson(value, out);
    return;
  }
  for (const Value& item : value.list()) {
    out.append(1, '\n').append(indent, ' ').append("-");
    AppendBlock(item, indent + 2, out);
  }
  for (const auto& [key, member] : value.object()) {
    out.append(1, '\n').append(indent, ' ');
    if (!key.empty() && std::ranges::all_of(key, IsWordCharacter))
      out += key;
    else
      AppendJsonString(key, out);
    out += ':';
    AppendBlock(member, indent + 2, out);
  }
}

}  // namespace

Result<Value> ParseYaml(std::string_view text, const YamlVisitor& visitor) {
  return Parser(text.empty() ? "\n" : text, visitor).Document();
}

std::string YamlText(const Value& value) {
  std::string text = "---";
  AppendBlock(value, 0, text);
  return text + "\n...\n";
}

}  // namespace kw

#include "support/objects.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "support/files.h"
#include "support/json.h"
#include "support/mapped_file.h"
#include "support/text.h"

namespace kw {

void SetMember(Value::Object& object, std::string_view key, Value value) {
  const auto member = std::ranges::find(object, key, &Value::Member::key);
  if (member == object.end())
    object.push_back({std::string(key), std::move(value)});
  else
    member->value = std::move(value);
}

void KeepLastValues(Value::Object& object) {
  llvm::SmallDenseMap<llvm::StringRef, size_t, 128> places;
  size_t kept = 0;
  for (Value::Member& member : object) {
    // It moves first, because the table points into its key.
    if (&member != &object[kept]) object[kept] = std::move(member);
    if (const auto [first, is_new] = places.try_emplace(object[kept].key, kept); is_new)
      ++kept;
    else
      object[first->second].value = std::move(object[kept].value);
  }
  object.resize(kept);
}

Value::Object Merged(Value::Object base, const Value::Object& changes) {
  for (const auto& [key, value] : changes) SetMember(base, key, value);
  return base;
}

std::vector<std::string> TextsOf(const Value& list) {
  std::vector<std::string> texts;
  for (const Value& item : list.list()) texts.push_back(PlainText(item));
  return texts;
}

Value TypedValue(std::string_view text) {
  if (IsOneOf(text, {"True", "False"})) return text == "True";
  const Value parsed = ParseJson(text).value_or(Value());
  return parsed.number() || parsed.flag().has_value() ? parsed : Value(text);
}

std::string JsonText(const Value& value) {
  std::string text;
  AppendJson(value, text);
  return text;
}

Result<Value> ReadJsonFile(const std::string& path) {
  Result<Value> parsed = UnlessChanged(path, [&] {
    return ReadTextFile(path).and_then([](const Blob& text) { return ParseJson(text.bytes()); });
  });
  if (!parsed) return FailIn(parsed.error(), "{}", path);
  return parsed;
}

}  // namespace kw

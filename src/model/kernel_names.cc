#include "model/kernel_names.h"

#include <algorithm>
#include <map>
#include <utility>

#include "support/format.h"
#include "support/text.h"

namespace kw {
namespace {

void Remove(std::string& text, std::string_view part) {
  std::string kept;
  for (std::string_view rest = text; !rest.empty(); rest = After(rest, part))
    kept += Before(rest, part);
  text = std::move(kept);
}

std::string Demangled(std::string_view name) {
  std::string text = Demangle(WithoutDescriptorSuffix(name));
  for (const std::string_view part : {"(anonymous namespace)::", "<unnamed>::", "unnamed>::"})
    Remove(text, part);
  return text;
}

// "<13, 1>" from "<(ggml_type)13, (int)1>(float*)". Empty unless `text` starts with such a list,
// whose only parentheses are casts of numbers.
std::string TemplateArguments(std::string_view text) {
  if (!text.starts_with('<')) return {};
  std::string arguments;
  for (int depth = 0; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with('(')) {
      text = After(text, ")");
      if (text.empty() || (!IsDigit(text[0]) && text[0] != '-')) break;
    }
    arguments += text[0];
    if (text[0] == '<') ++depth;
    if (text[0] == '>') --depth;
    if (depth == 0) return arguments;
  }
  return {};
}

std::vector<std::string> WordsOf(std::string_view name) {
  std::string text = Demangled(name);
  std::ranges::replace_if(text, [](char c) { return !IsWordCharacter(c); }, ' ');
  std::vector<std::string> words;
  for (std::string_view rest = text; !Trim(rest).empty();) words.emplace_back(TakeWord(rest));
  return words;
}

// For each name, its word at each place where it parts from the names that it has matched so far.
// For "k float 64", "k float 128" and "k half 64", those are {float, 64}, {float, 128} and {half}.
// The names are split into ever smaller groups, one word at a time, as in a trie.
std::vector<std::vector<std::string>> PartingWords(
    const std::vector<std::vector<std::string>>& names) {
  std::vector<std::vector<std::string>> parting(names.size());
  std::vector<std::vector<size_t>> alike(1);
  for (size_t i = 0; i < names.size(); ++i) alike[0].push_back(i);
  for (size_t place = 0; !alike.empty(); ++place) {
    for (const std::vector<size_t>& members : std::exchange(alike, {})) {
      std::map<std::string_view, std::vector<size_t>> by_word;
      for (const size_t i : members) {
        const bool has_ended = place >= names[i].size();
        by_word[has_ended ? "" : std::string_view(names[i][place])].push_back(i);
      }
      for (const auto& [word, same] : by_word) {
        if (word.empty()) continue;
        if (same.size() > 1) alike.push_back(same);
        if (by_word.size() == 1) continue;
        for (const size_t i : same) parting[i].emplace_back(word);
      }
    }
  }
  return parting;
}

// The first word of some template arguments that names an operation, such as MulFunctor. Empty if
// there is none.
std::string_view OperationAmong(std::string_view arguments) {
  while (!arguments.empty()) {
    const size_t length = std::ranges::find_if_not(arguments, IsWordCharacter) - arguments.begin();
    const std::string_view word = arguments.substr(0, length);
    arguments.remove_prefix(std::min(length + 1, arguments.size()));
    const bool is_wrapper =
        word.starts_with("gpu_kernel") || word.ends_with("aryFunctor") || word == "ReduceOp";
    const bool is_operation =
        ContainsAny(word, {"Functor", "_functor", "_kernel", "KernelImpl", "cutlass_"}) ||
        word.ends_with("Ops");
    if (is_operation && !is_wrapper) return word;
  }
  return {};
}

}  // namespace

std::string_view WithoutDescriptorSuffix(std::string_view name) {
  for (const std::string_view suffix : {" [clone .kd]", " (.kd)", ".kd"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

std::string QualifiedName(std::string_view name) {
  std::string outside;  // What comes before the parameters, without any template arguments.
  int depth = 0;
  int parentheses = 0;  // In these, as in enable_if<(N > 0)>, an angle is a comparison.
  for (const char c : Demangled(name)) {
    if (depth == 0 && (c == '(' || c == '[') && !outside.empty()) break;
    if (depth > 0 && c == '(') ++parentheses;
    if (parentheses > 0) {
      if (c == ')') --parentheses;
      continue;
    }
    if (c == '<') ++depth;
    if (depth == 0) outside += c;
    if (c == '>' && depth > 0) --depth;
  }
  const std::string_view words = Trim(outside);
  if (words.empty()) return std::string(name);
  // A kernel returns void, or an alias of it. Other words before a space are part of a free name.
  const size_t start = words.rfind(' ') + 1;
  const std::string_view before = words.substr(0, start);
  const bool is_type = before.ends_with("void ") || ContainsAny(before, {"::", "enable_if"});
  return std::string(is_type ? words.substr(start) : words);
}

std::string FunctionName(std::string_view name) {
  const std::string qualified = QualifiedName(name);
  const size_t scope = qualified.rfind("::");
  return scope == std::string::npos ? qualified : qualified.substr(scope + 2);
}

std::string BriefName(std::string_view name) {
  if (StartsWithAny(name, {"Memcpy", "Memset", "memory ", "(kernel "})) return std::string(name);
  std::string function = FunctionName(name);
  const std::string demangled = Demangled(name);
  const std::string_view operation = OperationAmong(After(demangled, function + "<"));
  if (!operation.empty()) return Format("{}[{}]", function, operation);
  constexpr size_t kLongestArguments = 24;
  // Short arguments, such as a tile size, tell instances apart.
  const std::string plain = TemplateArguments(After(demangled, function));
  return plain.size() <= kLongestArguments ? function.append(plain) : function;
}

std::vector<std::string> DistinctBriefNames(const std::vector<std::string_view>& names) {
  std::vector<std::string> briefs;
  std::map<std::string, std::vector<size_t>> by_brief;
  briefs.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    briefs.push_back(BriefName(names[i]));
    by_brief[briefs.back()].push_back(i);
  }
  for (const auto& [brief, members] : by_brief) {
    if (members.size() == 1) continue;
    std::vector<std::vector<std::string>> words;
    for (const size_t i : members) words.push_back(WordsOf(names[i]));
    const auto parting = PartingWords(words);
    for (size_t i = 0; i < members.size(); ++i) {
      if (!parting[i].empty()) briefs[members[i]] += Format("[{}]", Join(parting[i], ", "));
    }
  }
  return briefs;
}

std::string SpellingKey(std::string_view name) {
  std::string key = Demangled(name);
  std::erase(key, ' ');
  return key.starts_with("void") ? key.substr(4) : key;
}

}  // namespace kw

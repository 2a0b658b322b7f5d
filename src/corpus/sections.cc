#include "corpus/sections.h"

#include <algorithm>

#include "support/files.h"
#include "support/format.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kUsualBytes = 3000;
constexpr size_t kLongestHeading = 200;

bool IsRule(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(' ') + 1);
  return line.size() >= 3 && Contains("=-~^*#\"+'`", line.substr(0, 1)) &&
         line.find_first_not_of(line[0]) == std::string_view::npos;
}

class Headings {
 public:
  explicit Headings(std::string_view path) : is_markdown_(ExtensionOf(path) != ".rst") {}

  // Whether a heading starts at `line`. reStructuredText ranks its styles as they first appear.
  bool StartAt(std::string_view before, std::string_view line, std::string_view after) {
    if (const std::string_view lead = Trim(line);
        is_markdown_ && StartsWithAny(lead, {"```", "~~~"})) {
      if (fence_.empty())
        fence_ = lead.substr(0, lead.find_first_not_of(lead[0]));
      else if (lead.starts_with(fence_) && IsRule(lead))
        fence_ = {};
      return false;
    }
    if (!fence_.empty() || Trim(line).empty() || line.size() > kLongestHeading) return false;
    if (const size_t level = line.find_first_not_of('#');
        is_markdown_ && level >= 1 && level <= 6 && line[level] == ' ')
      return Set(level, line.substr(level));
    const bool has_overline = IsRule(before) && !is_markdown_;
    if (!IsRule(after) || IsRule(line) || !(Trim(before).empty() || has_overline) ||
        (IsSpace(line[0]) && !has_overline))
      return false;
    if (is_markdown_)
      return (after[0] == '=' || after[0] == '-') && Set(after[0] == '=' ? 1 : 2, line);
    const std::pair style(after[0], has_overline);
    if (std::ranges::find(styles_, style) == styles_.end()) styles_.push_back(style);
    return Set(std::ranges::find(styles_, style) - styles_.begin() + 1, line);
  }

  std::string Path() const {
    std::vector<std::string> named = titles_;
    std::erase(named, "");
    return Join(named, " › ");
  }

 private:
  bool Set(size_t level, std::string_view title) {
    titles_.resize(level);
    titles_.back() = Trim(title);
    return true;
  }

  bool is_markdown_;
  std::string_view fence_;
  std::vector<std::pair<char, bool>> styles_;
  std::vector<std::string> titles_;
};

void AddWord(std::string_view word, std::vector<std::string>& words) {
  const size_t first = word.find_first_not_of('_');
  if (first == std::string_view::npos) return;
  word = word.substr(first, word.find_last_not_of('_') + 1 - first);
  words.push_back(Lowercase(word));
  size_t start = 0;
  for (size_t i = 1; i <= word.size(); ++i) {
    // "LDSBank" parts before its last capital, and "GPUs" not at all.
    const bool starts_part =
        i < word.size() && IsUpper(word[i]) &&
        (IsLower(word[i - 1]) ||
         (i + 2 < word.size() && IsLower(word[i + 1]) && IsLower(word[i + 2])));
    if (i < word.size() && word[i] != '_' && !starts_part) continue;
    if (i > start && i - start < word.size())
      words.push_back(Lowercase(word.substr(start, i - start)));
    start = i < word.size() && word[i] == '_' ? i + 1 : i;
  }
}

}  // namespace

bool IsProse(std::string_view path) {
  return IsOneOf(Lowercase(ExtensionOf(path)), {".md", ".markdown", ".rst", ""}) ||
         (path.ends_with(".txt") && !path.ends_with("CMakeLists.txt"));
}

std::vector<Section> SectionsOf(std::string_view path, std::string_view text) {
  const std::vector<std::string_view> lines = Split(text, '\n');
  const bool is_prose = IsProse(path);
  Headings headings(path);
  std::vector<Section> sections;
  Section open{.heading = std::string(FileNameOf(path))};
  size_t start = 0;
  const auto close = [&](size_t end) {
    open.text = text.substr(start, end - start);
    if (std::ranges::any_of(open.text, IsWordCharacter)) sections.push_back(open);
    start = end;
  };
  for (size_t i = 0; i < lines.size(); ++i) {
    const size_t offset = lines[i].data() - text.data();
    const std::string_view before = i > 0 ? lines[i - 1] : "";
    const bool is_heading =
        is_prose && headings.StartAt(before, lines[i], i + 1 < lines.size() ? lines[i + 1] : "");
    if (!is_heading && offset - start < (Trim(before).empty() ? kUsualBytes : 2 * kUsualBytes))
      continue;
    close(offset);
    open.line = static_cast<int64_t>(i) + 1;
    if (is_heading) open.heading = headings.Path();
  }
  close(text.size());
  return sections;
}

std::vector<std::string> WordsOf(std::string_view text) {
  // Letters beyond ASCII belong to words, but for the punctuation from U+2000 and the no-break
  // space.
  const auto width_of_gap = [&](size_t i) -> size_t {
    if (static_cast<unsigned char>(text[i]) < 0x80) return IsWordCharacter(text[i]) ? 0 : 1;
    if (text[i] == '\xe2') return 3;
    return text[i] == '\xc2' ? 2 : 0;
  };
  std::vector<std::string> words;
  for (size_t i = 0; i < text.size();) {
    const size_t start = i;
    while (i < text.size() && width_of_gap(i) == 0) ++i;
    AddWord(text.substr(start, i - start), words);
    if (i < text.size()) i += width_of_gap(i);
  }
  return words;
}

}  // namespace kw

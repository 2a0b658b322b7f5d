#include "corpus/sections.h"

#include <algorithm>

#include "support/files.h"
#include "support/format.h"
#include "support/text.h"

namespace kw {
namespace {

// A section this long ends at its next blank line.
constexpr size_t kUsualBytes = 3000;
// One this long ends with its line, blank or not.
constexpr size_t kMostBytes = 2 * kUsualBytes;

constexpr size_t kLongestHeading = 200;

bool IsBlank(std::string_view line) { return Trim(line).empty(); }

// One mark of punctuation, three times or more, such as "=====" or "```".
bool IsRule(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(' ') + 1);
  return line.size() >= 3 && Contains("=-~^*#\"+'`", line.substr(0, 1)) &&
         line.find_first_not_of(line[0]) == std::string_view::npos;
}

// Is shown each line of a document in turn, and keeps the titles that the line is under. A heading
// has one of three forms:
//
//   ## Pools         Pools        =====
//                    -----        Pools
//                                 =====
//
// Markdown has the first two, and reStructuredText the last two.
class Headings {
 public:
  explicit Headings(std::string_view path) : is_markdown_(ExtensionOf(path) != ".rst") {}

  // Returns whether `line` is the title of a heading. `before` and `after` are its neighbours.
  bool Read(std::string_view before, std::string_view line, std::string_view after) {
    if (is_markdown_ && ReadFencedCode(line)) return false;
    if (IsBlank(line) || line.size() > kLongestHeading) return false;
    return is_markdown_ ? ReadMarkdown(before, line, after) : ReadRst(before, line, after);
  }

  std::string Path() const {
    std::vector<std::string> named = titles_;
    std::erase(named, "");
    return Join(named, " › ");
  }

 private:
  struct RstStyle {
    char mark = 0;
    bool has_overline = false;

    bool operator==(const RstStyle&) const = default;
  };

  // Returns whether `line` is a fence or lies between two, where "# text" is only a comment.
  bool ReadFencedCode(std::string_view line) {
    line = Trim(line);
    if (!StartsWithAny(line, {"```", "~~~"})) return !open_fence_.empty();
    if (open_fence_.empty())
      open_fence_ = line.substr(0, line.find_first_not_of(line[0]));
    else if (line.starts_with(open_fence_) && IsRule(line))  // As long, and with no language.
      open_fence_ = {};
    return true;
  }

  bool ReadMarkdown(std::string_view before, std::string_view line, std::string_view after) {
    constexpr size_t kDeepestLevel = 6;
    const size_t hashes = line.find_first_not_of('#');
    if (hashes >= 1 && hashes <= kDeepestLevel && line[hashes] == ' ') {
      SetTitle(hashes, line.substr(hashes));
      return true;
    }
    if (!IsUnderlined(line, after) || !StartsParagraph(before, line)) return false;
    if (after[0] != '=' && after[0] != '-') return false;
    SetTitle(after[0] == '=' ? 1 : 2, line);
    return true;
  }

  // No mark has a fixed level. The first style that a document uses is level 1, and so on.
  bool ReadRst(std::string_view before, std::string_view line, std::string_view after) {
    if (!IsUnderlined(line, after)) return false;
    const RstStyle style{.mark = after[0], .has_overline = IsRule(before)};
    if (!style.has_overline && !StartsParagraph(before, line)) return false;
    auto known = std::ranges::find(styles_, style);
    if (known == styles_.end()) known = styles_.insert(known, style);
    SetTitle(known - styles_.begin() + 1, line);
    return true;
  }

  static bool IsUnderlined(std::string_view line, std::string_view after) {
    return IsRule(after) && !IsRule(line);
  }

  static bool StartsParagraph(std::string_view before, std::string_view line) {
    return IsBlank(before) && !IsSpace(line[0]);
  }

  // Deeper titles end here. A level that the document skipped stays empty.
  void SetTitle(size_t level, std::string_view title) {
    titles_.resize(level);
    titles_.back() = Trim(title);
  }

  bool is_markdown_;
  std::string_view open_fence_;  // Empty outside code.
  std::vector<RstStyle> styles_;
  std::vector<std::string> titles_;  // From level 1 down.
};

// Whether a new part of a camel-case word starts at `i`, which is not 0. One does at a capital
// after a small letter, or before two: "hip|Malloc" and "LDS|Bank", but not "GP|Us".
bool StartsCamelPart(std::string_view word, size_t i) {
  if (!IsUpper(word[i])) return false;
  if (IsLower(word[i - 1])) return true;
  return i + 2 < word.size() && IsLower(word[i + 1]) && IsLower(word[i + 2]);
}

// Adds `word` without the underscores around it, and then its parts if it has several.
void AddWord(std::string_view word, std::vector<std::string>& words) {
  const size_t first = word.find_first_not_of('_');
  if (first == std::string_view::npos) return;
  word = word.substr(first, word.find_last_not_of('_') + 1 - first);
  words.push_back(Lowercase(word));

  size_t start = 0;
  for (size_t i = 1; i < word.size(); ++i) {
    const bool is_underscore = word[i] == '_';
    if (!is_underscore && !StartsCamelPart(word, i)) continue;
    if (i > start) words.push_back(Lowercase(word.substr(start, i - start)));
    start = is_underscore ? i + 1 : i;
  }
  if (start > 0) words.push_back(Lowercase(word.substr(start)));
}

// The length of the UTF-8 character that starts with `byte` if it parts words, or else 0. Beyond
// ASCII, all but two ranges of punctuation and symbols count as letters.
size_t SeparatorBytes(char byte) {
  if (static_cast<unsigned char>(byte) < 0x80) return IsWordCharacter(byte) ? 0 : 1;
  if (byte == '\xc2') return 2;  // U+0080 to U+00BF, which has the no-break space.
  if (byte == '\xe2') return 3;  // U+2000 to U+2FFF, which has dashes, quotes and arrows.
  return 0;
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
  size_t start = 0;  // Of the open section.
  const auto close = [&](size_t end) {
    open.text = text.substr(start, end - start);
    if (std::ranges::any_of(open.text, IsWordCharacter)) sections.push_back(open);
    start = end;
  };
  for (size_t i = 0; i < lines.size(); ++i) {
    const size_t offset = lines[i].data() - text.data();
    const std::string_view before = i > 0 ? lines[i - 1] : "";
    const std::string_view after = i + 1 < lines.size() ? lines[i + 1] : "";
    const bool is_heading = is_prose && headings.Read(before, lines[i], after);
    const bool is_full = offset - start >= (IsBlank(before) ? kUsualBytes : kMostBytes);
    if (!is_heading && !is_full) continue;
    close(offset);
    open.line = static_cast<int64_t>(i) + 1;
    if (is_heading) open.heading = headings.Path();
  }
  close(text.size());
  return sections;
}

std::vector<std::string> WordsOf(std::string_view text) {
  std::vector<std::string> words;
  for (size_t i = 0; i < text.size();) {
    const size_t start = i;
    while (i < text.size() && SeparatorBytes(text[i]) == 0) ++i;
    AddWord(text.substr(start, i - start), words);
    if (i < text.size()) i += SeparatorBytes(text[i]);
  }
  return words;
}

}  // namespace kw

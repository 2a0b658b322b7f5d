#include "render/terminal.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <vector>

#include "support/encoding.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {

Terminal Terminal::For(const Output& output) {
  Terminal terminal;
  winsize size{};
  if (output.is_terminal()) {
    terminal.color = !EnvironmentVariable("NO_COLOR") && EnvironmentVariable("TERM") != "dumb";
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
      terminal.width = size.ws_col;
  }
  if (const auto columns = ParseInteger(EnvironmentVariable("COLUMNS").value_or(""));
      columns && *columns > 0) {
    terminal.width = static_cast<int>(std::min<int64_t>(*columns, 10000));
  }
  return terminal;
}

std::string Terminal::Paint(Tone tone, std::string_view text) const {
  constexpr std::array kCodes{"", "1", "2", "32", "33", "1;31"};
  if (!color || tone == Tone::kPlain || text.empty()) return std::string(text);
  return Format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(tone)], text);
}

std::string Terminal::Wrap(std::string_view text, int indent) const {
  constexpr int kComfortableWidth = 100;
  const int limit = std::min(width.value_or(kComfortableWidth), kComfortableWidth);
  std::string wrapped;
  int column = indent;
  for (std::string_view word = TakeWord(text); !word.empty(); word = TakeWord(text)) {
    const int length = DisplayWidth(word);
    if (column > indent) {
      const bool fits = column + 1 + length <= limit;
      wrapped += fits ? " " : '\n' + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    wrapped += word;
    column += length;
  }
  return wrapped;
}

std::string Shown(const Value& value) {
  if (value.is_null()) return "-";
  if (const auto integer = value.integer()) return Grouped(*integer);
  return Printable(PlainText(value));
}

std::string Elide(std::string_view text, int width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  std::vector<std::string_view> characters;
  while (!text.empty()) characters.push_back(TakeCharacter(text).bytes);
  // Generated names tend to differ at the end, so both ends stay.
  std::string head;
  std::string tail;
  int room = width - 1;
  for (size_t i = 0; DisplayWidth(characters[i]) <= room - ((width - 1) / 2); ++i) {
    head += characters[i];
    room -= DisplayWidth(characters[i]);
  }
  for (size_t i = characters.size() - 1; DisplayWidth(characters[i]) <= room; --i) {
    tail.insert(0, characters[i]);
    room -= DisplayWidth(characters[i]);
  }
  return head + "…" + tail;
}

std::string PadRight(std::string_view text, int width) {
  return std::string(text) + std::string(std::max(width - DisplayWidth(text), 0), ' ');
}

std::string PadLeft(std::string_view text, int width) {
  return std::string(std::max(width - DisplayWidth(text), 0), ' ') + std::string(text);
}

std::string ShortName(std::string_view kernel_name) {
  const std::string demangled = Demangle(kernel_name);
  std::string_view name = demangled;
  if (name.ends_with(')') && (name != kernel_name || !name.starts_with('('))) {
    Consume(name, "void ");
    size_t open = name.size() - 1;
    for (int depth = 1; depth > 0 && open > 0;) {
      --open;
      if (name[open] == ')') ++depth;
      if (name[open] == '(') --depth;
    }
    if (open > 0) name = name.substr(0, open);
  }
  return Printable(name);
}

std::string MarkdownText(std::string_view text) {
  const std::string printable = Printable(text);
  std::string escaped;
  for (size_t i = 0; i < printable.size(); ++i) {
    const char c = printable[i];
    // An underscore inside a word is never emphasis, and names are full of them.
    const auto is_alphanumeric = [&](size_t at) {
      return at < printable.size() && IsWordCharacter(printable[at]) && printable[at] != '_';
    };
    const bool may_be_emphasis = c == '_' && !(is_alphanumeric(i - 1) && is_alphanumeric(i + 1));
    if (c == '<') {
      escaped += "&lt;";
    } else if (c == '>') {
      escaped += "&gt;";
    } else if (c == '&') {
      escaped += "&amp;";
    } else {
      if (may_be_emphasis || Contains("\\`*[]|~$#@", {&c, 1})) escaped += '\\';
      escaped += c;
    }
  }
  return escaped;
}

std::string MarkdownBlock(std::string_view text, std::string_view language) {
  std::string fence = "```";
  while (Contains(text, fence)) fence += '`';
  return Format("{0}{1}\n{2}{0}\n", fence, language, text);
}

}  // namespace kw

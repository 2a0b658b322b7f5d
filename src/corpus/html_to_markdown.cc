// Gumbo parses the page as a browser would. We pick the element that holds the main text, and write
// Markdown as we go down its tree. The result is for searching and for reading as plain text, so
// links and emphasis keep only their words.
#include "corpus/html_to_markdown.h"

#include <gumbo.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "support/format.h"
#include "support/text.h"

namespace kw {
namespace {

// Conversion recurses, so what is nested deeper than this is taken as plain text.
constexpr int kMaxDepth = 200;

// What one page may spend on repeating table cells; see Grid.
constexpr size_t kSpareBytes = 2 << 20;

bool IsElement(const GumboNode& node) { return node.type == GUMBO_NODE_ELEMENT; }
bool IsText(const GumboNode& node) {
  return node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE ||
         node.type == GUMBO_NODE_CDATA;
}

std::span<GumboNode* const> ChildrenOf(const GumboNode& node) {
  if (!IsElement(node)) return {};
  return {reinterpret_cast<GumboNode* const*>(node.v.element.children.data),
          node.v.element.children.length};
}

std::string_view TagOf(const GumboNode& node) {
  return IsElement(node) ? gumbo_normalized_tagname(node.v.element.tag) : "";
}

std::string_view AttributeOf(const GumboNode& node, const char* name) {
  const GumboAttribute* attribute =
      IsElement(node) ? gumbo_get_attribute(&node.v.element.attributes, name) : nullptr;
  return attribute == nullptr ? "" : attribute->value;
}

// The classes are Sphinx's, for the ¶ after a heading and for the line numbers beside code.
bool IsBoilerplate(const GumboNode& node) {
  return IsOneOf(TagOf(node), {"head", "script", "style", "nav", "footer", "button", "svg",
                               "noscript", "select"}) ||
         AttributeOf(node, "role") == "navigation" ||
         ContainsAny(AttributeOf(node, "class"), {"headerlink", "linenos"});
}

// Visits all but boilerplate in document order, and goes into a node if `visit` returns true. It
// does not recurse, so it is safe at any depth.
void Walk(const GumboNode& root, const auto& visit) {
  std::vector<const GumboNode*> waiting{&root};
  while (!waiting.empty()) {
    const GumboNode& node = *waiting.back();
    waiting.pop_back();
    if (!IsBoilerplate(node) && visit(node))
      waiting.insert(waiting.end(), ChildrenOf(node).rbegin(), ChildrenOf(node).rend());
  }
}

std::string RawText(const GumboNode& root) {
  std::string text;
  Walk(root, [&](const GumboNode& node) {
    if (IsText(node))
      text += node.v.text.text;
    else if (TagOf(node) == "br")
      text += '\n';
    return true;
  });
  return text;
}

// With one space for each run of white space.
std::string OneLine(std::string_view text) {
  std::string line;
  text = Trim(text);
  while (!text.empty()) {
    if (!line.empty()) line += ' ';
    line += TakeWord(text);
  }
  return line;
}

// More backticks than any run of them in `code`, which could otherwise close the fence.
std::string FenceFor(std::string_view code, size_t least) {
  size_t length = least;
  size_t run = 0;
  for (const char c : code) {
    run = c == '`' ? run + 1 : 0;
    length = std::max(length, run + 1);
  }
  std::string fence(length, '`');
  return fence;
}

// Empty if none is named. Most sites put class="language-cpp" on a <code> inside the <pre>. Sphinx
// puts class="highlight-cpp" some elements above it.
std::string_view LanguageOf(const GumboNode& pre) {
  constexpr int kLevelsSearched = 8;
  const GumboNode* node = ChildrenOf(pre).empty() ? &pre : ChildrenOf(pre).front();
  for (int level = 0; level < kLevelsSearched && node != nullptr; ++level) {
    for (const char* prefix : {"language-", "highlight-"}) {
      const std::string_view language = Before(After(AttributeOf(*node, "class"), prefix), " ");
      if (!language.empty()) return Contains(language, "`") ? "" : language;
    }
    node = node->parent;
  }
  return "";
}

// `attribute` is rowspan or colspan.
size_t SpanOf(const GumboNode& cell, const char* attribute) {
  constexpr int64_t kWidestSpan = 50;
  const int64_t span = LeadingInteger(AttributeOf(cell, attribute)).value_or(1);
  return static_cast<size_t>(std::clamp<int64_t>(span, 1, kWidestSpan));
}

// The cells of one table. Markdown has no spans, so a cell that spans is repeated, and each row
// stands alone:
//
//   <tr><td rowspan=2>gfx942<td>MI300A       | gfx942 | MI300A |
//   <tr><td>MI300X                           | gfx942 | MI300X |
//
// In nested tables the copies would multiply without end. So they are paid for from the page's
// spare bytes, and a cell that those cannot pay for loses its spans.
class Grid {
 public:
  explicit Grid(size_t& spare_bytes) : spare_bytes_(spare_bytes) {}

  // Puts it in the next place of this row that no earlier cell covers.
  void AddCell(const std::string& text, size_t down, size_t across) {
    rows_.resize(std::max(rows_.size(), row_ + 1));
    while (column_ < rows_[row_].size() && rows_[row_][column_]) ++column_;

    const size_t copies = (down * across) - 1;
    const size_t places_before_copies = (down - 1) * column_;  // In the rows below.
    const size_t bytes =
        (copies * text.size()) + ((copies + places_before_copies) * sizeof(std::string));
    if (bytes <= spare_bytes_) {
      spare_bytes_ -= bytes;
    } else {
      down = 1;
      across = 1;
    }

    rows_.resize(std::max(rows_.size(), row_ + down));
    for (size_t row = row_; row < row_ + down; ++row) {
      rows_[row].resize(std::max(rows_[row].size(), column_ + across));
      std::fill_n(rows_[row].begin() + static_cast<int64_t>(column_), across, text);
    }
  }

  void EndRow() {
    ++row_;
    column_ = 0;
  }

  // Empty if there are no cells. The first row becomes the header.
  std::string Markdown() && {
    rows_.resize(std::min(rows_.size(), row_));  // A span may reach past the last row.
    if (rows_.empty()) return "";
    size_t width = 0;
    for (const Row& row : rows_) width = std::max(width, row.size());
    // The header decides how many columns Markdown shows. Other rows may be shorter.
    rows_.front().resize(width);
    rows_.insert(rows_.begin() + 1, Row(width, "---"));

    std::string lines;
    for (const Row& row : rows_) {
      for (const std::optional<std::string>& cell : row)
        lines += Format("| {} ", cell.value_or(""));
      lines += "|\n";
    }
    return lines;
  }

 private:
  using Row = std::vector<std::optional<std::string>>;  // A place that is free has no value.

  size_t& spare_bytes_;
  std::vector<Row> rows_;
  size_t row_ = 0;
  size_t column_ = 0;
};

// Collects the Markdown of one element's children. `depth` is always that of the node beside it.
class Converter {
 public:
  explicit Converter(size_t& spare_bytes) : spare_bytes_(spare_bytes) {}

  std::string Of(const GumboNode& node, int depth) {
    AddChildren(node, depth);
    return std::string(Trim(text_));
  }

 private:
  // For Markdown that has to be indented, or put on one line, before it is added.
  std::string Inner(const GumboNode& node, int depth) {
    return Converter(spare_bytes_).Of(node, depth);
  }

  void EndParagraph() {
    while (text_.ends_with(' ')) text_.pop_back();
    while (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
  }

  void AddBlock(std::string_view block) {
    EndParagraph();
    text_ += block;
    EndParagraph();
  }

  // White space collapses, as in a browser.
  void AddText(std::string_view words) {
    for (const char c : words) {
      if (!IsSpace(c))
        text_ += c;
      else if (!text_.empty() && !IsSpace(text_.back()))
        text_ += ' ';
    }
  }

  void AddHeading(const GumboNode& heading, int level, int depth) {
    AddBlock(Format("{} {}", std::string(level, '#'), OneLine(Inner(heading, depth))));
  }

  void AddInlineCode(const GumboNode& node) {
    const std::string code = OneLine(RawText(node));
    if (!code.empty()) text_ += Format("{0}{1}{0}", FenceFor(code, /*least=*/1), code);
  }

  void AddCodeBlock(const GumboNode& pre) {
    std::string code = RawText(pre);
    while (code.ends_with('\n')) code.pop_back();
    AddBlock(Format("{0}{1}\n{2}\n{0}", FenceFor(code, /*least=*/3), LanguageOf(pre), code));
  }

  void AddList(const GumboNode& list, int depth) {
    std::string items;
    int number = 0;
    for (const GumboNode* item : ChildrenOf(list)) {
      if (!IsElement(*item)) continue;
      ++number;
      // The marker, and then as many spaces, which keep later lines inside the item.
      std::string prefix = TagOf(list) == "ol" ? Format("{}. ", number) : "- ";
      const std::string body = Inner(*item, depth);
      for (const std::string_view line : Split(body, '\n')) {
        if (!line.empty()) {
          items.append(prefix).append(line);
          prefix.assign(prefix.size(), ' ');
        }
        items += '\n';
      }
    }
    AddBlock(Trim(items));
  }

  void AddRow(const GumboNode& row, int depth, Grid& grid) {
    for (const GumboNode* cell : ChildrenOf(row)) {
      if (!IsOneOf(TagOf(*cell), {"td", "th"})) continue;
      const std::string text = Replaced(OneLine(Inner(*cell, depth)), "|", "\\|");
      grid.AddCell(text, SpanOf(*cell, "rowspan"), SpanOf(*cell, "colspan"));
    }
    grid.EndRow();
  }

  void AddTable(const GumboNode& table, int depth) {
    Grid grid(spare_bytes_);
    Walk(table, [&](const GumboNode& node) {
      const std::string_view tag = TagOf(node);
      if (tag == "caption") AddBlock(Inner(node, depth));
      if (tag == "tr") AddRow(node, depth, grid);
      return tag != "caption" && tag != "tr";  // Rows lie inside <thead> and <tbody>.
    });
    const std::string lines = std::move(grid).Markdown();
    if (!lines.empty()) AddBlock(Trim(lines));
  }

  void AddChildren(const GumboNode& node, int depth) {
    for (const GumboNode* child : ChildrenOf(node)) Add(*child, depth + 1);
  }

  void Add(const GumboNode& node, int depth) {
    if (IsBoilerplate(node)) return;
    if (IsText(node) || depth > kMaxDepth) return AddText(RawText(node));

    const std::string_view tag = TagOf(node);
    const bool is_heading = tag.size() == 2 && tag[0] == 'h' && IsDigit(tag[1]);
    if (is_heading) return AddHeading(node, /*level=*/tag[1] - '0', depth);
    if (tag == "pre") return AddCodeBlock(node);
    if (IsOneOf(tag, {"code", "tt", "kbd"})) return AddInlineCode(node);
    if (tag == "ul" || tag == "ol") return AddList(node, depth);
    // Pygments lays numbered code out as a table.
    if (tag == "table" && !Contains(AttributeOf(node, "class"), "highlighttable"))
      return AddTable(node, depth);

    if (tag == "br") text_ += '\n';
    if (tag == "sup") text_ += '^';
    if (tag == "img") AddText(AttributeOf(node, "alt"));
    const bool is_block = IsOneOf(tag, {"p", "div", "section", "article", "blockquote", "dl", "dt",
                                        "dd", "figure", "figcaption", "hr", "aside", "details"});
    if (is_block) EndParagraph();
    AddChildren(node, depth);
    if (is_block) EndParagraph();
  }

  size_t& spare_bytes_;  // The page's, which all of its Grids share.
  std::string text_;
};

// The page's <article> if it has just one, or else its first <main>, or else all of it.
const GumboNode* MainContent(const GumboNode* root) {
  std::vector<const GumboNode*> articles;
  const GumboNode* main = nullptr;
  Walk(*root, [&](const GumboNode& node) {
    if (TagOf(node) == "article") articles.push_back(&node);
    if (main == nullptr && (TagOf(node) == "main" || AttributeOf(node, "role") == "main"))
      main = &node;
    return true;
  });
  if (articles.size() == 1) return articles.front();
  return main != nullptr ? main : root;
}

}  // namespace

std::string HtmlToMarkdown(std::string_view html) {
  // Gumbo frees its tree by recursion, which a deep page would overflow. An arena needs none.
  std::vector<std::unique_ptr<char[]>> arena;
  GumboOptions options = kGumboDefaultOptions;
  options.max_errors = 0;
  options.userdata = &arena;
  options.allocator = [](void* blocks, size_t size) -> void* {
    return static_cast<decltype(arena)*>(blocks)->emplace_back(new char[size]).get();
  };
  options.deallocator = [](void*, void*) {};
  const GumboNode* root = gumbo_parse_with_options(&options, html.data(), html.size())->root;
  size_t spare_bytes = kSpareBytes;
  return Converter(spare_bytes).Of(*MainContent(root), /*depth=*/0) + '\n';
}

}  // namespace kw

#include "render/page.h"

#include <cmath>

#include "render/verdicts.h"
#include "support/encoding.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr int kLabelWidth = 14;

// Three significant digits, in the first of `units` that keeps the amount under 1,000.
std::string Scaled(double amount, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  for (; std::abs(amount) >= 999.5 && unit + 1 != units.end(); ++unit) amount /= 1000;
  const bool is_whole = std::abs(amount) >= 99.95 || amount == 0 || *unit == "B";
  if (is_whole) return Format("{:.0f} {}", amount, *unit);
  const int decimals = std::abs(amount) >= 9.995 ? 1 : 2;
  return Format("{:.{}f} {}", amount, decimals, *unit);
}

}  // namespace

Page::Page(OutputFormat format, Output& output)
    : output_(output),
      markdown_(format == OutputFormat::kMarkdown),
      terminal_(markdown_ ? Terminal() : Terminal::For(output)) {}

void Page::Warnings(const std::vector<std::string>& texts) {
  if (!texts.empty()) Space();
  for (const std::string& text : texts) Paragraph(text, Tone::kWarning);
}

void Page::Verbatim(std::string_view line) { output_.Write(Format("{}\n", line)); }

void Page::Space() {
  if (!std::exchange(is_empty_, false)) output_.Write("\n");
}

void Page::Title(std::string_view title, std::string_view subtitle) {
  Space();
  if (markdown_)
    return output_.Write(Format("### {}\n\n{}\n", MarkdownText(title), MarkdownText(subtitle)));
  const std::string shown = Printable(title);
  output_.Write(Format(
      "{}\n", terminal_.Paint(Tone::kStrong,
                              terminal_.width ? Elide(shown, 2 * *terminal_.width) : shown)));
  if (!subtitle.empty())
    output_.Write(Format("{}\n", terminal_.Paint(Tone::kFaint, Printable(subtitle))));
}

void Page::Chapter(std::string_view title, const Table& table) {
  Space();
  if (markdown_) return output_.Write(Format("## {}\n\n{}", title, MarkdownTable(table)));
  output_.Write(
      Format("{}\n\n{}", terminal_.Paint(Tone::kStrong, title), TextTable(table, terminal_)));
}

void Page::Section(std::string_view title, std::string_view remark) {
  Space();
  if (markdown_)
    return output_.Write(Format("**{}**{}{}\n\n", MarkdownText(title), remark.empty() ? "" : ": ",
                                MarkdownText(remark)));
  const int indent = std::max(DisplayWidth(title) + 2, kLabelWidth);
  output_.Write(terminal_.Paint(Tone::kStrong, title));
  if (!remark.empty())
    output_.Write(std::string(indent - DisplayWidth(title), ' ') +
                  terminal_.Paint(Tone::kFaint, terminal_.Wrap(Printable(remark), indent)));
  output_.Write("\n");
}

void Page::Fact(std::string_view label, std::string_view text, Tone tone) {
  if (markdown_ && Consume(label, "  ")) output_.Write("  ");
  if (markdown_)
    return output_.Write(label.empty() ? Format("  {}\n", MarkdownText(text))
                                       : Format("- **{}:** {}\n", label, MarkdownText(text)));
  output_.Write(Format("{}{}\n", terminal_.Paint(Tone::kStrong, PadRight(label, kLabelWidth)),
                       terminal_.Paint(tone, terminal_.Wrap(Printable(text), kLabelWidth))));
}

void Page::Paragraph(std::string_view text, Tone tone) {
  output_.Write(markdown_
                    ? Format("\n{}\n", MarkdownText(text))
                    : Format("  {}\n", terminal_.Paint(tone, terminal_.Wrap(Printable(text), 2))));
}

void Page::Add(const Table& table) {
  output_.Write(markdown_ ? MarkdownTable(table) : TextTable(table, terminal_, 2));
}

void Page::Add(const Finding& finding, std::string_view subject) {
  Finding shown = finding;
  if (!subject.empty()) shown.message = Format("{}: {}", subject, finding.message);
  output_.Write(markdown_
                    ? Format("- {} `{}`: {} {}\n", NameOf(shown.severity), MarkdownText(shown.id),
                             MarkdownText(shown.message), MarkdownText(shown.suggestion))
                    : FindingText(shown, terminal_, 2));
}

std::string TimeText(std::optional<double> microseconds) {
  if (!microseconds) return "-";
  // Two decimals of a microsecond would show these as nothing.
  if (const double size = std::abs(*microseconds); size >= 0.0005 && size < 0.01)
    return Format("{:.0f} ns", *microseconds * 1000);
  return Scaled(*microseconds, {"µs", "ms", "s"});
}

std::string MillisecondsText(std::optional<double> milliseconds) {
  return milliseconds ? TimeText(1000 * *milliseconds) : "-";
}

std::string TimeChangeText(double microseconds) {
  return (microseconds > 0 ? "+" : "") + TimeText(microseconds);
}

std::string BytesText(std::optional<int64_t> bytes) {
  return bytes ? Scaled(static_cast<double>(*bytes), {"B", "kB", "MB", "GB", "TB"}) : "-";
}

std::string CountText(std::optional<double> count) {
  if (!count || *count < 999.5) return count ? Format("{:.0f}", *count) : "-";
  return Scaled(*count / 1000, {"thousand", "million", "billion", "trillion"});
}

std::string ShareText(std::optional<double> percent) {
  return percent ? Format("{:.1f}%", *percent) : "-";
}

}  // namespace kw

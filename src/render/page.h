#pragma once

#include <string>
#include <string_view>

#include "model/finding.h"
#include "render/table.h"

namespace kw {

// A report for people, written once for both the terminal and Markdown. Texts are given raw.
class Page {
 public:
  Page(OutputFormat format, Output& output);

  void Title(std::string_view title, std::string_view subtitle);
  void Chapter(std::string_view title, const Table& table);  // One that is nothing but a table.
  void Section(std::string_view title, std::string_view remark = {});

  // One fact under a short label. An empty label continues the one above, and one that starts with
  // two spaces is a detail of it.
  void Fact(std::string_view label, std::string_view text, Tone tone = Tone::kPlain);
  void Paragraph(std::string_view text, Tone tone = Tone::kPlain);
  void Verbatim(std::string_view line);  // Neither wrapped nor escaped.
  void Warnings(const std::vector<std::string>& texts);
  void Add(const Table& table);

  // `subject` may name the kernel.
  void Add(const Finding& finding, std::string_view subject = {});

  // Leaves a blank line, unless nothing has been written.
  void Space();

 private:
  Output& output_;
  bool markdown_;
  Terminal terminal_;
  bool is_empty_ = true;
};

// Three significant digits and a unit: "8.51 µs", "1.54 ms". "-" if unknown.
std::string TimeText(std::optional<double> microseconds);

std::string MillisecondsText(std::optional<double> milliseconds);

// The same with a sign.
std::string TimeChangeText(double microseconds);

// "1.07 GB", in powers of 1,000.
std::string BytesText(std::optional<int64_t> bytes);

// "671 billion"
std::string CountText(std::optional<double> count);

// "61.8%"
std::string ShareText(std::optional<double> percent);

}  // namespace kw

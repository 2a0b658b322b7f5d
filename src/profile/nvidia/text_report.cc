// The details, raw and summary pages as text. A line names each launch; tables of metrics lie
// between rulers, and a rule's message is an indented paragraph:
//
//   square (1823, 1, 1)x(128, 1, 1), Context 1, Stream 7, Device 0, CC 8.0
//     Section: Occupancy
//     --------------------- ----------- ------------
//     Metric Name           Metric Unit Metric Value
//     --------------------- ----------- ------------
//     Achieved Occupancy              %        58.78
//     --------------------- ----------- ------------
//     OPT   Est. Speedup: 21.63%
//           The difference between ...
#include <algorithm>

#include "profile/nvidia/ncu.h"
#include "profile/nvidia/printed_report.h"
#include "support/files.h"
#include "support/text.h"

namespace kw {
namespace {

bool IsRuler(std::string_view line) {
  return line.starts_with("----") && Contains(line, "- -") &&
         line.find_first_not_of("- ") == std::string_view::npos;
}

bool IsHeading(std::string_view line) {
  return (Contains(line, ", Context ") && Contains(line, ", Stream ")) ||
         (Contains(line, ")x(") && ContainsAny(line, {", Device ", "Invocations"})) ||
         (Contains(line, ", Block Size ") && Contains(line, "nvocations"));
}

void ParseHeading(std::string_view line, Launch& launch) {
  launch.source_type = "ncu_text";
  if (const size_t cross = line.rfind(")x("); cross != std::string_view::npos) {
    const size_t open = std::min(line.rfind('(', cross), cross);
    launch.kernel_name = Trim(line.substr(0, open));
    launch.grid_size = ParseDimensions(line.substr(open));
    launch.block_size = ParseDimensions(line.substr(cross + 2));
    launch.architecture =
        ArchitectureOfCapability(Before(After(line.substr(cross), ", CC "), ", "));
    launch.invocations = LeadingInteger(After(line.substr(cross), "Invocations "));
  } else if (Contains(line, ", Block Size ")) {
    launch.kernel_name = Before(line, ", Block Size ");
    launch.invocations = LeadingInteger(line.substr(line.rfind(", ") + 2));
  } else {
    // Before 2022 a date stood between the name and the context.
    const std::string_view name = line.substr(0, line.rfind(", Context "));
    const size_t comma = name.rfind(", ");
    const bool has_date = comma != std::string_view::npos &&
                          LeadingInteger(name.substr(comma + 2)) > 2000 && !name.ends_with(')');
    launch.kernel_name = has_date ? name.substr(0, comma) : name;
  }
}

// The average, of "minimum maximum average". Each has decimals, and may have spaces between groups.
std::string_view LastOfThree(std::string_view values) {
  std::string_view rest = values;
  for (int skipped = 0; skipped < 2 && !rest.empty();) {
    if (const std::string_view word = TakeWord(rest);
        ContainsAny(word, {".", ","}) || !IsDigit(word.front()))
      ++skipped;
  }
  return rest.empty() ? values.substr(values.rfind(' ') + 1) : Trim(rest);
}

class TextParser {
 public:
  Status Parse(std::string_view text) {
    while (!text.empty()) {
      ++line_number_;
      const std::string_view line = TakeLine(text);
      // A row that is cut short would have a wrong value.
      if (text.empty() && in_table_ && !IsRuler(Trim(line))) break;
      ParseLine(line);
    }
    if (!launches.empty() && launches.back().metrics.empty() &&
        launches.back().result.recommendations.empty()) {
      launches.pop_back();
      return Fail(
          "line {}: cut: the last launch has no metrics, and the rest of the report is lost",
          line_number_);
    }
    if (!in_table_) return {};
    return Fail("line {}: cut: the table never ends, so the rest of the report is lost",
                line_number_);
  }

  std::vector<PrintedLaunch> launches;

 private:
  void ParseLine(std::string_view whole) {
    const std::string_view line = Trim(whole);
    if (line.empty()) return;
    const size_t indent = line.data() - whole.data();
    if (rule_indent_ && indent > *rule_indent_ && !IsRuler(line) && !IsHeading(line)) {
      AddToRule(line);
      return;
    }
    rule_indent_.reset();
    if (IsHeading(line)) {
      Launch& launch = launches.emplace_back().result.launch;
      ParseHeading(line, launch);
      launch.launch_id = launches.size() - 1;
      if (launch.architecture.empty()) launch.architecture = architecture_;
      in_table_ = false;
    } else if (!in_table_ && line.starts_with("Device ") && Contains(line, ", CC ")) {
      architecture_ = ArchitectureOfCapability(After(line, ", CC "));
    } else if (launches.empty()) {
      return;
    } else if (IsRuler(line)) {
      ParseRuler(line);
    } else if (in_table_) {
      ParseRow(line);
    } else if (line.starts_with("Section: ")) {
      section_ = After(line, ": ");
    } else {
      StartRuleIfTagged(line, indent);
    }
  }

  // A rule's message starts with a tag such as OPT, and two spaces or more.
  void StartRuleIfTagged(std::string_view line, size_t indent) {
    const std::string_view kind = KindOfRule(TakeWord(line));
    if (kind.empty() || !line.starts_with("  ")) return;
    launches.back().result.recommendations.push_back(
        {.section = std::string(section_), .kind = std::string(kind)});
    rule_indent_ = indent;
    AddToRule(Trim(line));
  }

  void AddToRule(std::string_view line) {
    std::vector<Recommendation>& rules = launches.back().result.recommendations;
    if (line.starts_with("---")) return;
    if (StartsWithAny(line, {"Est. ", "Estimated "}) && Contains(line, "Speedup: ") &&
        rules.back().message.empty()) {
      rules.back().speedup_pct = ParsePercent(After(line, "Speedup: "));
      rules.back().speedup_is_local = Contains(line, "Local");
    } else {
      rules.back().message.append(rules.back().message.empty() ? "" : " ").append(line);
    }
  }

  void ParseRuler(std::string_view line) {
    // A rule's second message starts below a ruler whose first part is as wide as its tag.
    if (line.starts_with("----- -") && !in_table_ && std::ranges::count(line, ' ') == 1) {
      std::vector<Recommendation>& rules = launches.back().result.recommendations;
      if (rules.empty()) return;
      rules.push_back({.section = rules.back().section, .kind = rules.back().kind});
      rule_indent_ = 0;
      return;
    }
    // A table has a ruler above it and one below, and perhaps a third under its headings.
    if (!in_table_)
      in_table_ = true;
    else if (below_headings_)
      below_headings_ = false;
    else
      in_table_ = false;
    name_width_ = line.find(' ');
    has_three_values_ = std::ranges::count(line, ' ') == 4;
  }

  void ParseRow(std::string_view line) {
    if (line.starts_with("Metric Name")) {
      below_headings_ = true;
      return;
    }
    // Two spaces end the name, unless it fills its column.
    const size_t name_end =
        std::min({line.find("  "), line.find('\t'), line.find(' ', name_width_), line.size()});
    PrintedNcuMetric metric{.name = std::string(line.substr(0, name_end)), .line = line_number_};
    std::string_view values = Trim(line.substr(name_end));
    std::string_view after_unit = values;
    if (const std::string_view unit = TakeWord(after_unit);
        !after_unit.empty() && !IsDigit(unit.front()) && !StartsWithAny(unit, {"-", "(", "n/a"})) {
      metric.unit = unit;
      values = Trim(after_unit);
    }
    metric.value = has_three_values_ ? LastOfThree(values) : values;
    launches.back().metrics.push_back(std::move(metric));
  }

  int64_t line_number_ = 0;
  std::string_view section_;
  std::string architecture_;           // A summary for each GPU states it once, above its kernels.
  std::optional<size_t> rule_indent_;  // Set while a rule's message goes on.
  bool in_table_ = false;
  bool below_headings_ = false;
  bool has_three_values_ = false;
  size_t name_width_ = 0;
};

bool Probe(const Input& input) {
  // Manuals quote these pages, so in a folder the name has to suit a log.
  if (!input.named_by_user && !IsOneOf(ExtensionOf(WithoutWrapperExtension(input.file_path)),
                                       {"", ".log", ".txt", ".out", ".ncu"}))
    return false;
  bool has_heading = false;
  for (std::string_view text = input.bytes().substr(0, SearchBytes(input)); !text.empty();) {
    const std::string_view line = Trim(TakeLine(text));
    if (has_heading && IsRuler(line)) return true;
    has_heading = has_heading || IsHeading(line);
  }
  return false;
}

Status Read(const Input& input, const ReadOptions& options, Contents& contents) {
  TextParser parser;
  Status parsed = parser.Parse(input.bytes());
  KW_CHECK(AddPrintedLaunches(std::move(parser.launches), options, contents));
  return parsed;
}

// In a folder such a log is only the console's output, beside the report itself.
bool ProbeEmptyLog(const Input& input) {
  if (!input.named_by_user) return false;
  for (std::string_view text = input.bytes().substr(0, SearchBytes(input)); !text.empty();) {
    const std::string_view line = Trim(TakeLine(text));
    if (StartsWithAny(line, {"==PROF== ", "==ERROR== ", "==WARNING== "}) || IsHeading(line))
      return true;
  }
  return false;
}

Status ExplainEmptyLog(const Input& input, const ReadOptions& /*options*/, Contents& /*contents*/) {
  constexpr size_t kLongestQuote = 300;
  const std::string_view text = input.bytes();
  const auto rest_of_line = [&](std::string_view mark) {
    return Trim(Before(After(text, mark), "\n")).substr(0, kLongestQuote);
  };
  if (Contains(text, "ERR_NVGPUCTRPERM"))
    return Fail(
        "Nsight Compute had no permission to read the GPU's counters (ERR_NVGPUCTRPERM), so its "
        "log "
        "holds no metrics. Have an administrator allow that, and profile again");
  if (const std::string_view report = rest_of_line("==PROF== Report: "); !report.empty())
    return Fail("this log of Nsight Compute holds no metrics; analyze the report that it wrote, {}",
                report);
  if (const size_t error = text.find("==ERROR== "); error != std::string_view::npos)
    return Fail("line {}: Nsight Compute failed, so its log holds no metrics: {}",
                LineNumberAt(text, error), rest_of_line("==ERROR== "));
  if (Contains(text, "No kernels were profiled"))
    return Fail(
        "Nsight Compute profiled no kernels. Check its kernel and launch filters, and "
        "--target-processes if a child process launches them");
  return Fail("cut: this log of Nsight Compute ends before its first metrics");
}

}  // namespace

constexpr Reader kNcuTextReader{.reads_text = true, .probe = Probe, .read = Read};
constexpr Reader kNcuEmptyLogReader{
    .reads_text = true, .probe = ProbeEmptyLog, .read = ExplainEmptyLog};

}  // namespace kw

#include "render/verdicts.h"

#include <algorithm>

#include "support/encoding.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMaxNamedKernels = 50;

std::string Headline(const Gate& gate) {
  if (gate.input_was_empty) return "no kernels were found to check";
  if (gate.checked == 0) return "the filter left no kernels to check";
  std::vector<std::string> parts;
  if (!gate.failed.empty() || gate.unknown.empty())
    parts.push_back(Format("true for {} of {}", Grouped(std::ssize(gate.failed)),
                           Counted(gate.checked, "kernel")));
  if (!gate.unknown.empty())
    parts.push_back(Format("unknown for {} of {}", Grouped(std::ssize(gate.unknown)),
                           Counted(gate.checked, "kernel")));
  return JoinWithAnd(parts);
}

// `outcome` is what the expression came to for these entries.
void AddEntryLines(std::string_view outcome, const std::vector<Gate::Entry>& entries,
                   std::vector<std::string>& lines) {
  for (size_t i = 0; i < std::min(entries.size(), kMaxNamedKernels); ++i) {
    const Gate::Entry& entry = entries[i];
    std::vector<std::string> values;
    values.reserve(entry.values.object().size());
    for (const auto& [name, value] : entry.values.object())
      values.push_back(Format("{} = {}", name, value.is_null() ? "unknown" : Shown(value)));
    const std::string target =
        entry.architecture.empty() ? "unknown target" : Printable(entry.architecture);
    lines.push_back(Format("{}: {} ({}, {}): {}", outcome, ShortName(entry.kernel_name), target,
                           Printable(entry.file_path), Join(values, ", ")));
  }
  if (entries.size() > kMaxNamedKernels)
    lines.push_back(Format("and {} more; --json lists them all",
                           Grouped(std::ssize(entries) - int64_t{kMaxNamedKernels})));
}

std::vector<std::string> EntryLines(const Gate& gate) {
  std::vector<std::string> lines;
  AddEntryLines("true", gate.failed, lines);
  AddEntryLines("unknown", gate.unknown, lines);
  if (!gate.allow_unknown && (!gate.unknown.empty() || gate.input_was_empty))
    lines.emplace_back(
        "Unknown counts as a failure. --allow-unknown lets it pass, and with it any fault that "
        "the unknown values hide.");
  const auto lacks_occupancy = [](const Gate::Entry& entry) {
    return std::ranges::any_of(entry.values.object(), [](const Value::Member& member) {
      return member.value.is_null() &&
             IsOneOf(member.key, {"occupancy", "occupancy_pct", "blocks_per_sm"});
    });
  };
  if (std::ranges::any_of(gate.unknown, lacks_occupancy))
    lines.emplace_back(
        "Where occupancy depends on the launch, give its size with --workgroup-size.");
  if (!gate.allow_unknown && std::ranges::any_of(gate.unknown, &Gate::Entry::is_added))
    lines.emplace_back(
        R"(A new kernel has no old values. To pass it, write: change != "added" and (...))");
  return lines;
}

}  // namespace

Tone ToneOf(Severity severity) {
  if (severity == Severity::kError) return Tone::kBad;
  return severity == Severity::kWarning ? Tone::kWarning : Tone::kPlain;
}

std::string FindingText(const Finding& finding, const Terminal& terminal, int indent) {
  const std::string margin(indent, ' ');
  std::string text = Format("{0}{1}: {2}\n{0}  {3}\n{0}  Try: {4}\n", margin,
                            terminal.Paint(ToneOf(finding.severity), NameOf(finding.severity)),
                            terminal.Paint(Tone::kStrong, finding.id),
                            terminal.Wrap(Printable(finding.message), indent + 2),
                            terminal.Wrap(Printable(finding.suggestion), indent + 7));
  const std::string_view words = SearchWordsFor(finding.id);
  if (words.empty()) return text;
  const std::string command = Format("Read: kernwright corpus search {}", words);
  return text + Format("{}  {}\n", margin, terminal.Paint(Tone::kFaint, command));
}

std::string GateText(const Gate& gate, const Terminal& terminal) {
  std::string text = Format("{}: '{}': {}\n",
                            gate.passed() ? terminal.Paint(Tone::kGood, "Gate passed")
                                          : terminal.Paint(Tone::kBad, "Gate failed"),
                            Printable(gate.expression), Headline(gate));
  for (const std::string& line : EntryLines(gate)) text += Format("  {}\n", line);
  return text;
}

std::string GateMarkdown(const Gate& gate) {
  std::string text = Format("**Gate {}:** {}: {}\n\n", gate.passed() ? "passed" : "failed",
                            MarkdownText(gate.expression), Headline(gate));
  const std::vector<std::string> lines = EntryLines(gate);
  for (const std::string& line : lines) text += Format("- {}\n", MarkdownText(line));
  return lines.empty() ? text : text + '\n';
}

std::string ProblemsMarkdown(const std::vector<Problem>& problems) {
  std::string text = problems.empty() ? "" : "\n**Not read, or not in full:**\n\n";
  for (const Problem& problem : problems)
    text += Format("- {}: {}\n", MarkdownText(problem.file_path), MarkdownText(problem.message));
  return text;
}

}  // namespace kw

#include "render/verdicts.h"

#include <algorithm>

#include "support/encoding.h"
#include "support/objects.h"
#include "support/text.h"

namespace kw {
namespace {

constexpr size_t kMaxNamedKernels = 50;

// Words for `corpus search`, where the manuals say more than a finding can.
std::string_view SearchFor(std::string_view id) {
  if (IsOneOf(id, {"spills", "spill_in_loop", "scratch_in_loop", "local_memory"}))
    return "register spilling launch bounds";
  if (IsOneOf(id, {"near_occupancy_step", "low_occupancy", "cannot_launch"}))
    return "occupancy registers shared memory";
  if (IsOneOf(id, {"uncoalesced_access", "narrow_loads"})) return "coalesced global memory access";
  if (IsOneOf(id, {"stall_after_load", "latency_bound"})) return "hide memory latency pipelining";
  if (id == "bank_conflicts") return "shared memory bank conflicts";
  if (id == "divergence") return "warp divergence control flow";
  return id == "host_bound" ? "graphs launch overhead" : "";
}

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

std::vector<std::string> EntryLines(const Gate& gate) {
  std::vector<std::string> lines;
  for (const auto* entries : {&gate.failed, &gate.unknown}) {
    for (size_t i = 0; i < std::min(entries->size(), kMaxNamedKernels); ++i) {
      const Gate::Entry& entry = (*entries)[i];
      std::vector<std::string> values;
      for (const auto& [name, value] : entry.values.object())
        values.push_back(Format("{} = {}", name, value.is_null() ? "unknown" : Shown(value)));
      lines.push_back(
          Format("{}: {} ({}, {}): {}", entries == &gate.failed ? "true" : "unknown",
                 ShortName(entry.kernel_name),
                 entry.architecture.empty() ? "unknown target" : Printable(entry.architecture),
                 Printable(entry.file_path), Join(values, ", ")));
    }
    if (entries->size() > kMaxNamedKernels)
      lines.push_back(Format("and {} more; --json lists them all",
                             Grouped(std::ssize(*entries) - int64_t{kMaxNamedKernels})));
  }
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

// What a finding is about.
struct About {
  std::string_view kernel_name;
  std::string_view architecture;
  std::string_view file_path;
  Count kernel_index;
  Count launch_index;
};

Value::Object Record(const Finding& finding, const About& about) {
  return {{"id", finding.id},
          {"severity", NameOf(finding.severity)},
          {"kernel_name", TextOrNull(about.kernel_name)},
          {"kernel_index", about.kernel_index},
          {"launch_index", about.launch_index},
          {"architecture", TextOrNull(about.architecture)},
          {"file_path", about.file_path},
          {"message", finding.message},
          {"evidence", finding.evidence},
          {"suggestion", finding.suggestion},
          {"search", TextOrNull(SearchFor(finding.id))}};
}

Value EntriesValue(const std::vector<Gate::Entry>& entries) {
  Value::List list;
  for (const Gate::Entry& entry : entries) {
    list.emplace_back(Value::Object{{"kernel_name", entry.kernel_name},
                                    {"architecture", entry.architecture},
                                    {"file_path", entry.file_path},
                                    {"values", entry.values}});
  }
  return list;
}

}  // namespace

Tone ToneOf(Severity severity) {
  if (severity == Severity::kError) return Tone::kBad;
  return severity == Severity::kWarning ? Tone::kWarning : Tone::kPlain;
}

std::string FindingText(const Finding& finding, const Terminal& terminal, int indent) {
  return Format("{0}{1}: {2}\n{0}  {3}\n{0}  Try: {4}\n", std::string(indent, ' '),
                terminal.Paint(ToneOf(finding.severity), NameOf(finding.severity)),
                terminal.Paint(Tone::kStrong, finding.id),
                terminal.Wrap(Printable(finding.message), indent + 2),
                terminal.Wrap(Printable(finding.suggestion), indent + 7)) +
         (SearchFor(finding.id).empty()
              ? ""
              : Format("{}  {}\n", std::string(indent, ' '),
                       terminal.Paint(Tone::kFaint, Format("Read: kernwright corpus search {}",
                                                           SearchFor(finding.id)))));
}

Value::Object FindingRecord(const Finding& finding, const Kernel& kernel) {
  return Record(finding, {kernel.kernel_name, kernel.architecture, kernel.file_path, kernel.index});
}

Value::Object FindingRecord(const Finding& finding, const Launch& launch) {
  return Record(finding,
                {launch.kernel_name, launch.architecture, launch.file_path, {}, launch.index});
}

Value::Object FindingRecord(const Finding& finding, const TimedKernel& kernel) {
  return Record(finding, {kernel.kernel_name, kernel.architecture, kernel.file_path});
}

Value::Object FindingRecord(const Finding& finding, const Timeline& timeline) {
  return Record(finding, {finding.evidence["kernel_name"].text(), "", timeline.file_path});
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

void AddVerdicts(const std::vector<Problem>& problems, const std::optional<Gate>& gate,
                 JsonDocument& document) {
  document.AddRecords("problems", [&](const JsonDocument::Emit& emit) {
    for (const Problem& problem : problems)
      emit({{"file_path", problem.file_path}, {"message", problem.message}});
  });
  if (!gate) return;
  document.Add("gate", Value::Object{{"expression", gate->expression},
                                     {"passed", gate->passed()},
                                     {"checked", gate->checked},
                                     {"failed", EntriesValue(gate->failed)},
                                     {"unknown", EntriesValue(gate->unknown)}});
}

}  // namespace kw
